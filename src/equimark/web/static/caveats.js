// What must be said wherever a result is shown. A `result` has the keys of `Caveats.view` in staleness.py.

import { h } from "./dom.js";
import { note } from "./widgets.js";

/** `remedy` says how to bring it up to date. */
export const caveatNotes = (result, ...remedy) => [
  result?.stale && note("warning.stale", h("strong", result.out_of_date), " ", remedy),
  result?.cautions.map((caution) => note("error.caution", caution)),
];

export const caveatTags = (...results) => [
  results.some((result) => result?.stale) && [" ", h("span.tag.warning", "Out of date")],
  results.some((result) => result?.cautions.length) && [" ", h("span.tag.warning", "Unreliable")],
];

/** Those of a pile's scores, with the step that brings them up to date. */
export function pileNotes(project, pile, link) {
  const step = (name, label) => h("a", { href: link(name) }, label);
  const remedy = project.model?.stale
    ? [step("train", "Train again"), ", and then score again."]
    : [step("score", "Score again"), "."];
  return caveatNotes(pile.scored, remedy, pile.typed > 0 && " The marks that you typed are kept.");
}

/** Every result of a project. */
export const resultsOf = (project) => [project.raters, project.model, ...project.piles.map((pile) => pile.scored)];
