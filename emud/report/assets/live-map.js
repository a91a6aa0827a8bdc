// The live map: it follows the run, and marks what is chosen or being dragged.

import { element, make, write } from "./dom.js";
import { MapView } from "./map.js";
import { count } from "./quantities.js";
import { positionsAt, rangesAt } from "./recording.js";
import { Traffic } from "./traffic.js";

const CHOSEN = "#0072b2";
const CUT = "#b3261e";
const LOSSY = "#b8860b";
const ONE_WAY = "#7f9bb8";
/** From this loss on, in thousandths, a link is drawn as lossy. */
const NOTABLE_LOSS = 100;
/** A step that is smaller than this cannot be seen. */
const UNSEEN_PIXELS = 0.1;
const LISTED_GROUPS = 10;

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

/** @param {import("./api.js").Member[]} nodes */
function listGroups(nodes) {
  /** @type {Map<string, {colour: string, size: number}>} */
  const groups = new Map();
  for (const { group, colour } of nodes) {
    groups.set(group, { colour, size: (groups.get(group)?.size ?? 0) + 1 });
  }
  const items = [...groups].slice(0, LISTED_GROUPS).map(([name, { colour, size }]) => {
    const dot = make("i", "");
    dot.style.background = colour;
    return make("li", "", dot, name, make("small", "", size > 1 ? count(size) : ""));
  });
  if (groups.size > LISTED_GROUPS) items.push(make("li", "", make("small", "", "and more")));
  element("legend", HTMLElement).prepend(...items);
}

export class LiveMap {
  view;
  #run;
  #traffic = new Traffic();
  #lines = linesOf([], 0);
  /** @type {number[]} nothing, a node, or the two ends of a link */
  #chosen = [];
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
    listGroups(run.scene.nodes);
    write("credit", run.scene.credit ?? "");
    run.watch("scene", () => this.view.revise(run.scene));
    run.watch("state", () => {
      this.#lines = linesOf(run.state.links, run.scene.nodes.length);
      this.#traffic.update(run.state);
      this.#isStale = true;
      for (const [kind, ends] of Object.entries({ ...this.#lines, cut: run.state.cut })) {
        element(`key-${kind}`, HTMLElement).hidden = kind !== "sound" && ends.length === 0;
        write(`count-${kind}`, count(ends.length / 2));
      }
    });
    run.addEventListener("end", () => {
      this.#traffic = new Traffic();
      this.#isStale = true;
    });
    const animate = () => {
      this.#show();
      requestAnimationFrame(animate);
    };
    animate();
  }

  /** The two ends of every line that can be clicked. */
  get lines() {
    return this.#run.state.cut.concat(...Object.values(this.#lines));
  }

  /** @param {number[]} nodes */
  mark(nodes) {
    this.#chosen = nodes;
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
    this.view.show({
      positions,
      ranges: rangesAt(scene, time),
      links: this.#lines.sound,
      strokes: [
        { ends: this.#lines.lossy, colour: LOSSY, dashes: [] },
        { ends: this.#lines.oneWay, colour: ONE_WAY, dashes: [3, 3] },
      ],
      down: new Set(state.down),
      held: this.#held?.node,
      named: this.#chosen,
      beneath: (pen) => {
        if (this.#chosen.length === 2) pen.lines(this.#chosen, `${CHOSEN}55`, 9);
        this.#traffic.draw(pen, this.view, time);
        pen.lines(state.cut, CUT, 2, [5, 4]);
      },
      above: (pen) => {
        for (const node of state.paused)
          pen.disc(pen.at(node), 0.6 * this.view.radius(node), "white");
        for (const node of this.#chosen)
          pen.ring(pen.at(node), this.view.radius(node) + 3.5, CHOSEN);
      },
    });
  }
}
