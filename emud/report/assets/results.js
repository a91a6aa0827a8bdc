// A run's results as the report is told of them, and how their figures read.

import { bitRate, duration, figure, orDash, percentage, size } from "./quantities.js";
import { clockFace } from "./recording.js";

/** @typedef {"seconds" | "bytes" | "ratio" | "count" | "dbm" | "joules" | "bits_per_second"} Unit */
/** @typedef {{label: string, hint: string, unit: Unit, values: (number | null)[]}} Column */
/** @typedef {{label: string, colour: string, shape: "line" | "area"}} Curve */
/** @typedef {{title: string, caption: string, curves: Curve[]}} Chart */

/**
 * The places of its chart and its curve, its unit, the seconds of a step or else the time of each
 * value, and the values.
 *
 * @typedef {[[number, number], Unit, number | number[], (number | null)[]]} Series
 */

/**
 * @typedef {object} Timeline
 * @property {Chart[]} charts all that any subject may have
 * @property {Series[]} run
 * @property {Record<number, Series[] | undefined>} flows
 * @property {Record<number, Series[] | undefined>} nodes
 */

/**
 * @typedef {object} Flows
 * @property {number[]} from
 * @property {(number | null)[]} to none for a broadcast
 * @property {string[] | null} kinds unless all are alike
 * @property {Column[]} columns
 */

/**
 * @typedef {object} Results
 * @property {Timeline} timeline
 * @property {Flows} flows
 * @property {{columns: Column[]}} nodes
 * @property {{flows: number[], starts: number[], recoveries: number[]}} outages
 */

/** @typedef {{kind: "flows" | "nodes", index: number} | undefined} Subject or else the whole run */
/** @typedef {Record<"flows" | "nodes", string[]>} Names */

/** @type {Record<Unit, (value: number) => string>} */
const READINGS = {
  seconds: duration,
  bytes: size,
  ratio: percentage,
  count: figure,
  dbm: (value) => `${figure(value)} dBm`,
  joules: (value) => `${figure(value)} J`,
  bits_per_second: bitRate,
};

/** @type {(value: number | null | undefined, unit: Unit) => string} */
export function reading(value, unit) {
  return orDash(value, READINGS[unit]);
}

/**
 * As the replay's clock shows it, with any hundredths.
 *
 * @param {number} seconds
 */
export function timeOfRun(seconds) {
  const hundredths = Math.round(seconds * 100);
  const fraction = String((hundredths % 100) / 100).slice(1);
  return clockFace(Math.floor(hundredths / 100)) + fraction;
}

/**
 * A second flow between the same nodes is numbered, as in `flows.csv`.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {Flows} flows
 * @returns {Names}
 */
export function namesOf(recording, { from, to }) {
  const nodes = recording.nodes.map(({ name }) => name);
  /** @type {Map<string, number>} */
  const seen = new Map();
  const flows = to.map((receiver, flow) => {
    const ends = `${nodes[from[flow]]} → ${receiver === null ? "broadcast" : nodes[receiver]}`;
    const number = (seen.get(ends) ?? 0) + 1;
    seen.set(ends, number);
    return number === 1 ? ends : `${ends}:${number}`;
  });
  return { nodes, flows };
}
