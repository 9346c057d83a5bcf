// The round as it goes on: who has marked how much and how severely, and the scripts that need another marker.

import { count, h, sentence, when } from "../dom.js";
import { ask } from "../server.js";
import { errorBox, guarded, note } from "../widgets.js";
import { card, listTable, region, report, whileShown } from "./parts.js";

const POLL_MS = 2000;
/** Measuring the markers takes the server a while, so it waits this many times as long before the next time. */
const REST = 10;
const Z90 = 1.645;

const points = (value) => String(Math.round(value * 100) / 100);
export const markingsOf = (row) =>
  row.markings.map(([name, total]) => h("div", `${name}: `, h("strong", total === null ? "to mark" : points(total))));

function severityCell(own, reach) {
  if (!own) return h("span.soft", "No shared script yet");
  const margin = own.se === null ? null : Z90 * own.se;
  const size = Math.abs(own.lenience).toFixed(1);
  const direction = size === "0.0" ? "as the panel" : own.lenience < 0 ? "harsher" : "more lenient";
  const at = (value) => Math.min(1, Math.max(0, 0.5 + value / (2 * reach)));
  const vars = { at: at(own.lenience), low: at(own.lenience - margin), high: at(own.lenience + margin) };
  const isClear = margin !== null && Math.abs(own.lenience) > margin;
  return [
    h("div.severity", { vars, "aria-hidden": "true" }, h("i"), h("b")),
    h(isClear ? "strong" : "span", `${size}${margin === null ? "" : ` ± ${margin.toFixed(1)}`} ${direction}`),
    h("div.soft", `On ${count(own.shared_scripts, "shared script")}`),
  ];
}

function markersTable([markers, measured]) {
  const reach = Math.max(1, ...measured.markers.map((own) => Math.abs(own.lenience) + Z90 * own.se));
  const row = ({ name, is_moderator, secret, dealt, done, last }) => [
    [name, " ", is_moderator && h("span.tag", "Moderator"), !secret && h("span.tag.warning", "Link revoked")],
    dealt
      ? [`${done} of ${dealt}`, h("progress", { value: done, max: dealt, "aria-label": `${name}’s progress` })]
      : h("span.soft", "None yet"),
    measured.saves === null
      ? h("span.soft", "Measuring…")
      : severityCell(
          measured.markers.find((own) => own.rater === name),
          reach,
        ),
    last ? when(last) : "",
  ];
  return [
    listTable("Markers", ["Marker", "Marked", "Severity", "Last save"], markers.map(row)),
    h(
      "p.hint",
      "Severity is in points of the total, against the whole panel, with a 90% margin. It rests on scripts that others marked too.",
    ),
    measured.problem && h("p.hint", `It can’t be measured yet: ${sentence(measured.problem)}`),
  ];
}

function discrepancies([{ count: total, rows }, tolerance]) {
  if (!total) return h("p.soft", `No two totals differ by more than ${tolerance} so far.`);
  const state = (row) =>
    row.is_settled
      ? h("span.tag.good", "Marked again")
      : row.markings.length > 2
        ? h("span.tag", "With a third marker")
        : h("span.tag.warning", "Needs a third marker");
  return [
    h(
      "p.hint",
      `The totals of ${count(total, "script")} differ by more than ${tolerance}.`,
      rows.length < total && ` These are the first ${rows.length}.`,
    ),
    listTable(
      "Discrepancies",
      ["Script", "Totals", "Gap", "State"],
      rows.map((row) => [row.id, markingsOf(row), points(row.gap), state(row)]),
    ),
  ];
}

function summary([markers, scripts, isClosed]) {
  const sum = (name) => markers.reduce((total, own) => total + own[name], 0).toLocaleString("en");
  return [
    h(
      "p.round-total",
      h("strong", `${sum("done")} of ${sum("dealt")}`),
      ` markings are done, on ${count(scripts, "script")}.`,
    ),
    isClosed && note("warning", "The marking is closed."),
  ];
}

export function progressPage({ path, round }) {
  const data = { ...round.progress, measured: { saves: null, markers: [] } };
  /** A button that deals scripts, for as long as `pick` finds some; and what came of it. */
  const dealer = (route, pick, label, otherwise) => {
    const [box, outcome] = [errorBox(), h("div", { role: "status" })];
    const onclick = guarded(box, async () => (report(outcome, await ask("POST", `${path}/round/${route}`)), load()));
    const own = region(pick, (wish) =>
      wish ? h("div.actions", h("button.primary", { id: `deal-${route}`, onclick }, label(wish))) : otherwise,
    );
    return { update: own.update, element: [own.element, box, outcome] };
  };
  const regions = {
    summary: region((now) => [now.markers, now.scripts, now.is_closed], summary),
    markers: region((now) => [now.markers, now.measured], markersTable),
    samples: dealer(
      "samples",
      (now) => now.awaiting_sample.join(", "),
      (names) => `Deal the samples from ${names}`,
      h("p.soft", "No finished class is waiting for its sample."),
    ),
    apart: region((now) => [now.discrepancies, now.design.tolerance], discrepancies),
    third: dealer(
      "third-markings",
      (now) => now.awaiting_third,
      (n) => `Send ${count(n, "script")} to a third marker`,
    ),
  };
  const update = (more) => Object.values(regions).forEach((own) => own.update(Object.assign(data, more)));
  const load = async () => update((await ask("GET", `${path}/round`)).progress);
  let restUntil = 0;
  const measure = async () => {
    if (data.measured.saves === data.saves || Date.now() < restUntil) return;
    const start = Date.now();
    update({ measured: await ask("GET", `${path}/round/severity`) });
    restUntil = Date.now() + Math.min(60_000, REST * (Date.now() - start));
  };
  update();
  whileShown(regions.summary.element, POLL_MS, load);
  whileShown(regions.summary.element, POLL_MS / 4, measure);
  const sampleHint = `Once a class is marked, ${count(data.design.sample, "script")} from across its range can go to a moderator. That is what compares the teachers.`;
  return [
    card("round-progress", "Progress", regions.summary.element, regions.markers.element),
    data.design.kind === "classes" &&
      card("samples", "Moderation samples", h("p.hint", sampleHint), regions.samples.element),
    card("discrepancies", "Discrepancies", regions.apart.element, regions.third.element),
  ];
}
