// Uploads any number of files in small requests, and then opens their preview.

import { chosenFiles, droppedFiles } from "./dropped-files.js";

const REQUEST_BYTES = 8 * 1024 * 1024;
const REQUEST_FILES = 100; // The most that Django takes in one request.
const RETRY_SECONDS = [1, 3, 10];

const form = document.querySelector("#upload");
const zone = form.querySelector(".drop");
const part = (name) => form.querySelector(`[data-part="${name}"]`);
const bar = form.querySelector("progress");
let busy = false;

class Refused extends Error {}

function show(sending, status = "", error = "") {
  busy = sending;
  part("choice").hidden = sending;
  part("sending").hidden = !sending;
  part("status").textContent = status;
  part("error").textContent = error;
  part("error").hidden = !error;
}

function* requests(files) {
  let pieces = [];
  let bytes = 0;
  for (const { file, path } of files) {
    let offset = 0;
    do {
      const blob = file.slice(offset, offset + REQUEST_BYTES);
      if (pieces.length === REQUEST_FILES || bytes + blob.size > REQUEST_BYTES) {
        yield pieces;
        [pieces, bytes] = [[], 0];
      }
      pieces.push({ blob, path, offset });
      bytes += blob.size;
      offset += REQUEST_BYTES;
    } while (offset < file.size);
  }
  yield pieces;
}

async function post(url, fields, blobs = []) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const blob of blobs) body.append("files", blob, "piece");
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value, Accept: "application/json" };
  let outage;
  for (const seconds of [0, ...RETRY_SECONDS]) {
    if (seconds) await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    const response = await fetch(url, { method: "POST", body, headers }).catch(() => null);
    outage = response?.status === 503 && (await response.json().catch(() => null))?.detail;
    if (!response || response.status >= 500) continue;
    if (response.redirected || response.status === 403) throw new Refused("You were signed out. Reload the page, and upload the files again.");
    if (response.ok) return response.json();
    throw new Refused(response.status === 409 ? (await response.json()).error : `The server refused the upload (error ${response.status}).`);
  }
  throw new Refused(outage || "The server could not be reached, or a file could not be read. Check the connection, and upload the files again.");
}

function openPreview(url, counts) {
  const last = Object.assign(document.createElement("form"), { method: "post", action: url, hidden: true });
  const fields = { ...counts, csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value };
  for (const [name, value] of Object.entries(fields)) last.append(Object.assign(document.createElement("input"), { name, value }));
  busy = false;
  document.body.append(last);
  last.submit();
}

async function upload(finding) {
  bar.removeAttribute("value");
  show(true, "Listing the files…");
  try {
    const files = await finding;
    const counts = { file_count: files.length, byte_count: files.reduce((sum, { file }) => sum + file.size, 0) };
    const urls = await post(form.dataset.announce, { kind: form.elements.kind.value, ...counts });
    Object.assign(bar, { max: counts.byte_count || 1, value: 0 });
    show(true, `Uploading ${files.length.toLocaleString("en")} ${files.length === 1 ? "file" : "files"}…`);
    for (const pieces of requests(files)) {
      const places = JSON.stringify(pieces.map(({ path, offset }) => [path, offset]));
      await post(urls.receive, { places }, pieces.map(({ blob }) => blob));
      bar.value += pieces.reduce((sum, { blob }) => sum + blob.size, 0);
    }
    show(true, "Checking the files…");
    openPreview(urls.complete, counts);
  } catch (error) {
    show(false, "", error instanceof Refused ? error.message : "The files could not be read. Choose them again.");
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  upload(chosenFiles(target));
  target.value = "";
});

// The whole page takes a drop, or the browser would open a file that just missed the box.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.toggle("over", !busy);
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (!busy) upload(droppedFiles(event.dataTransfer));
});

addEventListener("beforeunload", (event) => busy && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && show(false));
