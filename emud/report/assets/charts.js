// The small charts under the live map, of the last minute.

import { element, make, makeSvg, write } from "./dom.js";
import { count, orDash, size } from "./quantities.js";

/** @typedef {import("./api.js").State} State */

/** How much a chart shows at first and at most, in seconds. */
const [FIRST_SPAN, SPAN] = [10, 60];
/** The least that a rate is taken over, in seconds. */
const STEP = 1;
/** A chart's own coordinates run from 0 to this on both axes. */
const SIDE = 100;

/** @param {(state: State) => number | null} total */
const rateOf = (total) => (/** @type {State} */ now, /** @type {State} */ before) => {
  const [later, earlier] = [total(now), total(before)];
  return later === null || earlier === null ? null : (later - earlier) / (now.time - before.time);
};

/** @param {State} state */
function directedLinks(state) {
  return [state, ...state.networks].reduce((total, { links }) => total + links.length / 3, 0);
}

/** @type {[string, (now: State, before: State) => number | null, (value: number) => string][]} */
const CHARTS = [
  ["Directed links", directedLinks, count],
  ["Sent", rateOf(({ bytes }) => bytes), (rate) => `${size(rate)}/s`],
  ["Frames received", rateOf(({ delivered }) => delivered), (rate) => `${count(rate)}/s`],
  [
    "Frames dropped",
    rateOf(({ dropped }) => dropped && dropped.loss + dropped.queue + dropped.collision),
    (rate) => `${count(rate)}/s`,
  ],
  ["Answers", ({ answers }) => answers, count],
];

/**
 * Adds a chart to the page.
 *
 * @param {string} title
 * @param {(value: number) => string} format
 * @returns {(time: number, value: number | null) => void} adds a point
 */
function addChart(title, format) {
  const [latest, peak] = [make("strong", "", "–"), make("small", "")];
  const [area, line] = [makeSvg("polygon"), makeSvg("polyline")];
  const plot = makeSvg("svg", { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none" });
  plot.append(area, line);
  const caption = make("figcaption", "", make("span", "", title), latest, peak);
  element("charts", HTMLElement).append(make("figure", "card", caption, plot));
  /** @type {[number, number][]} */
  let points = [];
  return (now, value) => {
    write(latest, orDash(value, format));
    if (value === null) return;
    points = points.filter(([time]) => time >= now - SPAN);
    points.push([now, value]);
    const most = Math.max(...points.map(([, value]) => value));
    write(peak, `peak ${format(most)}`);
    const span = Math.max(FIRST_SPAN, now - points[0][0]);
    const corners = points.map(([time, value]) => {
      return [SIDE * (1 - (now - time) / span), SIDE * (1 - value / (most || 1))];
    });
    line.setAttribute("points", corners.join(" "));
    area.setAttribute("points", [[corners[0][0], SIDE], ...corners, [SIDE, SIDE]].join(" "));
  };
}

/** @param {import("./run.js").Run} run */
export function startCharts(run) {
  const charts = CHARTS.map(([title, read, format]) => ({ read, add: addChart(title, format) }));
  let before = run.state;
  run.watch("state", () => {
    const now = run.state;
    if (now.time - before.time < STEP) return;
    for (const { read, add } of charts) add(now.time, read(now, before));
    before = now;
  });
}
