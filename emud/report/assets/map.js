// Draws streets, buildings, nodes and links on a canvas. It is told where the nodes are, and knows no clock.

import { Camera } from "./camera.js";
import { RAYS, Reception } from "./coverage.js";
import { element } from "./dom.js";
import { Pen } from "./pen.js";
import { extent, heightAt } from "./recording.js";

/**
 * @typedef {object} Stroke links that look alike
 * @property {number[]} ends two nodes for each
 * @property {string} colour
 * @property {number[]} dashes
 * @property {number} [width] in pixels
 * @property {number} [offset] from the straight line, in pixels
 */

/**
 * @typedef {object} Picture one moment
 * @property {number} time
 * @property {Float64Array} positions x and y of each node, in metres, or NaN if it is away
 * @property {number[]} ranges each node's, in metres
 * @property {number[]} links the two ends of each
 * @property {Stroke[]} [strokes] more links, which look different
 * @property {Set<number>} down
 * @property {number} [held] a node that moves for now, whatever its track says
 * @property {number[]} [chosen] nodes that are ringed, and named even in a crowd
 * @property {(pen: Pen) => void} [beneath] draws more, under the nodes that move
 * @property {(pen: Pen) => void} [above] draws more, over all nodes
 */

export const CHOSEN = "#0072b2";
const DOWN = "#b4bcc6";
const FIXED_LINK = "#7f9bb8";
const MOVING_LINK = "#33415c";
const RANGE = "#0072b214";
const COVERED = "#0072b238";
const JAMMED = "#d55e0038";
/** Up to this many nodes are all named on the map. */
const FEW_NODES = 24;
/** How near to a node the pointer has to come, in pixels. */
const REACH = 14;

export class MapView {
  camera;
  #recording;
  #pen;
  /** Streets, and the nodes and links that stand still, are drawn aside and then only copied. */
  #backdrop;
  /** @type {unknown[]} all that the backdrop depends on, as it was last drawn */
  #backdropKey = [];
  /** @type {Picture} */
  #picture = { time: 0, positions: new Float64Array(), ranges: [], links: [], down: new Set() };
  /** @type {[number, number] | undefined} */
  #pointer;
  /** @type {number | undefined} the animation frame that is awaited */
  #frame;

