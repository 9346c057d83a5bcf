// The step in which a team marks: setting a round up, and then its pages.

import { go, h } from "../dom.js";
import { ask } from "../server.js";
import { askName, errorBox, guarded, heading, note } from "../widgets.js";
import { logPage } from "./log.js";
import { markersPage } from "./markers.js";
import { card } from "./parts.js";
import { progressPage } from "./progress.js";
import { resultsPage } from "./results.js";
import { settingsPage } from "./settings.js";
import { setupPage } from "./setup.js";

const TABS = {
  progress: ["Progress", progressPage],
  markers: ["Markers", markersPage],
  results: ["Results", resultsPage],
  settings: ["Set-up", settingsPage],
  log: ["Log", logPage],
};

/** The buttons that begin a round in a new project. */
export function roundButtons(box) {
  const create = () =>
    askName("New marking round", "Create", "", async (name) =>
      go(`#/${(await ask("POST", "/projects", { name })).id}/round`),
    );
  const demo = guarded(box, async () => go(`#/${(await ask("POST", "/demo/round")).id}/round`));
  return [
    h("button", { onclick: create }, "New marking round"),
    h("button", { onclick: demo }, "See a round in progress"),
  ];
}

/** It stands for the marks sheet among a project's files. */
export const roundMarksCard = ({ link }) =>
  card(
    "marks",
    "Marks",
    h("p", "They come from the ", h("a", { href: link("round") }, "marking round"), ", as it stands."),
  );

export async function roundPage(given, tab) {
  const { project, path, link } = given;
  const context = { ...given, round: await ask("GET", `${path}/round`) };
  const { progress } = context.round;
  const lead = "Deal the essays to a team, who mark them in their own browsers.";
  if (!progress && project.marks) {
    const box = errorBox();
    const text = h("p", "Its marks come from a sheet. A round needs a project of its own.");
    return [
      heading("Marking", lead),
      h(
        "section.card.empty",
        h("h2", "This project is marked already"),
        text,
        h("div.row.centred", roundButtons(box)),
        box,
      ),
    ];
  }
  if (!progress) {
    const skip = [" If they are marked already, ", h("a", { href: link("files") }, "go on to Files"), "."];
    return [heading("Marking", [lead, skip]), await setupPage(context)];
  }
  if (!Object.hasOwn(TABS, tab)) tab = "progress";
  const tabs = Object.entries(TABS).map(([name, [title]]) =>
    h("a", { id: `tab-${name}`, href: link(`round/${name}`), "aria-current": name === tab && "page" }, title),
  );
  const arrivals = h("a", { href: link("round/settings") }, "See what has changed");
  return [
    h("h1", { tabindex: -1 }, "Marking"),
    h("nav.tabs", { "aria-label": "The round" }, tabs),
    progress.has_arrivals &&
      tab !== "settings" &&
      note("warning", "The essays have changed since they were dealt. ", arrivals, "."),
    await TABS[tab][1](context),
  ];
}
