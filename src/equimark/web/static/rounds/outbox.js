// A marker's work on its way to the server. All that is typed is kept in the browser until the server confirms it.
//
// A script's marks are `{version, marks, comment}`. They go from a draft, through the queue, to saved. A draft keeps
// the version that it was typed over, so one whose version is not the saved one is in conflict with a newer save.

const RETRY_MS = 1500;
const REFUSALS = [404, 409, 413, 422];

export const isSame = (a, b) =>
  a.comment.trim() === b.comment.trim() &&
  Object.keys({ ...a.marks, ...b.marks }).every((name) => a.marks[name] === b.marks[name]);

export class Outbox {
  saved = new Map();
  drafts = new Map();
  queue = [];
  /** Why the queue is stuck, if it is. */
  trouble = null;
  #prefix;
  #send;
  #onchange;
  #isSending = false;
  #serial = 0;

  /** `send` saves one entry. An entry is stored under its own key, so that two tabs never overwrite each other's. */
  constructor(desk, send, onchange) {
    [this.#prefix, this.#send, this.#onchange] = [`equimark/${desk}/`, send, onchange];
    for (const [key, entry] of this.#stored())
      if (key.startsWith("draft/")) this.drafts.set(entry.number, entry);
      else this.queue.push(entry);
  }

  #stored() {
    try {
      return Object.entries(localStorage)
        .filter(([key]) => key.startsWith(this.#prefix))
        .map(([key, text]) => [key.slice(this.#prefix.length), JSON.parse(text)])
        .sort(([a], [b]) => (a < b ? -1 : 1));
    } catch {
      return [];
    }
  }

  /** A browser may forbid this. The work then lasts as long as the page, which warns before it is left. */
  #store(key, entry) {
    try {
      if (entry) localStorage.setItem(this.#prefix + key, JSON.stringify(entry));
      else localStorage.removeItem(this.#prefix + key);
    } catch {}
  }

  #setDraft(number, draft) {
    if (draft) this.drafts.set(number, draft);
    else this.drafts.delete(number);
    this.#store(`draft/${number}`, draft);
  }

  #queued = (number) => this.queue.filter((entry) => entry.number === number);

  /** What the marker last gave a script. */
  view = (number) => this.drafts.get(number) ?? this.#queued(number).at(-1) ?? this.saved.get(number);

  /** The newer save that a script's draft is in conflict with, if any. */
  newer(number) {
    const [draft, saved] = [this.drafts.get(number), this.saved.get(number)];
    return draft && saved && !this.#queued(number).length && draft.version !== saved.version ? saved : null;
  }

  /** Take in the server's list of scripts, which may be older than the latest confirmed save. */
  learn(scripts) {
    const later = (script, known) => (known?.version > script.version ? known : script);
    this.saved = new Map(scripts.map((script) => [script.number, later(script, this.saved.get(script.number))]));
    for (const [number, draft] of this.drafts)
      if (this.saved.has(number) && !this.#queued(number).length && isSame(draft, this.saved.get(number)))
        this.#setDraft(number, null);
    this.#flush();
  }

  edit(number, marks, comment) {
    this.#setDraft(number, { number, version: this.view(number).version, marks, comment });
  }

  discard(number) {
    this.#setDraft(number, null);
    this.#onchange();
  }

  /** Put a script in the queue, over the version that the marker saw unless another is given. */
  commit(number, marks, comment, version = this.view(number).version) {
    const key = `queue/${Date.now()}-${String(this.#serial++).padStart(6, "0")}-${number}`;
    this.queue.push({ key, number, version, marks, comment });
    this.#store(key, this.queue.at(-1));
    this.#setDraft(number, null);
    this.#flush();
  }

  async #flush() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.queue.length) {
      const [entry] = this.queue;
      this.trouble = await this.#send(entry).then(
        (saved) => this.#confirmed(entry, saved),
        (error) => (REFUSALS.includes(error.status) ? this.#refused(entry, error) : error),
      );
      this.#onchange();
      if (this.trouble) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#isSending = false;
  }

  #remove(entries) {
    this.queue = this.queue.filter((entry) => !entries.includes(entry));
    for (const { key } of entries) this.#store(key, null);
  }

  #note(saved) {
    if (this.saved.get(saved.number)?.version <= saved.version) this.saved.set(saved.number, saved);
  }

  /** What was typed over the same version since then now follows this save. */
  #confirmed(entry, saved) {
    const draft = this.drafts.get(entry.number);
    for (const later of this.#queued(entry.number).slice(1))
      if (later.version === entry.version) this.#store(later.key, Object.assign(later, { version: saved.version }));
    if (draft?.version === entry.version) this.#setDraft(entry.number, { ...draft, version: saved.version });
    this.#remove([entry]);
    this.#note(saved);
  }

  /** The marker's latest entry for the script becomes a draft again. */
  #refused({ number }, error) {
    const { version, marks, comment } = this.view(number);
    this.#setDraft(number, { number, version, marks, comment, problem: error.newer ? null : error.message });
    this.#remove(this.#queued(number));
    if (error.newer) this.#note(error.newer);
  }
}
