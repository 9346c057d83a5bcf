// A scored pile as a table, in the order of its file, with a search.

import { count, fill, h, words } from "./dom.js";
import { table } from "./layout.js";
import { field } from "./widgets.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 200;

const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ς: "σ", "’": "'" };

/** Text as a search compares it: without case, accents or width. */
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter);

function remarks(essay) {
  return [
    ...essay.flags.split(";").filter(Boolean).map(words),
    essay.duplicate_of && `Near-copy of ${essay.duplicate_of}`,
    essay.earlier && `Confirm your ${essay.earlier.mark}`,
    essay.review && !essay.mark && !essay.flags && !essay.earlier && "To review",
  ].filter(Boolean);
}

/** Pairs of a heading and what an essay shows under it. A column that no essay fills is left out. */
function columnsOf(essays) {
  const optional = (heading, cell) => (essays.some(cell) ? [[heading, cell]] : []);
  return [
    ...optional("Writer", (essay) => essay.platform_name !== essay.id && essay.platform_name),
    ...Object.keys(essays[0]?.kept ?? {}).map((name) => [name, (essay) => essay.kept[name]]),
    ...optional("Prompt", (essay) => essay.prompt),
    ["Machine score", (essay) => essay.label || (essay.score ?? h("span.soft", "No score"))],
    ...Object.keys(essays[0]?.criteria ?? {}).map((name) => [name, (essay) => essay.criteria[name]]),
    ...optional(
      "90% interval",
      (essay) => essay.score !== null && !essay.label && `${essay.low.toFixed(1)} to ${essay.high.toFixed(1)}`,
    ),
    ["Your mark", (essay) => essay.mark],
    ...optional("Grade", (essay) => essay.grade),
    ["Notes", (essay) => remarks(essay).map((text) => h(text === "To review" ? "span.tag" : "span.tag.warning", text))],
  ];
}

export function resultsTable(queue, id, linkTo) {
  const essays = queue.toSorted((a, b) => a.position - b.position);
  const columns = columnsOf(essays);
  const [body, status] = [h("tbody"), h("span.hint", { role: "status" })];
  const head = [["Essay"], ...columns].map(([name]) => h("th", { scope: "col" }, name));
  const row = (essay) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("a", { href: linkTo(essay) }, essay.id)),
      columns.map(([, cell]) => h("td", cell(essay))),
    );
  const show = (most) => {
    const wish = folded(search.value.trim());
    const found = essays.filter((essay) =>
      folded([essay.id, essay.platform_name, ...Object.values(essay.kept), ...remarks(essay)].join("\n")).includes(wish),
    );
    fill(body, found.slice(0, most).map(row));
    fill(
      status,
      found.length > most
        ? `The first ${most} of ${count(found.length, "essay")}.`
        : `${count(found.length, "essay")}.`,
    );
    more.hidden = found.length <= most;
  };
  const showMore = () => {
    const before = body.rows.length;
    show(before + MORE_ROWS);
    body.rows[before].querySelector("a").focus();
  };
  const more = h("button.quiet", { onclick: showMore }, "Show more");
  const search = h("input", {
    type: "search",
    id: `find-${id}`,
    placeholder: "An ID, a name or a flag",
    autocomplete: "off",
    oninput: () => show(FIRST_ROWS),
  });
  show(FIRST_ROWS);
  return [
    field("Find an essay", search, null, ".short"),
    h("div.scroll.results", table(head, body)),
    h("div.row", status, more),
  ];
}
