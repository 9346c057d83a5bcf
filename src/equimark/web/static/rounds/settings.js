// Changing a round that has begun: late essays, the rubric, the tolerance.

import { count, go, h, sentence } from "../dom.js";
import { ask } from "../server.js";
import { dialog, errorBox, guarded, note } from "../widgets.js";
import { boundField, card, numberIn, report, warnings } from "./parts.js";
import { rubricCard } from "./rubric.js";
import { SAMPLE, TOLERANCE, essaysCard } from "./setup.js";

const MOST_NAMED = 20;

async function arrivalsCard(path) {
  const found = await ask("GET", `${path}/round/arrivals`).catch((error) => ({ problem: error.message }));
  const [title, box, body] = ["The essays have changed", errorBox(), h("div", { role: "status" })];
  if (found.problem) return card("arrivals", title, note("error", sentence(found.problem)));
  const listed = (ids, noun) =>
    h(
      "p",
      count(ids.length, noun),
      ids.length > 0 && `: ${ids.slice(0, MOST_NAMED).join(", ")}`,
      ids.length > MOST_NAMED ? "…" : ".",
    );
  const onclick = guarded(box, async () => report(body, await ask("POST", `${path}/round/arrivals`)));
  body.append(
    listed(found.new, "late script"),
    listed(found.rewritten, "new text"),
    ...warnings(found.warnings),
    h("div.actions", h("button.primary", { onclick }, "Take them into the round")),
  );
  return card("arrivals", title, body, box);
}

function thresholdsCard(path, design) {
  const [box, told] = [errorBox(), h("div", { role: "status" })];
  const wish = { sample: String(design.sample), tolerance: String(design.tolerance) };
  const onsubmit = guarded(box, async () => {
    const sizes = { sample: numberIn(wish.sample, SAMPLE), tolerance: numberIn(wish.tolerance, TOLERANCE) };
    report(told, await ask("PUT", `${path}/round/thresholds`, sizes));
  });
  const fields = [
    design.kind === "classes" && boundField(wish, "sample", SAMPLE, { id: "sample" }),
    boundField(wish, "tolerance", TOLERANCE, { id: "tolerance" }),
  ];
  const title = design.kind === "classes" ? "Own classes, with a moderation sample" : "Double marking";
  return card(
    "thresholds",
    title,
    h("form", { onsubmit }, h("div.fields.halves", fields), h("button", "Save")),
    box,
    told,
  );
}

export async function settingsPage(context) {
  const { path, link, round } = context;
  const { design, saves, has_arrivals } = round.progress;
  const undo = () =>
    dialog({
      title: "Set the round up afresh?",
      body: h("p", "The essays and the rubric stay. Every link stops working."),
      confirm: "Set up afresh",
      action: () => ask("DELETE", `${path}/round`).then(() => go(link("round"))),
    });
  const view = await ask("GET", `${path}/round/essays`);
  return [
    has_arrivals && (await arrivalsCard(path)),
    thresholdsCard(path, design),
    !saves && h("p.hint", "No mark has been saved yet.", h("button.quiet", { onclick: undo }, "Set up afresh")),
    h("p.hint", "For late essays, replace the essays with the whole download as it is now."),
    essaysCard(context, view, "Essays", "No mark is lost, and you will see what has changed before it is dealt."),
    rubricCard(context, "Rubric").element,
  ];
}
