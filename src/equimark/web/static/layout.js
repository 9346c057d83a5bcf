// Arrangements of elements that several pages use.

import { h } from "./dom.js";

export const table = (head, body) => h("table", h("thead", h("tr", head)), body);
export const disclosure = (id, open, title, ...content) => h("details", { id, open }, h("summary", title), content);

/** A title with a hint below it, and its controls at the far side. */
export const titleRow = (title, hint, ...controls) => h("div.row.apart", h("div", title, h("p.hint", hint)), controls);

/** The button that starts a job. It says `again`, and steps back, once the job is `done`. */
export function jobButton(project, done, first, again) {
  const button = h(done ? "button" : "button.primary", { disabled: project.job?.active }, done ? again : first);
  return h("div.actions", button);
}
