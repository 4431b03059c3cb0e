// Saves a form as a draft while it is filled in, and lets it be sent only once the server is known to have it.
// The other half is annotations/work/drafts.py.

const PAUSE_MS = 600;
const RETRY_MS = 3000;
const PATIENCE_MS = 15000;

export class Autosave {
  #unsaved = false;
  #sending = false;
  #queue = Promise.resolve();
  #timer;

  constructor(form) {
    this.form = form;
    this.status = form.querySelector("[data-saved]");
    this.trouble = form.querySelector("[data-trouble]");
    form.addEventListener("input", ({ target }) => target.name && this.#changed());
    form.addEventListener("submit", (event) => this.#submit(event));
    document.addEventListener("visibilitychange", () => this.#unsaved && this.#save());
    window.addEventListener("beforeunload", (event) => {
      if (!this.#unsaved) return;
      this.#save();
      event.preventDefault();
    });
  }

  #changed() {
    this.#unsaved = true;
    this.status.textContent = "Saving…";
    this.#later(PAUSE_MS);
  }

  #later(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#save(), delay);
  }

  async #submit(event) {
    event.preventDefault();
    if (this.#sending) return;
    this.#sending = true;
    if (await this.#save()) {
      this.#unsaved = false;
      this.form.action = event.submitter.getAttribute("formaction") ?? location.href;
      this.form.submit();
    } else {
      this.#sending = false;
    }
  }

  /** One save at a time, since each builds on the revision that the last one made. */
  #save() {
    clearTimeout(this.#timer);
    this.#queue = this.#queue.then(() => this.#send());
    return this.#queue;
  }

  #fields() {
    // Signing in again, in any tab, replaces the token.
    const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
    if (token) this.form.elements.csrfmiddlewaretoken.value = token[1];
    return new URLSearchParams(new FormData(this.form));
  }

  async #send() {
    const body = this.#fields();
    let response, reply;
    try {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      response = await fetch(this.form.dataset.save, { method: "POST", body, redirect: "manual", signal });
      if (response.ok || response.status === 409) reply = await response.json();
    } catch {
      response = null;
    }

    if (response?.ok) {
      this.#unsaved = String(body) !== String(this.#fields());
      this.form.elements.revision.value = reply.revision;
      this.trouble.hidden = true;
      const time = new Date().toLocaleTimeString([], { timeStyle: "short" });
      if (!this.#unsaved) this.status.textContent = `Saved ${time}`;
      return true;
    }
    if (response?.status === 409) {
      this.#conflict(reply);
    } else if (response?.status === 404) {
      this.#report("This case is no longer open to you.");
    } else if (response?.type === "opaqueredirect" || response?.status === 403) {
      const link = Object.assign(document.createElement("a"), { href: this.form.dataset.signIn, target: "_blank" });
      link.append("Sign in again in a new tab");
      this.#report("You have been signed out. ", link, ", then come back: your work is still on this page.");
      this.#later(RETRY_MS);
    } else {
      this.#report("The server cannot be reached. Keep this page open: your work is saved as soon as it is back.");
      this.#later(RETRY_MS);
    }
    return false;
  }

  #conflict({ revision, open }) {
    if (!open) {
      this.#report("This case has been submitted or skipped in another tab, so changes here cannot be saved.");
      return;
    }
    const keep = button("Keep what is on this page", () => {
      this.form.elements.revision.value = revision;
      this.#save();
    });
    const load = button("Load the other version", () => {
      this.#unsaved = false;
      location.replace(location.href);
    });
    this.#report("A newer draft of this case was saved, perhaps in another tab. ", keep, " ", load);
  }

  #report(...message) {
    this.status.textContent = "Not saved";
    this.trouble.replaceChildren(...message);
    this.trouble.hidden = false;
  }
}

function button(textContent, onclick) {
  return Object.assign(document.createElement("button"), { type: "button", className: "small", textContent, onclick });
}
