// Making elements. Children are nodes or plain text; nothing here is ever parsed as HTML.

/** `h("p.hint", {id: "x", onclick: f, vars: {share: 0.5}}, "text", [more])`. False and null are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "vars") for (const key in value) element.style.setProperty(`--${key}`, value[key]);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
  return element;
}

/** Tell a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => capital(name.replaceAll("_", " "));

/** The library's messages begin with a file's name, or in lower case, and have no full stop. */
export function sentence(text) {
  return (
    (/^[a-z']+,? /.test(text) && !/^[^:]*\.\w+[:,] /.test(text) ? capital(text) : text) +
    (/[.?!]\)?$/.test(text) ? "" : ".")
  );
}

/** Draw the current page again, or go to another. */
export const refresh = () => new Promise((done) => dispatchEvent(new CustomEvent("refresh", { detail: done })));
export const go = (hash) => (location.hash === hash ? refresh() : void (location.hash = hash));
