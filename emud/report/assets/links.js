// Which nodes hear each other in a finished run, worked out from its recording.

import { Reception } from "./coverage.js";
import { NAMED_LINK_WIDTH, sideBySide } from "./lanes.js";
import { holding, positionsAt, rangesAt } from "./recording.js";

/**
 * Names one node, or the link between two, in a set of those that are switched off.
 *
 * @param {number[]} nodes
 */
function switchName(...nodes) {
  return nodes.sort((a, b) => a - b).join();
}

/**
 * Calls `visit` once for each pair of nodes that are at most `range` apart. A grid of cells keeps
 * the work in proportion to the nodes and their neighbours.
 *
 * @param {Float64Array} positions x and y of each node, in metres, or NaN if it is away
 * @param {number} range in metres
 * @param {(a: number, b: number) => void} visit
 */
function forEachLink(positions, range, visit) {
  const size = Math.max(range, 1);
  /** @type {Map<number, Map<number, number[]>>} */
  const columns = new Map();
  for (let node = 0; 2 * node < positions.length; node++) {
    const [x, y] = [positions[2 * node], positions[2 * node + 1]];
    if (Number.isNaN(x)) continue;
    const [column, row] = [Math.floor(x / size), Math.floor(y / size)];
    for (let across = column - 1; across <= column + 1; across++) {
      for (let up = row - 1; up <= row + 1; up++) {
        for (const other of columns.get(across)?.get(up) ?? []) {
          const [dx, dy] = [positions[2 * other] - x, positions[2 * other + 1] - y];
          if (dx * dx + dy * dy <= range * range) visit(other, node);
        }
      }
    }
    const cells = columns.get(column) ?? new Map();
    const cell = cells.get(row) ?? [];
    cell.push(node);
    columns.set(column, cells.set(row, cell));
  }
}

/**
 * @param {import("./recording.js").Reach | undefined} one
 * @param {import("./recording.js").Reach | undefined} other
 */
function shareMedium(one, other) {
  if (!one || !other) return true;
  return (one.emulated && other.emulated) || (one.air && other.air) || (one.wire && other.wire);
}

/**
 * The nodes and links that are switched off, and the sides of the partition if there is one.
 *
 * @param {import("./recording.js").Switch[]} switches
 * @param {number} time
 */
function switchedAt(switches, time) {
  /** @type {Map<string, number[]>} */
  const off = new Map();
  /** @type {number[] | null | undefined} */
  let sides;
  for (const change of switches.filter((change) => change.time <= time)) {
    if (change.nodes.length === 0) sides = change.sides;
    else if (change.on) off.delete(switchName(...change.nodes));
    else off.set(switchName(...change.nodes), change.nodes);
  }
  return { off, sides };
}

/**
 * The links of the named networks, beside those of the default one.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {number} time
 * @param {number[]} defaultLinks
 * @returns {import("./map.js").Stroke[]}
 */
function namedStrokesAt(recording, time, defaultLinks) {
  if (recording.networks.length === 0) return [];
  const isNow = holding(recording, time);
  const named = recording.networks.map(({ colour, contacts }) => {
    const ends = contacts.filter(([, when]) => isNow(when)).flatMap(([ends]) => ends);
    return { ends, colour, dashes: [], width: NAMED_LINK_WIDTH };
  });
  // The default network takes the straight lines, and the map draws those itself.
  return sideBySide([{ ends: defaultLinks, colour: "", dashes: [] }, ...named]).slice(1);
}

/**
 * What the map shows of one moment. Only pairs that hear each other both ways are joined.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {number} time
 * @returns {import("./map.js").Picture}
 */
export function pictureAt(recording, time) {
  const [positions, ranges] = [positionsAt(recording, time), rangesAt(recording, time)];
  const { off, sides } = switchedAt(recording.switches, time);
  const down = new Set([...off.values()].filter((nodes) => nodes.length === 1).flat());
  /** @type {number[]} */
  const links = [];
  const join = (/** @type {number} */ a, /** @type {number} */ b) => {
    if (down.has(a) || down.has(b) || (sides && sides[a] !== sides[b])) return;
    if (off.size === 0 || !off.has(switchName(a, b))) links.push(a, b);
  };
  const isNow = holding(recording, time);
  const listed = recording.listed.filter(([, when]) => isNow(when)).map(([ends]) => ends);
  for (const ends of listed) join(...ends);
  const known = new Set(listed.map((ends) => switchName(...ends)));
  const reception = new Reception(recording, time, positions, ranges);
  forEachLink(positions, reception.furthest, (a, b) => {
    if (known.size > 0 && known.has(switchName(a, b))) return;
    if (!reception.areLinked(a, b)) return;
    if (shareMedium(recording.reaches[a], recording.reaches[b])) join(a, b);
  });
  return { time, positions, ranges, links, strokes: namedStrokesAt(recording, time, links), down };
}
