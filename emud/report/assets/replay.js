// Plays a finished run on the report's map.

import { switchName } from "./links.js";
import { MapView } from "./map.js";

/** @typedef {[number, number]} Pair */

/**
 * @typedef {object} Recording
 * @property {number} end in seconds
 * @property {number} range the longest, in metres
 * @property {import("./links.js").Reach[]} reaches
 * @property {{points: number[], oneWay: boolean}[]} streets
 * @property {{name: string, colour: string, moves: boolean, track: number[], stays: Pair[]}[]} nodes
 *   with the time, x and y of each waypoint by turns
 * @property {[Pair, Pair][]} listed two nodes that are linked wherever they are, and when
 * @property {{time: number, nodes: number[], on: boolean}[]} switches
 * @property {{time: number, text: string}[]} events
 */

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Where a node is. It stands still before its first waypoint and after its last.
 *
 * @param {number[]} track
 * @param {number} time
 */
function positionAt(track, time) {
  let [passed, limit] = [0, track.length / 3];
  while (passed < limit) {
    const middle = (passed + limit) >> 1;
    if (track[3 * middle] <= time) passed = middle + 1;
    else limit = middle;
  }
  const [from, to] = [3 * Math.max(passed - 1, 0), Math.min(3 * passed, track.length - 3)];
  const share = from === to ? 0 : (time - track[from]) / (track[to] - track[from]);
  return [1, 2].map((axis) => track[from + axis] + (track[to + axis] - track[from + axis]) * share);
}

/**
 * The box around the streets and everywhere that a node goes, with half a radio's range to spare.
 *
 * @param {Recording} recording
 */
function extent({ streets, nodes, range }) {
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
function clockFace(seconds) {
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = parts.map((part) => String(part).padStart(2, "0"));
  return padded.slice(seconds < 3600 ? 1 : 0).join(":").replace(/^0/, "");
}

/** @param {Recording} recording */
function startReplay(recording) {
  const view = new MapView(element("map", HTMLCanvasElement), recording, extent(recording));
  const play = element("play", HTMLButtonElement);
  const scrub = element("scrub", HTMLInputElement);
  const speed = element("speed", HTMLSelectElement);
  const positions = new Float64Array(2 * recording.nodes.length);
  /** @type {number | undefined} the animation frame that is awaited while playing */
  let frame;

  const show = () => {
    const time = scrub.valueAsNumber;
    // What lasts until the end is still there in the last picture.
    const moment = Math.max(0, Math.min(time, recording.end - 0.001));
    const isNow = (/** @type {Pair} */ [from, until]) => from <= moment && moment < until;
    recording.nodes.forEach(({ track, stays }, node) => {
      positions.set(stays.some(isNow) ? positionAt(track, time) : [NaN, NaN], 2 * node);
    });
    const listed = recording.listed.filter(([, when]) => isNow(when)).map(([ends]) => ends);
    /** @type {Set<string>} */
    const off = new Set();
    for (const { nodes, on } of recording.switches.filter((change) => change.time <= time)) {
      if (on) off.delete(switchName(...nodes));
      else off.add(switchName(...nodes));
    }
    const links = view.show(positions, off, listed);
    element("links", HTMLElement).textContent = links.toLocaleString("en");
    element("clock", HTMLElement).textContent = `${clockFace(time)} / ${clockFace(recording.end)}`;
    const event = recording.events.findLast((event) => event.time <= time);
    const words = event ? `${clockFace(event.time)} · ${event.text}` : "";
    element("event", HTMLElement).textContent = words;
  };
  const pause = () => {
    if (frame !== undefined) cancelAnimationFrame(frame);
    frame = undefined;
    play.textContent = "Play";
  };
  const isAtEnd = () => scrub.valueAsNumber >= recording.end - 1e-6;
  const advance = (/** @type {number} */ last) => {
    frame = requestAnimationFrame((now) => {
      // A hidden tab gets no frames, and should not come back to a jump.
      scrub.valueAsNumber += (Math.max(0, Math.min(now - last, 250)) / 1000) * Number(speed.value);
      show();
      if (isAtEnd()) pause();
      else advance(now);
    });
  };

  play.addEventListener("click", () => {
    if (frame !== undefined) return pause();
    if (isAtEnd()) scrub.valueAsNumber = 0;
    play.textContent = "Pause";
    advance(performance.now());
  });
  scrub.addEventListener("input", show);
  element("zoom-in", HTMLElement).addEventListener("click", () => view.camera.zoom(2));
  element("zoom-out", HTMLElement).addEventListener("click", () => view.camera.zoom(1 / 2));
  element("zoom-fit", HTMLElement).addEventListener("click", () => view.camera.fit());
  show();
}

startReplay(JSON.parse(element("recording", HTMLScriptElement).text));
