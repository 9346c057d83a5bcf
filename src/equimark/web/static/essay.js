// One essay under review: its text, and what the scorer made of it.

import { h, sentence, words } from "./dom.js";
import { facts, note } from "./widgets.js";

const HIGHLIGHTED = 2;

const signed = (value) => (Math.abs(value) < 0.005 ? "0.00" : `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(2)}`);

/** The text, with the sentences that moved the score most. Their ends count code points, as Python does. */
function highlighted(text, sentences, downward) {
  const gain = (effect) => (downward ? -effect : effect);
  const ranked = [...sentences].sort((a, b) => gain(b.effect) - gain(a.effect));
  const helping = ranked.filter((each) => gain(each.effect) >= 0.005).slice(0, HIGHLIGHTED);
  const hurting = ranked.filter((each) => gain(each.effect) <= -0.005).slice(-HIGHLIGHTED);
  const characters = [...text];
  const parts = [];
  let at = 0;
  for (const { start, end, effect } of [...helping, ...hurting].sort((a, b) => a.start - b.start)) {
    const title = `This passage moved the score by ${signed(effect)}`;
    parts.push(characters.slice(at, start).join(""));
    parts.push(
      h(
        gain(effect) > 0 ? "mark.up" : "mark.down",
        { title },
        characters.slice(start, end).join(""),
        h("span.unseen", ` (${title}.) `),
      ),
    );
    at = end;
  }
  return [...parts, characters.slice(at).join("")];
}

export function essayCard({ row, text, problem, kept, explanation }) {
  const writer = row.platform_name && row.platform_name !== row.id && { Writer: row.platform_name };
  const cause = problem && !row.reasons?.includes(problem) && `${sentence(problem)} `;
  const about = Object.entries({ ...(row.prompt && { Prompt: row.prompt }), ...writer, ...kept });
  const parts = highlighted(text, explanation?.sentences ?? [], explanation?.downward);
  return h(
    "article.card",
    { "aria-labelledby": "essay-title" },
    h("h2", { id: "essay-title" }, `Essay ${row.id}`),
    about.length > 0 && facts(about),
    row.flags &&
      note(
        "warning",
        row.flags.split(";").map((flag) => h("strong", `${words(flag)}. `)),
        row.reasons && sentence(row.reasons),
      ),
    row.duplicate_of &&
      note(
        "warning",
        h("strong", "Near-copy. "),
        `It overlaps essay ${row.duplicate_of} by about ${Math.round(row.duplicate_overlap * 100)}%.`,
      ),
    text
      ? h("div.essay-text", { dir: "auto" }, parts)
      : h("p.soft", cause, "There is no text to show. Open the original file to mark it."),
    parts.length > 1 &&
      h(
        "p.hint.actions",
        "The passages that ",
        h("mark.up", explanation.downward ? "improved" : "raised"),
        " or ",
        h("mark.down", explanation.downward ? "worsened" : "lowered"),
        " the score most.",
      ),
  );
}

function interval(row, scale) {
  const share = (value) => Math.min(1, Math.max(0, (value - scale.minimum) / (scale.maximum - scale.minimum)));
  const level = (value) =>
    scale.labels?.[Math.round(share(value) * (scale.labels.length - 1))] ?? Number(value.toFixed(1));
  return [
    h(
      "div.interval",
      { vars: { low: share(row.low), high: share(row.high), at: share(row.estimate) } },
      h("i"),
      h("b"),
    ),
    h("div.ends", { "aria-hidden": "true" }, h("span", level(scale.minimum)), h("span", level(scale.maximum))),
    h("p.hint", `Nine times in ten, a person would give ${level(row.low)} to ${level(row.high)}.`),
  ];
}

function factors({ factors: amounts, baseline, summary, downward }) {
  const most = Math.max(0.1, ...Object.values(amounts).map(Math.abs));
  const rows = Object.entries(amounts).map(([name, amount]) => [
    h("span", words(name)),
    h((downward ? amount > 0 : amount < 0) ? "i.down" : "i", { vars: { size: Math.abs(amount) / most } }),
    h("span.amount", signed(amount)),
  ]);
  const basis = baseline === null ? summary : `In points, from ${baseline.toFixed(2)} for the average marked essay.`;
  return [h("h3.later", "What moved it"), h("div.factors", rows), h("p.hint", basis)];
}

export function machineCard({ row, scale, descriptors, explanation }) {
  if (row.score === null)
    return h("section.card", h("h3", "No machine score"), h("p.hint", "This essay needs a person’s mark."));
  const traits = Object.keys(row).filter(
    (name) => name.startsWith("score_") && `estimate${name.slice(5)}` in row && row[name] !== null,
  );
  const trait = (name) => [
    words(name),
    [row[`label_${name}`] || row[`score_${name}`], descriptors[name]].filter((part) => part != null).join(": "),
  ];
  return h(
    "section.card",
    h(
      "div.row.apart",
      h(
        "div",
        h("h3", "Machine score"),
        h("p.hint", row.grade && `Grade ${row.grade}. `, `Unrounded: ${row.estimate.toFixed(2)}`),
      ),
      h("strong.machine-score", row.label || row.score),
    ),
    interval(row, scale),
    traits.length > 0 && facts(traits.map((name) => trait(name.slice(6)))),
    explanation && factors(explanation),
  );
}
