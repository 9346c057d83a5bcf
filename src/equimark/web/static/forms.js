// A form that starts a job. The server remembers each setting as it is changed, so none is lost with a cancelled job.

import { fill, h, refresh, sentence } from "./dom.js";
import { jobButton } from "./layout.js";
import { ask, inOrder } from "./server.js";
import { errorBox, guarded, note } from "./widgets.js";

/** Whether the form called `name` has been set to something other than what `result` was made with. */
export function isUnapplied(project, name, result) {
  const differs = ([key, value]) => key !== "link_offered" && String(value || "") !== String(result[key] || "");
  return !!result && !project.job?.active && Object.entries(project.chosen[name] ?? {}).some(differs);
}

/** `read` makes settings of the form's values, and `start` is the route that takes them. `labels` are the button's. */
export function jobForm({ project, path }, { name, result, start, read, labels }, ...fields) {
  const box = errorBox();
  const send = (method, to) => {
    const settings = { ...read(new FormData(form)), link_offered: form.elements.link?.disabled === false };
    return inOrder(() => ask(method, to, settings));
  };
  const onchange = () => send("PUT", `${path}/chosen/${name}`).catch((error) => fill(box, sentence(error.message)));
  const onsubmit = guarded(box, async () => {
    await send("POST", start);
    await refresh();
    scrollTo(0, 0);
  });
  const unapplied = isUnapplied(project, name, result) && note("plain", "These settings have not been applied yet.");
  const form = h("form", { onsubmit, onchange }, unapplied, fields, box, jobButton(project, result, ...labels));
  return form;
}
