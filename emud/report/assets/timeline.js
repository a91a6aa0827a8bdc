// The charts of one subject, tied to the replay's time.

import { element, make } from "./dom.js";
import { count } from "./quantities.js";
import { timeOfRun } from "./results.js";
import { TimeChart } from "./time-chart.js";

/** Events that lie within one of so many parts of the run share a mark. */
const MARK_SLOTS = 200;
/** More marks than this would hide the curves, and are only ticks. */
const MOST_FULL_MARKS = 20;

/** @param {import("./recording.js").Recording} recording */
function marksOf({ events, end }) {
  /** @type {Map<number, {time: number, text: string, more: number}>} */
  const marks = new Map();
  for (const event of events.filter(({ time }) => time <= end)) {
    const slot = Math.floor((MARK_SLOTS * event.time) / end);
    const mark = marks.get(slot);
    if (mark) mark.more++;
    else marks.set(slot, { ...event, more: 0 });
  }
  return [...marks.values()];
}

export class TimelineView {
  #timeline;
  #replay;
  #marks;
  /** @type {TimeChart[]} */
  #charts = [];

  /**
   * @param {import("./results.js").Timeline} timeline
   * @param {import("./replay.js").Replay} replay
   */
  constructor(timeline, replay) {
    this.#timeline = timeline;
    this.#replay = replay;
    this.#marks = marksOf(replay.recording);
    replay.addEventListener("time", () => this.#showTime());
  }

  /** @param {import("./results.js").Subject} subject */
  show(subject) {
    const timeline = this.#timeline;
    const all = subject ? (timeline[subject.kind][subject.index] ?? []) : timeline.run;
    this.#charts = timeline.charts.flatMap((chart, place) => {
      const traces = chart.curves.flatMap((curve, index) => {
        const own = all.filter(([at]) => at[0] === place && at[1] === index);
        return own.map(([, unit, times, values]) => ({ ...curve, unit, times, values }));
      });
      return traces.length > 0 && this.#replay.recording.end > 0 ? [this.#chart(chart, traces)] : [];
    });
    const box = element("charts", HTMLElement);
    box.replaceChildren(...this.#charts.map((chart) => chart.element));
    if (this.#charts.length === 0) box.append(make("p", "note", "It has no figures over time."));
    this.#showTime();
  }

  /** @type {(chart: import("./results.js").Chart, traces: import("./time-chart.js").Trace[]) => TimeChart} */
  #chart(chart, traces) {
    const { end } = this.#replay.recording;
    const made = new TimeChart(chart, traces, end);
    made.plot.addEventListener("click", ({ clientX }) => {
      const { left, width } = made.plot.getBoundingClientRect();
      this.#replay.seek((end * (clientX - left)) / width);
    });
    for (const { time, text, more } of this.#marks) {
      const mark = make("span", this.#marks.length > MOST_FULL_MARKS ? "mark tick" : "mark");
      mark.style.left = `${(100 * time) / end}%`;
      mark.title = `${timeOfRun(time)} · ${text}${more ? `, and ${count(more)} more` : ""}`;
      mark.addEventListener("click", (event) => {
        event.stopPropagation();
        this.#replay.seek(time);
      });
      made.plot.append(mark);
    }
    return made;
  }

  #showTime() {
    for (const chart of this.#charts) chart.show(this.#replay.time);
  }
}
