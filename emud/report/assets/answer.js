// One answer: its status, all that its protocol says about it, and its rows.

import { make } from "./dom.js";
import { count, duration } from "./quantities.js";
import { clockFace } from "./recording.js";

const SHOWN_ROWS = 200;
const TONES = { complete: "good", partial: "doubtful", failed: "bad" };
/** Every answer has these. Any other field is its protocol's. */
const USUAL_FIELDS = ["id", "node", "protocol", "asked", "answered", "status", "error", "rows"];
/** Those that tell a subscription's answers apart at a glance, and those that call for care. */
const KINDS = ["change", "kind"];
const CAUTIONS = ["warning", "gap"];

/** @param {unknown} value */
function textOf(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** @param {Record<string, unknown>[]} rows */
function tableOf(rows) {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const head = make("tr", "", ...columns.map((column) => make("th", "", column)));
  const body = rows.map((row) => {
    return make("tr", "", ...columns.map((column) => make("td", "", textOf(row[column]))));
  });
  return make("div", "wide", make("table", "", head, ...body));
}

/**
 * @param {import("./api.js").Answer} answer
 * @param {boolean} isStanding whether its query is
 */
export function answerOf(answer, isStanding) {
  const { asked, answered, status, error, rows = [] } = answer;
  const amount = rows.length === 1 ? "1 row" : `${count(rows.length)} rows`;
  const when = isStanding ? `at ${clockFace(answered)}` : `in ${duration(answered - asked)}`;
  const rest = rows.length > SHOWN_ROWS ? `; the first ${SHOWN_ROWS} are shown` : "";
  const heading = make("p", "", make("span", `pill ${TONES[status]}`, status));
  const shown = make("li", "answer", heading);
  const details = [];
  for (const [name, value] of Object.entries(answer)) {
    const words = `${name}: ${textOf(value)}`;
    if (KINDS.includes(name)) heading.append(" ", make("b", "", textOf(value)));
    else if (CAUTIONS.includes(name)) shown.append(make("p", "fault doubtful", words));
    else if (!USUAL_FIELDS.includes(name)) details.push(words);
  }
  heading.append(` ${amount} ${when}${rest}`);
  shown.append(make("p", "facts", details.join(" · ")));
  if (error) shown.append(make("p", "fault bad", error));
  if (rows.length > 0) shown.append(tableOf(rows.slice(0, SHOWN_ROWS)));
  return shown;
}
