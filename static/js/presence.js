// Tells the server that a person is at the page, and covers the page once they have been signed out for being away.
// The page is never left, so nothing typed is lost. The other half is annotations/accounts/sessions.py.

const TELL_EVERY_MS = 60000;
const WARN_FOR_MS = 120000;
const TICK_MS = 3000;
const PATIENCE_MS = 30000;

const cover = document.querySelector("#signed-out");
const warning = document.querySelector("#idle-warning");
let told = Date.now();
// The server's count may be up to a minute ahead of this one.
let deadline = told + cover.dataset.minutes * 60000 - TELL_EVERY_MS;
let signedOut = false;
let queue = Promise.resolve();
let waiting = 0;

/** One at a time, so that an old answer cannot follow a newer one. */
function ask(active) {
  const asked = Date.now();
  waiting++;
  queue = queue.then(async () => {
    const options = { headers: active ? {} : { Background: "1" }, signal: AbortSignal.timeout(PATIENCE_MS) };
    const reply = await fetch(cover.dataset.ask, options)
      .then((response) => response.ok && response.json())
      .catch(() => null);
    waiting--;
    if (!reply) return show(signedOut || Date.now() > deadline);
    deadline = asked + reply.seconds * 1000;
    // Someone else who signs in at this browser must not be shown the page.
    show(String(reply.person) !== cover.dataset.person);
  });
}

function show(covered) {
  if (signedOut && !covered) renewForms();
  signedOut = covered;
  warning.hidden = covered || deadline - Date.now() > WARN_FOR_MS;
  if (!covered) cover.close();
  else if (!cover.open) cover.showModal();
}

/** Signing in replaces the token that forms carry. */
function renewForms() {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  for (const input of token ? document.querySelectorAll("[name=csrfmiddlewaretoken]") : []) input.value = token[1];
}

function check() {
  // Another tab may have kept the session alive, or signed in again.
  if (!document.hidden && !waiting && (signedOut || deadline - Date.now() < WARN_FOR_MS)) ask(false);
}

function noteActivity() {
  if (signedOut || Date.now() - told < TELL_EVERY_MS) return;
  told = Date.now();
  ask(true);
}

for (const type of ["keydown", "input", "pointerdown", "pointermove", "wheel"]) {
  document.addEventListener(type, noteActivity, { capture: true, passive: true });
}
// Keys pressed on the cover must not reach the shortcuts of the page under it.
addEventListener("keydown", (event) => signedOut && event.stopImmediatePropagation(), { capture: true });
cover.addEventListener("close", () => signedOut && cover.showModal());
document.addEventListener("visibilitychange", check);
setInterval(check, TICK_MS);
