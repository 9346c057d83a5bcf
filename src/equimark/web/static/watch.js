// Keeping the page in step with the server, whatever changes there: a job, another tab or another person.

export const [BUSY_MS, IDLE_MS] = [400, 2000];

const watchers = new WeakMap();
let [page, timer, looking] = [null, null, false];

/** Gives back the page's element. While it is shown, `look` is called again and again, `pause()` ms apart. */
export function watched(element, look, pause = () => IDLE_MS) {
  watchers.set(element, { look, pause });
  return element;
}

/** Watch this page from now on, or with null none. */
export function watch(element) {
  page = element;
  clearTimeout(timer);
  if (watchers.has(page)) timer = setTimeout(lookNow, watchers.get(page).pause());
}

async function lookNow() {
  if (looking || !watchers.has(page)) return;
  // A redraw would take an upload's progress, and its outcome, off the page.
  const isHeld = document.hidden || document.querySelector("dialog[open], progress.upload:not([hidden])");
  looking = true;
  try {
    if (!isHeld) await watchers.get(page).look();
  } finally {
    looking = false;
    watch(page);
  }
}

addEventListener("focus", lookNow);
document.addEventListener("visibilitychange", lookNow);
