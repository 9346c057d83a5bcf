// The form in which a rubric is typed, or loaded from a file.

import { announce, fill, h, refresh } from "../dom.js";
import { ask } from "../server.js";
import { errorBox, field, guarded, note } from "../widgets.js";
import { boundField, card, typed } from "./parts.js";

const blank = () => ({ name: "", worst: "0", best: "", step: "1", named: "", weight: "1", descriptors: [] });

function criterionFields(own, n, redraw, remove) {
  const input = (name, label, more) => boundField(own, name, label, { id: `criterion-${n}-${name}`, ...more });
  const button = (label, onclick, more) => h("button.quiet", { type: "button", onclick, ...more }, label);
  const descriptor = (pair, at) =>
    h(
      "div.descriptor",
      boundField(pair, 0, "From mark", { id: `criterion-${n}-level-${at}` }),
      boundField(pair, 1, "Descriptor", { id: `criterion-${n}-words-${at}`, rows: 2 }),
    );
  const add = () => redraw(`criterion-${n}-level-${own.descriptors.push(["", ""]) - 1}`);
  const hasNames = own.named !== "";
  const toggle = () => {
    own.named = hasNames ? "" : "F, D, C, B, A";
    redraw(`criterion-${n}-${hasNames ? "worst" : "named"}`);
  };
  return h(
    "fieldset.criterion",
    h("legend", `Criterion ${n + 1}`),
    h(
      "div.criterion-fields",
      input("name", "Name", { kind: ".wide" }),
      hasNames
        ? input("named", "Levels, worst first", { kind: ".wide" })
        : [input("worst", "Worst mark"), input("best", "Best mark"), input("step", "Step")],
      input("weight", "Weight"),
    ),
    own.descriptors.map(descriptor),
    h(
      "div.row",
      button("Add a descriptor", add),
      button(hasNames ? "Use numbers" : "Use named levels", toggle),
      remove && button("Remove", remove, { "aria-label": `Remove criterion ${n + 1}` }),
    ),
  );
}

/** The card, and a function that saves the rubric if it has been changed. */
export function rubricCard({ path, round }, title) {
  const key = `${path}/rubric`;
  let form = typed.get(key) ?? structuredClone(round.rubric) ?? { criteria: [blank()], grades: "", edition: "" };
  const [box, body, status] = [errorBox(), h("div"), h("div")];
  const drawStatus = () => {
    const discard = () => (typed.clear(key), refresh());
    const unsaved = ["Not saved yet. ", h("button.quiet", { type: "button", onclick: discard }, "Discard the changes")];
    fill(
      status,
      typed.get(key)
        ? h("p.soft", unsaved)
        : round.rubric && note("good", `Saved. Totals run from ${round.total.words}.`),
    );
  };
  const changed = () => (typed.set(key, form), drawStatus());
  const redraw = (focus) => (draw(), changed(), document.getElementById(focus).focus());
  const draw = () => {
    const remover = (n) => form.criteria.length > 1 && (() => (form.criteria.splice(n, 1), redraw("add-criterion")));
    const add = () => redraw(`criterion-${form.criteria.push(blank()) - 1}-name`);
    const hint = "The worst total that earns each grade, such as C=18, B=24, A=30.";
    fill(
      body,
      form.criteria.map((own, n) => criterionFields(own, n, redraw, remover(n))),
      h("div.actions", h("button", { type: "button", id: "add-criterion", onclick: add }, "Add a criterion")),
      boundField(form, "grades", "Grade boundaries (optional)", { id: "rubric-grades", hint, kind: ".short" }),
    );
  };
  const save = async () => {
    if (round.rubric && !typed.get(key)) return;
    await ask("PUT", `${path}/round/rubric`, form);
    typed.clear(key);
    Object.assign(round, await ask("GET", `${path}/round`));
    form.edition = round.rubric.edition;
    drawStatus();
  };
  const load = guarded(box, async ({ target }) => {
    const files = new FormData();
    files.append("files", target.files[0]);
    target.value = "";
    form = { ...(await ask("POST", `${path}/round/rubric/upload`, null, { body: files })), edition: form.edition };
    redraw("criterion-0-name");
  });
  const onsubmit = guarded(box, () =>
    save()
      .then(refresh)
      .then(() => announce("The rubric is saved.")),
  );
  const file = h("input", { type: "file", id: "rubric-file", accept: ".toml,.txt", onchange: load });
  draw();
  drawStatus();
  const element = card(
    "rubric",
    title,
    h("p.hint", "A script’s total is the sum of weight × mark. Markers see the descriptors beside the text."),
    h("form", { onsubmit, oninput: changed }, body, h("div.actions", h("button", "Save the rubric")), status),
    box,
    field("Or load a rubric’s file", file, null, ".short"),
  );
  return { element, save };
}
