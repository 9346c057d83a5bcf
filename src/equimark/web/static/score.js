// Step 4: piles of essays to score.

import { count, h, refresh, sentence } from "./dom.js";
import { downloadButtons } from "./download.js";
import { ESSAY_FORMS, dropZone } from "./drop.js";
import { disclosure, jobButton } from "./layout.js";
import { preview } from "./preview.js";
import { resultsTable } from "./results.js";
import { ask } from "./server.js";
import { askToDelete, emptyState, errorBox, gradesField, guarded, heading, note } from "./widgets.js";

/** `bars` holds pairs of a level and the number of essays that got it. */
function spread(bars) {
  if (!bars.some(([, n]) => n)) return null;
  const most = Math.max(...bars.map(([, n]) => n));
  const label = bars.map(([level, n]) => `${count(n, "essay")} scored ${level}`).join(", ");
  return h(
    "div.spread",
    { role: "img", "aria-label": label, title: label },
    bars.map(([level, n]) => h("div", h("i", { vars: { share: n / most } }), level)),
  );
}

function scoringForm({ project }, pile, own) {
  const box = errorBox();
  const onsubmit = guarded(box, async ({ target }) => {
    await ask("POST", `${own}/score`, { grades: new FormData(target).get("grades").trim() });
    await refresh();
    scrollTo(0, 0);
  });
  return h(
    "form",
    { onsubmit },
    gradesField(`grades-${pile.id}`, (pile.scored ?? project.raters)?.grades),
    box,
    jobButton(project, pile.scored, "Looks right: score this pile", "Score again"),
  );
}

async function scored(context, pile, own) {
  const { essays, bars } = await ask("GET", `${own}/queue`);
  const figure = (label, test) =>
    h("div", h("strong", essays.filter(test).length.toLocaleString("en")), h("span.soft", label));
  const box = errorBox();
  return [
    pile.stale &&
      note(
        "warning",
        "An earlier scorer gave these scores. Score again to use the new one; the marks that you typed are kept.",
      ),
    pile.scored.warnings.map((warning) => note("warning", sentence(warning))),
    h(
      "div.figures",
      figure(`of ${essays.length.toLocaleString("en")} scored`, (essay) => essay.score !== null),
      figure("flagged", (essay) => essay.flags),
      essays.some((essay) => essay.duplicate_of) && figure("near-copies", (essay) => essay.duplicate_of),
      figure("left to review", (essay) => essay.review && !essay.mark),
      figure("marked by hand", (essay) => essay.mark),
      spread(bars),
    ),
    h(
      "div.row.actions",
      h("a.button.primary", { href: context.link(`review/${pile.id}`) }, "Review"),
      downloadButtons(box, `${own}/download/scores`, `${pile.name.replace(/\.\w+$/, "")} scores`, "Scores as "),
    ),
    box,
    resultsTable(essays, pile.id, (essay) => context.link(`review/${pile.id}/${essay.position}`)),
    disclosure(`again-${pile.id}`, pile.stale, "Score again", scoringForm(context, pile, own)),
  ];
}

async function unscored(context, pile, own) {
  const view = await ask("GET", `${own}/preview`);
  return [
    preview(view, { id: `pile-${pile.id}`, path: own, about: context.about }),
    !view.problem && scoringForm(context, pile, own),
  ];
}

async function card(context, pile) {
  const own = `${context.path}/piles/${pile.id}`;
  const lost = `Its essays and scores will be erased${pile.typed ? `, with the ${count(pile.typed, "mark")} that you typed` : ""}.`;
  const remove = () => askToDelete(pile.name, lost, () => ask("DELETE", own).then(refresh));
  return h(
    "section.card",
    { id: `pile-${pile.id}` },
    h(
      "div.row.apart",
      h("h2", { tabindex: -1 }, pile.name),
      h("button.quiet", { "aria-label": `Delete ${pile.name}`, onclick: remove }, "Delete"),
    ),
    await (pile.scored ? scored : unscored)(context, pile, own),
  );
}

export async function scorePage(context) {
  const { about, project, path, link } = context;
  const top = heading(
    "Score",
    "Add essays on the same task that nobody has marked. Each gets a score, an interval and any flags.",
  );
  if (!project.model)
    return [
      top,
      emptyState(
        "No scorer yet",
        "Train one on your marked essays, or add a model that you have.",
        link("train"),
        "Go to Train",
      ),
    ];
  return [
    top,
    await Promise.all(project.piles.toReversed().map((pile) => card(context, pile))),
    h(
      "section.card",
      h("h2", project.piles.length ? "Add another pile" : "Add a pile"),
      dropZone({
        id: "pile",
        path: `${path}/piles/upload`,
        about,
        what: "the essays to score",
        hint: ESSAY_FORMS,
        many: true,
      }),
    ),
  ];
}
