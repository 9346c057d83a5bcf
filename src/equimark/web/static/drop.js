// A place to drop files or folders, with buttons that do the same.

import { announce, count, h, refresh } from "./dom.js";
import { upload } from "./server.js";
import { confirmed, errorBox, guarded } from "./widgets.js";

/** Pairs of a path and a File, for everything under a dropped entry. */
async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
  return found;
}

const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry());
  return entries.every(Boolean) ? (await Promise.all(entries.map(filesUnder))).flat() : named(transfer.files);
}

function check(files, about) {
  const megabytes = (bytes) => `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`;
  const size = files.reduce((sum, [, file]) => sum + file.size, 0);
  if (!files.length) throw new Error("There are no files in that.");
  if (files.length > about.upload_files)
    throw new Error(`That is more than ${count(about.upload_files, "file")}. Put them in a zip.`);
  if (size > about.upload_bytes)
    throw new Error(`That is ${megabytes(size)}, and the limit is ${megabytes(about.upload_bytes)}. Split it up.`);
}

/**
 * What takes files for one `path`: its `status`, a `picker` for each button, and `catches`, which makes an element a
 * place to drop them. Where they would replace something, `replaces` has its `name` and what then `follows`.
 */
export function receiver({ path, about, what, replaces }) {
  const box = errorBox();
  const bar = h("progress.upload", { hidden: true, "aria-label": `Adding ${what}` });
  const send = (find) =>
    guarded(box, async (event) => {
      const files = await find(event);
      if (event.type === "change") event.target.value = "";
      check(files, about);
      const given = files.length > 1 ? count(files.length, "file") : `“${files[0][1].name}”`;
      if (replaces && !(await confirmed(`Replace ${replaces.name} with ${given}?`, replaces.follows, "Replace"))) return;
      bar.hidden = false;
      try {
        await upload(path, files, (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value")));
        await refresh();
        announce(`Added ${what}.`);
      } finally {
        bar.hidden = true;
      }
    });
  const picker = (button, attributes) => {
    const onchange = send((event) => named(event.target.files));
    const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
    button.addEventListener("click", () => input.click());
    return [input, button];
  };
  const ondrop = send((event) => dropped(event.dataTransfer));
  const catches = (element) => {
    for (const name of ["dragover", "dragleave", "drop"])
      element.addEventListener(name, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        element.classList.toggle("over", name === "dragover" && !event.defaultPrevented);
        if (name === "drop" && !event.defaultPrevented) ondrop(event);
        event.preventDefault();
      });
    return element;
  };
  return { status: [bar, box], picker, catches };
}

export function dropZone({ id, hint, many, ...options }) {
  const { status, picker, catches } = receiver(options);
  const button = (label) => h("button", { type: "button", "aria-describedby": `${id}-what` }, label);
  return catches(
    h(
      "div.drop",
      { id: `${id}-drop` },
      h("strong", { id: `${id}-what` }, `Drop ${options.what} here`),
      h(
        "div.row",
        picker(button(many ? "Choose files…" : "Choose a file…"), { id: `${id}-file`, multiple: many }),
        many && picker(button("Choose a folder…"), { id: `${id}-folder`, webkitdirectory: true }),
      ),
      h("p.hint", hint),
      status,
    ),
  );
}

/** For a card that holds a file already: a `receiver` that asks first, with its `button`. */
export function replacer({ id, name, follows, many, ...options }) {
  const own = receiver({ ...options, what: "the new file", replaces: { name: `“${name}”`, follows } });
  const button = h("button.quiet", { "aria-label": `Replace ${name}` }, "Replace…");
  return { ...own, button: own.picker(button, { id: `${id}-replace`, multiple: many }) };
}

export const ESSAY_FORMS = "A table with a column of essays, a zip, or many documents (.docx, .pdf, .odt, .txt).";
