// Ties a run's replay, charts and tables together.
//
// The report joins this module and those that it imports into one. So each import among them takes
// one line, and no two of them may declare the same name.

import { Chooser } from "./chooser.js";
import { element } from "./dom.js";
import { Replay } from "./replay.js";
import { fillTables } from "./result-tables.js";
import { namesOf } from "./results.js";
import { TimelineView } from "./timeline.js";

/**
 * @param {import("./recording.js").Recording} recording
 * @param {import("./results.js").Results} results
 */
function startReport(recording, results) {
  const chooser = new Chooser(results, namesOf(recording, results.flows));
  const replay = new Replay(recording, (index) => chooser.choose({ kind: "nodes", index }));
  const timeline = new TimelineView(results.timeline, replay);
  fillTables(results, chooser, replay);
  chooser.addEventListener("choice", () => {
    const { subject } = chooser;
    timeline.show(subject);
    if (subject?.kind === "flows") {
      const ends = [results.flows.from[subject.index], results.flows.to[subject.index]];
      replay.mark(ends.filter((end) => end !== null));
    } else {
      replay.mark(subject ? [subject.index] : []);
    }
  });
  chooser.choose(undefined);
}

startReport(
  JSON.parse(element("recording", HTMLScriptElement).text),
  JSON.parse(element("results", HTMLScriptElement).text),
);
