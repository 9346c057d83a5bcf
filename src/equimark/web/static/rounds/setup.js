// Setting a round up: the essays, the rubric, the markers and the design.

import { count, fill, go, h } from "../dom.js";
import { ESSAY_FORMS, dropZone, replacer } from "../drop.js";
import { titleRow } from "../layout.js";
import { preview } from "../preview.js";
import { ask } from "../server.js";
import { choice, errorBox, field, guarded, select } from "../widgets.js";
import { showOnce } from "./markers.js";
import { boundField, card, numberIn, typed, warnings } from "./parts.js";
import { rubricCard } from "./rubric.js";

const PASTED = "\npasted";
const BLANK = {
  markers: "",
  moderators: "",
  kind: "classes",
  source: "",
  pasted: "",
  teachers: [],
  sample: "5",
  tolerance: "",
};
const DESIGNS = {
  classes: [
    "Own classes, with a moderation sample",
    "Each teacher marks their class. A sample of each is marked again.",
  ],
  double: ["Double marking", "Every script goes to two markers, and never to its class’s teacher."],
};
export const TOLERANCE = "Tolerance";
export const SAMPLE = "Scripts in each sample";
const names = (text) =>
  text
    .split("\n")
    .map((name) => name.trim())
    .filter(Boolean);

/** `follows` says what replacing the essays would do. */
export function essaysCard({ about, path }, view, title, follows) {
  const own = `${path}/files/essays`;
  const place = { id: "scripts", path: `${own}/upload`, about, many: true };
  const zone = dropZone({ ...place, what: "the essays", hint: `A platform’s download, as it is. ${ESSAY_FORMS}` });
  if (!view) return card("scripts", title, zone);
  const swap = replacer({ ...place, name: view.name, follows });
  const top = titleRow(h("h2", { tabindex: -1 }, title), view.name, swap.button);
  return swap.catches(
    h("section.card", { id: "scripts" }, top, swap.status, preview(view, { id: "scripts", path: own, about })),
  );
}

/** Where the classes are found, and each class's teacher. */
class Classes {
  found = [];
  #list = h("div");
  #remarks = h("div");
  #latest = 0;

