// A run as the pages are told of it, and where its nodes are at any time.

/** @typedef {[number, number]} Pair */
/** @typedef {{range: number, emulated: boolean, air: boolean, wire: boolean}} Reach */

/**
 * @typedef {object} Traveller
 * @property {string} name
 * @property {string} colour
 * @property {"absent" | "above_ground" | "altitude" | "traced"} datum what its heights are measured from
 * @property {number[]} heights in metres, one for each waypoint, or none if all are 0
 * @property {boolean} moves
 * @property {number[]} track the time, x and y of each waypoint by turns
 * @property {Pair[]} stays from when until when it is present
 */

/**
 * @typedef {object} Switch
 * @property {number} time
 * @property {number[]} nodes one node, the two ends of a link, or none for a partition
 * @property {boolean} on
 * @property {number[] | null} [sides] each node's side of a partition
 */

/**
 * @typedef {object} NamedNetwork
 * @property {string} name
 * @property {string} colour
 * @property {[string, string][]} settings labels and values
 * @property {[Pair, Pair][]} contacts two nodes that are linked, and when, after all events
 */

/**
 * @typedef {object} Antenna
 * @property {number[]} nodes
 * @property {number[]} gains in dBi, at even steps clockwise all round from its direction
 * @property {"ahead" | {compass: number} | {node: number} | {place: {x: number, y: number}}} aim
 */

/**
 * @typedef {object} Coverage `emud/report/src/coverage.rs` describes it
 * @property {import("./buildings.js").Building[]} buildings
 * @property {number} ground
 * @property {number[][]} paths
 * @property {number[]} walls
 * @property {Antenna[]} antennas
 * @property {number[]} jammers
 */

/**
 * @typedef {object} LinkSpans
 * @property {string | null} network unless it is the default one
 * @property {"sound" | "lossy" | "oneWay" | "cut"} kind
 * @property {number[]} spans two nodes, and from when until when in milliseconds, by turns
 */

/**
 * @typedef {object} LinkHistory `emud/report/src/link_history.rs` describes it
 * @property {boolean} hasSoundLinks
 * @property {number | null} fullAt
 * @property {LinkSpans[]} sets
 */

/**
 * @typedef {object} Recording with times in seconds and distances in metres
 * @property {number} end
 * @property {number} range the longest at the start
 * @property {Reach[]} reaches one for each node, or none if all are alike
 * @property {{time: number, nodes: number[], range: number}[]} [ranges] no nodes means all
 * @property {{points: number[], oneWay: boolean}[]} streets with x and y by turns
 * @property {Coverage | null} [coverage] unless each node is heard within its range
 * @property {Traveller[]} nodes
 * @property {[Pair, Pair][]} listed two nodes that are linked wherever they are, and when
 * @property {Switch[]} switches
 * @property {LinkHistory} history
 * @property {{time: number, text: string}[]} events
 * @property {NamedNetwork[]} networks ranges and links above are those of the default one
 */

/**
 * The places in a track of the waypoints before and after a time, and the share of the way between
 * them. A node stands still before its first waypoint and after its last.
 *
 * @param {number[]} track
 * @param {number} time
 */
function legAt(track, time) {
  let [passed, limit] = [0, track.length / 3];
  while (passed < limit) {
    const middle = (passed + limit) >> 1;
    if (track[3 * middle] <= time) passed = middle + 1;
    else limit = middle;
  }
  const [from, to] = [3 * Math.max(passed - 1, 0), Math.min(3 * passed, track.length - 3)];
  const share = from === to ? 0 : (time - track[from]) / (track[to] - track[from]);
  return { from, to, share };
}

/** @type {(track: number[], time: number) => number[]} */
function positionAt(track, time) {
  const { from, to, share } = legAt(track, time);
  return [1, 2].map((axis) => track[from + axis] + (track[to + axis] - track[from + axis]) * share);
}

/** @type {(node: Traveller, time: number) => number} */
export function heightAt({ track, heights }, time) {
  if (heights.length === 0) return 0;
  const { from, to, share } = legAt(track, time);
  return heights[from / 3] + (heights[to / 3] - heights[from / 3]) * share;
}

/**
 * Metres east and north in the direction that a node moves in, or last moved in.
 *
 * @param {number[]} track
 * @param {number} time
 */
export function courseAt(track, time) {
  for (let { to } = legAt(track, time); to > 0; to -= 3) {
    const course = [1, 2].map((axis) => track[to + axis] - track[to - 3 + axis]);
    if (track[to] > track[to - 3] && course.some((metres) => metres !== 0)) return course;
  }
  return [0, 1];
}

/**
 * Makes a test of whether a span holds `time`. What lasts until the end is still there at the end.
 *
 * @param {Recording} recording
 * @param {number} time
 */
export function holding({ end }, time) {
  const moment = Math.max(0, Math.min(time, end - 0.001));
  return (/** @type {Pair} */ [from, until]) => from <= moment && moment < until;
}

/**
 * The x and y of each node by turns, or NaN for one that is away.
 *
 * @param {Recording} recording
 * @param {number} time
 */
export function positionsAt(recording, time) {
  const positions = new Float64Array(2 * recording.nodes.length).fill(NaN);
  const isNow = holding(recording, time);
  recording.nodes.forEach(({ track, stays }, node) => {
    if (stays.some(isNow)) positions.set(positionAt(track, time), 2 * node);
  });
  return positions;
}

/**
 * How far each node's radio reaches.
 *
 * @param {Recording} recording
 * @param {number} time
 */
export function rangesAt({ nodes, range, reaches, ranges = [] }, time) {
  const current = nodes.map((_, node) => reaches[node]?.range ?? range);
  for (const change of ranges.filter((change) => change.time <= time)) {
    if (change.nodes.length === 0) current.fill(change.range);
    for (const node of change.nodes) current[node] = change.range;
  }
  return current;
}

/**
 * The partition that is in force. One of a named network alone is recorded without its sides.
 *
 * @param {Recording} recording
 * @param {number} time
 * @returns {import("./partition.js").Partition | null}
 */
export function partitionAt({ switches, events }, time) {
  const latest = switches.findLast((change) => change.nodes.length === 0 && change.time <= time);
  if (!latest) return null;
  const event = events.findLast((it) => it.time === latest.time && /^(heal$|partition )/.test(it.text));
  if (latest.sides) return { text: event?.text ?? "partition", sides: latest.sides };
  return event && event.text !== "heal" ? { text: event.text, sides: [] } : null;
}

/**
 * The box around the streets and everywhere that a node goes, with half a radio's range to spare.
 *
 * @param {Recording} recording
 */
export function extent({ streets, nodes, range }) {
  const box = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  const spare = Math.max(range > 0 ? 5 : 20, Math.min(range / 2, 100));
  /** @type {(numbers: number[], stride: number) => void} */
  const include = (numbers, stride) => {
    for (let at = stride - 2; at < numbers.length; at += stride) {
      box.left = Math.min(box.left, numbers[at] - spare);
      box.right = Math.max(box.right, numbers[at] + spare);
      box.bottom = Math.min(box.bottom, numbers[at + 1] - spare);
      box.top = Math.max(box.top, numbers[at + 1] + spare);
    }
  };
  for (const { points } of streets) include(points, 2);
  for (const { track } of nodes) include(track, 3);
  return box;
}

/** @param {number} seconds */
export function clockFace(seconds) {
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = parts.map((part) => String(part).padStart(2, "0"));
  return padded
    .slice(seconds < 3600 ? 1 : 0)
    .join(":")
    .replace(/^0/, "");
}
