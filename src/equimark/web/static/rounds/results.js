// What a round gives: moderated marks, what goes back to the pupils, and a trained scorer.

import { caveatNotes } from "../caveats.js";
import { count, fill, h, refresh, sentence } from "../dom.js";
import { dropZone, replacer } from "../drop.js";
import { jobButton, titleRow } from "../layout.js";
import { ask } from "../server.js";
import { choice, errorBox, field, guarded, note, select } from "../widgets.js";
import { boundField, card, downloadButton, listTable, numberIn, typed, warnings } from "./parts.js";
import { markingsOf } from "./progress.js";

const RULES = Object.entries({
  closest: "The closest two count",
  last: "The third marker decides",
  mean: "All three count",
});
const TICKS = {
  feedback: "Fill in the feedback too",
  convert: "Convert the marks to the sheet’s maximum",
  overwrite: "Replace what the sheet has already",
};

function unfinished({ markers, unmarked, awaiting_sample, awaiting_third }) {
  const left = markers.reduce((sum, own) => sum + own.dealt - own.done, 0);
  const gaps = [
    left > 0 && `${count(left, "marking")} to do`,
    unmarked > 0 && `${count(unmarked, "script")} with no mark at all`,
    awaiting_sample.length > 0 && `no sample from ${awaiting_sample.join(", ")}`,
    awaiting_third > 0 && `${count(awaiting_third, "script")} in need of a third marker`,
  ].filter(Boolean);
  return gaps.length > 0 && note("warning", `The round is not finished: ${gaps.join("; ")}.`);
}

function moderationCard({ project, path, link, round }) {
  const [{ progress }, { raters }, box] = [round, project, errorBox()];
  const known = progress.markers.filter((own) => own.done);
  const moderators = known.filter((own) => own.is_moderator);
  const usual = progress.design.kind === "classes" && moderators.length === 1 ? moderators[0].name : "";
  const standards = [["", "The whole panel’s"], ...known.map(({ name }) => [name, name])];
  const onsubmit = guarded(box, async ({ target }) => {
    const { standard, resolve } = Object.fromEntries(new FormData(target));
    await ask("POST", `${path}/jobs/raters`, { ...raters, standard: standard || null, resolve, statements: true });
    await refresh();
  });
  const close = guarded(box, () =>
    ask("PUT", `${path}/round/closed`, { is_closed: !progress.is_closed }).then(refresh),
  );
  const isCurrent = raters && !raters.stale;
  return card(
    "moderation",
    "Moderated marks and grades",
    unfinished(progress),
    caveatNotes(raters, "A mark or the rubric has changed. Moderate again."),
    isCurrent && [
      note("good", "The moderated marks are up to date."),
      h(
        "div.row",
        h("a.button.primary", { href: link("raters") }, "See the table and the report"),
        downloadButton(box, "Marks as Excel", `${path}/marks.xlsx`, `${project.name} moderated marks.xlsx`),
        raters.statements &&
          downloadButton(box, "Statements", `${path}/results/raters/statements.zip`, `${project.name} statements.zip`),
      ),
    ],
    h(
      "form",
      { onsubmit },
      h(
        "div.fields.halves",
        field(
          "Standard",
          select({ id: "standard", name: "standard" }, standards, raters ? (raters.standard ?? "") : usual),
        ),
        field("With a third marker", select({ id: "resolve", name: "resolve" }, RULES, raters?.resolve)),
      ),
      jobButton(project, isCurrent, raters ? "Moderate again" : "Moderate the marks", "Moderate again"),
    ),
    h(
      "p.hint.actions",
      progress.is_closed ? "The marking is closed." : "Markers can change their marks until you close the marking.",
      h(
        "button.quiet",
        { id: "close-marking", onclick: close },
        progress.is_closed ? "Open it again" : "Close the marking",
      ),
    ),
    box,
  );
}

