// Step 5: the essays that a person should mark.
//
// One field takes every mark, and moves to the next essay without waiting for the server, so no key can go astray.

import { pileNotes } from "./caveats.js";
import { announce, count, fill, go, h, refresh, sentence } from "./dom.js";
import { essayCard, machineCard } from "./essay.js";
import { Queue } from "./queue.js";
import { afterChanges, ask, inOrder } from "./server.js";
import { discardUnder, enterMark, unsavedNotes, unsavedUnder } from "./unsaved.js";
import { emptyState, errorBox, field, heading, note, select } from "./widgets.js";

const BUDGETS = [
  ["", "Flagged and least certain"],
  ["0%", "Flagged only"],
  ...[10, 20, 30, 50].map((n) => [`${n}%`, `${n}% of the pile`]),
  ["100%", "The whole pile"],
];

const desks = new WeakMap();
const shownDesk = () => desks.get(document.getElementById("mark"));
for (const name of ["hashchange", "refresh", "pagehide"]) addEventListener(name, () => shownDesk()?.leave());
addEventListener("marked", ({ detail }) => shownDesk()?.hear(detail));

/** Whether the server is sure to take this. It alone decides, but only a sure mark is worth moving on from. */
function isPlain(typed, scale) {
  const text = typed.normalize("NFKC").toLowerCase();
  if (!text || !scale) return true;
  if (scale.labels) return scale.labels.some((label) => label.toLowerCase() === text);
  const [, number, top = scale.maximum] = text.replaceAll(",", ".").match(/^(-?[\d.]+)(?: *\/ *([\d.]+))?$/) ?? [];
  const steps = (number - scale.minimum) / scale.step;
  const isWithin = steps >= 0 && Number(number) <= scale.maximum && Number(top) === scale.maximum;
  return isWithin && Math.abs(steps - Math.round(steps)) < 1e-4;
}

const inTheQueue = (essays, key) => essays.filter((essay) => essay.review || essay.mark || essay.key === key);

class Desk {
  constructor(context, pile) {
    Object.assign(this, { context, pile, own: `${context.path}/piles/${pile.id}`, fetched: new Map(), keys: 0 });
    [this.notes, this.done] = [h("div"), h("div", { id: "done", tabindex: -1, role: "status" })];
    [this.text, this.machine] = [h("div.text"), h("div.machine")];
    const isRefused = (essay) => !!this.unsaved(essay)?.refusal;
    this.queue = new Queue((essay) => this.open(essay, true), isRefused);
    this.desk = h("div.desk", this.text, h("div.beside", this.markForm(), this.machine));
    this.element = [this.notes, this.done, h("div.review", this.queue.element, this.desk)];
    desks.set(this.input, this);
  }

  markForm() {
    [this.label, this.hint] = [h("label", { for: "mark" }), h("div", { id: "mark-hint" })];
    this.input = h("input", {
      type: "text",
      id: "mark",
      maxlength: 100,
      autocomplete: "off",
      "aria-describedby": "mark-hint mark-error",
      oninput: () => this.keys++,
      // Hidden for signing in, it may hold half a mark.
      onblur: () => this.input.closest("[hidden]") || this.leave(),
    });
    return h(
      "form.card.mark-form",
      { onsubmit: (event) => (event.preventDefault(), this.submit()) },
      h("div.field", this.label, h("div.row", this.input, h("button.primary", "Save and next"))),
      this.hint,
      unsavedNotes(this.context.path, "mark-error"),
    );
  }

  pathOf = (essay) => `${this.own}/essays/${essay.key}`;
  unsaved = (essay) => unsavedUnder(this.pathOf(essay))[0];
  isOpen = (essay) => !essay.mark && !this.unsaved(essay);
  isTyping = () => this.input.value.trim() !== this.entered;
  scaleOf = (essay) => this.scales.find(({ prompt }) => prompt === null || prompt === essay.prompt);

