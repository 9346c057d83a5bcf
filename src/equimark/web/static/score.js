// Step 4: piles of essays to score.

import { caveatNotes, caveatTags, pileNotes } from "./caveats.js";
import { count, fill, h, refresh, sentence, when } from "./dom.js";
import { downloadButtons, stemOf } from "./download.js";
import { ESSAY_FORMS, dropZone, replacer } from "./drop.js";
import { isUnapplied, jobForm } from "./forms.js";
import { disclosure, titleRow } from "./layout.js";
import { preview } from "./preview.js";
import { resultsTable } from "./results.js";
import { ask } from "./server.js";
import { discardUnder } from "./unsaved.js";
import { askName, askToDelete, emptyState, errorBox, gradesField, heading, note } from "./widgets.js";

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

/** A new pile starts with the boundaries of the latest pile that has any, or else with the raters'. */
function scoringForm(context, pile, own) {
  const { chosen, piles, raters } = context.project;
  const settingsOf = (each) => chosen[each.id] ?? each.scored;
  const last = settingsOf(pile) ?? [chosen.raters ?? raters, ...piles.map(settingsOf)].findLast((each) => each?.grades);
  const read = (values) => ({ grades: values.get("grades").trim() });
  const labels = ["Looks right: score this pile", "Score again"];
  return jobForm(
    context,
    { name: pile.id, result: pile.scored, start: `${own}/score`, read, labels },
    gradesField(`grades-${pile.id}`, last?.grades),
  );
}

/** The columns of a scored pile. Its file is read only once they are asked for, unless `isOpen`. */
async function columns(context, pile, own, isOpen) {
  const [id, place] = [`columns-${pile.id}`, h("div")];
  const options = { id: `pile-${pile.id}`, path: own, about: context.about };
  const load = async () => fill(place, preview(await ask("GET", `${own}/preview`), options));
  isOpen ||= document.getElementById(id)?.open;
  const element = disclosure(id, isOpen, "Columns, and names to show", place);
  if (isOpen) await load();
  else element.addEventListener("toggle", () => load().catch((error) => place.append(error.message)), { once: true });
  return element;
}

async function scored(context, pile, own) {
  const { project, link } = context;
  const { essays, bars, strays } = await ask("GET", `${own}/queue`);
  const lost = Object.entries(strays).map(([id, mark]) => `${id} (${mark})`);
  const figure = (label, test) =>
    h("div", h("strong", essays.filter(test).length.toLocaleString("en")), h("span.soft", label));
  const box = errorBox();
  const isOpen = !project.job?.active && (pile.stale || isUnapplied(project, pile.id, pile.scored));
  const again = disclosure(`again-${pile.id}`, isOpen, "Score again", scoringForm(context, pile, own));
  return [
    pileNotes(project, pile, link),
    pile.stale && again,
    lost.length > 0 &&
      note("warning", `You marked essays that are no longer in this pile: ${lost.join(", ")}. Those marks are not used.`),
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
      downloadButtons(box, `${own}/download/scores`, `${stemOf(pile)} scores`, "Scores as "),
    ),
    box,
    resultsTable(essays, pile.id, (essay) => context.link(`review/${pile.id}/${essay.key}`)),
    await columns(context, pile, own, pile.is_changed),
    !pile.stale && again,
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
  const erase = () => ask("DELETE", own).then(() => (discardUnder(own), refresh()));
  const rename = () => askName("Rename the pile", "Rename", pile.name, (name) => ask("PATCH", own, { name }).then(refresh));
  const tool = (label, onclick) => h("button.quiet", { "aria-label": `${label} ${pile.name}`, onclick }, label);
  const { button, status, catches } = replacer({
    id: `pile-${pile.id}`,
    path: `${own}/upload`,
    about: context.about,
    many: true,
    name: pile.name,
    follows: "Your corrections to its columns and the marks that you typed are kept. It will need scoring again.",
  });
  const origin = [pile.file !== pile.name && pile.file, pile.added && `Added ${when(pile.added)}`].filter(Boolean);
  const tools = [tool("Rename", rename), button, tool("Delete", () => askToDelete(pile.name, lost, erase))];
  return catches(
    h(
      "section.card",
      { id: `pile-${pile.id}` },
      titleRow(h("h2", { tabindex: -1 }, pile.name, caveatTags(pile.scored)), origin.join(" · "), h("div.row", tools)),
      status,
      await (pile.scored ? scored : unscored)(context, pile, own),
    ),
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
    // A scored pile says so itself.
    (project.piles.length === 0 || project.piles.some((pile) => !pile.scored)) &&
      caveatNotes(project.model, h("a", { href: link("train") }, "Train the scorer again"), " before you score."),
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
