// Step 2: the moderated marks, and the rater report.

import { caveatNotes, caveatTags } from "./caveats.js";
import { count, h } from "./dom.js";
import { downloadButtons } from "./download.js";
import { isUnapplied, jobForm } from "./forms.js";
import { disclosure, table, titleRow } from "./layout.js";
import { ask } from "./server.js";
import { choice, emptyState, errorBox, field, gradesField, heading } from "./widgets.js";
import { linkChoice, note, report, select } from "./widgets.js";

const RULES = Object.entries({ mean: "All of them count", closest: "The closest two count", last: "The last one decides" });
const SWITCHES = {
  drop_self_marks: ["Leave out self-marks", "In peer assessment: marks whose rater is the essay’s writer."],
  statements: ["Write a statement for each candidate", "One printable page that accounts for their mark."],
  name_raters: ["Name the raters in the statements"],
};
const fixed = (value) => value?.toFixed(2).replace("-", "−") ?? "";
const COLUMNS = {
  prompt: ["Prompt"],
  id: ["Essay"],
  moderated: ["Moderated mark", fixed],
  label: ["Level"],
  grade: ["Grade"],
  grade_chance: ["Chance of that grade", (value) => (value === null ? "" : `${Math.round(100 * value)}%`)],
  raw_total: ["Raw mark", fixed],
  correction: ["Correction", (value) => (value > 0 ? "+" : "") + fixed(value)],
};

/** The settings of the last run, as far as they still fit the marks sheet. */
export function settingsFor(marks, last) {
  const known = (name) => marks.raters.includes(name);
  const standard = known(last?.standard) ? last.standard : null;
  return { ...last, link: false, link_offered: false, standard, observer: last?.observer.filter(known) ?? [] };
}

function gradesHint({ total, grades }) {
  if (grades) return `Leave this empty to use the rubric’s: ${grades}.`;
  return total ? `The lowest total for each grade, as in C=18, B=24. Totals run from ${total}.` : undefined;
}

function moderationFields(marks, last) {
  const { standard, observer, resolve } = settingsFor(marks, last);
  const standards = [["", "The whole panel’s"], ...marks.raters.map((name) => [name, name])];
  const observers = marks.raters.map((value) =>
    choice({ type: "checkbox", name: "observer", value, checked: observer.includes(value) }, value),
  );
  const tick = (name) => choice({ type: "checkbox", name, checked: last?.[name] }, ...SWITCHES[name]);
  return [
    field(
      "Standard",
      select({ id: "standard", name: "standard" }, standards, standard ?? ""),
      "Choose your moderator, if you have one.",
      ".short",
    ),
    tick("statements"),
    tick("name_raters"),
    disclosure(
      "who-counts",
      observer.length > 0 || last?.drop_self_marks || (resolve ?? "mean") !== "mean",
      "Third markers, observers and self-marks",
      field("With three markers or more", select({ id: "resolve", name: "resolve" }, RULES, resolve), null, ".short"),
      h(
        "fieldset.field.short",
        h("legend", "Observers"),
        h("div.ticks", observers),
        h("p.hint", "A trainee or a language model: measured, but without a vote."),
      ),
      tick("drop_self_marks"),
    ),
  ];
}

function marksCard({ columns, rows, count: total }, path, { name, raters }) {
  const about = (column) => (Object.hasOwn(COLUMNS, column) ? COLUMNS[column] : [column]);
  const cell = (tag, column, ...content) => h(about(column)[1] ? `${tag}.figure` : tag, ...content);
  const head = columns.map((column) => cell("th", column, { scope: "col" }, about(column)[0]));
  const cells = (row) => columns.map((column) => cell("td", column, about(column)[1]?.(row[column]) ?? row[column]));
  const body = rows.map((row) => h("tr", cells(row)));
  const shown = rows.length < total ? `The first ${count(rows.length, "essay")} of ${total.toLocaleString("en")}.` : "";
  const box = errorBox();
  return h(
    "section.card",
    { id: "moderated" },
    titleRow(
      h("h2", "Moderated marks", caveatTags(raters)),
      `The marks given, corrected for who gave them. ${shown}`,
      h("div.row", downloadButtons(box, `${path}/marks`, `${name} moderated marks`)),
    ),
    box,
    h("div.scroll.marks", { tabindex: 0, role: "group", "aria-label": "Moderated marks" }, table(head, h("tbody", body))),
  );
}

function ratersForm(context, marks) {
  const { project, path } = context;
  const last = project.chosen.raters ?? project.raters;
  const read = (values) => ({
    link: values.has("link"),
    grades: values.get("grades").trim(),
    standard: values.get("standard") || null,
    observer: values.getAll("observer"),
    resolve: values.get("resolve"),
    drop_self_marks: values.has("drop_self_marks"),
    statements: values.has("statements") || values.has("name_raters"),
    name_raters: values.has("name_raters"),
  });
  const labels = ["Measure the raters", "Measure again"];
  return jobForm(
    context,
    { name: "raters", result: project.raters, start: `${path}/jobs/raters`, read, labels },
    linkChoice(project, marks, last),
    gradesField("grades", last?.grades, gradesHint(marks)),
    moderationFields(marks, last),
  );
}

export async function ratersPage(context) {
  const { project, path, link } = context;
  const top = heading("Raters", "The marks to issue, and who is harsh, lenient or erratic.");
  const { raters } = project;
  const { marks } = project.marks ? await ask("GET", `${path}/files`) : {};
  const usable = marks && !marks.problem;
  if (!usable && !raters) {
    return [
      top,
      emptyState(
        marks ? "The marks sheet can’t be read yet" : "No marks sheet yet",
        "Equimark needs a sheet that says who gave which mark to which essay.",
        link("files"),
        "Go to Files",
      ),
    ];
  }
  const form = usable && ratersForm(context, marks);
  if (!raters) return [top, !project.job?.active && h("section.card", h("h2", marks.headline), form)];
  const issued = await ask("GET", `${path}/marks`);
  const canLink = usable && marks.panels > 1 && project.essays && !raters.link && !raters.link_offered;
  const isOpen = !project.job?.active && (raters.stale || canLink || !issued || isUnapplied(project, "raters", raters));
  return [
    top,
    caveatNotes(raters, usable ? "Measure again." : h("a", { href: link("files") }, "See to the marks sheet first.")),
    canLink && note("warning", "The essays are here now, so the raters can be compared by their text. Measure again."),
    h(
      "div.row",
      h("a.button.primary", { href: link("train") }, "Next: train a scorer"),
      h("a.button", { href: link("download") }, "Download the report"),
    ),
    form && disclosure("again", isOpen, "Change the settings", h("div.card", form)),
    issued ? marksCard(issued, path, project) : note("warning", "Measure again to get moderated marks."),
    report(`${path}/results/raters/report.html`, "The rater report"),
  ];
}
