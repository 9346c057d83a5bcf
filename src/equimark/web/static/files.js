// Step 1: the marks sheet and the marked essays.

import { go, h, refresh, sentence } from "./dom.js";
import { ESSAY_FORMS, dropZone } from "./drop.js";
import { titleRow } from "./layout.js";
import { preview } from "./preview.js";
import { settingsFor } from "./raters.js";
import { roundMarksCard } from "./rounds/round.js";
import { ask } from "./server.js";
import { errorBox, guarded, heading, note } from "./widgets.js";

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
  const control = view
    ? h("button.quiet", { "aria-label": `Remove ${view.name}`, onclick: act("DELETE", own) }, "Remove")
    : marksTable && h("button.quiet", { onclick: act("POST", `${own}/from-marks`) }, "They are in the marks sheet");
  return h(
    "section.card",
    { id: slot },
    titleRow(h("h2", { tabindex: -1 }, title), view ? view.name : texts.about, control),
    box,
    view && preview(view, { id: slot, path: own, about }),
    (!view || view.problem) && zone,
  );
}

export async function filesPage(context) {
  const { project, path, link } = context;
  const { marks, essays, together } = await ask("GET", `${path}/files`);
  const box = errorBox();
  const confirm = guarded(box, async () => {
    // Whether to compare separate panels by the text is asked on the next page.
    const asksFirst = marks?.panels > 1 && essays;
    if (marks && !asksFirst && project.raters?.stale !== false)
      await ask("POST", `${path}/jobs/raters`, settingsFor(marks, project.raters));
    go(link(marks ? "raters" : "train"));
  });
  const ready = marks ? !marks.problem : together && !together.problem;
  return [
    heading("Files", "Add the marks, the essays, or both. Then check Equimark’s guess at each column."),
    project.round ? roundMarksCard(context) : card(context, "marks", marks),
    card(context, "essays", essays, !!marks?.table && !project.round),
    together &&
      h(
        "section.card",
        h("h2", "For training"),
        together.problem
          ? note("error", sentence(together.problem.message))
          : note("good", h("strong", `${together.headline}.`)),
        together.warnings?.map((warning) => note("warning", sentence(warning))),
      ),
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
