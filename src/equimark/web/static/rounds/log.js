// The round's log: every change, with who made it and when.

import { count, fill, h } from "../dom.js";
import { ask } from "../server.js";
import { errorBox, field, guarded } from "../widgets.js";
import { card, downloadButton, listTable } from "./parts.js";

const exactly = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
const whatOf = ({ what, script, marks, before, comment }) => [
  script ? `${what} ${script}: ${marks || "no marks"}` : what,
  before && before !== marks && h("div.soft", `Before: ${before}`),
  comment && h("div.soft", { dir: "auto" }, `“${comment}”`),
];

export async function logPage({ project, path }) {
  const [box, body] = [errorBox(), h("div")];
  let latest = 0;
  const show = async (find) => {
    const turn = ++latest;
    const { count: total, rows } = await ask("GET", `${path}/round/log?${new URLSearchParams({ find })}`);
    if (turn !== latest) return;
    const shown = rows.length < total ? `The latest ${rows.length} of ` : "";
    fill(
      body,
      h("p.hint.actions", { role: "status" }, `${shown}${count(total, "change")}.`),
      total > 0 &&
        listTable(
          "Changes",
          ["When", "Who", "What"],
          rows.map((row) => [exactly(row.at), row.who, whatOf(row)]),
        ),
    );
  };
  await show("");
  const oninput = ({ target }) => guarded(box, () => show(target.value))();
  const file = (label, name, title) =>
    downloadButton(box, label, `${path}/round/${name}.xlsx`, `${project.name} ${title}.xlsx`);
  return card(
    "log",
    "Every change",
    h("div.row.actions", file("The log as Excel", "log", "log"), file("The marks as given", "marks", "marks as given")),
    field(
      "Find a script or a marker",
      h("input", { type: "text", id: "find-change", autocomplete: "off", oninput }),
      null,
      ".short",
    ),
    box,
    body,
  );
}
