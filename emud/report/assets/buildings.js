// How much of the buildings lies along a line, as `world/mobility/src/buildings` works that out.

/** @typedef {{rings: number[][], height: number}} Building with x and y by turns in each ring */
/** @typedef {{enters: number, leaves: number, roof: number}} Passage in metres along a line */

/** The side of a cell of the index, in metres. */
const CELL = 100;

export class BuildingIndex {
  /** @type {Map<string, Building[]>} */
  #cells = new Map();

  /** @param {Building[]} buildings */
  constructor(buildings) {
    for (const building of buildings) {
      const corners = building.rings.flat();
      const [xs, ys] = [0, 1].map((axis) => corners.filter((_, at) => at % 2 === axis));
      const box = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
      for (const cell of cellsOf(box)) {
        const own = this.#cells.get(cell) ?? [];
        own.push(building);
        this.#cells.set(cell, own);
      }
    }
  }

  /**
   * Where a line runs inside buildings, on the plane. A passage may reach beyond either end.
   *
   * @param {number[]} start x and y
   * @param {number[]} unit a metre along it
   * @param {number} length
   */
  passages([x, y], [east, north], length) {
    /** @type {Set<Building>} */
    const near = new Set();
    for (let from = 0; this.#cells.size > 0 && from <= length; from += CELL) {
      const until = Math.min(length, from + CELL);
      const [xs, ys] = [[from, until].map((it) => x + it * east), [from, until].map((it) => y + it * north)];
      for (const cell of cellsOf([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)])) {
        for (const building of this.#cells.get(cell) ?? []) near.add(building);
      }
    }
    /** @type {Passage[]} */
    const found = [];
    for (const { rings, height } of near) {
      const crossings = rings.flatMap((ring) => crossingsOf(ring, [x, y], [east, north]));
      crossings.sort((a, b) => a - b);
      for (let at = 0; at < crossings.length; at += 2) {
        found.push({ enters: crossings[at], leaves: crossings[at + 1], roof: height });
      }
    }
    return found;
  }
}

/** @param {number[]} box west, south, east and north */
function* cellsOf(box) {
  const [west, south, east, north] = box.map((metres) => Math.floor(metres / CELL));
  for (let column = west; column <= east; column++) {
    for (let row = south; row <= north; row++) yield `${column},${row}`;
  }
}

/**
 * How far along an endless line it crosses a ring.
 *
 * @param {number[]} ring
 * @param {number[]} start
 * @param {number[]} unit
 */
function crossingsOf(ring, [x, y], [east, north]) {
  const along = (/** @type {number} */ at) => (ring[at] - x) * east + (ring[at + 1] - y) * north;
  const aside = (/** @type {number} */ at) => (ring[at + 1] - y) * east - (ring[at] - x) * north;
  const crossings = [];
  for (let last = ring.length - 2, at = 0; at < ring.length; last = at, at += 2) {
    if (aside(at) > 0 === aside(last) > 0) continue;
    crossings.push(along(at) + ((along(last) - along(at)) * aside(at)) / (aside(at) - aside(last)));
  }
  return crossings;
}

/**
 * The walls and the metres inside, along the first `length` metres of a line.
 *
 * @param {Passage[]} passages
 * @param {number} length on the plane
 * @param {number[]} heights above the ground, at its start and there
 */
export function obstruction(passages, length, [start, end]) {
  const found = { walls: 0, metres: 0 };
  for (const { enters, leaves, roof } of passages) {
    if (start >= roof && end >= roof) continue;
    const level = (roof - start) / (end - start);
    const from = Math.max(enters / length, start >= roof ? level : -Infinity);
    const until = Math.min(leaves / length, end >= roof ? level : Infinity);
    const inside = Math.min(until, 1) - Math.max(from, 0);
    if (!(inside > 1e-9)) continue;
    found.walls += Number(from >= 0) + Number(until <= 1);
    found.metres += inside * Math.hypot(length, end - start);
  }
  return found;
}
