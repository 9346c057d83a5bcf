// A marker's desk: one script at a time. The part of the address after # is the marker's key.

import { announce, count, fill, h } from "../dom.js";
import { note } from "../widgets.js";
import { Outbox, isSame } from "./outbox.js";
import { Sheet, checked } from "./sheet.js";

const POLL_MS = 10_000;
const PATIENCE_MS = 20_000;
const READ_AHEAD = 5;
const OFFLINE = "Equimark isn’t answering.";
const view = document.getElementById("view");
const link = location.hash.slice(1).replace(/[^\w.]/g, "");

async function ask(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Desk ${link}`, "Content-Type": "application/json" };
  const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(`/_desk/scripts${path}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (answer && response.ok) return answer;
  const error = new Error(answer?.detail ?? OFFLINE);
  throw Object.assign(error, answer && { status: response.status, newer: answer.newer });
}

const notice = (title, ...content) => h("main.single", h("section.card.empty", h("h1", title), content));
const inWords = ({ marks, comment }) =>
  [
    Object.entries(marks)
      .map((pair) => pair.join(" "))
      .join(", ") || "no marks",
    comment && `“${comment}”`,
  ]
    .filter(Boolean)
    .join("; ");

class Desk {
  /** The number of the script that is open, or null. */
  open = null;
  texts = new Map();
  alerts = h("div.alerts", { role: "alert" });
  script = h("article.card.script");
  tally = h("div");
  list = h("select", { id: "scripts", "aria-label": "Script", onchange: () => this.go(Number(this.list.value)) });

  constructor(state) {
    const send = ({ number, ...entry }) => ask(`/${number}`, "PUT", { ...entry, key: undefined });
    this.outbox = new Outbox(state.desk, send, () => this.update());
    const stepper = (step, label) => {
      const onclick = () => {
        const at = this.open === null ? Math.min(step, 0) : this.numbers.indexOf(this.open) + step;
        if (this.numbers.length) this.go(this.numbers.at(at % this.numbers.length));
      };
      return h("button", { onclick, "aria-label": label }, step < 0 ? "←" : "→");
    };
    const tools = [stepper(-1, "Previous script"), this.list, stepper(1, "Next script"), this.tally];
    const tabs = h("nav.row.desk-tools", { "aria-label": "Your scripts" }, tools);
    this.main = h("main.marking", h("div", tabs, this.alerts, this.script));
    this.learn(state);
  }

  get numbers() {
    return [...this.outbox.saved.keys()];
  }

  isDone(number) {
    const { marks } = this.outbox.view(number);
    return !this.outbox.drafts.has(number) && this.state.criteria.every(({ name }) => Object.hasOwn(marks, name));
  }

  /** The unmarked scripts, beginning after the open one. */
  get waiting() {
    const all = this.numbers.filter((number) => !this.isDone(number) && !this.outbox.newer(number));
    return [...all.filter((number) => number > this.open), ...all.filter((number) => number <= this.open)];
  }

  /** Take in what the server says of the desk: other windows' saves, further scripts, a changed rubric. */
  learn(state) {
    const namesIn = (own) => JSON.stringify(own?.criteria.map(({ name }) => name));
    const [isFirst, hasNewCriteria] = [!this.state, namesIn(state) !== namesIn(this.state)];
    if (!this.main.isConnected) fill(view, this.main);
    this.state = state;
    this.outbox.learn(state.scripts);
    fill(document.getElementById("whose"), `${state.marker} · ${state.title}`);
    if (hasNewCriteria) {
      this.sheet?.element.remove();
      this.sheet = new Sheet(
        state.criteria,
        () => this.edited(),
        () => this.finished(),
      );
      this.main.append(this.sheet.element);
    }
    this.sheet.criteria = state.criteria;
    // After a change under the marker's hands, no script opens by itself: their next keys were meant for another.
    if (isFirst) this.show(this.waiting[0] ?? null);
    else if (this.open === null || hasNewCriteria || !this.outbox.saved.has(this.open)) this.show(null);
    else this.update();
  }

  edited() {
    const { marks, comment } = this.sheet.value;
    this.outbox.edit(this.open, marks, comment);
    this.update();
  }

  /** Queue what was typed for a script, unless it has a wrong mark or a conflict. */
  commit(number, version) {
    const typed = this.outbox.view(number);
    const { marks } = checked(this.state.criteria, typed.marks);
    if (marks && (version !== undefined || !this.outbox.newer(number)))
      this.outbox.commit(number, marks, typed.comment, version);
  }

  finished() {
    this.commit(this.open);
    this.show(this.waiting[0] ?? null);
  }

  go(number) {
    if (this.outbox.drafts.has(this.open)) this.commit(this.open);
    this.show(number || null);
  }

  show(number) {
    const hasMoved = number !== this.open;
    this.open = number;
    this.sheet.element.hidden = number === null;
    if (number !== null) {
      this.sheet.value = this.outbox.view(number);
      const { problem, at } = checked(this.state.criteria, this.sheet.value.marks);
      this.sheet.complain(problem, at);
      this.sheet.goTo(at ?? 0);
      this.drawScript(number);
      for (const next of this.waiting.slice(0, READ_AHEAD)) this.text(next).catch(() => {});
      announce(`Script ${number}.`);
    }
    this.update();
    if (hasMoved) scrollTo(0, 0);
    if (hasMoved && number === null) this.script.querySelector("h1").focus();
  }

  text(number) {
    const forget = (error) => (this.texts.delete(number), Promise.reject(error));
    if (!this.texts.has(number)) this.texts.set(number, ask(`/${number}`).catch(forget));
    return this.texts.get(number);
  }

