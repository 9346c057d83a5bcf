// Step 5: the queue of essays that a person should mark.

import { announce, count, fill, go, h, refresh, sentence, words } from "./dom.js";
import { essayCard, machineCard } from "./essay.js";
import { ask } from "./server.js";
import { emptyState, errorBox, field, guarded, heading, note, select } from "./widgets.js";

const BUDGETS = [
  ["", "Flagged and least certain"],
  ["0%", "Flagged only"],
  ...[10, 20, 30, 50].map((n) => [`${n}%`, `${n}% of the pile`]),
  ["100%", "The whole pile"],
];
const LISTED_AT_ONCE = 200;

let saveTyped = null;
let saving = Promise.resolve();
addEventListener("pagehide", () => saveTyped?.());

/** Before the page is replaced. Resolves once the marks typed so far have reached the server. */
export function marksSaved() {
  saveTyped?.();
  saveTyped = null;
  return saving;
}

class Desk {
  constructor(own, essays, link) {
    Object.assign(this, { own, essays, link, listed: 0, turn: 0, list: h("ol"), desk: h("div.desk"), done: h("div") });
    [this.tally, this.bar] = [h("h2"), h("progress", { max: essays.length, "aria-label": "Essays marked" })];
    this.list.addEventListener("keydown", (event) => {
      const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
      if (step) (event.preventDefault(), event.target.closest("li")[step]?.firstChild.focus());
    });
    this.more = h(
      "li",
      h("button", { onclick: () => this.listUpTo(this.listed).querySelector("button").focus() }, "Show more"),
    );
    this.element = [
      this.done,
      h(
        "div.review",
        h("nav.card.queue", { "aria-label": "Queue" }, h("div", this.tally, this.bar), this.list),
        this.desk,
      ),
    ];
    this.count();
  }

  listUpTo(n) {
    const end = n < this.listed ? this.listed : Math.min(n + LISTED_AT_ONCE, this.essays.length);
    for (; this.listed < end; this.listed++) this.list.append(h("li", this.entry(this.listed)));
    if (end < this.essays.length) this.list.append(this.more);
    else this.more.remove();
    return this.list.children[n];
  }

  /** Only the current entry is a tab stop; the arrow keys reach the others. */
  entry(n) {
    const [essay, current] = [this.essays[n], n === this.current];
    const why = essay.flags
      ? essay.flags.split(";").map(words).join(", ")
      : `Machine score ${essay.label || essay.score}`;
    return h(
      "button",
      { "aria-current": current && "true", tabindex: current ? 0 : -1, onclick: () => this.open(n, true) },
      h("span", essay.id),
      h(essay.flags ? "span.why.flagged" : "span.why", why),
      essay.mark && h("span.tag.good", { "aria-label": `marked ${essay.mark}` }, `✓ ${essay.mark}`),
    );
  }

  redraw(n) {
    const button = this.listUpTo(n).firstChild;
    const fresh = this.entry(n);
    // The button itself stays, since it may be in the middle of a click.
    for (const name of ["aria-current", "tabindex"])
      fresh.hasAttribute(name) ? button.setAttribute(name, fresh.getAttribute(name)) : button.removeAttribute(name);
    button.querySelector(".tag")?.remove();
    button.append(fresh.querySelector(".tag") ?? "");
  }

  count() {
    const marked = this.essays.filter((essay) => essay.mark).length;
    fill(this.tally, `${marked.toLocaleString("en")} of ${this.essays.length.toLocaleString("en")} marked`);
    this.bar.value = marked;
    fill(
      this.done,
      marked === this.essays.length &&
        note(
          "good.actions",
          h("strong", "The queue is done. "),
          h("a", { href: this.link("download") }, "Download the gradebook"),
          ".",
        ),
    );
  }

  async open(n, focus) {
    const [turn, before] = [++this.turn, this.current];
    const essay = await ask("GET", `${this.own}/essays/${this.essays[n].position}`).catch((error) => error);
    if (turn !== this.turn) return;
    this.current = n;
    for (const each of [before ?? n, n]) this.redraw(each);
    if (essay instanceof Error) return void fill(this.desk, note("error", { role: "alert" }, sentence(essay.message)));
    fill(this.desk, essayCard(essay), h("div.beside", this.markForm(n, essay.scale), machineCard(essay)));
    if (!focus) return;
    this.reveal();
    document.getElementById("mark").focus({ preventScroll: true });
    document.getElementById("mark").select();
    if (this.desk.getBoundingClientRect().top < 0) this.desk.scrollIntoView();
    announce(`Essay ${essay.row.id}, ${n + 1} of ${this.essays.length}.`);
  }

