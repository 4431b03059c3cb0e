// Cutting a report into single facts, in English and Chinese. These are suggestions: the reader edits what comes out.

const HAN = /\p{Script=Han}/u;
const LEAD = String.raw`(?:I{1,3}|aV[RLF]|V\d?R?|\d+)`;
const LEAD_LIST = new RegExp(String.raw`\b${LEAD}(?:\s*(?:,? and|[,，、和及与])\s*${LEAD}\b)+`, "g");
const BREAK = /(?<!\b(?:e\.g|i\.e|vs|approx|ca|cf))[.!?](?:\s+|$)|[;；。！？\n]|(?<!\b(?:I{1,3}|aV[RLF]|V\d))，/i;
const JOINT = /\s(?:and|with|but|plus|as well as)\s|[,、]|伴|并|及|和|但/i;
const FIXED_PHRASES = /(?:consistent|compatible|compared|in keeping) with|ST and T/gi;
const BULLET = /^\s*(?:[-•*]\s+|\d+[.)]\s+|\d+[、）]\s*)/gm;
const HEDGES = { probable: ["Probable ", "很可能为"], possible: ["Possible ", "可能为"] };

export const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/[\s.。]+/g, " ").trim();

export function sentences(text) {
  return text.replace(BULLET, "").split(BREAK).map((part) => part.trim()).filter(Boolean);
}

export function holdsTwoFacts(text) {
  const plain = text.replace(LEAD_LIST, "leads").replace(FIXED_PHRASES, "");
  return sentences(plain).length > 1 || plain.split(JOINT).filter((part) => part.trim()).length > 1;
}

function mentions(text, name) {
  if (HAN.test(name)) return text.includes(name);
  const singular = (phrase) => phrase.replace(/(?<=[a-z]{3})(?:(?<=x)es|s)\b/g, "");
  const words = (phrase) => ` ${singular(folded(phrase)).replace(/[^a-z0-9]+/g, " ").trim()} `;
  return words(name).trim() !== "" && words(text).includes(words(name));
}

/** The report's sentences, after those of `labels` ({title, names, certainty}) that it does not mention. */
export function draftFacts(report, labels) {
  const unmentioned = labels.filter(({ title, names }) => ![title, ...names].some((name) => mentions(report, name)));
  const worded = unmentioned.map(({ title, names, certainty }) => {
    const name = (HAN.test(report) && names.find((each) => HAN.test(each))) || title;
    const hedge = HEDGES[certainty]?.[Number(HAN.test(name))];
    return hedge ? hedge + name.replace(/^[A-Z](?=[a-z])/, (initial) => initial.toLowerCase()) : name;
  });
  return [...worded, ...sentences(report)];
}
