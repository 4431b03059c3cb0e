/** Makes one checkbox stand for many, and calls `changed` with the ticked ones now and after every change. */
export function tickTogether(all, boxes, changed) {
  function update() {
    const ticked = boxes.filter((box) => box.checked);
    all.checked = ticked.length === boxes.length;
    all.indeterminate = ticked.length > 0 && !all.checked;
    changed(ticked);
  }
  all.addEventListener("change", () => {
    for (const box of boxes) box.checked = all.checked;
    update();
  });
  for (const box of boxes) box.addEventListener("change", update);
  update();
}
