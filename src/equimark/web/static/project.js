// A project's frame: its steps at the side, and the running job above the page.

import { resultsOf } from "./caveats.js";
import { announce, capital, fill, go, h, refresh, sentence } from "./dom.js";
import { downloadPage } from "./download.js";
import { filesPage } from "./files.js";
import { deleteProject } from "./home.js";
import { titleRow } from "./layout.js";
import { ratersPage } from "./raters.js";
import { reviewPage } from "./review.js";
import { roundPage } from "./rounds/round.js";
import { scorePage } from "./score.js";
import { afterChanges, ask } from "./server.js";
import { trainPage } from "./train.js";
import { sendAgain, unsavedNotes } from "./unsaved.js";
import { BUSY_MS, IDLE_MS, watched } from "./watch.js";
import { askName, emptyState, errorBox, guarded, heading } from "./widgets.js";

const scoresOf = (project) => project.piles.map((pile) => pile.scored);

/** A step is out of date if one of its `results` is, and otherwise `done` if it has any. */
const STEPS = {
  round: { title: "Marking", page: roundPage },
  files: {
    title: "Files",
    page: filesPage,
    done: (project) => project.raters?.stale === false || (project.model?.own && !project.model.stale),
  },
  raters: { title: "Raters", page: ratersPage, results: (project) => [project.raters] },
  train: { title: "Train", page: trainPage, results: (project) => [project.model] },
  score: { title: "Score", page: scorePage, results: scoresOf },
  review: { title: "Review", page: reviewPage, results: scoresOf, done: () => false },
  download: { title: "Download", page: downloadPage, results: resultsOf, done: () => false },
};
const JOBS = { demo: "Preparing the demo", raters: "Measuring the raters", train: "Training", score: "Scoring", check: "Picking scripts to check" };

function sidebar(project, path, current) {
  const rename = () =>
    askName("Rename the project", "Rename", project.name, (name) => ask("PATCH", path, { name }).then(refresh));
  const steps = Object.entries(STEPS).map(([name, step], n) => {
    const results = step.results?.(project).filter(Boolean) ?? [];
    const isDone = step.done?.(project) ?? results.length > 0;
    const state = results.some((result) => result.stale) ? "dated" : isDone && "done";
    const attributes = {
      id: `step-${name}`,
      href: `#/${project.id}/${name}`,
      "aria-current": name === current && "step",
    };
    const [sign, said] = { dated: ["!", " (out of date)"], done: ["✓", " (done)"] }[state] ?? [n + 1];
    const number = h(state ? `span.number.${state}` : "span.number", { "aria-hidden": "true" }, sign);
    return h("li", h("a", attributes, number, step.title, said && h("span.unseen", said)));
  });
  return h(
    "aside",
    h(
      "div",
      h("p.project-name", project.name, " ", project.simulated && h("span.tag", "Simulated")),
      h(
        "div.row.project-tools",
        h("button.quiet", { id: "rename", onclick: rename }, "Rename"),
        h("button.quiet", { onclick: () => deleteProject(project, () => go("#/")) }, "Delete"),
      ),
      h("nav", { "aria-label": "Steps" }, h("ol.steps", steps)),
    ),
  );
}

/** Its card, and the function that shows how far it has come. */
function runningJob(job, path) {
  const [status, bar, box] = [h("span"), h("progress", { "aria-label": JOBS[job.step] }), errorBox()];
  const cancel = h("button", { id: "cancel", onclick: guarded(box, () => ask("DELETE", `${path}/jobs`)) }, "Cancel");
  const element = h(
    "section.card.job",
    { id: "job" },
    titleRow(h("h2", `${JOBS[job.step]}…`), status, cancel),
    bar,
    box,
  );
  const show = ({ state, label, done, total, remark }) => {
    const doing = capital(label) + (total > 1 ? `: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "");
    const waiting = { waiting: "Waiting for its turn", cancelling: "Stopping at the next safe point" }[state];
    fill(status, waiting ?? [doing || "Starting", remark && ` · ${remark}`]);
    if (total > 1 && !waiting) bar.value = done / total;
    else bar.removeAttribute("value");
  };
  show(job);
  return [element, show];
}

function endedJob(job, path, step) {
  const unchanged = "Nothing that was finished earlier is lost.";
  const text = {
    failed: `failed. ${sentence(job.error)}`,
    cancelled: [step, "demo"].includes(job.step) && `was cancelled. ${unchanged}`,
    interrupted: `was cut short when Equimark stopped. Start it again. ${unchanged}`,
  }[job.state];
  const box = errorBox();
  const dismiss = guarded(box, () => ask("DELETE", `${path}/jobs`).then(refresh));
  if (!text) return null;
  const content = [h("span", `${JOBS[job.step]} ${text}`), h("button.quiet", { onclick: dismiss }, "Dismiss")];
  return [h(`div.note.job.row.apart.${job.state === "failed" ? "error" : "warning"}`, { role: "alert" }, content), box];
}

/** All that a page may show of a project, less a running job's progress and the forms' own settings. */
const essence = ({ job, chosen, ...rest }) => JSON.stringify([rest, job?.step, job?.active || job?.state]);

/** The content in its frame. If the project changes, the page is drawn again, unless it can `follow` by itself. */
function framed(context, step, content) {
  let { project } = context;
  let showProgress;
  const { path } = context;
  const [jobs, offline] = [h("div"), errorBox()];
  const showJob = ({ job }) => {
    const [card, show] = job?.active ? runningJob(job, path) : [job && endedJob(job, path, step)];
    showProgress = show;
    fill(jobs, card);
  };
  const main = h(step === "review" ? "main.wide" : "main", offline, jobs, content);
  if (!main.querySelector(".unsaved")) jobs.after(unsavedNotes(path));
  const frame = h("div.frame", sidebar(project, path, step), main);
  const look = async () => {
    const now = await afterChanges(() => ask("GET", path)).catch((error) => error);
    if (!frame.isConnected) return;
    if (now instanceof Error) return now.status ? refresh() : offline.hasChildNodes() || fill(offline, now.message);
    fill(offline);
    sendAgain();
    const before = project;
    project = now;
    if (now.job?.active) showProgress?.(now.job);
    if (essence(now) === essence(before)) return;
    if (before.job?.active && !now.job?.active) announce(`${JOBS[before.job.step]}: ${now.job?.state ?? "stopped"}.`);
    if (!context.follow) return refresh();
    if (essence({ job: now.job }) !== essence({ job: before.job })) showJob(now);
    const side = sidebar(now, path, step);
    if (!side.isEqualNode(frame.firstChild)) frame.firstChild.replaceWith(side);
    await context.follow();
  };
  showJob(project);
  return watched(frame, look, () => (project.job?.active ? BUSY_MS : IDLE_MS));
}

export async function projectPage(about, id, step, ...rest) {
  const path = `/projects/${id}`;
  const project = await ask("GET", path);
  const context = { about, project, path, link: (to) => `#/${id}/${to}` };
  step ??= project.round && "round";
  if (!Object.hasOwn(STEPS, step))
    step = project.piles.some((pile) => pile.scored) ? "review" : project.model ? "score" : "files";
  const content =
    project.job?.active && project.job.step === "demo"
      ? [
          heading("The demo", "Its essays and raters are simulated."),
          emptyState(
            "Every step is being run for you",
            "Equimark is measuring the raters, training a scorer and scoring a pile. This takes less than a minute.",
          ),
        ]
      : await STEPS[step].page(context, ...rest);
  return framed(context, step, content);
}