  /**
   * Takes over a canvas, and the page's buttons for zooming.
   *
   * @param {HTMLCanvasElement} canvas
   * @param {import("./recording.js").Recording} recording
   */
  constructor(canvas, recording) {
    this.#recording = recording;
    this.camera = new Camera(canvas, extent(recording), () => this.#drawSoon());
    this.#pen = new Pen(canvas, this.camera);
    this.#backdrop = new Pen(document.createElement("canvas"), this.camera);
    const resize = () => this.camera.resize(canvas.clientWidth, canvas.clientHeight);
    resize();
    new ResizeObserver(resize).observe(canvas);
    const point = (/** @type {PointerEvent} */ event) => {
      this.#pointer = event.type === "pointerleave" ? undefined : [event.offsetX, event.offsetY];
      this.#drawSoon();
    };
    canvas.addEventListener("pointermove", point);
    canvas.addEventListener("pointerdown", point);
    canvas.addEventListener("pointerleave", point);
    element("zoom-in", HTMLElement).addEventListener("click", () => this.camera.zoom(2));
    element("zoom-out", HTMLElement).addEventListener("click", () => this.camera.zoom(1 / 2));
    element("zoom-fit", HTMLElement).addEventListener("click", () => this.camera.fit());
  }

  /**
   * Takes other tracks for the same nodes and streets. The view stays where it is.
   *
   * @param {import("./recording.js").Recording} recording
   */
  revise(recording) {
    this.#recording = recording;
    this.camera.box = extent(recording);
  }

  /** @param {Picture} picture */
  show(picture) {
    this.#picture = picture;
    this.#draw();
  }

  /**
   * The node nearest to a pixel. Of a car and a beacon on one corner, it is the car.
   *
   * @param {[number, number]} pixel
   */
  nodeAt([across, down], reach = REACH) {
    let [nearest, least] = [/** @type {number | undefined} */ (undefined), reach];
    this.#recording.nodes.forEach(({ moves }, node) => {
      const [x, y] = this.#pen.at(node);
      const distance = Math.hypot(x - across, y - down) - (moves ? 3 : 0);
      if (distance < least) [nearest, least] = [node, distance];
    });
    return nearest;
  }

  /**
   * The line nearest to a pixel, if one is within `reach`.
   *
   * @template {{ends: number[], offset: number}} Lines
   * @param {[number, number]} pixel
   * @param {Lines[]} sets each with two nodes for each line
   * @param {number} reach
   * @returns {Lines | undefined} its set, with that line's ends alone
   */
  lineAt([across, down], sets, reach) {
    let [nearest, least] = [/** @type {Lines | undefined} */ (undefined), reach];
    for (const set of sets) {
      const { ends, offset } = set;
      for (let at = 0; at < ends.length; at += 2) {
        const [[x, y], [toX, toY]] = this.#pen.stretch(ends[at], ends[at + 1], offset);
        const [dx, dy] = [toX - x, toY - y];
        const along = ((across - x) * dx + (down - y) * dy) / (dx * dx + dy * dy);
        const share = Math.max(0, Math.min(1, along));
        const distance = Math.hypot(x + share * dx - across, y + share * dy - down);
        if (distance < least) {
          nearest = { ...set, ends: ends.slice(at, at + 2) };
          least = distance;
        }
      }
    }
    return nearest;
  }

  /**
   * How large a node is drawn, in pixels.
   *
   * @param {number} node
   */
  radius(node) {
    const { nodes, range } = this.#recording;
    if (nodes.length <= FEW_NODES) return 6;
    const crowded = Math.max(1.5, Math.min(4.5, ((range || 125) * this.camera.scale) / 9));
    return crowded + (this.#moves(node) ? 2 : 0);
  }

  /** @param {number} node */
  #moves(node) {
    return this.#recording.nodes[node].moves || node === this.#picture.held;
  }

  #drawSoon() {
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    if (this.#frame !== undefined) cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    const [pen, camera, { nodes }] = [this.#pen, this.camera, this.#recording];
    const { time, positions, links, strokes = [], chosen = [], beneath, above } = this.#picture;
    const pixels = positions.map((metres, at) =>
      at % 2 ? camera.down(metres) : camera.across(metres),
    );
    const present = [...nodes.keys()].filter((node) => Number.isFinite(positions[2 * node]));
    const isFew = nodes.length <= FEW_NODES;
    const fixed = [
      { ends: links, colour: isFew ? MOVING_LINK : FIXED_LINK, dashes: [] },
      ...strokes,
    ];
    const moving = [{ ends: links, colour: MOVING_LINK, dashes: [] }, ...strokes];
    const standing = present.filter((node) => !this.#moves(node));
    this.#drawBackdrop(pixels, standing, this.#those(fixed, false));

    pen.begin(pixels, this.#backdrop);
    const pointedAt = this.#pointer && this.nodeAt(this.#pointer);
    const singled = new Set(pointedAt === undefined ? chosen : [...chosen, pointedAt]);
    this.#drawCoverage(singled);
    for (const { ends, colour, width = 1, dashes, offset } of this.#those(moving, true))
      pen.lines(ends, colour, width, dashes, offset);
    beneath?.(pen);
    // A few nodes are cheap to draw again, so that no line crosses them.
    this.#drawNodes(
      pen,
      present.filter((node) => isFew || this.#moves(node) || singled.has(node)),
    );
    above?.(pen);
    for (const node of chosen) pen.ring(pen.at(node), this.radius(node) + 4.5, CHOSEN);
    // Pointing at a node among few does not shift the labels.
    const labelled = new Set(isFew ? [...chosen, ...present] : singled);
    const labels = [...labelled].map((node) => {
      const height = Math.round(heightAt(nodes[node], time));
      const text = nodes[node].name + (height === 0 ? "" : ` ↑${height} m`);
      return { place: pen.at(node), text };
    });
    pen.labels(labels);
  }

  /** @param {Set<number>} nodes */
  #drawCoverage(nodes) {
    if (nodes.size === 0) return;
    const [pen, { time, positions, ranges }] = [this.#pen, this.#picture];
    const reception = new Reception(this.#recording, time, positions, ranges);
    for (const node of nodes) {
      const covered = reception.of(node);
      const colour = this.#recording.coverage?.jammers.includes(node) ? JAMMED : COVERED;
      if (typeof covered === "number") pen.disc(pen.at(node), covered * this.camera.scale, RANGE);
      else pen.rays(pen.at(node), covered, (2 * Math.PI) / RAYS, colour);
    }
  }

  /**
   * @param {Stroke[]} strokes
   * @param {boolean} moving whether to keep the links with an end that moves, or the others
   */
  #those(strokes, moving) {
    return strokes.map(({ ends: all, ...look }) => {
      const ends = [];
      for (let at = 0; at < all.length; at += 2) {
        const [a, b] = [all[at], all[at + 1]];
        if ((this.#moves(a) || this.#moves(b)) === moving) ends.push(a, b);
      }
      return { ends, ...look };
    });
  }

  /**
   * @param {Float64Array} pixels
   * @param {number[]} nodes
   * @param {Stroke[]} strokes
   */
  #drawBackdrop(pixels, nodes, strokes) {
    const [pen, { width, height, x, y, scale }] = [this.#backdrop, this.camera];
    const links = strokes.flatMap(({ ends, colour, dashes, offset }) => {
      return [colour, dashes.length, offset, ends];
    });
    /** @type {unknown[]} */
    const view = [width, height, x, y, scale, devicePixelRatio];
    const key = view.concat(...links);
    for (const node of nodes) {
      key.push(this.#picture.down.has(node) ? ~node : node, pixels[2 * node], pixels[2 * node + 1]);
    }
    const last = this.#backdropKey;
    if (key.length === last.length && key.every((part, at) => part === last[at])) return;
    this.#backdropKey = key;
    pen.begin(pixels);
    pen.streets(this.#recording.streets);
    pen.buildings(this.#recording.coverage?.buildings ?? []);
    for (const { ends, colour, width = 1, dashes, offset } of strokes)
      pen.lines(ends, colour, width, dashes, offset);
    this.#drawNodes(pen, nodes);
    pen.scaleBar();
  }

  /**
   * @param {Pen} pen
   * @param {number[]} nodes
   */
  #drawNodes(pen, nodes) {
    for (const node of nodes) {
      const [centre, radius] = [pen.at(node), this.radius(node)];
      if (radius > 3) pen.disc(centre, radius + 1, "white");
      pen.disc(
        centre,
        radius,
        this.#picture.down.has(node) ? DOWN : this.#recording.nodes[node].colour,
      );
    }
  }
}
