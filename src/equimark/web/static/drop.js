// A place to drop files or folders, with buttons that do the same.

import { announce, count, h, refresh } from "./dom.js";
import { upload } from "./server.js";
import { errorBox, guarded } from "./widgets.js";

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

export function dropZone({ id, path, about, what, hint, many }) {
  const box = errorBox();
  const bar = h("progress", { hidden: true, "aria-label": `Adding ${what}` });
  const send = (find) =>
    guarded(box, async (event) => {
      const files = await find(event);
      if (event.type === "change") event.target.value = "";
      check(files, about);
      bar.hidden = false;
      try {
        await upload(path, files, (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value")));
        await refresh();
        announce(`Added ${what}.`);
      } finally {
        bar.hidden = true;
      }
    });
  const picker = (label, attributes) => {
    const input = h("input", {
      type: "file",
      hidden: true,
      onchange: send((event) => named(event.target.files)),
      ...attributes,
    });
    return [
      input,
      h("button", { type: "button", "aria-describedby": `${id}-what`, onclick: () => input.click() }, label),
    ];
  };
  const leave = () => zone.classList.remove("over");
  const ondrop = send((event) => dropped(event.dataTransfer));
  const zone = h(
    "div.drop",
    { id: `${id}-drop`, ondragover: () => zone.classList.add("over"), ondragleave: leave, ondrop },
    h("strong", { id: `${id}-what` }, `Drop ${what} here`),
    h(
      "div.row",
      picker(many ? "Choose files…" : "Choose a file…", { id: `${id}-file`, multiple: many }),
      many && picker("Choose a folder…", { id: `${id}-folder`, webkitdirectory: true }),
    ),
    h("p.hint", hint),
    bar,
    box,
  );
  zone.addEventListener("drop", leave);
  return zone;
}

export const ESSAY_FORMS = "A table with a column of essays, a zip, or many documents (.docx, .pdf, .odt, .txt).";
