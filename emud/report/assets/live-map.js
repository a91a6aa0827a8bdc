// The live map: it follows the run, and marks what is chosen or being dragged.

import { element, write } from "./dom.js";
import { sideBySide } from "./lanes.js";
import { Legend } from "./legend.js";
import { CHOSEN, MapView } from "./map.js";
import { drawSides } from "./partition.js";
import { positionsAt, rangesAt } from "./recording.js";
import { DEFAULT_NETWORK } from "./run.js";
import { strokesOf } from "./strokes.js";
import { Traffic } from "./traffic.js";

/**
 * @typedef {object} Lines of one network and one kind
 * @property {string} network
 * @property {string} [colour] a named network's
 * @property {string} kind `sound`, `lossy`, `oneWay` or `cut`
 * @property {number[]} ends two nodes for each
 * @property {number} offset from the straight line, in pixels
 */

const FAILED = "#b3261e";
/** From this loss on, in thousandths, a link is drawn as lossy. */
const NOTABLE_LOSS = 100;
/** A step that is smaller than this cannot be seen. */
const UNSEEN_PIXELS = 0.1;

/**
 * Sorts directed links into the lines that stand for them.
 *
 * @param {number[]} links from, to and loss, by turns
 * @param {number} nodes how many there are
 */
function linesOf(links, nodes) {
  /** @type {Map<number, number[]>} the loss in each of a pair's directions that is up */
  const pairs = new Map();
  for (let at = 0; at < links.length; at += 3) {
    const key = Math.min(links[at], links[at + 1]) * nodes + Math.max(links[at], links[at + 1]);
    pairs.set(key, [...(pairs.get(key) ?? []), links[at + 2]]);
  }
  /** @type {Record<"sound" | "lossy" | "oneWay", number[]>} */
  const lines = { sound: [], lossy: [], oneWay: [] };
  // In a fixed order, so that the map sees when nothing has changed.
  for (const [key, losses] of [...pairs].sort(([a], [b]) => a - b)) {
    const twoWay = Math.max(...losses) >= NOTABLE_LOSS ? lines.lossy : lines.sound;
    (losses.length === 1 ? lines.oneWay : twoWay).push(Math.floor(key / nodes), key % nodes);
  }
  return lines;
}

/**
 * The lines of every network, all of them straight.
 *
 * @param {import("./run.js").Run} run
 * @returns {Lines[]}
 */
function linesOfRun({ networks, scene, state }) {
  return networks.flatMap(({ name, colour }) => {
    const own = name === DEFAULT_NETWORK ? state : state.networks.find((it) => it.name === name);
    if (!own) return [];
    const kinds = Object.entries({ cut: own.cut, ...linesOf(own.links, scene.nodes.length) });
    return kinds.map(([kind, ends]) => ({ network: name, colour, kind, ends, offset: 0 }));
  });
}

export class LiveMap {
  view;
  #run;
  #traffic = new Traffic();
  #legend;
  /** @type {Lines[]} those that are drawn, and can be clicked */
  lines = [];
  /** @type {number[]} nothing, a node, or the two ends of a link */
  #chosen = [];
  #chosenNetwork = DEFAULT_NETWORK;
  /** @type {{node: number, place: [number, number], until: number} | undefined} */
  #held;
  /** @type {Float64Array} */
  #positions = new Float64Array();
  #isStale = true;

  /** @param {import("./run.js").Run} run */
  constructor(run) {
    this.#run = run;
    this.view = new MapView(element("map", HTMLCanvasElement), run.scene);
    this.view.camera.takesWheel = true;
    this.#legend = new Legend(run, () => this.#layLines());
    write("credit", run.scene.credit ?? "");
    run.watch("scene", () => this.view.revise(run.scene));
    run.watch("state", () => {
      this.#layLines();
      if (!run.isOver) this.#traffic.update(run.state);
    });
    run.addEventListener("contact", () => {
      this.#traffic = new Traffic();
      this.#isStale = true;
    });
    const animate = () => {
      this.#show();
      requestAnimationFrame(animate);
    };
    animate();
  }

  /**
   * @param {number[]} nodes
   * @param {string} network a link's
   */
  mark(nodes, network) {
    this.#chosen = nodes;
    this.#chosenNetwork = network;
    this.#isStale = true;
  }

  /**
   * Brings a node to the middle, near enough to tell its neighbours apart.
   *
   * @param {number} node
   */
  visit(node) {
    const [x, y] = this.#positions.subarray(2 * node);
    if (Number.isFinite(x)) this.view.camera.visit(x, y, 8 * (this.#run.scene.range || 125));
  }

  /**
   * Draws a node somewhere other than on its track.
   *
   * @param {number} node
   * @param {[number, number]} place
   * @returns {(time: number) => void} lets go, from that time of the run
   */
  hold(node, place) {
    const held = (this.#held = { node, place, until: Infinity });
    this.#isStale = true;
    return (time) => {
      held.until = time;
    };
  }

  #layLines() {
    const all = linesOfRun(this.#run);
    this.#legend.count(all, this.#run.state.failed.length);
    const shown = all.filter(({ network }) => this.#legend.shows(network));
    this.lines = this.#run.hasNamedNetworks ? sideBySide(shown) : shown;
    this.#isStale = true;
  }

  /** That of the chosen link's line, if it has one. */
  #chosenOffset() {
    const isChosen = (/** @type {number} */ node) => this.#chosen.includes(node);
    const own = this.lines.find(({ network, ends, offset }) => {
      if (offset === 0 || network !== this.#chosenNetwork) return false;
      return ends.some((end, at) => at % 2 === 0 && isChosen(end) && isChosen(ends[at + 1]));
    });
    return own?.offset ?? 0;
  }

  #show() {
    const { scene, state, time } = this.#run;
    if (this.#held && time >= this.#held.until) [this.#held, this.#isStale] = [undefined, true];
    const positions = positionsAt(scene, time);
    if (this.#held) positions.set(this.#held.place, 2 * this.#held.node);
    // The browser shares the host with the nodes, so a still picture is not drawn again.
    const [drawn, unseen] = [this.#positions, UNSEEN_PIXELS / this.view.camera.scale];
    const isStill = positions.every((metres, at) => {
      return Object.is(metres, drawn[at]) || Math.abs(metres - drawn[at]) < unseen;
    });
    if (isStill && !this.#isStale && !this.#traffic.isFlowing) return;
    [this.#positions, this.#isStale] = [positions, false];
    const ranges = rangesAt(scene, time);
    // They are the default network's, and would mislead about a link on another.
    if (this.#chosenNetwork !== DEFAULT_NETWORK) ranges.fill(0);
    this.view.show({
      time,
      positions,
      ranges,
      links: this.lines.find(({ colour, kind }) => !colour && kind === "sound")?.ends ?? [],
      strokes: this.lines.flatMap(strokesOf),
      down: new Set(state.down),
      held: this.#held?.node,
      chosen: this.#chosen,
      beneath: (pen) => {
        if (this.#chosen.length === 2)
          pen.lines(this.#chosen, `${CHOSEN}55`, 9, [], this.#chosenOffset());
        this.#traffic.draw(pen, this.view, time);
      },
      above: (pen) => {
        for (const node of state.paused)
          pen.disc(pen.at(node), 0.6 * this.view.radius(node), "white");
        drawSides(pen, this.view, state.partition?.sides ?? []);
        for (const node of state.failed) pen.cross(pen.at(node), this.view.radius(node), FAILED);
      },
    });
  }
}
