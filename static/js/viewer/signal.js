// Reads the format that Recording.to_bytes writes (annotations/ecg/recording.py).

const GAP = -32768;

/** Resolves to {rate, length, leads}, each lead in mV with NaN for a gap. */
export async function fetchSignal(url) {
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  const bytes = await response.arrayBuffer();
  const headerLength = new DataView(bytes).getUint32(4, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 8, headerLength)));
  const counts = new Int16Array(bytes, 8 + headerLength);
  const length = counts.length / header.leads.length;
  const millivolts = new Float32Array(counts).map((count) => (count === GAP ? NaN : count * header.step_mv));
  const leads = new Map(header.leads.map((name, n) => [name, millivolts.subarray(n * length, (n + 1) * length)]));
  return { rate: header.rate_hz, length, leads };
}