  /** Take over the server's state of the pile, staying on the essay with this key if it is still there. */
  take(project, { essays, scales }, key = this.current?.key) {
    const pile = project.piles.find(({ id }) => id === this.pile.id);
    const isRescored = pile.scored.id !== this.pile.scored.id;
    const [before, waiting] = [this.current, inTheQueue(essays, key)];
    const same = waiting.find((essay) => essay.key === key);
    if (!same) this.leave();
    if (!waiting.length) return refresh();
    Object.assign(this, { pile, scales, essays: waiting });
    if (isRescored) this.fetched.clear();
    if (before && same) {
      this.current = same;
      this.showMark();
      if (isRescored || this.text.querySelector(".error")) this.showEssay();
    } else this.open(same ?? waiting.find(this.isOpen) ?? waiting[0], false);
    fill(this.notes, pileNotes(project, pile, this.context.link));
    const isSettled = !pile.stale && !(project.job?.active && project.job.step === "score");
    const gradebook = h("a", { href: this.context.link("download") }, "Download the gradebook");
    const done = note("good.actions", h("strong", "The queue is done. "), gradebook, ".");
    if (!isSettled || !this.isDone()) fill(this.done);
    else if (!this.done.hasChildNodes()) fill(this.done, done);
  }

  isDone = () => this.essays.every((essay) => essay.mark) && !unsavedUnder(this.own).length;

  async reload() {
    const turn = (this.turn = {});
    const read = async () => [await ask("GET", this.context.path), await ask("GET", `${this.own}/queue`)];
    try {
      const state = await afterChanges(read);
      if (turn === this.turn && this.input.isConnected) this.take(...state);
    } catch (error) {
      if (error.status === 404 && this.input.isConnected) go(this.context.link(`review/${this.pile.id}`));
      else if (error.name !== "Error") throw error;
    }
  }

  /** A mark is on its way, has been saved or refused, or was discarded. */
  hear({ path, stored }) {
    const essay = this.essays.find((each) => this.pathOf(each) === path);
    if (essay && stored !== undefined) Object.assign(essay, { mark: stored || null, earlier: null });
    if (essay === this.current && stored !== undefined) this.was = stored;
    this.showMark();
    // Only the server can say that the queue is done, since the pile may have been scored again.
    if (this.isDone()) this.reload();
    else fill(this.done);
  }

  /** The current essay's mark, unless the user is typing over it: then `was` stays what they saw. */
  showMark() {
    const { current: essay, input } = this;
    const [scale, unsaved] = [this.scaleOf(essay), this.unsaved(essay)];
    if (!this.isTyping()) {
      [this.was, this.entered] = [essay.mark ?? "", unsaved?.mark ?? essay.mark ?? essay.earlier?.mark ?? ""];
      if (input.value !== this.entered) input.value = this.entered;
      if (document.activeElement === input) input.select();
    }
    input.ariaInvalid = unsaved?.refusal ? "true" : null;
    input.inputMode = !scale?.labels && scale?.minimum >= 0 ? "decimal" : "text";
    fill(this.label, `Your mark for ${essay.id}`);
    fill(
      this.hint,
      h("p.hint", scale && `${scale.labels?.join(", ") ?? scale.words}. `, "Enter saves and goes on."),
      essay.earlier && note("warning", `You gave it ${essay.earlier.mark}, but ${essay.earlier.why}. Enter confirms.`),
    );
    this.queue.show(this.essays, essay);
  }

  fetch(essay) {
    const request = this.fetched.get(essay.key) ?? ask("GET", this.pathOf(essay)).catch((error) => error);
    this.fetched = new Map([[essay.key, request]]);
    return request;
  }

  async showEssay() {
    const { key, id } = this.current;
    fill(this.text, h("article.card", h("h2", { id: "essay-title" }, `Essay ${id}`), h("p.soft", "Loading…")));
    fill(this.machine);
    const view = await this.fetch(this.current);
    if (key !== this.current.key) return;
    this.fetched.clear();
    if (view instanceof Error) return void fill(this.text, note("error", { role: "alert" }, sentence(view.message)));
    fill(this.text, essayCard(view));
    fill(this.machine, machineCard(view));
    if (this.next()) this.fetch(this.next());
  }

