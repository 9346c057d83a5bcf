// Step 1: the marks sheet and the marked essays.

import { resultsOf } from "./caveats.js";
import { go, h, refresh, sentence } from "./dom.js";
import { ESSAY_FORMS, dropZone, replacer } from "./drop.js";
import { titleRow } from "./layout.js";
import { preview } from "./preview.js";
import { settingsFor } from "./raters.js";
import { roundMarksCard } from "./rounds/round.js";
import { ask, inOrder } from "./server.js";
import { confirmed, errorBox, guarded, heading, note } from "./widgets.js";

const SLOTS = {
  marks: {
    title: "Marks sheet",
    about: "Who gave which mark to which essay.",
    what: "the marks sheet",
    hint: "Excel, OpenDocument or CSV, with a row for each mark or a column for each rater.",
  },
  essays: {
    title: "Marked essays",
    about: "The essays behind those marks. Needed to train a scorer.",
    what: "the marked essays",
    hint: ESSAY_FORMS,
    many: true,
  },
};

function card({ about, path }, slot, view, marksTable) {
  const [own, box, { title, ...texts }] = [`${path}/files/${slot}`, errorBox(), SLOTS[slot]];
  const act = (method, to) => guarded(box, () => ask(method, to).then(refresh));
  const zone = dropZone({
    ...texts,
    what: view ? "a corrected file" : texts.what,
    id: slot,
    path: `${own}/upload`,
    about,
  });
  const follows = "Whatever was made from it will be marked out of date.";
  const swap =
    view &&
    replacer({
      id: slot,
      path: `${own}/upload`,
      about,
      many: texts.many,
      name: view.name,
      follows: `Your corrections to its columns are kept. ${follows}`,
    });
  const remove = guarded(box, async () => {
    if (await confirmed(`Remove “${view.name}”?`, `Your corrections go with it. ${follows}`, "Remove"))
      await ask("DELETE", own).then(refresh);
  });
  const control = view
    ? h("div.row", swap.button, h("button.quiet", { "aria-label": `Remove ${view.name}`, onclick: remove }, "Remove"))
    : marksTable && h("button.quiet", { onclick: act("POST", `${own}/from-marks`) }, "They are in the marks sheet");
  const element = h(
    "section.card",
    { id: slot },
    titleRow(h("h2", { tabindex: -1 }, title), view ? view.name : texts.about, control),
    box,
    swap?.status,
    view && preview(view, { id: slot, path: own, about }),
    (!view || view.problem) && zone,
  );
  return view ? swap.catches(element) : element;
}

/** What the marks and the essays give together. It is green only if nothing is missing. */
function verdict({ problem, needs_base, headline, missing, warnings }) {
  if (needs_base) return note("warning", h("strong", `${headline}. `), sentence(problem.message));
  if (problem) return note("error", sentence(problem.message));
  const tone = missing.length ? "warning" : warnings.length ? "plain" : "good";
  return [
    note(tone, h("strong", `${headline}. `), missing.join(" ")),
    warnings.map((warning) => note("warning", sentence(warning))),
  ];
}

export async function filesPage(context) {
  const { project, path, link } = context;
  const { marks, essays, together } = await ask("GET", `${path}/files`);
  const box = errorBox();
  const confirm = guarded(box, async () => {
    // The page may not have been drawn again since the last correction.
    const [now, files] = await inOrder(() => Promise.all([ask("GET", path), ask("GET", `${path}/files`)]));
    if (files.marks?.problem) return refresh();
    // Whether to compare separate panels by the text is asked on the next page.
    const asksFirst = files.marks?.panels > 1 && essays;
    if (files.marks && !asksFirst && now.raters?.stale !== false && !now.job?.active)
      await ask("POST", `${path}/jobs/raters`, settingsFor(files.marks, now.chosen.raters ?? now.raters));
    go(link(marks ? "raters" : "train"));
  });
  const ready = marks ? !marks.problem : together && (!together.problem || together.needs_base);
  return [
    heading("Files", "Add the marks, the essays, or both. Then check Equimark’s guess at each column."),
    resultsOf(project).some((result) => result?.stale) &&
      note("warning", "Some of this project’s results are out of date. Their steps are marked with “!”."),
    project.round ? roundMarksCard(context) : card(context, "marks", marks),
    card(context, "essays", essays, !!marks?.table && !project.round),
    together && h("section.card", { id: "together" }, h("h2", "For training"), verdict(together)),
    ready &&
      h(
        "div.row.actions",
        h(
          "button.primary",
          { onclick: confirm },
          marks ? "Looks right: measure the raters" : "Looks right: go on to train",
        ),
      ),
    box,
    !marks &&
      !essays &&
      h("p.hint", "Have a model from an earlier project? ", h("a", { href: link("train") }, "Add it under Train"), "."),
  ];
}
