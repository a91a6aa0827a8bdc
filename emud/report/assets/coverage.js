// Where a node is heard at one moment, given heights, buildings and antennas. It leaves out
// shadowing, other vehicles and jamming, and takes each antenna's gain on the horizon.

import { BuildingIndex, obstruction } from "./buildings.js";
import { courseAt, heightAt } from "./recording.js";

/** @typedef {{angle: number, from: number, until: number}} Ray in radians from north, and metres */

export const RAYS = 360;
const STEPS = 80;

/** @type {WeakMap<import("./recording.js").Coverage, BuildingIndex>} */
const INDEXES = new WeakMap();

/**
 * @param {number[]} path
 * @param {number} distance
 */
function pathLoss([atOneMetre, near, knee, far], distance) {
  const beyond = far * Math.log10(Math.max(1, distance / knee));
  return Math.max(0, atOneMetre + near * Math.log10(Math.min(distance, knee)) + beyond);
}

export class Reception {
  #recording;
  #time;
  #positions;
  #ranges;
  #heights;
  #index;
  /** @type {Map<number, import("./recording.js").Antenna>} */
  #antennas = new Map();

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {number} time
   * @param {Float64Array} positions
   * @param {number[]} ranges
   */
  constructor(recording, time, positions, ranges) {
    this.#recording = recording;
    this.#time = time;
    this.#positions = positions;
    this.#ranges = ranges;
    this.#heights = recording.nodes.map((node) => heightAt(node, time));
    const { coverage } = recording;
    if (coverage && !INDEXES.has(coverage)) INDEXES.set(coverage, new BuildingIndex(coverage.buildings));
    this.#index = coverage ? INDEXES.get(coverage) : undefined;
    for (const antenna of coverage?.antennas ?? []) {
      for (const node of antenna.nodes) this.#antennas.set(node, antenna);
    }
  }

  /** How far apart on the plane two nodes can be, and yet hear each other. */
  get furthest() {
    const longest = this.#ranges.reduce((one, other) => Math.max(one, other), 0);
    const gains = this.#recording.coverage?.antennas.flatMap(({ gains }) => gains) ?? [];
    return this.#reach(longest, 2 * gains.reduce((one, other) => Math.max(one, other), 0));
  }

  /**
   * Whether two nodes hear each other both ways.
   *
   * @param {number} a
   * @param {number} b
   */
  areLinked(a, b) {
    const { nodes, coverage } = this.#recording;
    const [east, north] = this.#offset(a, this.#place(b));
    const datums = [nodes[a].datum, nodes[b].datum];
    const areLevel = datums.includes("absent") && datums.includes("traced");
    const length = Math.hypot(east, north);
    const distance = Math.hypot(length, areLevel ? 0 : this.#heights[a] - this.#heights[b]);
    const range = Math.min(this.#ranges[a], this.#ranges[b]);
    if (!coverage) return distance <= range;
    if (coverage.jammers.includes(a) || coverage.jammers.includes(b)) return false;
    const angle = Math.atan2(east, north);
    const gain = this.#gain(a, angle) + this.#gain(b, angle + Math.PI);
    if (distance > this.#reach(range, gain)) return false;
    const found = obstruction(this.#passages(a, angle, length), length, [a, b].map((it) => this.#above(it)));
    return this.#isHeard(range, gain, distance, found);
  }

  /**
   * Where on the ground a node is heard by one without an antenna of its own.
   *
   * @param {number} node
   * @returns {Ray[] | number} or the radius of a disk
   */
  of(node) {
    const range = this.#ranges[node];
    const height = this.#above(node);
    const rise = this.#recording.nodes[node].datum === "traced" ? 0 : this.#heights[node];
    if (!this.#recording.coverage) return Math.sqrt(Math.max(0, range * range - rise * rise));
    /** @type {Ray[]} */
    const rays = [];
    for (let ray = 0; ray < RAYS && range > 0 && !Number.isNaN(this.#place(node)[0]); ray++) {
      const angle = (2 * Math.PI * ray) / RAYS;
      const gain = this.#gain(node, angle);
      const step = this.#reach(range, gain) / STEPS;
      const passages = this.#passages(node, angle, step * STEPS);
      for (let at = 0; at < STEPS; at++) {
        const length = (at + 0.5) * step;
        const found = obstruction(passages, length, [height, 0]);
        if (!this.#isHeard(range, gain, Math.hypot(length, rise), found)) continue;
        const last = rays.at(-1);
        if (last?.angle === angle && last.until === at * step) last.until = (at + 1) * step;
        else rays.push({ angle, from: at * step, until: (at + 1) * step });
      }
    }
    return rays;
  }

  /** @type {(range: number, gain: number, distance: number, found: {walls: number, metres: number}) => boolean} */
  #isHeard(range, gain, distance, { walls, metres }) {
    const { coverage } = this.#recording;
    if (!coverage) return distance <= range;
    const inBuildings = walls * coverage.walls[0] + metres * coverage.walls[1];
    const loss = pathLoss(coverage.paths[Number(metres > 0)], distance) + inBuildings;
    return loss - gain <= pathLoss(coverage.paths[0], range);
  }

  /** @type {(range: number, gain: number) => number} in the open */
  #reach(range, gain) {
    const path = this.#recording.coverage?.paths[0];
    if (!path || gain === 0) return range;
    const [atOneMetre, near, knee, far] = path;
    const budget = pathLoss(path, range) + gain;
    const spare = budget - pathLoss(path, knee);
    return spare > 0 ? knee * 10 ** (spare / far) : 10 ** ((budget - atOneMetre) / near);
  }

  /** @type {(node: number, angle: number, length: number) => import("./buildings.js").Passage[]} */
  #passages(node, angle, length) {
    return this.#index?.passages(this.#place(node), [Math.sin(angle), Math.cos(angle)], length) ?? [];
  }

  /** @type {(node: number, angle: number) => number} */
  #gain(node, angle) {
    const antenna = this.#antennas.get(node);
    if (!antenna) return 0;
    const { gains } = antenna;
    const step = Math.round(((angle - this.#azimuth(node, antenna.aim)) / (2 * Math.PI)) * gains.length);
    return gains.at(step % gains.length) ?? 0;
  }

  /** @type {(node: number, aim: import("./recording.js").Antenna["aim"]) => number} */
  #azimuth(node, aim) {
    let towards;
    if (aim === "ahead") towards = courseAt(this.#recording.nodes[node].track, this.#time);
    else if ("compass" in aim) return (aim.compass * Math.PI) / 180;
    else towards = this.#offset(node, "node" in aim ? this.#place(aim.node) : [aim.place.x, aim.place.y]);
    return Math.atan2(towards[0], towards[1]);
  }

  /** @param {number} node */
  #place(node) {
    return [this.#positions[2 * node], this.#positions[2 * node + 1]];
  }

  /** @type {(node: number, place: number[]) => number[]} */
  #offset(node, place) {
    return this.#place(node).map((metres, axis) => place[axis] - metres);
  }

  /** @param {number} node */
  #above(node) {
    if (this.#recording.nodes[node].datum === "absent") return 0;
    return Math.max(0, this.#heights[node] - (this.#recording.coverage?.ground ?? 0));
  }
}
