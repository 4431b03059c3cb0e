// Applies the boxes to the ticked pictures, a few in each request, so that none takes long.
import { boxes, editBoxes } from "./mask-boxes.js";
import { tickTogether } from "./ticks.js";

const form = document.querySelector("#masking");
const apply = form.querySelector("#apply");
const progress = form.querySelector("#progress");
// The boxes outlast a reload, for the next page of pictures or a second try.
const BOXES = `boxes ${location.pathname} ${form.dataset.shape}`;
const OUTCOME = "masking outcome";
const pictures = (count) => `${count.toLocaleString("en")} picture${count === 1 ? "" : "s"}`;
let ticked = [];

function update() {
  apply.textContent = `Mask ${pictures(ticked.length)} for good`;
  apply.disabled = !ticked.length || !boxes().length || !progress.hidden;
}

async function send(batch, edges) {
  const body = new URLSearchParams({ csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value, boxes: edges });
  for (const box of batch) body.append("picture", box.value);
  const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" }, redirect: "error" });
  if (!response.ok) throw new Error(response.statusText, { cause: (await response.json()).detail });
  return (await response.json()).errors;
}

async function maskAll(chosen) {
  const edges = JSON.stringify(boxes().map((box) => box.map((edge) => edge / 100)));
  const size = Number(form.dataset.perRequest);
  const faults = [];
  let masked = 0;
  Object.assign(progress, { max: chosen.length, value: 0, hidden: false });
  update();
  try {
    for (let start = 0; start < chosen.length; start += size) {
      const batch = chosen.slice(start, start + size);
      const errors = await send(batch, edges);
      for (const box of batch) {
        if (errors[box.value]) faults.push(`${box.labels[0].textContent.trim()}: ${errors[box.value]}`);
        else masked += 1;
      }
      progress.value += batch.length;
    }
  } catch ({ cause = "The server stopped answering." }) {
    faults.push(`${cause} The rest were not masked: apply the boxes again.`);
  }
  return { text: [`${pictures(masked)} masked.`, ...faults].join(" "), failed: faults.length > 0 };
}

function showOutcome() {
  const outcome = JSON.parse(sessionStorage.getItem(OUTCOME));
  sessionStorage.removeItem(OUTCOME);
  if (!outcome) return;
  const notice = document.querySelector("#outcome");
  notice.classList.add(outcome.failed ? "error" : "success");
  Object.assign(notice, { hidden: false, textContent: outcome.text });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const stay = (leaving) => leaving.preventDefault();
  addEventListener("beforeunload", stay);
  sessionStorage.setItem(OUTCOME, JSON.stringify(await maskAll(ticked)));
  removeEventListener("beforeunload", stay);
  location.reload();
});

for (const thumbnail of form.querySelectorAll("[data-picture]")) {
  thumbnail.addEventListener("click", () => {
    form.querySelector("#drawing img").src = thumbnail.dataset.picture;
    form.querySelector("#drawn-on").textContent = thumbnail.dataset.case;
    form.scrollIntoView();
  });
}

tickTogether(form.querySelector("#every-picture"), [...form.querySelectorAll("[name=picture]")], (boxesTicked) => {
  ticked = boxesTicked;
  update();
});
editBoxes(JSON.parse(sessionStorage.getItem(BOXES)) ?? [], () => {
  sessionStorage.setItem(BOXES, JSON.stringify(boxes()));
  update();
});
showOutcome();