  async drawScript(number) {
    const body = h("div", h("p.soft", "Fetching the script…"));
    fill(this.script, h("h1", `Script ${number}`), body);
    while (body.isConnected) {
      try {
        const { text, is_partly_read } = await this.text(number);
        return fill(
          body,
          is_partly_read &&
            note("warning", "Part of this file, such as a picture, can’t be shown. Tell your coordinator."),
          text.trim() ? h("div.script-text", { dir: "auto" }, text) : h("p.soft", "This script is blank."),
        );
      } catch (error) {
        fill(body, note("warning", `${error.message} The script will be shown as soon as it can be.`));
        await new Promise((resolve) => setTimeout(resolve, 1500));
      }
    }
  }

  /** Draw a part again only if what it shows has changed, so that the focus and a click in it are not lost. */
  redraw(element, facts, draw) {
    const key = JSON.stringify(facts);
    if (element.shown !== key) fill(element, draw());
    element.shown = key;
  }

  update() {
    const { outbox, open, numbers, sheet } = this;
    if (outbox.trouble?.status === 401) return this.lock(outbox.trouble);
    if (open !== null && !isSame(sheet.value, outbox.view(open))) sheet.value = outbox.view(open);
    const done = new Set(numbers.filter((number) => this.isDone(number)));
    const option = (value) => h("option", { value }, `Script ${value}${done.has(value) ? " ✓" : ""}`);
    this.redraw(this.list, [numbers, [...done]], () => [h("option", { value: 0 }, "Overview"), numbers.map(option)]);
    this.list.value = open ?? 0;
    const bar = { value: done.size, max: numbers.length || 1, "aria-label": "Marked" };
    fill(this.tally, `${done.size} of ${numbers.length} marked`, h("progress", bar));
    const unsent =
      outbox.queue.length && (outbox.trouble ? `${count(outbox.queue.length, "save")} waiting` : "Saving…");
    const state = outbox.drafts.has(open) ? "Not saved yet" : unsent || (outbox.drafts.size ? "" : "All saved");
    fill(sheet.state, state).classList.toggle("waiting", !!outbox.trouble);
    this.drawAlerts();
    if (open !== null) this.script.shown = null;
    else this.redraw(this.script, [numbers, this.waiting, unsent, outbox.drafts.size], () => this.overview(unsent));
  }

  overview(unsent) {
    const [next] = this.waiting;
    const isSettled = !unsent && !this.outbox.drafts.size;
    const title = next
      ? `${count(this.waiting.length, "script")} to mark`
      : !this.numbers.length
        ? "Nothing to mark yet"
        : isSettled
          ? "All marked and saved"
          : "Not everything is saved yet";
    return h(
      "div.empty",
      h("h1", { tabindex: -1 }, title),
      h(
        "p",
        "Further scripts appear here when your coordinator deals them. To change a mark, choose its script above.",
      ),
      next && h("button.primary", { onclick: () => this.go(next) }, `Open script ${next}`),
    );
  }

  drawAlerts() {
    const { outbox, open } = this;
    const drafts = [...outbox.drafts.values()].filter(
      (own) => own.number !== open || own.problem || outbox.newer(own.number),
    );
    const stuck = outbox.trouble?.message;
    const facts = [drafts, drafts.map((own) => outbox.saved.get(own.number)), open, stuck, this.state.is_closed];
    this.redraw(this.alerts, facts, () => [
      this.state.is_closed && note("warning", "The coordinator has closed the marking, so no mark can be saved."),
      stuck &&
        note("warning", `${stuck} Your marks are kept in this browser, and will be sent as soon as they can be.`),
      drafts.map((draft) => this.alert(draft)),
    ]);
  }

  /** It stays until the marker has dealt with it. */
  alert(draft) {
    const { number } = draft;
    const button = (label, action) => h("button", { onclick: () => (action(), this.update()) }, label);
    const discard = (label) => button(label, () => this.outbox.discard(number));
    const opener = number !== this.open && this.outbox.saved.has(number) && button("Open it", () => this.go(number));
    const newer = this.outbox.newer(number);
    const why = newer
      ? `It was saved from another window as ${inWords(newer)}.`
      : this.outbox.saved.has(number)
        ? (draft.problem ?? checked(this.state.criteria, draft.marks).problem ?? "")
        : "The coordinator has taken it back.";
    const choices = newer
      ? [discard("Keep the newer marks"), button("Save mine instead", () => this.commit(number, newer.version))]
      : [
          draft.problem && this.outbox.saved.has(number) && button("Try again", () => this.commit(number)),
          discard("Discard"),
        ];
    const words = [h("strong", `Script ${number} is not saved.`), ` ${why} You typed ${inWords(draft)}.`];
    return h("div.note.error", words, h("div.row", opener, choices));
  }

  lock(error) {
    const unsent = this.outbox.queue.length + this.outbox.drafts.size;
    const kept =
      unsent > 0 && h("p", "Your unsaved marks are kept in this browser, for when you open a new link in it.");
    this.texts.clear();
    fill(view, notice("This desk is closed", h("p", error.message), kept));
  }
}

let desk;
let isAsking = false;

async function poll() {
  if (isAsking) return;
  isAsking = true;
  const state = await ask("").catch((error) => {
    if (desk && error.status === 401) desk.lock(error);
    if (!desk) fill(view, notice("This desk can’t be opened", h("p", error.message)));
  });
  isAsking = false;
  if (state && desk) desk.learn(state);
  else if (state) desk = new Desk(state);
}

setInterval(() => document.hidden || poll(), POLL_MS);
addEventListener("focus", poll);
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => {
  if (desk?.main.isConnected && desk.outbox.queue.length + desk.outbox.drafts.size) event.preventDefault();
});
poll();
