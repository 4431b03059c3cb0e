// What a caliper says.

const SHORTEST_BEAT_MS = 150;
const KINDS = { rate: "Rate", pr: "PR", qrs: "QRS", qt: "QT" };

/** In bpm for a rate, else in ms. Null if the caliper is too short to be one. */
export function valueAs(kind, { ms }) {
  if (kind === "rate") return ms >= SHORTEST_BEAT_MS ? Math.round(60000 / ms) : null;
  return ms || null;
}

export function brief(caliper) {
  const { kind, ms, mv } = caliper;
  if (caliper.ruler) return "Known distance";
  if (kind in KINDS) return `${KINDS[kind]} ${valueAs(kind, caliper)} ${kind === "rate" ? "bpm" : "ms"}`;
  return mv >= 0.05 ? `${ms} ms · ${mv.toFixed(2)} mV` : `${ms} ms`;
}

export function full(caliper) {
  const { kind, ms, mv } = caliper;
  if (caliper.ruler || kind) return brief(caliper);
  const rate = valueAs("rate", caliper);
  return [`${ms} ms`, rate && `${rate} bpm`, Number.isFinite(mv) && `${mv.toFixed(2)} mV`].filter(Boolean).join(" · ");
}

export function place({ lead, x1, x2 }) {
  return lead ? ` in ${lead} at ${(Math.min(x1, x2) / 1000).toFixed(3)} s` : "";
}
