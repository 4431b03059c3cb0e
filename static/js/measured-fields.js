// Number fields that the calipers fill, and the QTc that follows from QT and rate.

import { enter, note } from "./typing.js";

// QTc is QT over this power of the R-R interval in seconds.
const FORMULAS = { bazett: { name: "Bazett", power: 1 / 2 }, fridericia: { name: "Fridericia", power: 1 / 3 } };
const NAMES = { rate: "Rate", pr: "PR", qrs: "QRS", qt: "QT" };

export function fillFromCalipers(form) {
  const formula = FORMULAS[form.dataset.qtcFormula];
  const fields = (kind) => [...form.querySelectorAll(`input[data-measure=${kind}]`)];
  const measured = {};
  const valueOf = (kind) => Number(fields(kind)[0]?.value ?? measured[kind]);
  const corrected = () => {
    const [qt, rate] = [valueOf("qt"), valueOf("rate")];
    return qt > 0 && rate > 0 ? String(Math.round(qt / (60 / rate) ** formula.power)) : "";
  };

  let derived = corrected();
  function follow() {
    const earlier = derived;
    derived = corrected();
    // A QTc that the reader typed is theirs, and stays.
    for (const field of fields("qtc")) if (derived !== earlier && ["", earlier].includes(field.value)) enter(field, derived);
  }

  form.addEventListener("input", ({ target }) => ["qt", "rate"].includes(target.dataset.measure) && follow());
  form.addEventListener("ecg-measure", ({ detail: { kind, value } }) => {
    measured[kind] = Math.round(value);
    for (const field of fields(kind)) enter(field, String(measured[kind]));
    follow();
    const qtc = derived && ["qt", "rate"].includes(kind) ? `, QTc ${derived} ms (${formula.name})` : "";
    note(`${NAMES[kind]} ${measured[kind]} ${kind === "rate" ? "bpm" : "ms"}${qtc}`);
  });
}

export function nameFormula(form) {
  const { name } = FORMULAS[form.dataset.qtcFormula];
  for (const { labels: [label] } of form.querySelectorAll("input[data-measure=qtc]")) {
    if (label && !label.textContent.includes(name)) label.append(`, ${name}`);
  }
}