function feedbackCard({ project, path }) {
  const [box, remarks] = [errorBox(), h("div")];
  guarded(box, async () => fill(remarks, warnings((await ask("GET", `${path}/round/feedback`)).warnings)))();
  return card(
    "feedback",
    "Pupils’ feedback",
    h("p.hint", "A page for each pupil: the mark, the rubric’s words for each criterion, and the markers’ comments."),
    remarks,
    h(
      "div.actions",
      downloadButton(box, "Download the feedback", `${path}/round/feedback.zip`, `${project.name} feedback.zip`),
    ),
    box,
  );
}

function sheetCard({ about, path, round }) {
  const hint = "The CSV file that Moodle, Canvas or Blackboard gave you, or a sheet of your own.";
  const place = { id: "sheet", path: `${path}/round/sheet/upload`, about };
  const title = "The platform’s grade sheet";
  if (!round.sheet) return card("sheet", title, dropZone({ ...place, what: "the grade sheet", hint }));
  const swap = replacer({ ...place, name: round.sheet, follows: "The marks are not touched." });
  const [key, box, verdict] = [`${path}/sheet`, errorBox(), h("div", { role: "status" })];
  const wish = typed.get(key) ?? { feedback: true, convert: false, overwrite: false, grade: "", pupil: "" };
  let latest = 0;
  const check = async () => {
    const [turn, query] = [++latest, new URLSearchParams(wish)];
    typed.set(key, wish);
    fill(verdict, h("p.soft", "Checking the sheet…"));
    const found = await ask("GET", `${path}/round/sheet?${query}`).catch((error) => ({ problem: error.message }));
    if (turn !== latest) return;
    if (found.problem) return fill(verdict, note("error", sentence(found.problem)));
    const button = downloadButton(
      box,
      "Download the filled sheet",
      `${path}/round/sheet.csv?${query}`,
      `filled ${round.sheet}`,
    );
    fill(verdict, note("good", found.summary), warnings(found.warnings), h("div.actions", button));
  };
  const tick = ([name, label]) =>
    choice({ type: "checkbox", checked: wish[name], oninput: ({ target }) => (wish[name] = target.checked) }, label);
  const column = (name, label) =>
    boundField(wish, name, label, { id: `sheet-${name}`, placeholder: "Let Equimark guess" });
  check();
  const element = h(
    "section.card",
    { id: "sheet" },
    titleRow(h("h2", { tabindex: -1 }, title), round.sheet, swap.button),
    swap.status,
    h(
      "div",
      { onchange: check },
      Object.entries(TICKS).map(tick),
      h("div.fields.halves", column("grade", "Column for the grades"), column("pupil", "Column that names the pupils")),
    ),
    verdict,
    box,
  );
  return swap.catches(element);
}

function machineCard({ project, path, link, round }) {
  const [box, wish, { checks }] = [errorBox(), { scripts: "10" }, round.progress];
  const onsubmit = guarded(box, async () => {
    await ask("POST", `${path}/round/checks`, { scripts: numberIn(wish.scripts, "Scripts to check") });
    await refresh();
  });
  return card(
    "machine",
    "The machine",
    h("p", "These marks can ", h("a", { href: link("train") }, "train a scorer"), " for the next pile."),
    h(
      "p.hint",
      "As a second opinion, the machine picks the scripts whose marks it least expected, and another person marks them. Its own score never counts, and no marker sees it.",
    ),
    h(
      "form",
      { onsubmit },
      boundField(wish, "scripts", "Scripts to check", { id: "to-check", inputmode: "numeric", kind: ".short" }),
      jobButton(project, true, null, "Pick scripts to check"),
    ),
    box,
    checks.length > 0 &&
      listTable(
        "Scripts that the machine picked",
        ["Script", "When it was picked", "Totals"],
        checks.map((row) => [row.id, row.reason, markingsOf(row)]),
      ),
  );
}

export function resultsPage(context) {
  const { project, round } = context;
  const isCurrent = project.raters?.stale === false;
  const later =
    "Once the moderated marks are up to date, pupils’ feedback and the platform’s filled grade sheet are here.";
  return [
    moderationCard(context),
    isCurrent
      ? [feedbackCard(context), sheetCard(context)]
      : card("feedback", "Back to the pupils", h("p.soft", later)),
    round.progress.saves > 0 && machineCard(context),
  ];
}
