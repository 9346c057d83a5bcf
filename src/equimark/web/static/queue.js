// The list of essays that wait in review.

import { fill, h, words } from "./dom.js";

const LISTED_AT_ONCE = 200;

export class Queue {
  /** `onpick` gets the essay that was clicked. `isUnsaved` says whether an essay's typed mark was refused. */
  constructor(onpick, isUnsaved) {
    Object.assign(this, { onpick, isUnsaved, essays: [], listed: 0, list: h("ol"), tally: h("h2") });
    this.bar = h("progress", { "aria-label": "Essays marked" });
    this.list.addEventListener("keydown", (event) => {
      const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
      if (step) (event.preventDefault(), event.target.closest("li")[step]?.firstChild.focus());
    });
    const showMore = () => this.listUpTo(this.listed).firstChild.focus();
    this.more = h("li", h("button", { onclick: showMore }, "Show more"));
    this.element = h("nav.card.queue", { "aria-label": "Queue" }, h("div", this.tally, this.bar), this.list);
  }

  /** The buttons stay if the essays do, since one may have the focus or be in the middle of a click. */
  show(essays, current) {
    const areSame = essays.length === this.essays.length && essays.every(({ key }, n) => key === this.essays[n].key);
    if (!areSame) (fill(this.list), (this.listed = 0));
    Object.assign(this, { essays, current });
    this.listUpTo(Math.max(0, essays.indexOf(current)));
    for (let n = 0; n < this.listed; n++) this.draw(n);
    const marked = essays.filter((essay) => essay.mark).length;
    fill(this.tally, `${marked.toLocaleString("en")} of ${essays.length.toLocaleString("en")} marked`);
    Object.assign(this.bar, { max: essays.length, value: marked });
  }

  listUpTo(n) {
    const end = n < this.listed ? this.listed : Math.min(n + LISTED_AT_ONCE, this.essays.length);
    this.more.remove();
    for (; this.listed < end; this.listed++) {
      const at = this.listed;
      const parts = [h("span"), h("span.why"), h("span.tag")];
      this.list.append(h("li", h("button", { onclick: () => this.onpick(this.essays[at]) }, parts)));
      this.draw(at);
    }
    if (end < this.essays.length) this.list.append(this.more);
    return this.list.children[n];
  }

  /** Only the current entry is a tab stop; the arrow keys reach the others. */
  draw(n) {
    const [essay, button] = [this.essays[n], this.list.children[n].firstChild];
    const [name, why, tag] = button.children;
    const write = (element, text) => element.textContent !== text && (element.textContent = text);
    const [isCurrent, isUnsaved] = [essay === this.current, this.isUnsaved(essay)];
    const flags = [essay.earlier && "Confirm your mark", ...essay.flags.split(";").map(words)].filter(Boolean);
    Object.assign(button, { ariaCurrent: isCurrent ? "true" : null, tabIndex: isCurrent ? 0 : -1 });
    write(name, essay.id);
    write(why, flags.join(", ") || `Machine score ${essay.label || essay.score}`);
    why.classList.toggle("flagged", flags.length > 0);
    write(tag, isUnsaved ? "Unsaved" : essay.mark ? `✓ ${essay.mark}` : "");
    Object.assign(tag, { hidden: !isUnsaved && !essay.mark, className: isUnsaved ? "tag warning" : "tag good" });
  }

  reveal() {
    const entry = this.list.children[this.essays.indexOf(this.current)];
    if (entry) this.list.scrollTo(0, entry.offsetTop - (this.list.clientHeight - entry.offsetHeight) / 2);
  }
}
