// Step 6: everything that can be taken away.

import { caveatNotes, caveatTags, pileNotes } from "./caveats.js";
import { announce, count, h } from "./dom.js";
import { titleRow } from "./layout.js";
import { ask, download } from "./server.js";
import { unsavedUnder } from "./unsaved.js";
import { emptyState, errorBox, guarded, heading } from "./widgets.js";

const FORMS = { xlsx: "Excel", csv: "CSV", html: "Web page", zip: "Zip" };

/** A button that downloads a file. Its label is the file's form. */
function button(box, path, name, prefix = "") {
  const label = prefix + FORMS[name.split(".").at(-1)];
  const onclick = guarded(box, () => download(path, name).then(() => announce(`Downloaded ${name}.`)));
  return h("button", { onclick, "aria-label": `${label}: ${name}` }, label);
}

export const downloadButtons = (box, path, name, prefix) =>
  ["xlsx", "csv"].map((form) => button(box, `${path}.${form}`, `${name}.${form}`, prefix));

/** `buttons` is given the box for its errors. */
function entry(title, hint, buttons) {
  const box = errorBox();
  return h("li", titleRow(h("h3", title), hint, h("div.row", buttons(box))), box);
}

/** A pile's name as the start of a file's. */
export const stemOf = (pile) => pile.name.replace(/\.[a-z]\w{1,4}(?= \(\d+\)$|$)/i, "");

const group = (title, result, notes, ...entries) => [
  h("h2", title, caveatTags(result)),
  result.own && result.files[0] !== title && h("p.hint", `Made from ${[...new Set(result.files)].join(" and ")}.`),
  notes,
  h("ul.card.listing", entries),
];

async function pileGroup({ project, path, link }, pile) {
  const own = `${path}/piles/${pile.id}`;
  const stem = stemOf(pile);
  const waiting = (await ask("GET", `${own}/queue`)).essays.filter((essay) => essay.review && !essay.mark).length;
  const isSound = !pile.stale && !pile.scored.cautions.length && !unsavedUnder(own).length;
  const state = waiting
    ? h("span.tag.warning", `${count(waiting, "essay")} left to review`)
    : isSound && h("span.tag.good", "Complete");
  return group(
    pile.name,
    pile.scored,
    pileNotes(project, pile, link),
    entry(
      ["Gradebook ", state],
      `Each essay’s final score, and whether a person or the machine gave it.${waiting ? " Those left to review have none yet." : ""}`,
      (box) => downloadButtons(box, `${own}/download/gradebook`, `${stem} gradebook`),
    ),
    entry("Machine scores", "With intervals, flags and your marks. Your mark decides the grade.", (box) =>
      downloadButtons(box, `${own}/download/scores`, `${stem} scores`),
    ),
  );
}

export async function downloadPage(context) {
  const { project, path, link } = context;
  const top = heading(
    "Download",
    "Choose Excel if you will open the file in a spreadsheet: it keeps IDs such as 007 as they are.",
  );
  if (!project.raters && !project.model) {
    return [
      top,
      emptyState(
        "Nothing to download yet",
        "Reports, scores and the model appear here as you make them.",
        link("files"),
        "Go to Files",
      ),
    ];
  }
  const file = (from, name) => (box) => button(box, `${path}/results/${from}`, `${project.name} ${name}`);
  return [
    top,
    await Promise.all(project.piles.filter((pile) => pile.scored).map((pile) => pileGroup(context, pile))),
    project.raters &&
      group(
        "Marks and raters",
        project.raters,
        caveatNotes(project.raters, h("a", { href: link("raters") }, "Measure again"), "."),
        entry("Moderated marks", "The marks to issue, for the essays that people marked.", (box) =>
          downloadButtons(box, `${path}/marks`, `${project.name} moderated marks`),
        ),
        project.raters.statements &&
          entry("Statements", "A page for each candidate.", file("raters/statements.zip", "statements.zip")),
        entry("Rater report", "One page to print or forward.", file("raters/report.html", "raters.html")),
        entry(
          "Every figure",
          "With intervals and rater-adjusted scores. The Excel file has every table of the report too.",
          (box) => [
            file("raters/tables.xlsx", "raters.xlsx")(box),
            file("raters/scores.csv", "adjusted scores.csv")(box),
          ],
        ),
        entry("Feedback sheets", "A page for each rater, with all of the above.", file("raters/all.zip", "raters.zip")),
      ),
    project.model &&
      group(
        "Scorer",
        project.model,
        caveatNotes(project.model, h("a", { href: link("train") }, "Train again"), "."),
        entry(
          "Model",
          "To score the same task in another project, or on a server. It holds no essay, and names no marker.",
          file("model/all.zip", "model.zip"),
        ),
        project.model.own &&
          entry("Training report", "How far the scorer can be trusted. It may name markers.", file("model/report.html", "scorer.html")),
      ),
  ];
}
