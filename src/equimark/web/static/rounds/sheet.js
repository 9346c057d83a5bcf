// The form beside a script: a field for each criterion, the rubric's words for the one in hand, and a comment.
// Its fields stay in place from script to script, so no key can fall between two of them.

import { fill, h } from "../dom.js";
import { errorBox, field } from "../widgets.js";

const MOST_BUTTONS = 41;

/** The level that was typed, as the scale writes it; undefined if it is none. */
function levelOf({ levels }, typed) {
  const text = typed.normalize("NFKC").trim();
  const number = /^-?\d*[.,]?\d+$/.test(text) ? Number(text.replace(",", ".")) : NaN;
  return (
    levels.find((level) => level === typed) ??
    levels.find((level) => level.toLowerCase() === text.toLowerCase() || Number(level) === number)
  );
}

/** Typed marks as `{marks}`; or else as `{problem, at}`, for the first that its criterion doesn't have. */
export function checked(criteria, typed) {
  const given = criteria.filter(({ name }) => Object.hasOwn(typed, name));
  const wrong = given.find((own) => !levelOf(own, typed[own.name]));
  if (!wrong) return { marks: Object.fromEntries(given.map((own) => [own.name, levelOf(own, typed[own.name])])) };
  const problem = `“${typed[wrong.name].trim()}” is no mark for ${wrong.name}, which runs from ${wrong.scale}.`;
  return { problem, at: criteria.indexOf(wrong) };
}

export class Sheet {
  #active = 0;
  #box = errorBox("mark-problem");
  #guide = h("section.guide", { tabindex: -1, "aria-label": "The rubric" });
  #comment = h("textarea", { id: "comment", rows: 2, maxlength: 5000, dir: "auto" });
  state = h("span.hint", { id: "save-state" });

  /** `onedit` hears of every key, and `onfinish` of a script whose marks are whole. */
  constructor(criteria, onedit, onfinish) {
    Object.assign(this, { criteria, onedit, onfinish });
    this.inputs = criteria.map((own, n) =>
      h("input", {
        type: "text",
        id: `mark-${n}`,
        autocomplete: "off",
        autocapitalize: "off",
        inputmode: own.levels.every((level) => level >= 0) && "decimal",
        "aria-describedby": "mark-scale mark-problem",
        onfocus: () => this.#activate(n),
      }),
    );
    const fields = criteria.map((own, n) => h("div", h("label", { for: `mark-${n}` }, own.name), this.inputs[n]));
    const onsubmit = (event) => (event.preventDefault(), this.#finish());
    this.element = h(
      "form.card.sheet",
      { "aria-label": "Your marks", onsubmit, oninput: () => this.#edited(), onkeydown: (event) => this.#key(event) },
      h("div.criteria", fields),
      this.#box,
      this.#guide,
      field("Comment for the pupil (optional)", this.#comment),
      h("div.row", h("button.primary", "Save and go on"), this.state),
      h("p.hint.keys", "Enter goes to the next criterion, then saves. Tab leads on to the comment."),
    );
  }

  get value() {
    const typed = this.criteria.map(({ name }, n) => [name, this.inputs[n].value]);
    return { marks: Object.fromEntries(typed.filter(([, text]) => text.trim())), comment: this.#comment.value };
  }

  set value({ marks, comment }) {
    this.criteria.forEach(({ name }, n) => (this.inputs[n].value = Object.hasOwn(marks, name) ? marks[name] : ""));
    this.#comment.value = comment;
    if (this.inputs.includes(document.activeElement)) document.activeElement.select();
    this.complain();
    this.#markChoice();
  }

  /** Go to a criterion. On a touch screen the field is left alone, or a keyboard would cover the script. */
  goTo(n) {
    this.#activate(n);
    if (matchMedia("(pointer: coarse)").matches && !this.inputs.includes(document.activeElement)) return;
    this.inputs[n].focus({ preventScroll: true });
    this.inputs[n].select();
  }

  complain(problem, at) {
    fill(this.#box, problem);
    this.inputs.forEach((input, n) => input.setAttribute("aria-invalid", n === at));
  }

  #edited() {
    this.complain();
    this.#markChoice();
    this.onedit();
  }

  #key(event) {
    const n = this.inputs.indexOf(event.target);
    const step = n >= 0 && { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isEnter = event.key === "Enter" && (n >= 0 || (event.target === this.#comment && !event.shiftKey));
    if (event.isComposing || !(step || isEnter)) return;
    event.preventDefault();
    if (step) return this.inputs[n + step] && this.goTo(n + step);
    if (event.repeat) return;
    if (n < 0 || n === this.inputs.length - 1) return this.#finish();
    if (this.#isWhole(this.criteria.slice(0, n + 1))) this.goTo(n + 1);
  }

  /** A wrong mark is not selected, so that keys meant for later fields can't turn it into a right one. */
  #isWhole(criteria) {
    const { marks, problem, at } = checked(criteria, this.value.marks);
    const n = at ?? criteria.findIndex(({ name }) => !Object.hasOwn(marks, name));
    if (n < 0) return true;
    this.complain(problem ?? `${criteria[n].name} has no mark yet.`, n);
    this.inputs[n].focus();
    this.inputs[n].setSelectionRange(this.inputs[n].value.length, this.inputs[n].value.length);
    return false;
  }

  #finish() {
    if (this.#isWhole(this.criteria)) this.onfinish();
  }

  #activate(n) {
    const { name, scale, levels, descriptors } = this.criteria[(this.#active = n)];
    const choose = (level) => {
      this.inputs[n].value = level;
      this.#edited();
      this.goTo(Math.min(n + 1, this.inputs.length - 1));
    };
    const button = (level) => h("button", { type: "button", tabindex: -1, onclick: () => choose(level) }, level);
    const span = (marks) => (marks.length > 1 ? `${marks[0]} to ${marks.at(-1)}` : marks[0]);
    const band = ({ marks, text }) => h("li", { dir: "auto" }, h("strong", span(marks)), " ", text);
    this.inputs.forEach((input, at) => input.parentNode.classList.toggle("active", at === n));
    fill(
      this.#guide,
      h("h2", name, " ", h("span.soft", { id: "mark-scale" }, scale)),
      levels.length <= MOST_BUTTONS && h("div.levels", { role: "group", "aria-label": name }, levels.map(button)),
      descriptors.length > 0 && h("ul", descriptors.map(band)),
    );
    this.#guide.tabIndex = this.#guide.scrollHeight > this.#guide.clientHeight ? 0 : -1;
    this.#markChoice();
  }

  #markChoice() {
    const own = this.criteria[this.#active];
    const level = levelOf(own, this.inputs[this.#active].value);
    for (const button of this.#guide.querySelectorAll("button"))
      button.setAttribute("aria-pressed", button.textContent === level);
    for (const [n, item] of this.#guide.querySelectorAll("li").entries())
      item.classList.toggle("reached", own.descriptors[n].marks.includes(level));
  }
}
