// How a file was read, and the fields that correct it.

import { announce, count, fill, h, refresh, sentence } from "./dom.js";
import { disclosure, table } from "./layout.js";
import { ask, inOrder } from "./server.js";
import { choice, confirmed, errorBox, facts, field, guarded, note, select } from "./widgets.js";

const SEVERAL = "\nseveral";
const RARE_ROLES = ["time", "facet", "writer", "prompt_text"];
const OF_DOCUMENTS = {
  id: "File name",
  file: "Whole file name",
  folder: "Folder",
  name: "Writer’s name",
  number: "Writer’s number",
};
const RUBRIC = 'grades = "C=18,B=24,A=30"\n\n[[criteria]]\nname = "Content"\nscale = "0:18"\nweight = 1';
const REPLACED = "The one in the field will be lost.";
const ENCODINGS = "utf-8 cp1252 cp1250 cp1251 cp1253 cp1254 cp932 euc_jp cp949 gb18030 big5hkscs mac-roman".split(" ");
const selfNamed = (names) => names.map((name) => [name, name]);

/** For each way of reading a file, pairs of a value and its label. */
const READ_OPTIONS = {
  encoding: selfNamed(ENCODINGS),
  delimiter: Object.entries({ comma: "Comma", semicolon: "Semicolon", tab: "Tab", "|": "Bar" }),
  dates: Object.entries({ dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" }),
  top: Object.entries({ rater: "Names the raters", item: "Names the criteria" }),
  rows: Object.entries({ essay: "One essay’s marks", rater: "One rater’s marks" }),
};

/** The role of a column, as far as the reading tells. */
function roleOf(view, name) {
  if (!view.guess) return null;
  if (view.unused.includes(name)) return "unused";
  const role = view.roles.find((each) => view.taken[each]?.includes(name));
  return role ?? (view.choices.keep.includes(name) ? "keep" : null);
}

function firstRows(view, labels) {
  const roles = view.table.columns.map((name) => roleOf(view, name));
  const tags = { ...labels, unused: "Not used", keep: "Kept" };
  const kind = (column) => (roles[column] === "unused" ? ".unused" : "");
  const header = (name, c) => h(`th${kind(c)}`, { scope: "col" }, name, " ", roles[c] && h("span.tag", tags[roles[c]]));
  const cell = (text, c) => h(`td${kind(c)}`, { dir: "auto" }, text);
  const rows = view.table.rows.map((row) => h("tr", row.map(cell)));
  return h(
    "div.scroll.first-rows",
    { tabindex: 0, role: "group", "aria-label": `The first rows of ${view.name}` },
    table(view.table.columns.map(header), h("tbody", rows)),
  );
}

/** The controls of one preview. Each change is saved at once and by itself, and the file is read again. */
class Corrections {
  constructor(view, id, labels, save) {
    Object.assign(this, { view, id, labels, save, choices: structuredClone(view.choices) });
    this.columns = view.table?.documents ? Object.entries(OF_DOCUMENTS) : selfNamed(view.table?.columns ?? []);
  }

  attributes(name) {
    const blamed = this.view.problem?.fields.includes(name);
    return {
      id: `${this.id}-${name}`,
      "aria-invalid": blamed && "true",
      "aria-describedby": blamed && `${this.id}-problem`,
    };
  }

  set(group, name, value) {
    if (value) this.choices[group][name] = value;
    else delete this.choices[group][name];
    this.save({ [group]: { ...this.choices[group] } });
  }

  ticks(name, chosen, change, offered = () => true) {
    const onchange = () => change([...list.querySelectorAll(":checked")].map((input) => input.value));
    const boxes = this.columns.map(
      ([value, label], n) =>
        offered(value) &&
        choice({ type: "checkbox", id: `${this.id}-${name}-${n}`, value, checked: chosen.includes(value) }, label),
    );
    const list = h(
      "div.ticks",
      { id: `${this.id}-${name}-ticks`, role: "group", "aria-label": this.labels[name], onchange },
      boxes,
    );
    return list;
  }

  role(role) {
    const [chosen, guess] = [this.choices.columns[role] ?? "", this.view.guess?.[role]];
    const known = ["", "none", ...this.columns.map(([value]) => value)].includes(chosen);
    const open = !known || document.getElementById(`${this.id}-${role}`)?.value === SEVERAL;
    const guessed =
      chosen || !this.view.guess ? "Let Equimark guess" : `${guess?.replace(/^\((.*)\)$/, "$1") ?? "None"} (guessed)`;
    const bySheet =
      this.view.table.sheets.length > 1 && !this.view.table.columns.includes("sheet")
        ? [["sheet", "The sheet’s name"]]
        : [];
    const options = [["", guessed], ...this.columns, ...bySheet, [SEVERAL, "Several columns…"], ["none", "None"]];
    const ticked = this.view.table.documents ? chosen.split("+") : (this.view.named[role] ?? this.view.taken?.[role]);
    const several = this.ticks(role, ticked ?? [], (names) => this.set("columns", role, names.join("+")));
    several.hidden = !open;
    const onchange = ({ target }) => {
      several.hidden = target.value !== SEVERAL;
      if (several.hidden) this.set("columns", role, target.value);
    };
    const element = field(
      this.labels[role],
      select({ ...this.attributes(role), onchange }, options, open ? SEVERAL : chosen),
    );
    element.append(several);
    return element;
  }

  scale() {
    const found = this.view.scale?.labels ? null : this.view.scale;
    const ends = found?.downward ? [found.maximum, found.minimum] : [found?.minimum, found?.maximum];
    const stated = this.choices.scale?.includes(":") ? this.choices.scale.split(":") : [];
    const inputs = ["minimum", "maximum", "step"].map((end, n) =>
      h("input", {
        type: "text",
        inputmode: "decimal",
        ...this.attributes("scale"),
        id: `${this.id}-${end}`,
        value: stated[n] ?? [...ends, found?.step][n],
      }),
    );
    const onchange = () => {
      const [low, high, step] = inputs.map((input) => input.value.trim().replace(",", "."));
      if (!low !== !high) return;
      this.save({ scale: low ? `${low}:${high}:${step || 1}` : null });
    };
    const labels = ["Worst", "Best", "Step"].map((label, n) => h("label", h("span", label), inputs[n]));
    return h("fieldset", { onchange }, h("legend", this.labels.scale), h("div.scale-ends", labels));
  }

  levels() {
    const onchange = ({ target }) => this.save({ scale: target.value.trim() || null });
    const value = this.choices.scale?.includes(":") ? "" : this.choices.scale;
    return field(
      "Named levels",
      h("input", { type: "text", id: `${this.id}-levels`, value, onchange }),
      "Lowest first: poor, fair, good",
    );
  }

  rubric() {
    const save = (text) => this.save({ rubric: text.trim() || null });
    const own = { rows: 9, spellcheck: "false", placeholder: RUBRIC, onchange: () => save(text.value) };
    const text = h("textarea", { ...this.attributes("rubric"), ...own }, this.choices.rubric);
    const box = errorBox();
    const onchange = guarded(box, async ({ target }) => {
      const [file] = target.files;
      const loaded = await file?.text();
      target.value = "";
      if (!file) return;
      if (/[\0\ufffd]/.test(loaded)) throw new Error(`${file.name} is not UTF-8 text. Save it as that, or paste it in.`);
      if (!text.value.trim() || (await confirmed(`Replace the rubric with “${file.name}”?`, REPLACED, "Replace")))
        save(loaded);
    });
    const file = h("input", { type: "file", id: `${this.id}-rubric-file`, accept: ".toml,.txt", onchange });
    const hint = "Each criterion’s scale and weight, and the grades. Headers such as “Content /18” need no rubric.";
    const fields = [field(this.labels.rubric, text, hint), field("Or load it from a file", file, null, ".short"), box];
    return disclosure(`${this.id}-by-rubric`, !!this.choices.rubric, "Add up the criteria by a rubric", fields);
  }

  sheet() {
    const names = this.view.table?.sheets;
    if (!names) return this.hint("sheet", "A sheet’s name, or all");
    return this.hint("sheet", null, [...selfNamed(names), ["all", "All of them"]]);
  }

  hint(name, help, options = READ_OPTIONS[name]) {
    const attributes = {
      ...this.attributes(name),
      onchange: ({ target }) => this.set("read", name, target.value.trim()),
    };
    const value = this.choices.read[name] ?? "";
    const control = help
      ? h("input", { type: "text", value, ...attributes })
      : select(attributes, [["", "Let Equimark guess"], ...options], value);
    return field(this.labels[name], control, help);
  }

  elements() {
    const { view } = this;
    const documents = view.table?.documents;
    const marked = view.roles.includes("score") && !documents;
    const roles = documents ? ["id", "prompt"] : view.table ? view.roles : [];
    const rare = roles.filter(
      (role) => RARE_ROLES.includes(role) && !view.guess?.[role] && !this.choices.columns[role],
    );
    const spare = (name) => documents || !view.unused || ["unused", "keep", "writer"].includes(roleOf(view, name));
    const keep = this.ticks("keep", this.choices.keep, (names) => this.save({ keep: names }), spare);
    const kept =
      keep.hasChildNodes() &&
      this.id !== "essays" &&
      h("fieldset", h("legend", this.labels.keep), keep, h("p.hint", "Such as names, to show beside the scores."));
    const mayKeep = view.unused?.length > 0 || this.choices.keep.length > 0;
    const workbook = view.table?.sheets.length > 0;
    const hasSheets = view.table?.sheets.length > 1 || !!this.choices.read.sheet;
    const more = h(
      "div.fields",
      rare.map((role) => this.role(role)),
      !mayKeep && kept,
      marked && [this.levels(), this.hint("missing", "Such as 99")],
      !view.table && !hasSheets && this.sheet(),
      !documents && this.hint("header", "Its number, or none"),
      !workbook && [this.hint("encoding"), !documents && this.hint("delimiter")],
      view.roles.includes("rater") && [this.hint("dates"), this.hint("top"), this.hint("rows")],
    );
    return [
      h(
        "div.fields",
        hasSheets && this.sheet(),
        roles.filter((role) => !rare.includes(role)).map((role) => this.role(role)),
        marked && view.table && !this.choices.rubric && this.scale(),
        mayKeep && kept,
      ),
      view.roles.includes("rater") && this.rubric(),
      disclosure(`${this.id}-more`, !!more.querySelector("[aria-invalid]"), "More settings", more),
    ];
  }
}

export function preview(view, { id, path, about }) {
  const box = errorBox(`${id}-unsaved`);
  const save = async (change) => {
    try {
      await inOrder(() => ask("PUT", path, change));
      await refresh();
      announce(document.getElementById(`${id}-verdict`)?.textContent ?? "");
    } catch (error) {
      await refresh();
      fill(document.getElementById(box.id) ?? box, "That correction was not saved. ", sentence(error.message));
    }
  };
  const { columns, read, keep, scale } = view.choices;
  const isCorrected = scale || keep.length > 0 || Object.keys({ ...columns, ...read }).length > 0;
  const startOver = () => save({ columns: {}, read: {}, scale: null, ...(keep.length > 0 && { keep: [] }) });
  const verdict = view.problem
    ? note("error", { id: `${id}-problem`, role: "alert" }, sentence(view.problem.message))
    : [
        note(
          "good",
          { id: `${id}-verdict` },
          h("strong", `Read ${view.headline}.`),
          !view.table?.documents && " Check the columns below.",
        ),
        facts(Object.entries(view.facts)),
      ];
  const leftOut = (view.left_out ?? []).map((line) => h("li", line));
  return [
    verdict,
    view.problem && isCorrected && h("button.quiet", { onclick: startOver }, "Forget my corrections"),
    view.warnings?.map((warning) => note("warning", sentence(warning))),
    leftOut.length > 0 &&
      disclosure(`${id}-left`, false, `Left out, for ${count(leftOut.length, "reason")}`, h("ul", leftOut)),
    view.table && !view.table.documents && firstRows(view, about.fields),
    new Corrections(view, id, about.fields, save).elements(),
    box,
  ];
}
