// Typed marks on their way to the server. One that it refuses stays in sight, on every page, until it is dealt with.
//
// An entry has the essay's `path`, `id` and `link`, the `mark`, and the mark that the user saw there as `was`.

import { announce, go, h, sentence } from "./dom.js";
import { ask, inOrder } from "./server.js";

const STORED = "equimark-unsaved";
const subjects = new WeakMap();
let entries = [];

export const unsavedUnder = (path) => entries.filter((entry) => entry.path.startsWith(path));

function keep(now) {
  entries = now;
  if (entries.length) sessionStorage.setItem(STORED, JSON.stringify(entries));
  else sessionStorage.removeItem(STORED);
  document.querySelectorAll(".unsaved").forEach(show);
}

/** `stored` is the server's mark for that essay, where it has just told. */
const tell = (path, stored) => dispatchEvent(new CustomEvent("marked", { detail: { path, stored } }));

export function discardUnder(path) {
  keep(entries.filter((entry) => !entry.path.startsWith(path)));
  tell(path);
}

/** Resolves to whether the mark was saved. It takes the place of any earlier entry for that essay. */
export function enterMark({ path, id, link, mark, was, widen = false }) {
  const [entry, [earlier]] = [{ path, id, link, mark, was, widen }, unsavedUnder(path)];
  const follows = earlier && !earlier.refusal;
  keep([...entries.filter((each) => each !== earlier), entry]);
  tell(path);
  return inOrder(async () => {
    if (follows) entry.was = earlier.saved ?? earlier.was;
    try {
      entry.saved = (await ask("PUT", path, { mark, was: entry.was, widen }, { keepalive: true })).mark ?? "";
    } catch (error) {
      entry.refusal = error.answer ?? { detail: "Equimark isn’t answering. It will be sent again.", again: true };
    }
    keep(entries.filter((each) => each !== entry || each.refusal));
    tell(path, entry.saved ?? entry.refusal.newer);
    return !entry.refusal;
  });
}

/** Once the server answers again. */
export const sendAgain = () => entries.filter((entry) => entry.refusal?.again).forEach(enterMark);

function noteOn(entry) {
  const { id, mark, refusal } = entry;
  const action = (label, onclick) => h("button", { type: "button", onclick }, label);
  const insist = (change) => () => enterMark({ ...entry, ...change }).then((saved) => saved && announce("Saved."));
  const isNewer = refusal.newer !== undefined;
  return h(
    "div.note.error",
    h("strong", mark ? `Your ${mark} for essay ${id} is not saved. ` : `Essay ${id} still has a mark. `),
    sentence(refusal.detail),
    h(
      "div.row",
      isNewer && action(mark ? `Save ${mark} instead` : "Take it back", insist({ was: refusal.newer })),
      refusal.can_widen && action(`Widen the scale to ${mark}`, insist({ widen: true })),
      action("Go to the essay", () => go(entry.link)),
      action(refusal.newer ? `Keep ${refusal.newer}` : "Discard", () => discardUnder(entry.path)),
    ),
  );
}

function show(element) {
  const refused = unsavedUnder(element.dataset.under).filter((entry) => entry.refusal);
  // Those that stay are not touched, since one may be in the middle of a click.
  for (const note of [...element.children]) if (!refused.includes(subjects.get(note))) note.remove();
  const shown = [...element.children].map((note) => subjects.get(note));
  for (const entry of refused) if (!shown.includes(entry)) subjects.set(element.appendChild(noteOn(entry)), entry);
  return element;
}

/** The refused marks under a path, kept current. */
export const unsavedNotes = (path, id) => show(h("div.unsaved", { id, role: "alert", "data-under": path }));

for (const entry of JSON.parse(sessionStorage.getItem(STORED) ?? "[]")) queueMicrotask(() => enterMark(entry));
addEventListener("beforeunload", (event) => entries.length > 0 && event.preventDefault());
