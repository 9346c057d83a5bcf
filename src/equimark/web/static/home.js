// The first page: a welcome, and the projects.

import { caveatTags, resultsOf } from "./caveats.js";
import { count, go, h, refresh, when } from "./dom.js";
import { titleRow } from "./layout.js";
import { roundButtons } from "./rounds/round.js";
import { ask } from "./server.js";
import { discardUnder, unsavedNotes } from "./unsaved.js";
import { watched } from "./watch.js";
import { askName, askToDelete, errorBox, guarded, heading } from "./widgets.js";

const OUTLINE = {
  "See how each rater marks":
    "Add a marks sheet. Find who is harsh, lenient or erratic, and get scores with those differences removed.",
  "Score the rest of the pile":
    "Add the marked essays. Equimark learns from them, and says how far each new score can be trusted.",
  "Mark the doubtful ones":
    "Odd and uncertain essays wait for you in a queue. Your marks and its scores make one gradebook.",
};
export function deleteProject(project, after) {
  const lost = "Its essays, marks, reports and model will be erased, with every mark that you typed.";
  askToDelete(project.name, lost, async () => {
    await ask("DELETE", `/projects/${project.id}`);
    discardUnder(`/projects/${project.id}`);
    await after();
  });
}

function entry(project) {
  const scored = project.piles?.filter((pile) => pile.scored).length;
  const done = [
    project.round && "marking round",
    project.raters && "raters measured",
    project.model && "scorer ready",
    scored && `${count(scored, "pile")} scored`,
  ];
  const state = project.job?.active ? "working…" : done.filter(Boolean).join(", ") || "no results yet";
  const name = project.problem ? project.name : h("a", { href: `#/${project.id}` }, project.name);
  const tags = !project.problem && caveatTags(...resultsOf(project));
  const title = h("h3", name, " ", project.simulated && h("span.tag", "Simulated"), tags);
  const onclick = () => deleteProject(project, refresh);
  const remove = h("button.quiet", { "aria-label": `Delete ${project.name}`, onclick }, "Delete");
  return h("li", titleRow(title, project.problem ?? `${when(project.created)} · ${state}`, remove));
}

const outlineStep = ([title, text], n) =>
  h("li.card", h("span.number", { "aria-hidden": "true" }, n + 1), h("h2", title), h("p.soft", text));

export async function homePage(about) {
  const projects = await ask("GET", "/projects");
  const box = errorBox();
  const create = () =>
    askName("New project", "Create", "", async (name) =>
      go(`#/${(await ask("POST", "/projects", { name })).id}/files`),
    );
  const demo = guarded(box, async () => go(`#/${(await ask("POST", "/demo")).id}/raters`));
  const page = h(
    "main.single",
    unsavedNotes("/"),
    h(
      "div.welcome",
      heading(
        "Fairer essay scores, whoever did the marking",
        "Equimark measures your raters, moderates their marks, and learns to score the rest of the pile.",
      ),
      h(
        "div.row",
        h("button.primary", { onclick: create }, "New project"),
        h("button", { onclick: demo }, "Try the demo"),
        roundButtons(box),
      ),
      box,
    ),
    projects.length
      ? [h("h2.actions", "Projects"), h("ul.card.listing", projects.map(entry))]
      : h("ol.outline", Object.entries(OUTLINE).map(outlineStep)),
    h(
      "p.hint",
      "Essays stay on the computer that runs Equimark, in ",
      h("code", about.folder),
      `. Version ${about.version}.`,
    ),
  );
  const shown = (all) => all.map((project) => entry(project).textContent).join();
  return watched(page, async () => {
    const now = await ask("GET", "/projects").catch(() => projects);
    if (page.isConnected && shown(now) !== shown(projects)) await refresh();
  });
}