  /** To the next essay without a mark. */
  async goOn(n) {
    const order = this.essays.map((_, step) => (n + 1 + step) % this.essays.length);
    const next = order.find((each) => !this.essays[each].mark);
    if (next !== undefined) return this.open(next, true);
    this.count();
    this.done.querySelector("a").focus();
  }

  reveal() {
    const entry = this.list.children[this.current];
    this.list.scrollTo(0, entry.offsetTop - (this.list.clientHeight - entry.offsetHeight) / 2);
  }

  markForm(n, scale) {
    const [essay, box] = [this.essays[n], errorBox("mark-error")];
    const hint = h(
      "p.hint",
      { id: "mark-hint" },
      scale ? `${scale.labels?.join(", ") ?? scale.words}. ` : "",
      "Enter saves and goes on.",
    );
    const input = h("input", {
      type: "text",
      id: "mark",
      value: essay.mark,
      maxlength: 100,
      autocomplete: "off",
      inputmode: !scale?.labels && scale?.minimum >= 0 && "decimal",
      "aria-describedby": "mark-hint mark-error",
    });
    const send = async () => {
      try {
        if (input.value.trim() !== (essay.mark ?? "")) {
          essay.mark = (
            await ask("PUT", `${this.own}/essays/${essay.position}`, { mark: input.value }, { keepalive: true })
          ).mark;
          this.redraw(n);
          this.count();
        }
      } catch (error) {
        input.setAttribute("aria-invalid", "true");
        const kept = essay.mark ? ` The saved mark is still ${essay.mark}.` : "";
        fill(box, sentence(error.message), kept);
        // Where the user has moved on, the error must not vanish with its field.
        fill(
          this.done,
          note("error.actions", `The mark for essay ${essay.id} was not saved. `, sentence(error.message)),
        );
        return false;
      }
      input.removeAttribute("aria-invalid");
      fill(box);
      return true;
    };
    const save = (saveTyped = () => (saving = saving.then(send)));
    input.addEventListener("blur", save);
    const onsubmit = async (event) => {
      event.preventDefault();
      // Or what is typed for the next essay, before it has come, would be added to this one's mark.
      input.readOnly = true;
      if (await save()) await this.goOn(n);
      else (fill(this.done), input.select());
      input.readOnly = false;
    };
    return h(
      "form.card.mark-form",
      { onsubmit },
      h(
        "div.field",
        h("label", { for: "mark" }, "Your mark"),
        h("div.row", input, h("button.primary", "Save and next")),
      ),
      hint,
      box,
    );
  }
}

export async function reviewPage({ project, path, link }, chosen, wanted) {
  const top = heading("Review", "Flagged essays come first, then the least certain. Your mark replaces the machine’s.");
  const piles = project.piles.filter((each) => each.scored);
  const pile = piles.find((each) => each.id === chosen) ?? piles.at(-1);
  if (!pile)
    return [
      top,
      emptyState(
        "Nothing to review yet",
        "Once a pile is scored, its odd and uncertain essays wait here for a person’s mark.",
        link("score"),
        "Go to Score",
      ),
    ];
  const own = `${path}/piles/${pile.id}`;
  const { budget, essays } = await ask("GET", `${own}/queue`);
  const waiting = essays.filter((essay) => essay.review || essay.mark || String(essay.position) === wanted);
  const box = errorBox();
  const setBudget = guarded(box, ({ target }) => ask("PUT", `${own}/budget`, { budget: target.value }).then(refresh));
  const setPile = ({ target }) => go(link(`review/${target.value}`));
  const head = h(
    "div.row.apart.review-head",
    h("div", top),
    piles.length > 1 &&
      field(
        "Pile",
        select(
          { id: "pile", onchange: setPile },
          piles.map((each) => [each.id, each.name]),
          pile.id,
        ),
      ),
    field("Essays to review", select({ id: "budget", onchange: setBudget }, BUDGETS, budget ?? "")),
  );
  if (!waiting.length) {
    const text = `None of this pile’s ${count(essays.length, "essay")} is in the queue. Choose a share of the pile above to check some anyway.`;
    return [head, box, emptyState("No essay needs review", text, link("download"), "Go to Download")];
  }
  const desk = new Desk(own, waiting, link);
  const first = waiting.findIndex((essay) => (wanted ? String(essay.position) === wanted : !essay.mark));
  await desk.open(Math.max(0, first), false);
  requestAnimationFrame(() => desk.reveal());
  return [head, box, desk.element];
}