  constructor(path, form, view) {
    Object.assign(this, { path, form, isReady: view && !view.problem });
    const columns = !this.isReady ? [] : view.table?.documents ? ["folder"] : [...view.choices.keep, ...view.unused];
    const sources = [...new Set(columns)].map((name) => [
      name,
      view.table?.documents ? "The essays’ folders" : `The column “${name}”`,
    ]);
    if (![PASTED, ...columns].includes(form.source)) form.source = "";
    const hint = "A line for each pupil: their name or ID, then the class. You can paste two columns of a spreadsheet.";
    const pasted = boundField(form, "pasted", "Class list", {
      id: "class-list",
      rows: 5,
      hint,
      onchange: () => this.find(),
    });
    const oninput = ({ target }) => {
      form.source = target.value;
      pasted.hidden = form.source !== PASTED;
      this.find();
    };
    pasted.hidden = form.source !== PASTED;
    const options = [["", "No classes: deal at random"], ...sources, [PASTED, "A class list that I paste"]];
    const source = field("Classes", select({ id: "class-source", oninput }, options, form.source), null, ".short");
    this.element = h("div.classes", source, pasted, this.#remarks, this.#list);
  }

  get wish() {
    return this.form.source === PASTED ? { pasted: this.form.pasted } : { column: this.form.source };
  }

  /** By class: the one chosen, or else a marker who is called as the class is. */
  get teachers() {
    const [markers, chosen] = [names(this.form.markers), new Map(this.form.teachers)];
    const teacher = (name) => markers.find((own) => own === (chosen.get(name) ?? name)) ?? "";
    return new Map(this.found.map(([name]) => [name, teacher(name)]));
  }

  async find() {
    const [turn, box] = [++this.#latest, errorBox()];
    let answer = { classes: [], warnings: [] };
    if (this.isReady)
      await guarded(box, async () => (answer = await ask("POST", `${this.path}/round/classes`, this.wish)))();
    if (turn !== this.#latest) return;
    this.found = answer.classes.some(([name]) => name) ? answer.classes : [];
    fill(this.#remarks, box, warnings(answer.warnings));
    this.draw();
  }

  draw() {
    const { form, teachers } = this;
    const options = [["", "Nobody: deal at random"], ...names(form.markers).map((name) => [name, name])];
    const teacherField = ([name, size], n) => {
      const oninput = ({ target }) => (form.teachers = [...new Map(form.teachers).set(name, target.value)]);
      const label = `${name ? `Teacher of ${name}` : "No class"} (${count(size, "script")})`;
      return field(label, select({ id: `teacher-${n}`, oninput }, options, teachers.get(name)));
    };
    fill(this.#list, h("div.fields", this.found.map(teacherField)));
  }
}

export async function setupPage(context) {
  const { path, link, round } = context;
  const view = await ask("GET", `${path}/round/essays`);
  const key = `${path}/setup`;
  const form = typed.get(key) ?? structuredClone(BLANK);
  const [rubric, classes, box] = [rubricCard(context, "2. Rubric"), new Classes(path, form, view), errorBox()];
  await classes.find();
  const usual = () => round.total && String(Math.max(1, Math.round(round.total.span / 8)));
  const sample = boundField(form, "sample", SAMPLE, {
    id: "sample",
    inputmode: "numeric",
    hint: "From each teacher’s lowest mark to their highest.",
  });
  const hint = "Two totals that differ by more than this go to a third marker. If empty, an eighth of the range.";
  const tolerance = boundField(form, "tolerance", TOLERANCE, {
    id: "tolerance",
    inputmode: "decimal",
    placeholder: usual(),
    hint,
  });
  const design = ([value, words]) =>
    choice(
      { type: "radio", name: "design", checked: form.kind === value, oninput: () => (form.kind = value) },
      ...words,
    );
  const oninput = ({ target }) => {
    typed.set(key, form);
    sample.hidden = form.kind !== "classes";
    if (target.id === "markers") classes.draw();
  };
  sample.hidden = form.kind !== "classes";
  const deal = guarded(box, async () => {
    if (!view || view.problem) throw new Error("Add essays that can be read first.");
    if (!names(form.markers).length) throw new Error("Name the markers first.");
    await Promise.all([rubric.save(), classes.find()]);
    const markers = [
      ...names(form.markers).map((name) => ({ name })),
      ...names(form.moderators).map((name) => ({ name, is_moderator: true })),
    ];
    const sizes = { sample: numberIn(form.sample, SAMPLE), tolerance: numberIn(form.tolerance || usual(), TOLERANCE) };
    const teachers = Object.fromEntries(classes.teachers);
    const started = await ask("POST", `${path}/round`, {
      markers,
      design: { kind: form.kind, classes: classes.wish, teachers, ...sizes },
    });
    showOnce(started);
    await go(link("round/markers"));
  });
  return [
    essaysCard(context, view, "1. Essays", "The rest of this page stays as it is."),
    rubric.element,
    card(
      "design",
      "3. Markers",
      h(
        "div",
        { oninput },
        h(
          "div.fields.halves",
          boundField(form, "markers", "Markers", { id: "markers", rows: 4, hint: "One name on each line." }),
          boundField(form, "moderators", "Moderators (optional)", {
            id: "moderators",
            rows: 4,
            hint: "They mark only samples and disputed scripts. Without one, markers check each other.",
          }),
        ),
        h("fieldset", h("legend", "Design"), Object.entries(DESIGNS).map(design)),
        classes.element,
        h("div.fields.halves", sample, tolerance),
      ),
    ),
    h("div.actions", h("button.primary", { onclick: deal }, "Deal the scripts")),
    box,
  ];
}
