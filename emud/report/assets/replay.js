// Plays a finished run on the report's map.
//
// The report joins this module and those that it imports into one. So each import among them takes
// one line, and no two of them may declare the same name.

import { element, write } from "./dom.js";
import { pictureAt } from "./links.js";
import { MapView } from "./map.js";
import { clockFace } from "./recording.js";

/** @param {import("./recording.js").Recording} recording */
function startReplay(recording) {
  const view = new MapView(element("map", HTMLCanvasElement), recording);
  const play = element("play", HTMLButtonElement);
  const scrub = element("scrub", HTMLInputElement);
  const speed = element("speed", HTMLSelectElement);
  /** @type {number | undefined} the animation frame that is awaited while playing */
  let frame;

  const show = () => {
    const time = scrub.valueAsNumber;
    const picture = pictureAt(recording, time);
    view.show(picture);
    write("links", (picture.links.length / 2).toLocaleString("en"));
    write("clock", `${clockFace(time)} / ${clockFace(recording.end)}`);
    const event = recording.events.findLast((event) => event.time <= time);
    write("event", event ? `${clockFace(event.time)} · ${event.text}` : "");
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
  show();
}

startReplay(JSON.parse(element("recording", HTMLScriptElement).text));
