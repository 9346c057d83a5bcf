// The first page: a welcome, and the projects.

import { count, go, h, refresh } from "./dom.js";
import { titleRow } from "./layout.js";
import { roundButtons } from "./rounds/round.js";
import { ask } from "./server.js";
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
  askToDelete(project.name, lost, () => ask("DELETE", `/projects/${project.id}`).then(after));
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
  const started = new Date(project.created).toLocaleDateString(undefined, { dateStyle: "medium" });
  const name = project.problem ? project.name : h("a", { href: `#/${project.id}` }, project.name);
  const title = h("h3", name, " ", project.simulated && h("span.tag", "Simulated"));
  const onclick = () => deleteProject(project, refresh);
  const remove = h("button.quiet", { "aria-label": `Delete ${project.name}`, onclick }, "Delete");
  return h("li", titleRow(title, project.problem ?? `${started} · ${state}`, remove));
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
  return h(
    "main.single",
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
}
