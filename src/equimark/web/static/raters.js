// Step 2: the rater report.

import { h, refresh } from "./dom.js";
import { disclosure, jobButton } from "./layout.js";
import { ask } from "./server.js";
import { emptyState, errorBox, gradesField, guarded, heading, linkChoice, note, report } from "./widgets.js";

export async function ratersPage({ project, path, link }) {
  const top = heading(
    "Raters",
    "Who is harsh, lenient or erratic, and what each essay would get from the whole panel.",
  );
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
  const box = errorBox();
  const onsubmit = guarded(box, async ({ target }) => {
    const values = new FormData(target);
    await ask("POST", `${path}/jobs/raters`, { link: values.has("link"), grades: values.get("grades").trim() });
    await refresh();
  });
  const form =
    usable &&
    h(
      "form",
      { onsubmit },
      linkChoice(project, marks, raters?.link ?? true),
      gradesField("grades", raters?.grades),
      box,
      jobButton(project, raters, "Measure the raters", "Measure again"),
    );
  if (!raters) return [top, !project.job?.active && h("section.card", h("h2", marks.headline), form)];
  return [
    top,
    raters.stale && note("warning", "The files have changed since this report was made."),
    h(
      "div.row",
      h("a.button.primary", { href: link("train") }, "Next: train a scorer"),
      h("a.button", { href: link("download") }, "Download the report"),
    ),
    form && disclosure("again", raters.stale, "Change the settings", h("div.card", form)),
    report(`${path}/results/raters/report.html`, "The rater report"),
  ];
}
