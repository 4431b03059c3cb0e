// Single-key shortcuts, and the list of them that "?" opens.
// A letter acts unless someone is typing or composing; with Alt it acts everywhere.

const shortcuts = new Map();

/** `key` is what the key types, such as "n", "+" or "?". With no `action` it is only listed. */
export function bind(key, description, action) {
  shortcuts.set(key, { description, action });
}

function isTyping({ target, key }) {
  if (target.matches("input[type=number]")) return !/^[a-z?]$/i.test(key);
  return target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
}

function list() {
  const terms = Object.assign(document.createElement("dl"), { className: "facts" });
  for (const [key, { description }] of shortcuts) {
    terms.appendChild(document.createElement("dt")).appendChild(document.createElement("kbd")).append(key);
    terms.appendChild(document.createElement("dd")).append(description);
  }
  const card = Object.assign(document.createElement("div"), { className: "card", popover: "auto" });
  card.appendChild(document.createElement("h2")).append("Keys");
  card.append(terms, "In a text box, hold Alt with a letter.");
  card.addEventListener("toggle", ({ newState }) => newState === "closed" && card.remove());
  document.body.appendChild(card).showPopover();
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (!event.altKey && isTyping(event)) return;
  // Alt changes the character on a Mac, so the key is then told by its place.
  const key = event.altKey ? event.code.replace(/^Key/, "") : event.key;
  const action = shortcuts.get(key.toLowerCase())?.action;
  if (!action) return;
  event.preventDefault();
  action(event);
});

bind("?", "These keys", list);
