// What the pointer does on the live map: a click chooses a node or a link, and a drag moves a node.

import { isDrag } from "./camera.js";
import { element } from "./dom.js";
import { attempt } from "./faults.js";

/** @typedef {{nodes: number[], network?: string}} Target nothing, a node, or a link */
/** @typedef {{pointer: number, from: [number, number], isDrag: boolean} & Target} Press */

/** How near the pointer has to come to a link, and to the edge of a node, in pixels. */
const [LINK_REACH, NODE_REACH] = [6, 3];
/** A track's times are rounded, so a node is on its new one only a little after its event. */
const SETTLING_SECONDS = 0.02;

/** @type {(event: MouseEvent) => [number, number]} */
const pixelOf = (event) => [event.offsetX, event.offsetY];

/**
 * @param {import("./run.js").Run} run
 * @param {import("./live-map.js").LiveMap} liveMap
 * @param {(nodes: number[], network?: string) => void} choose
 * @param {(nodes: number[]) => void} select the same, but it scrolls nothing under the pointer
 */
export function takeGestures(run, liveMap, choose, select) {
  const [canvas, { view }] = [element("map", HTMLCanvasElement), liveMap];
  /** @type {Press | undefined} */
  let press;
  /** @type {((time: number) => void) | undefined} set while a node is being dragged */
  let letGo;

  /**
   * A node has to be hit closely, or no link in a city could be clicked and no gap dragged.
   *
   * @type {(pixel: [number, number]) => Target}
   */
  const targetAt = (pixel) => {
    const node = view.nodeAt(pixel);
    const isHit = node !== undefined && view.nodeAt(pixel, view.radius(node) + NODE_REACH) === node;
    if (isHit) return { nodes: [node] };
    const line = view.lineAt(pixel, liveMap.lines, LINK_REACH);
    return { nodes: line?.ends ?? [], network: line?.network };
  };
  const abandon = () => {
    letGo?.(0);
    press = letGo = undefined;
  };
  /** @type {(node: number, place: [number, number]) => Promise<void>} */
  const drop = async (node, place) => {
    const release = liveMap.hold(node, place);
    choose([node]);
    const to = place.map((metres) => Math.round(metres * 10) / 10);
    const move = { node: run.scene.nodes[node].name, to };
    const at = await attempt("map-fault", () => run.apply({ move }));
    release(at === undefined ? 0 : at + SETTLING_SECONDS);
  };

  const begin = (/** @type {PointerEvent} */ event) => {
    // A second finger makes it a pinch.
    if (press || event.button !== 0) return abandon();
    const from = pixelOf(event);
    press = { pointer: event.pointerId, from, isDrag: false, ...targetAt(from) };
    if (press.nodes.length !== 1 || !run.takesChanges) return;
    // This keeps the camera, which comes next, from panning.
    event.preventDefault();
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.addEventListener("pointerdown", begin, { capture: true });
  canvas.addEventListener("pointermove", (event) => {
    const pixel = pixelOf(event);
    if (!press) canvas.dataset.over = ["", "node", "link"][targetAt(pixel).nodes.length];
    if (press?.pointer !== event.pointerId) return;
    press.isDrag ||= isDrag(press.from, pixel);
    if (!press.isDrag || press.nodes.length !== 1 || !run.takesChanges) return;
    if (!letGo) select(press.nodes);
    letGo = liveMap.hold(press.nodes[0], view.camera.placeAt(...pixel));
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press?.pointer !== event.pointerId) return;
    if (letGo) drop(press.nodes[0], view.camera.placeAt(...pixelOf(event)));
    else if (!press.isDrag) choose(press.nodes, press.network);
    press = letGo = undefined;
  });
  canvas.addEventListener("pointercancel", abandon);
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    if (press) abandon();
    else choose([]);
  });
}
