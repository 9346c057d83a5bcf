// Parts that several of the coordinator's pages use.

import { announce, fill, h, sentence } from "../dom.js";
import { table } from "../layout.js";
import { download } from "../server.js";
import { field, guarded, note } from "../widgets.js";

export const warnings = (texts) => texts.map((text) => note("warning", sentence(text)));
export const card = (id, title, ...content) => h("section.card", { id }, h("h2", { tabindex: -1 }, title), ...content);

/** A number that may be typed with a decimal comma. */
export function numberIn(text, label) {
  if (!/^\d+([.,]\d+)?$/.test(text.trim())) throw new Error(`“${label}” needs a number.`);
  return Number(text.replace(",", "."));
}

/** What was typed into a form and is not saved yet. It outlasts a redraw or a reload, but not the tab. */
export const typed = {
  get: (key) => JSON.parse(sessionStorage.getItem(key)),
  set: (key, value) => sessionStorage.setItem(key, JSON.stringify(value)),
  clear: (key) => sessionStorage.removeItem(key),
};

/** A text field that writes to `holder[name]` at every key. With `rows`, it has several lines. */
export function boundField(holder, name, label, { hint, kind, ...attributes }) {
  const oninput = ({ target }) => (holder[name] = target.value);
  const control = attributes.rows
    ? h("textarea.prose", { ...attributes, oninput }, holder[name])
    : h("input", { type: "text", autocomplete: "off", value: holder[name], ...attributes, oninput });
  return field(label, control, hint, kind);
}

/** Each row is a list of cells, whose first names it. */
export function listTable(label, head, rows) {
  const row = ([first, ...rest]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", cell)),
    );
  const titles = head.map((title) => h("th", { scope: "col" }, title));
  return h(
    "div.scroll.round-table",
    { tabindex: 0, role: "group", "aria-label": label },
    table(titles, h("tbody", rows.map(row))),
  );
}

export const downloadButton = (box, label, path, name) =>
  h(
    "button",
    { type: "button", onclick: guarded(box, () => download(path, name).then(() => announce(`Downloaded ${name}.`))) },
    label,
  );

/** Show what one of the coordinator's acts did. */
export const report = (place, { what, notes }) => fill(place, note("good", sentence(what)), warnings(notes));

/** Call `action` again and again, for as long as `element` is on the page and in sight. The frame reports failures. */
export function whileShown(element, interval, action) {
  const tick = async (wasShown) => {
    if (wasShown && !element.isConnected) return;
    if (!document.hidden) await action().catch(() => {});
    if (element.isConnected || !wasShown) setTimeout(tick, interval, true);
  };
  setTimeout(tick, interval, false);
}

/** An element that `update` draws again, but only when the part of the data that it shows has changed. */
export function region(pick, draw) {
  const element = h("div");
  let shown;
  const update = (data) => {
    const [key, focused] = [
      JSON.stringify(pick(data)),
      element.contains(document.activeElement) && document.activeElement,
    ];
    if (key === shown) return;
    shown = key;
    const offset = element.querySelector(".scroll")?.scrollTop;
    fill(element, draw(pick(data)))
      .querySelector(".scroll")
      ?.scrollTo(0, offset);
    if (focused)
      (document.getElementById(focused.id) ?? element.querySelector(".scroll, button"))?.focus({ preventScroll: true });
  };
  return { element, update };
}
