// Draws streets, nodes and links on a canvas. It is told where the nodes are, and knows no clock.

import { Camera } from "./camera.js";
import { forEachLink, isMutual, switchName } from "./links.js";

/**
 * @typedef {object} Scene what stays the same throughout a run
 * @property {{points: number[], oneWay: boolean}[]} streets with x and y by turns, in metres
 * @property {{name: string, colour: string, moves: boolean}[]} nodes
 * @property {number} range the longest, in metres
 * @property {import("./links.js").Reach[]} reaches one for each node, or none if all are alike
 */

const INK = "#1d2733";
const STREET = "#d3d9e0";
const DOWN = "#b4bcc6";
const FIXED_LINK = "#7f9bb866";
const MOVING_LINK = "#33415c";
const RANGE = "#0072b214";
/** Up to this many nodes are all named on the map. */
const FEW_NODES = 24;
/** How near to a node the pointer has to come, in pixels. */
const REACH = 14;

export class MapView {
  camera;
  #scene;
  #context;
  #streets = { oneWay: new Path2D(), twoWay: new Path2D() };
  /** @type {Float64Array} */
  #positions = new Float64Array();
  /** @type {[number, number][]} */
  #links = [];
  /** @type {Set<string>} */
  #off = new Set();
  /** @type {[number, number] | undefined} */
  #pointer;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   * @param {import("./camera.js").Box} box
   */
  constructor(canvas, scene, box) {
    const context = canvas.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.#context = context;
    this.#scene = scene;
    for (const { points, oneWay } of scene.streets) {
      const path = oneWay ? this.#streets.oneWay : this.#streets.twoWay;
      path.moveTo(points[0], points[1]);
      for (let at = 2; at < points.length; at += 2) path.lineTo(points[at], points[at + 1]);
    }
    this.camera = new Camera(canvas, box, () => this.#draw());
    const resize = () => {
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      this.camera.resize(canvas.clientWidth, canvas.clientHeight);
    };
    resize();
    new ResizeObserver(resize).observe(canvas);
    const point = (/** @type {PointerEvent} */ event) => {
      this.#pointer = event.type === "pointerleave" ? undefined : [event.offsetX, event.offsetY];
      this.#draw();
    };
    canvas.addEventListener("pointermove", point);
    canvas.addEventListener("pointerdown", point);
    canvas.addEventListener("pointerleave", point);
  }

  /**
   * Puts the nodes in new places.
   *
   * @param {Float64Array} positions x and y of each node, in metres, or NaN if it is away
   * @param {Set<string>} off the nodes that are down and the links that are cut
   * @param {[number, number][]} listed the pairs that are linked wherever they are
   * @returns {number} how many pairs are linked
   */
  show(positions, off, listed) {
    this.#positions = positions;
    this.#off = off;
    this.#links = [...listed];
    const known = new Set(listed.map((ends) => switchName(...ends)));
    forEachLink(positions, this.#scene.range, (a, b) => {
      if (!isMutual(positions, this.#scene.reaches, a, b)) return;
      if (known.size > 0 && known.has(switchName(a, b))) return;
      const names = off.size > 0 ? [switchName(a), switchName(b), switchName(a, b)] : [];
      if (!names.some((name) => off.has(name))) this.#links.push([a, b]);
    });
    this.#draw();
    return this.#links.length;
  }

  #draw() {
    const context = this.#context;
    context.resetTransform();
    context.clearRect(0, 0, context.canvas.width, context.canvas.height);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.lineCap = context.lineJoin = "round";
    this.#drawStreets();
    this.#drawScale();
    if (this.#positions.length === 0) return;
    const pointedAt = this.#pointedAt();
    if (pointedAt !== undefined) {
      const { range } = this.#scene.reaches[pointedAt] ?? this.#scene;
      this.#disc(pointedAt, range * this.camera.scale, RANGE);
    }
    this.#drawLinks(false);
    this.#drawNodes(false);
    this.#drawLinks(true);
    this.#drawNodes(true);
    this.#scene.nodes.forEach((_, node) => {
      if (node === pointedAt || this.#scene.nodes.length <= FEW_NODES) this.#drawName(node);
    });
  }

  #drawStreets() {
    const [context, { scale }] = [this.#context, this.camera];
    context.save();
    context.transform(scale, 0, 0, -scale, this.camera.across(0), this.camera.down(0));
    context.strokeStyle = STREET;
    context.lineWidth = Math.max(8, 1 / scale);
    context.stroke(this.#streets.oneWay);
    context.lineWidth = Math.max(16, 2.2 / scale);
    context.stroke(this.#streets.twoWay);
    context.restore();
  }

  /** @param {boolean} moving whether to draw the links with an end that moves, or the others */
  #drawLinks(moving) {
    const [context, { nodes }] = [this.#context, this.#scene];
    context.beginPath();
    for (const [a, b] of this.#links) {
      if ((nodes[a].moves || nodes[b].moves) !== moving) continue;
      context.moveTo(...this.#pixel(a));
      context.lineTo(...this.#pixel(b));
    }
    context.strokeStyle = moving || nodes.length <= FEW_NODES ? MOVING_LINK : FIXED_LINK;
    context.lineWidth = 1.2;
    context.stroke();
  }

  /** @param {boolean} moving whether to draw the nodes that move, or the others */
  #drawNodes(moving) {
    const { nodes, range } = this.#scene;
    const crowded = Math.max(1.5, Math.min(4.5, ((range || 125) * this.camera.scale) / 9));
    const radius = nodes.length <= FEW_NODES ? 6 : crowded + (moving ? 2 : 0);
    nodes.forEach(({ moves, colour }, node) => {
      if (moves !== moving || Number.isNaN(this.#positions[2 * node])) return;
      if (radius > 3) this.#disc(node, radius + 1, "white");
      this.#disc(node, radius, this.#off.has(switchName(node)) ? DOWN : colour);
    });
  }

  /** @param {number} node */
  #drawName(node) {
    const [context, [x, y], { name }] = [this.#context, this.#pixel(node), this.#scene.nodes[node]];
    context.textAlign = "center";
    context.strokeStyle = "white";
    context.lineWidth = 4;
    context.strokeText(name, x, y - 12);
    context.fillStyle = INK;
    context.fillText(name, x, y - 12);
  }

  /** Draws a bar of a round length. */
  #drawScale() {
    const [context, { scale, height }] = [this.#context, this.camera];
    const most = 120 / scale;
    const decade = 10 ** Math.floor(Math.log10(most));
    const metres = decade * ([5, 2].find((round) => round * decade <= most) ?? 1);
    context.fillStyle = INK;
    context.fillRect(16, height - 16, metres * scale, 2);
    context.textAlign = "left";
    context.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 16, height - 22);
  }

  /**
   * @param {number} node
   * @param {number} radius in pixels
   * @param {string} colour
   */
  #disc(node, radius, colour) {
    this.#context.beginPath();
    this.#context.arc(...this.#pixel(node), radius, 0, 2 * Math.PI);
    this.#context.fillStyle = colour;
    this.#context.fill();
  }

  /**
   * @param {number} node
   * @returns {[number, number]}
   */
  #pixel(node) {
    const positions = this.#positions;
    return [this.camera.across(positions[2 * node]), this.camera.down(positions[2 * node + 1])];
  }

  /** The node nearest to the pointer. Of a car and a beacon on one corner, it is the car. */
  #pointedAt() {
    if (!this.#pointer) return undefined;
    let [nearest, least] = [/** @type {number | undefined} */ (undefined), REACH];
    for (const [node, { moves }] of this.#scene.nodes.entries()) {
      const [x, y] = this.#pixel(node);
      const distance = Math.hypot(x - this.#pointer[0], y - this.#pointer[1]) - (moves ? 3 : 0);
      if (distance < least) [nearest, least] = [node, distance];
    }
    return nearest;
  }
}
