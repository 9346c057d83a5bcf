// Step 1: the marks sheet and the marked essays.

import { go, h, refresh, sentence } from "./dom.js";
import { ESSAY_FORMS, dropZone } from "./drop.js";
import { preview } from "./preview.js";
import { ask } from "./server.js";
import { errorBox, guarded, heading, note } from "./widgets.js";

const SLOTS = {
  marks: {
    title: "Marks sheet", about: "Who gave which mark to which essay.", what: "the marks sheet",
    hint: "Excel, OpenDocument or CSV, with a row for each mark or a column for each rater.",
  },
  essays: {
    title: "Marked essays", about: "The essays behind those marks. Needed to train a scorer.", what: "the marked essays",
    hint: ESSAY_FORMS, many: true,
  },
};

function card({ about, project, path }, slot, view) {
  const [own, box, { title, ...texts }] = [`${path}/files/${slot}`, errorBox(), SLOTS[slot]];
  const act = (method, to) => guarded(box, () => ask(method, to).then(refresh));
  const zone = dropZone({ ...texts, id: slot, path: `${own}/upload`, about });
  return h("section.card", { id: slot },
    h("div.row.apart",
      h("div", h("h2", { tabindex: -1 }, title), h("p.hint", view ? view.name : texts.about)),
      view && h("button.quiet", { "aria-label": `Remove ${view.name}`, onclick: act("DELETE", own) }, "Remove"),
      !view && slot === "essays" && project.marks && h("button.quiet", { onclick: act("POST", `${own}/from-marks`) }, "They are in the marks sheet")),
    box,
    view && preview(view, { id: slot, path: own, about }),
    (!view || view.problem) && zone);
}

export async function filesPage(context) {
  const { project, path, link } = context;
  const { marks, essays, together } = await ask("GET", `${path}/files`);
  const box = errorBox();
  const confirm = guarded(box, async () => {
    const settings = { link: marks?.panels > 1 && !!together && !together.problem, grades: project.raters?.grades };
    if (marks && project.raters?.stale !== false) await ask("POST", `${path}/jobs/raters`, settings);
    go(link(marks ? "raters" : "train"));
  });
  const ready = marks ? !marks.problem : together && !together.problem;
  return [
    heading("Files", "Add the marks, the essays, or both. Equimark guesses what each column holds; correct it where it is wrong."),
    card(context, "marks", marks),
    card(context, "essays", essays),
    together && h("section.card", h("h2", "For training"),
      together.problem ? note("error", sentence(together.problem.message)) : note("good", h("strong", `${together.headline}.`)),
      together.warnings?.map((warning) => note("warning", sentence(warning)))),
    ready && h("div.row.actions",
      h("button.primary", { onclick: confirm }, marks ? "Looks right: measure the raters" : "Looks right: go on to train")),
    box,
    !marks && !essays && h("p.hint", "Have a model from an earlier project? ", h("a", { href: link("train") }, "Add it under Train"), "."),
  ];
}