  open(essay, focus) {
    this.leave();
    this.current = essay;
    this.entered = this.input.value = "";
    if (focus) this.input.focus({ preventScroll: true });
    this.showMark();
    this.showEssay();
    requestAnimationFrame(() => this.queue.reveal());
    if (!focus) return;
    if (this.desk.getBoundingClientRect().top < 0) this.desk.scrollIntoView();
    announce(`Essay ${essay.id}, ${this.essays.indexOf(essay) + 1} of ${this.essays.length}.`);
  }

  /** The next essay without a mark. */
  next() {
    const at = this.essays.indexOf(this.current);
    return [...this.essays.slice(at + 1), ...this.essays.slice(0, at)].find(this.isOpen);
  }

  /** Resolves to whether what the field holds was saved. */
  async enter() {
    const { current: essay, was } = this;
    const [path, link] = [this.pathOf(essay), this.context.link(`review/${this.pile.id}/${essay.key}`)];
    const [mark, unsaved] = [(this.entered = this.input.value.trim()), this.unsaved(essay)];
    if (mark || was || essay.earlier || (unsaved && !unsaved.refusal))
      return enterMark({ path, link, mark, was, id: essay.id });
    if (unsaved) discardUnder(path);
    return true;
  }

  leave() {
    if (this.current && this.isTyping()) this.enter();
  }

  async submit() {
    const [{ key }, keys] = [this.current, this.keys];
    const isSure = isPlain(this.input.value.trim(), this.scaleOf(this.current));
    const saved = this.enter();
    if (!isSure) {
      this.input.focus();
      this.input.select();
      if (!(await saved) || key !== this.current.key || keys !== this.keys) return;
    }
    // After the last essay the focus leaves the field, or one mark too many would replace that essay's.
    if (this.next()) this.open(this.next(), true);
    else if (this.isOpen(this.current)) this.input.focus();
    else this.done.focus();
  }
}

function reviewHead(top, { link }, piles, pile, own, budget) {
  const box = errorBox();
  const setBudget = ({ target: { value } }) =>
    inOrder(() => ask("PUT", `${own}/budget`, { budget: value })).then(refresh, (error) => fill(box, error.message));
  const setPile = ({ target }) => go(link(`review/${target.value}`));
  const names = piles.map((each) => [each.id, each.name]);
  return [
    h(
      "div.row.apart.review-head",
      h("div", top),
      piles.length > 1 && field("Pile", select({ id: "pile", onchange: setPile }, names, pile.id)),
      field("Essays to review", select({ id: "budget", onchange: setBudget }, BUDGETS, budget ?? "")),
    ),
    box,
  ];
}

export async function reviewPage(context, chosen, wanted) {
  const { project, path, link } = context;
  const top = heading("Review", "Flagged essays come first, then the least certain. Your mark replaces the machine’s.");
  const piles = project.piles.filter((each) => each.scored);
  const pile = chosen ? piles.find((each) => each.id === chosen) : piles.at(-1);
  const instead = (title, text) => [top, emptyState(title, text, link("score"), "Go to Score")];
  if (!pile && chosen) return instead("There is no such pile", "It has been deleted, or has not been scored yet.");
  if (!pile)
    return instead("Nothing to review yet", "Once a pile is scored, its odd and uncertain essays wait here for a mark.");
  const own = `${path}/piles/${pile.id}`;
  const queue = await ask("GET", `${own}/queue`);
  const key = queue.essays.find((essay) => [essay.key, String(essay.position)].includes(wanted))?.key;
  if (wanted && !key) return instead("There is no such essay", "It has left this pile, or its text has changed.");
  const head = reviewHead(top, context, piles, pile, own, queue.budget);
  if (!inTheQueue(queue.essays, key).length) {
    const text = `None of this pile’s ${count(queue.essays.length, "essay")} is in the queue. Choose a share of the pile above to check some anyway.`;
    const empty = emptyState("No essay needs review", text, link("download"), "Go to Download");
    return [head, pileNotes(project, pile, link), empty];
  }
  const desk = new Desk(context, pile);
  desk.take(project, queue, key);
  // A redraw would interrupt someone who is typing marks.
  context.follow = () => desk.reload();
  return [head, desk.element];
}
