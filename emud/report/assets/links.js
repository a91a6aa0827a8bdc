// Which nodes hear each other in a finished run: as it was recorded, or else as their positions tell.

import { Reception } from "./coverage.js";
import { sideBySide } from "./lanes.js";
import { holding, positionsAt, rangesAt } from "./recording.js";
import { strokesOf } from "./strokes.js";

/** @typedef {Record<import("./recording.js").LinkSpans["kind"], number[]>} Kinds two nodes for each line */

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
 * The pairs that hear each other both ways on the default network, going by where they are.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {Omit<import("./map.js").Picture, "links">} picture
 * @param {ReturnType<typeof switchedAt>} switched
 */
function linksByPosition(recording, { time, positions, ranges, down }, { off, sides }) {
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
  return links;
}

/** @type {(recording: import("./recording.js").Recording, time: number) => boolean} */
function isRecorded({ history }, time) {
  return time < (history.fullAt ?? Infinity);
}

/**
 * The lines that the history has for one network.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {number} time
 * @param {string | null} network
 */
function recordedAt(recording, time, network) {
  /** @type {Kinds} */
  const lines = { cut: [], sound: [], lossy: [], oneWay: [] };
  const moment = Math.min(Math.round(1000 * time), Math.round(1000 * recording.end) - 1);
  for (const { kind, spans } of recording.history.sets.filter((set) => set.network === network)) {
    if (kind !== "cut" && !isRecorded(recording, time)) continue;
    for (let at = 0; at < spans.length; at += 4) {
      if (spans[at + 2] <= moment && moment < spans[at + 3]) lines[kind].push(spans[at], spans[at + 1]);
    }
  }
  return lines;
}

/**
 * Takes for sound those of some links that have no other line.
 *
 * @param {Kinds} lines
 * @param {number[]} links
 * @returns {Kinds}
 */
function withSound(lines, links) {
  const others = lines.lossy.concat(lines.oneWay);
  if (others.length === 0) return { ...lines, sound: links };
  const taken = new Set();
  for (let at = 0; at < others.length; at += 2) taken.add(switchName(others[at], others[at + 1]));
  const sound = [];
  for (let at = 0; at < links.length; at += 2) {
    if (!taken.has(switchName(links[at], links[at + 1]))) sound.push(links[at], links[at + 1]);
  }
  return { ...lines, sound };
}

/**
 * What the map shows of one moment, how many pairs are linked on the default network, and how many
 * lines of each unusual kind there are.
 *
 * @param {import("./recording.js").Recording} recording
 * @param {number} time
 * @returns {import("./map.js").Picture & {linked: number, counts: Record<string, number>}}
 */
export function pictureAt(recording, time) {
  const switched = switchedAt(recording.switches, time);
  const down = new Set([...switched.off.values()].filter((nodes) => nodes.length === 1).flat());
  const nodes = { time, positions: positionsAt(recording, time), ranges: rangesAt(recording, time), down };
  let plain = recordedAt(recording, time, null);
  if (!recording.history.hasSoundLinks || !isRecorded(recording, time)) {
    plain = withSound(plain, linksByPosition(recording, nodes, switched));
  }
  /** @type {{colour?: string, kind: string, ends: number[]}[]} */
  const sets = Object.entries(plain).map(([kind, ends]) => ({ kind, ends }));
  const isNow = holding(recording, time);
  for (const { name, colour, contacts } of recording.networks) {
    const linked = contacts.filter(([, when]) => isNow(when)).flatMap(([ends]) => ends);
    const lines = withSound(recordedAt(recording, time, name), linked);
    sets.push(...Object.entries(lines).map(([kind, ends]) => ({ colour, kind, ends })));
  }
  /** @type {Record<string, number>} */
  const counts = { lossy: 0, oneWay: 0, cut: 0 };
  for (const { kind, ends } of sets) if (kind in counts) counts[kind] += ends.length / 2;
  const laid = recording.networks.length > 0 ? sideBySide(sets) : sets;
  const linked = (plain.sound.length + plain.lossy.length + plain.oneWay.length) / 2;
  return { ...nodes, links: plain.sound, strokes: laid.flatMap(strokesOf), linked, counts };
}
