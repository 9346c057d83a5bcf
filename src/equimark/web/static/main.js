// Which page the address names, and drawing it without losing the user's place.

import { fill, h, refresh, sentence } from "./dom.js";
import { homePage } from "./home.js";
import { projectPage } from "./project.js";
import { afterChanges, ask } from "./server.js";
import { offerSignOut } from "./session.js";
import { watch } from "./watch.js";

const view = document.getElementById("view");
let about;
let [latest, hasMoved, released] = [0, false, null];

function failurePage(error) {
  const next =
    error.status === 404
      ? h("a.button.primary", { href: "#/" }, "See the projects")
      : h("button.primary", { onclick: refresh }, "Try again");
  return h(
    "main.single",
    h(
      "section.card.empty",
      h("h1", { tabindex: -1 }, "This page can’t be shown"),
      h("p", sentence(error.message)),
      next,
    ),
  );
}

async function page() {
  const [project, ...rest] = location.hash
    .split("/")
    .slice(1)
    .filter((part) => /^\w+$/.test(part));
  try {
    about ??= await ask("GET", "/about");
    offerSignOut(about);
    return await (project ? projectPage(about, project, ...rest) : homePage(about));
  } catch (error) {
    if (error.name !== "Error") console.error(error);
    return failurePage(error);
  }
}

/** Note what is being typed into a field; the function returned puts it into the field's successor. */
function typing(field) {
  const { id, value, defaultValue, selectionStart, selectionEnd } = field;
  return () => {
    const again = document.getElementById(id);
    if (again && value !== defaultValue && value !== again.value) {
      again.value = value;
      again.dispatchEvent(new Event("input"));
      // The browser reports only those changes that were typed into this very element.
      const report = () => again.value === value && again.dispatchEvent(new Event("change", { bubbles: true }));
      again.addEventListener("blur", report, { once: true });
    }
    again?.setSelectionRange(selectionStart, selectionEnd);
  };
}

/** Note the focus, the typing, the open sections and the scrolling; the function returned puts them back. */
function place() {
  const focused = document.activeElement;
  // The field for a mark may belong to another essay afterwards.
  const typed = [...view.querySelectorAll(":is([type=text], textarea):focus:not(#mark), [type=search]")].map(typing);
  const opened = [...view.querySelectorAll("details[open]")].map((element) => element.id);
  const lists = [...view.querySelectorAll(".ticks")].map((element) => [element.id, element.scrollTop]);
  const card = focused.closest("section[id]")?.id;
  const top = scrollY;
  return () => {
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    for (const [id, offset] of lists) document.getElementById(id)?.scrollTo(0, offset);
    const again = document.getElementById(focused.id);
    (again ?? document.getElementById(card)?.querySelector("h2[tabindex]") ?? view.querySelector("h1"))?.focus({
      preventScroll: true,
    });
    for (const restore of typed) restore();
    scrollTo(0, top);
  };
}

/** The new page holds every change made on the old one, and doesn't come between a button's press and its release. */
async function draw(moved) {
  const turn = ++latest;
  hasMoved ||= moved;
  watch(null);
  const slow = setTimeout(() => view.setAttribute("aria-busy", "true"), 300);
  const element = await afterChanges(async () => {
    const made = turn === latest && (await page());
    await released;
    return made;
  });
  clearTimeout(slow);
  if (turn !== latest) return;
  const restore = hasMoved ? () => (view.querySelector("h1").focus(), scrollTo(0, 0)) : place();
  hasMoved = false;
  fill(view, element).removeAttribute("aria-busy");
  document.title = `${view.querySelector("h1").textContent} · Equimark`;
  restore();
  watch(element);
}

// A menu or a dialog of the browser's own may swallow the release, so the wait is bounded.
addEventListener("pointerdown", () => {
  released = new Promise((done) => {
    addEventListener("click", () => setTimeout(done), { once: true, capture: true });
    setTimeout(done, 600);
  });
});
addEventListener("hashchange", () => draw(true));
addEventListener("refresh", (event) => draw(false).then(event.detail));
// A file dropped beside its place would otherwise be opened instead of this page. The pointer shows that it can't be.
for (const name of ["dragover", "drop"])
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.defaultPrevented) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "none";
  });
document.getElementById("skip").addEventListener("click", () => view.querySelector("h1")?.focus());
draw(true);
