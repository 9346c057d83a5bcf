// Which page the address names, and drawing it without losing the user's place.

import { fill, h, refresh, sentence } from "./dom.js";
import { homePage } from "./home.js";
import { projectPage } from "./project.js";
import { ask } from "./server.js";
import { errorBox, field, guarded, heading } from "./widgets.js";

const view = document.getElementById("view");
let about;
let latest = 0;

function signInPage() {
  const box = errorBox();
  const input = h("input", { type: "password", id: "token", required: true, autocomplete: "current-password" });
  const onsubmit = guarded(box, async () => {
    const headers = { Authorization: `Bearer ${input.value.trim().replace(/[^!-~]/g, " ")}` };
    await ask("POST", "/session", null, { headers }).catch((error) => {
      throw error.status === 401 ? new Error("That is not this server’s token.") : error;
    });
    await refresh();
  });
  return h(
    "main.single.sign-in",
    heading("Sign in", "Ask whoever runs this server for its token."),
    h("form.card", { onsubmit }, field("Token", input), box, h("div.actions", h("button.primary", "Sign in"))),
  );
}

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
    return await (project ? projectPage(about, project, ...rest) : homePage(about));
  } catch (error) {
    if (error.name !== "Error") console.error(error);
    return error.status === 401 ? signInPage() : failurePage(error);
  }
}

/** Note the focus, the open sections and the scrolling; the function returned puts them back. */
function place() {
  const focused = document.activeElement;
  // The field for a mark may belong to another essay afterwards.
  const typed =
    focused.type === "text" && focused.id !== "mark" && focused.value !== focused.defaultValue ? focused.value : null;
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
    if (again && typed !== null) again.value = typed;
    scrollTo(0, top);
  };
}

async function draw(moved) {
  const turn = ++latest;
  const slow = setTimeout(() => view.setAttribute("aria-busy", "true"), 300);
  const element = await page();
  clearTimeout(slow);
  if (turn !== latest) return;
  const restore = moved ? () => (view.querySelector("h1").focus(), scrollTo(0, 0)) : place();
  fill(view, element).removeAttribute("aria-busy");
  document.title = `${view.querySelector("h1").textContent} · Equimark`;
  restore();
}

addEventListener("hashchange", () => draw(true));
addEventListener("refresh", (event) => draw(false).then(event.detail));
// A file dropped beside its place would otherwise be opened instead of this page.
for (const name of ["dragover", "drop"])
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.getElementById("skip").addEventListener("click", () => view.querySelector("h1")?.focus());
draw(true);
