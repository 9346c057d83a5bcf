// A project's frame: its steps at the side, and the running job above the page.

import { announce, capital, fill, go, h, refresh, sentence } from "./dom.js";
import { downloadPage } from "./download.js";
import { filesPage } from "./files.js";
import { deleteProject } from "./home.js";
import { titleRow } from "./layout.js";
import { ratersPage } from "./raters.js";
import { marksSaved, reviewPage } from "./review.js";
import { roundPage } from "./rounds/round.js";
import { scorePage } from "./score.js";
import { ask } from "./server.js";
import { trainPage } from "./train.js";
import { askName, emptyState, errorBox, guarded, heading } from "./widgets.js";

const STEPS = {
  round: { title: "Marking", page: roundPage },
  files: {
    title: "Files",
    page: filesPage,
    done: (project) => project.raters?.stale === false || (project.model?.own && !project.model.stale),
  },
  raters: { title: "Raters", page: ratersPage, done: (project) => project.raters?.stale === false },
  train: { title: "Train", page: trainPage, done: (project) => project.model?.stale === false },
  score: { title: "Score", page: scorePage, done: (project) => project.piles.some((pile) => pile.scored) },
  review: { title: "Review", page: reviewPage },
  download: { title: "Download", page: downloadPage },
};
const JOBS = { demo: "Preparing the demo", raters: "Measuring the raters", train: "Training", score: "Scoring", check: "Picking scripts to check" };
const POLL_MS = 400;

function sidebar(project, path, current) {
  const rename = () =>
    askName("Rename the project", "Rename", project.name, (name) => ask("PATCH", path, { name }).then(refresh));
  const steps = Object.entries(STEPS).map(([name, step], n) => {
    const done = step.done?.(project);
    const attributes = {
      id: `step-${name}`,
      href: `#/${project.id}/${name}`,
      "aria-current": name === current && "step",
    };
    const number = h(done ? "span.number.done" : "span.number", { "aria-hidden": "true" }, done ? "✓" : n + 1);
    return h("li", h("a", attributes, number, step.title, done && h("span.unseen", " (done)")));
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
  const poll = async () => {
    if (shown && !element.isConnected) return;
    shown = element.isConnected;
    const now = await ask("GET", path).catch((error) => (error.status ? {} : void fill(box, error.message)));
    if (now && !now.job?.active) {
      announce(`${JOBS[job.step]}: ${now.job?.state ?? "stopped"}.`);
      // A redraw would interrupt someone who is typing marks.
      return document.getElementById("mark") ? element.remove() : refresh();
    }
    if (now) (show(now.job), fill(box));
    setTimeout(poll, POLL_MS);
  };
  let shown = false;
  show(job);
  setTimeout(poll, POLL_MS);
  return element;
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

export async function projectPage(about, id, step, ...rest) {
  const path = `/projects/${id}`;
  await marksSaved();
  const project = await ask("GET", path);
  const { job } = project;
  step ??= project.round && "round";
  if (!Object.hasOwn(STEPS, step))
    step = project.piles.some((pile) => pile.scored) ? "review" : project.model ? "score" : "files";
  const content =
    job?.active && job.step === "demo"
      ? [
          heading("The demo", "Its essays and raters are simulated."),
          emptyState(
            "Every step is being run for you",
            "Equimark is measuring the raters, training a scorer and scoring a pile. This takes less than a minute.",
          ),
        ]
      : await STEPS[step].page({ about, project, path, link: (to) => `#/${id}/${to}` }, ...rest);
  return h(
    "div.frame",
    sidebar(project, path, step),
    h(
      step === "review" ? "main.wide" : "main",
      job && (job.active ? runningJob(job, path) : endedJob(job, path, step)),
      content,
    ),
  );
}
