// Display filters. Each runs forwards and then backwards, so that no wave is moved and no ST segment is tilted.

// Well under the 0.67 Hz of a heart at 40 bpm, and over most breathing.
export const BASELINE_HZ = 0.4;
const BUTTERWORTH_Q = [1, 3].map((k) => 1 / (2 * Math.cos((k * Math.PI) / 8))); // Fourth order, as two sections.
const NOTCH_Q = 30;
const PADDING_SECONDS = 10;

export const canRemoveMains = (hz, rate) => rate > 2.1 * hz;

/** `mains` is in Hz, or 0. The lead keeps its level, so that calipers stay beside their waves. */
export function filtered(samples, rate, { baseline, mains }) {
  const sections = baseline ? BUTTERWORTH_Q.map((q) => highPass(BASELINE_HZ / rate, q)) : [];
  if (mains) sections.push(notch(mains / rate));
  if (!sections.length) return samples;
  const result = samples.slice();
  for (let start = 0, end = 0; start < result.length; start = ++end) {
    while (end < result.length && !Number.isNaN(result[end])) end++;
    if (end - start > 1) bothWays(result.subarray(start, end), sections, Math.round(PADDING_SECONDS * rate));
  }
  return result;
}

// A section is [b0, b1, b2, a1, a2], for a frequency in cycles per sample.

function highPass(frequency, q) {
  const k = Math.tan(Math.PI * frequency);
  return [1, -2, 1, 2 * (k * k - 1), 1 - k / q + k * k].map((term) => term / (1 + k / q + k * k));
}

function notch(frequency) {
  const gain = 1 / (1 + Math.tan((Math.PI * frequency) / NOTCH_Q));
  const middle = -2 * gain * Math.cos(2 * Math.PI * frequency);
  return [gain, middle, gain, middle, 2 * gain - 1];
}

/** Filters an unbroken run in place. Its ends are mirrored: a run that stops inside a QRS then makes no step. */
function bothWays(run, sections, padding) {
  const pad = Math.min(padding, run.length - 1);
  const last = run.length - 1;
  const mean = run.reduce((sum, value) => sum + value) / run.length;
  const padded = new Float64Array(run.length + 2 * pad);
  for (let n = 0; n < padded.length; n++) padded[n] = run[last - Math.abs(last - Math.abs(n - pad))] - mean;
  for (let pass = 0; pass < 2; pass++) {
    for (const section of sections) forwards(padded, section);
    padded.reverse();
  }
  for (let n = 0; n <= last; n++) run[n] = padded[n + pad] + mean;
}

function forwards(values, [b0, b1, b2, a1, a2]) {
  for (let n = 0, first = 0, second = 0; n < values.length; n++) {
    const value = values[n];
    values[n] = b0 * value + first;
    first = b1 * value - a1 * values[n] + second;
    second = b2 * value - a2 * values[n];
  }
}
