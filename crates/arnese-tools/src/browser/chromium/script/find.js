// The elements that best match a query.

const FILLER = words("a an the of to for in on at with that and or element");
const ALSO_CALLED = {
  textbox: "input field box text", searchbox: "search input field box bar", img: "image picture icon logo",
  combobox: "select dropdown menu field", listbox: "select list field", spinbutton: "number input field",
  checkbox: "box check toggle", radio: "option button", heading: "title header", clickable: "button link",
};
const tokens = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").match(/[\p{L}\p{N}]+/gu) ?? [];

/** Ranks elements by the query's words: in the name, then the role, then the attributes. */
function find(input) {
  beginReading(input);
  const asked = tokens(input.query);
  const wanted = asked.some((word) => !FILLER.has(word)) ? asked.filter((word) => !FILLER.has(word)) : asked;
  const isAlike = (a, b) => a.length > 2 && b.length > 2 && /\D/.test(b) && (a.startsWith(b) || b.startsWith(a));
  const credit = (word, known) => known.includes(word) ? 1 : known.some((other) =>
    isAlike(other, word) || /[^\0-\u2e7f]/.test(word) && other.includes(word)) ? 0.7 : 0;

  const entries = walk(document.documentElement, { everywhere: true });
  for (const entry of entries) {
    const { element, role } = entry;
    const [name, kind] = [tokens(entry.name), `${role} ${ALSO_CALLED[role] ?? ""}`.split(" ")];
    const hints = INTERACTIVE.has(role) ? ["id", "name", "type", "href", "placeholder", "title"] : [];
    const other = tokens(hints.map((hint) => element.getAttribute(hint) ?? "").join(" "));
    const sum = wanted.reduce((sum, word) =>
      sum + Math.max(3 * credit(word, name), 2 * credit(word, kind), 1.5 * credit(word, other)), 0);
    // A long name holds any word by chance.
    const unasked = name.filter((word) => !wanted.includes(word)).length;
    entry.score = sum && (sum + (INTERACTIVE.has(role) ? 0.5 : 0)) / (1 + Math.log1p(unasked) / 4);
  }
  const best = entries.filter(({ score }) => score).sort((a, b) => b.score - a.score).slice(0, input.most);
  const parts = [
    ...best.map((entry) => ({ text: lineOf({ element: entry.parent, ...entry }), score: entry.score })),
    ...entries.filter(({ element }) => isFrame(element)).map(({ element }) => ({ frame: [refOf(element), 0] })),
  ];
  return { parts, last };
}
