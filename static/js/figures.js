// Says why a figure has not loaded, and asks again while a large study's figure is being computed.

const COMPUTING = 202;

async function explain(image) {
  const figure = image.closest(".plot");
  const say = (words) => {
    figure.querySelector(".plot-state").textContent = words;
    image.hidden = figure.querySelector(".plot-downloads").hidden = Boolean(words);
  };
  const response = await fetch(image.src, { method: "HEAD" }).catch(() => null);
  if (response?.status === COMPUTING) {
    say("This figure is being computed.");
    setTimeout(() => explain(image), 1000 * response.headers.get("Retry-After"));
  } else if (response?.ok && !image.src.endsWith("&again")) {
    say("");
    image.src += "&again";
  } else {
    say(response?.status === 404 ? "No model has a value for this figure." : "This figure could not be loaded. Reload the page to try again.");
  }
}

document.addEventListener("error", ({ target }) => target.matches?.(".plot img") && explain(target), true);
for (const image of document.querySelectorAll(".plot img")) {
  if (image.complete && image.currentSrc && !image.naturalWidth) explain(image);
}
