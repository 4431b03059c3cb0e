// Reads the format that Recording.to_bytes writes (annotations/ecg/recording.py).

const GAP = -32768;
const KEPT = 8;
const signals = new Map();

/** Resolves to {rate, length, leads}, each lead in mV with NaN for a gap. The last few are kept in memory. */
export function loadSignal(url) {
  const { href } = new URL(url, location);
  if (!signals.has(href)) {
    signals.set(href, fetchSignal(href));
    signals.get(href).catch(() => signals.delete(href));
    if (signals.size > KEPT) signals.delete(signals.keys().next().value);
  }
  return signals.get(href);
}

/** Never fails: the viewer that needs the signal tries again, and says what went wrong. */
export async function prefetchSignal(url) {
  await loadSignal(url).catch(() => {});
}

async function fetchSignal(url) {
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  const bytes = await response.arrayBuffer();
  const headerLength = new DataView(bytes).getUint32(4, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 8, headerLength)));
  const counts = new Int16Array(bytes, 8 + headerLength);
  const length = counts.length / header.leads.length;
  const millivolts = new Float32Array(counts.length);
  for (let n = 0; n < counts.length; n++) millivolts[n] = counts[n] === GAP ? NaN : counts[n] * header.step_mv;
  const leads = new Map(header.leads.map((name, n) => [name, millivolts.subarray(n * length, (n + 1) * length)]));
  return { rate: header.rate_hz, length, leads };
}
