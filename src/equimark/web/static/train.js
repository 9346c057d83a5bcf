// Step 3: train a scorer, or bring one.

import { caveatNotes } from "./caveats.js";
import { count, h, refresh, sentence } from "./dom.js";
import { dropZone, receiver } from "./drop.js";
import { isUnapplied, jobForm } from "./forms.js";
import { disclosure } from "./layout.js";
import { ask } from "./server.js";
import { choice, confirmed, emptyState, errorBox, facts, field, guarded, heading } from "./widgets.js";
import { linkChoice, note, report, select } from "./widgets.js";

function scorerChoice(about, chosen) {
  if (!about.encoder) return null;
  const radio = (value) => ({ type: "radio", name: "scorer", value, checked: value === chosen });
  return h(
    "fieldset.actions",
    h("legend", "Kind of scorer"),
    choice(radio("kernel"), "Standard", "Learns from wording, vocabulary and sentences. It needs no download."),
    choice(
      radio("encoder"),
      "With a language model",
      "Adds a pretrained language model, and is slower. The first time, it downloads that model from huggingface.co. No essay is sent.",
    ),
  );
}

/** `bases` are the other projects that have a scorer. Where one `isNeeded`, going without isn't offered. */
function baseChoice(bases, chosen, isNeeded) {
  if (!bases.length) return null;
  const options = [...(isNeeded ? [] : [["", "Nothing: only these marks"]]), ...bases.map(({ id, name }) => [id, name])];
  const hint = "An earlier project’s scorer lets a new task start with few marks or none. Include the unmarked essays.";
  return field("Start from", select({ id: "base", name: "base" }, options, chosen ?? ""), hint, ".short");
}

function trainingForm(context, { marks, essays, together }, bases) {
  const { about, project, path, link } = context;
  const startsFromBase = together?.needs_base && bases.length > 0;
  const problem = marks?.problem ?? essays?.problem ?? (startsFromBase ? null : together?.problem);
  if (!essays || problem) {
    const why = problem
      ? sentence(problem.message)
      : "A scorer learns from essays that people have marked. A few hundred work well.";
    return emptyState(problem ? "The files aren’t ready" : "No marked essays yet", why, link("files"), "Go to Files");
  }
  const { model, raters } = project;
  const last = project.chosen.train ?? model;
  const read = (values) => ({
    link: values.has("link"),
    criteria: values.has("criteria"),
    scorer: values.get("scorer") ?? "kernel",
    base: values.get("base") || null,
  });
  const form = jobForm(
    context,
    { name: "train", result: model, start: `${path}/jobs/train`, read, labels: ["Train the scorer", "Train again"] },
    h("h2", together.headline),
    together.missing.map((gap) => note("warning", gap)),
    h(
      "p.hint",
      marks
        ? "The scorer learns the rater-adjusted scores, wherever the raters can be compared."
        : "The scorer learns the essays’ own scores. With a marks sheet, it would learn rater-adjusted ones.",
    ),
    linkChoice(project, marks, last, raters),
    together.criteria.length > 0 &&
      choice(
        { type: "checkbox", name: "criteria", checked: last?.criteria },
        "Score each criterion too",
        together.criteria.join(", "),
      ),
    baseChoice(bases, last?.base, startsFromBase),
    scorerChoice(about, last?.scorer ?? "kernel"),
  );
  return h("section.card", form);
}

/** How a model from elsewhere is received. */
function arrival({ about, project, path }) {
  const follows = "This can’t be undone, and the scores that it gave will be marked out of date.";
  const replaces = project.model && { name: "this project’s scorer", follows };
  return { path: `${path}/model/upload`, about, what: "the model", replaces };
}

function otherModel(context) {
  const [{ about, path }, { replaces }, box] = [context, arrival(context), errorBox()];
  const served = guarded(box, async () => {
    if (!replaces || (await confirmed(`Replace ${replaces.name} with the server’s?`, replaces.follows, "Replace")))
      await ask("POST", `${path}/model/served`).then(refresh);
  });
  return h(
    "section.card",
    { id: "other" },
    h(
      "div.row.apart",
      h("h2", { tabindex: -1 }, "Or use a model that you have"),
      about.served_model && h("button", { onclick: served }, "Use this server’s model"),
    ),
    box,
    dropZone({
      id: "model",
      ...arrival(context),
      hint: "The .zip from another project’s Download page. It fits only the same task and rubric.",
    }),
  );
}

function modelCard({ prompts, limits }) {
  const summary = ({ prompt, essays, scale, accuracy }) => [
    prompt === null ? "Learned from" : `Prompt ${prompt}`,
    `${count(essays, "essay")}${scale ? `, marked ${scale}` : ""}. ` +
      (accuracy.qwk === null
        ? ""
        : `On essays that it didn’t learn from, its agreement with people (QWK) is ${accuracy.qwk.toFixed(2)}, where 1 is perfect.`),
  ];
  return h(
    "section.card",
    h("h2", "A model trained elsewhere"),
    facts(prompts.map(summary)),
    limits.map((limit) => note("plain", limit)),
  );
}

export async function trainPage(context) {
  const { project, path, link } = context;
  const { model } = project;
  const top = heading(
    "Train",
    "Equimark learns from the marked essays, and is tested on essays that it didn’t learn from.",
  );
  const [files, projects] = await Promise.all([ask("GET", `${path}/files`), ask("GET", "/projects")]);
  const bases = projects.filter((each) => each.model && each.id !== project.id);
  const forms = [trainingForm(context, files, bases), otherModel(context)];
  if (!model) return [top, forms];
  const card = !model.own && (await ask("GET", `${path}/model/card`));
  const next = model.mark_next.join(", ");
  const advice = `Of your essays without a mark, these would teach the scorer most: ${next}.`;
  const isOpen = !project.job?.active && (model.stale || isUnapplied(project, "train", model));
  const { status, catches } = receiver(arrival(context));
  const content = [
    top,
    status,
    caveatNotes(model, "Train again."),
    h(
      "div.row",
      h("a.button.primary", { href: link("score") }, "Next: score a pile"),
      h("a.button", { href: link("download") }, "Download the model"),
    ),
    disclosure("again", isOpen, "Train again, or use another model", forms),
    next && disclosure("mark-next", false, "Which essays to mark next", h("p", advice)),
    card ? modelCard(card) : report(`${path}/results/model/report.html`, "The training report"),
  ];
  return catches(h("div", { id: "scorer" }, content));
}
