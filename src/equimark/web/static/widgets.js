// Parts that several pages use.

import { fill, h, sentence } from "./dom.js";
import { ROOT } from "./server.js";

export const note = (tone, ...content) => h(`p.note.${tone}`, ...content);
export const errorBox = (id) => h("div.note.error", { role: "alert", id });
export const heading = (title, lead) => [h("h1", { tabindex: -1 }, title), h("p.lead", lead)];

/** An event handler that runs once at a time, and puts a failure's words in `box`. */
export function guarded(box, action) {
  let running = false;
  return async (event) => {
    event?.preventDefault();
    if (running) return;
    const button = event?.submitter ?? event?.target.closest("button");
    running = true;
    button?.setAttribute("aria-disabled", "true");
    fill(box);
    try {
      await action(event);
    } catch (error) {
      fill(box, sentence(error.message));
    } finally {
      running = false;
      button?.removeAttribute("aria-disabled");
    }
  };
}

export function field(label, control, hint, kind = "") {
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    `div.field${kind}`,
    h("label", { for: control.id }, label),
    control,
    hint && h("p.hint", { id: `${control.id}-hint` }, hint),
  );
}

/** `options` holds pairs of a value and its label. */
export function select(attributes, options, chosen) {
  return h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export const choice = (attributes, label, hint) =>
  h("label.choice", h("input", attributes), h("span", label, hint && h("span.hint", hint)));

export const emptyState = (title, text, href, label) =>
  h("section.card.empty", h("h2", title), h("p", text), href && h("a.button.primary", { href }, label));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** A modal question. `action` gets the form's values; the dialog stays open if it fails. */
export function dialog({ title, body, confirm, danger, action }) {
  const box = errorBox();
  const submit = guarded(box, async () => {
    await action(new FormData(form));
    element.close();
  });
  const buttons = h(
    "div.row.actions",
    h("button", { type: "button", onclick: () => element.close() }, "Cancel"),
    h(danger ? "button.danger" : "button.primary", confirm),
  );
  const form = h("form", { onsubmit: submit }, h("h2", { id: "question" }, title), body, box, buttons);
  const element = h("dialog", { "aria-labelledby": "question", onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
  form.querySelector("input")?.select();
  return element;
}

/** Resolves to whether the user agreed. */
export const confirmed = (title, text, confirm) =>
  new Promise((answer) =>
    dialog({ title, body: h("p", text), confirm, action: () => answer(true) }).addEventListener("close", () =>
      answer(false),
    ),
  );

export function askName(title, confirm, value, action) {
  const input = h("input", { type: "text", id: "name", name: "name", required: true, maxlength: 120, value });
  const body = field("Name", input, "Such as “Year 9 persuasive letter”.", ".short");
  dialog({ title, body, confirm, action: (values) => action(values.get("name")) });
}

export function askToDelete(name, what, action) {
  const body = h("p", `${what} This can’t be undone. Your original files and your downloads are not touched.`);
  dialog({ title: `Delete “${name}” for good?`, body, confirm: "Delete for good", danger: true, action });
}

/** A report, in a frame that runs no script and grows to fit it. */
export function report(path, title) {
  const frame = h("iframe", { src: ROOT + path, title, sandbox: "allow-same-origin" });
  frame.addEventListener("load", () => {
    const body = frame.contentDocument?.body;
    if (!body) return;
    body.style.fontFamily = getComputedStyle(document.body).fontFamily;
    const fit = () => requestAnimationFrame(() => (frame.style.height = `${body.offsetHeight + 1}px`));
    new ResizeObserver(fit).observe(body);
  });
  return h("section.card.report", frame);
}

export function gradesField(id, value, hint = "The lowest score for each grade, such as C=2.5, B=3.5, A=4.5.") {
  const input = h("input", { type: "text", id, name: "grades", value, autocomplete: "off" });
  return field("Grade boundaries (optional)", input, hint, ".short");
}

/** For raters who share no essay. It is ticked, unless it was offered and declined in the `earlier` settings. */
export function linkChoice(project, marks, ...earlier) {
  if (!(marks?.panels > 1)) return null;
  const checked = earlier.find((settings) => settings?.link_offered)?.link ?? true;
  const hint = `The raters form ${marks.panels} groups that marked no essay in common, so the marks alone can’t compare them. `;
  return choice(
    { type: "checkbox", name: "link", checked: checked && !!project.essays, disabled: !project.essays },
    "Compare raters by the essays’ text",
    hint +
      (project.essays
        ? "The text can: it shows whether one group had the stronger essays."
        : "Add the essays under Files to use this."),
  );
}
