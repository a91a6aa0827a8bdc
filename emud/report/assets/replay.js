// Plays a finished run on the report's map.

import { isDrag } from "./camera.js";
import { element, write } from "./dom.js";
import { showKey } from "./legend-key.js";
import { pictureAt } from "./links.js";
import { CHOSEN, MapView } from "./map.js";
import { drawSides, namePartition } from "./partition.js";
import { count } from "./quantities.js";
import { clockFace, partitionAt, positionsAt } from "./recording.js";

/** It fires `time` whenever it has shown a moment. */
export class Replay extends EventTarget {
  recording;
  #view;
  #play = element("play", HTMLButtonElement);
  #scrub = element("scrub", HTMLInputElement);
  /** The slider rounds its value, which could put an event's time just before the event. */
  time = 0;
  /** @type {number | undefined} the animation frame that is awaited while playing */
  #frame;
  /** @type {number[]} nothing, a node, or the two ends of a flow */
  #marked = [];

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {(node: number) => void} onPick is called for a click on a node
   */
  constructor(recording, onPick) {
    super();
    this.recording = recording;
    const canvas = element("map", HTMLCanvasElement);
    this.#view = new MapView(canvas, recording);
    let pressed = [0, 0];
    canvas.addEventListener("pointerdown", (event) => (pressed = [event.offsetX, event.offsetY]));
    canvas.addEventListener("click", ({ offsetX, offsetY }) => {
      const node = this.#view.nodeAt([offsetX, offsetY]);
      if (node !== undefined && !isDrag(pressed, [offsetX, offsetY])) onPick(node);
    });
    this.#play.addEventListener("click", () => this.#toggle());
    this.#scrub.addEventListener("input", () => this.seek(this.#scrub.valueAsNumber));
  }

  /** @param {number} time */
  seek(time) {
    this.time = Math.max(0, Math.min(time, this.recording.end));
    this.#scrub.valueAsNumber = this.time;
    this.#show();
  }

  /**
   * Marks nodes, and shows the whole map again if one of them is out of sight.
   *
   * @param {number[]} nodes
   */
  mark(nodes) {
    this.#marked = nodes;
    const { camera } = this.#view;
    const positions = positionsAt(this.recording, this.time);
    const isOutside = (/** @type {number} */ node) => {
      const across = camera.across(positions[2 * node]);
      const down = camera.down(positions[2 * node + 1]);
      return across < 0 || across > camera.width || down < 0 || down > camera.height;
    };
    if (nodes.some(isOutside)) camera.fit();
    this.#show();
  }

  #show() {
    const { recording, time } = this;
    const marked = this.#marked;
    const picture = pictureAt(recording, time);
    const partition = partitionAt(recording, time);
    this.#view.show({
      ...picture,
      chosen: marked,
      beneath: (pen) => {
        if (marked.length === 2) pen.lines(marked, `${CHOSEN}33`, 9);
      },
      above: (pen) => drawSides(pen, this.#view, partition?.sides ?? []),
    });
    namePartition(partition);
    write("links", count(picture.linked));
    for (const [kind, number] of Object.entries({ ...picture.counts, down: picture.down.size })) {
      showKey(kind, number);
    }
    element("key-flow", HTMLElement).hidden = marked.length !== 2;
    write("clock", `${clockFace(time)} / ${clockFace(recording.end)}`);
    const event = recording.events.findLast((event) => event.time <= time);
    write("event", event ? `${clockFace(event.time)} · ${event.text}` : "");
    this.dispatchEvent(new Event("time"));
  }

  #toggle() {
    if (this.#frame !== undefined) return this.#pause();
    if (this.#isAtEnd()) this.time = 0;
    this.#play.textContent = "Pause";
    this.#advance(performance.now());
  }

  #pause() {
    if (this.#frame !== undefined) cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    this.#play.textContent = "Play";
  }

  #isAtEnd() {
    return this.time >= this.recording.end - 1e-6;
  }

  /** @param {number} last when the last frame was, in milliseconds */
  #advance(last) {
    this.#frame = requestAnimationFrame((now) => {
      // A hidden tab gets no frames, and should not come back to a jump.
      const seconds = Math.max(0, Math.min(now - last, 250)) / 1000;
      this.seek(this.time + seconds * Number(element("speed", HTMLSelectElement).value));
      if (this.#isAtEnd()) this.#pause();
      else this.#advance(now);
    });
  }
}
