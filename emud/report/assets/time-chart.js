// One chart over the run's time. It is an SVG that stretches, so it is never drawn again for a size.

import { make, makeSvg, write } from "./dom.js";
import { reading, timeOfRun } from "./results.js";

/**
 * @typedef {import("./results.js").Curve & Points} Trace
 * @typedef {object} Points
 * @property {import("./results.js").Unit} unit
 * @property {number | number[]} times the seconds of a step, or the time of each value
 * @property {(number | null)[]} values
 */

/** The drawing's own width and height. */
const PLOT_SIDE = 1000;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MOST_TICKS = 6;
/** Times that differ by more than this factor get a logarithmic scale, so that a spike hides nothing. */
const WIDEST_LINEAR = 50;

/**
 * The least round number that is as far from 0 as `value`.
 *
 * @param {number} value
 * @param {import("./results.js").Unit} unit
 */
function roundOutwards(value, unit) {
  const size = Math.abs(value);
  if (size === 0) return 0;
  const base = unit === "bytes" && size >= 1 ? 1024 ** Math.floor(Math.log2(size) / 10) : 1;
  const decade = base * 10 ** Math.floor(Math.log10(size / base));
  const factor = [1, 2, 3, 4, 5, 6, 8].find((factor) => factor * decade >= size) ?? 10;
  return Math.sign(value) * factor * decade;
}

/**
 * The ends of a vertical scale for some values, and how far up it a value lies, from 0 to 1.
 *
 * @param {number[]} values
 * @param {import("./results.js").Unit} unit
 */
function scaleFor(values, unit) {
  const least = Math.min(...values);
  const most = Math.max(...values);
  if (unit === "seconds" && least > 0 && most / least > WIDEST_LINEAR) {
    const bottom = 10 ** Math.floor(Math.log10(least));
    const top = roundOutwards(most, unit);
    const share = (/** @type {number} */ value) => Math.log(value / bottom) / Math.log(top / bottom);
    return { bottom, top, share, isLogarithmic: true };
  }
  const bottom = roundOutwards(Math.min(0, least), unit);
  const highest = roundOutwards(Math.max(unit === "ratio" ? 1 : 0, most), unit);
  const top = highest === bottom ? 1 : highest;
  const share = (/** @type {number} */ value) => (value - bottom) / (top - bottom);
  return { bottom, top, share, isLogarithmic: false };
}

/**
 * Each trace with the levels that it spans. Areas stand on those before them.
 *
 * @param {Trace[]} traces
 */
function stacked(traces) {
  /** @type {number[]} */
  const sums = [];
  return traces.map((trace) => {
    const floors = trace.values.map((_, at) => (trace.shape === "area" ? (sums[at] ?? 0) : 0));
    const tops = trace.values.map((value, at) => (value === null ? null : floors[at] + value));
    if (trace.shape === "area") tops.forEach((top, at) => (sums[at] = top ?? floors[at]));
    return { ...trace, floors, tops };
  });
}

/**
 * A step without a value leaves a gap.
 *
 * @param {ReturnType<typeof stacked>[number]} trace
 * @param {(time: number) => string} x
 * @param {(value: number) => string} y
 */
function outline({ shape, times, floors, tops }, x, y) {
  const parts = tops.map((top, at) => {
    if (top === null) return "";
    const move = typeof tops[at - 1] === "number" ? "L" : "M";
    if (typeof times !== "number") return `${move}${x(times[at])},${y(top)}h0`;
    const level = `${x(at * times)},${y(top)}H${x((at + 1) * times)}`;
    return shape === "line" ? move + level : `M${level}V${y(floors[at])}H${x(at * times)}Z`;
  });
  return parts.join("");
}

/** @type {(trace: Trace, time: number, end: number) => number | null | undefined} */
function valueAt({ times, values }, time, end) {
  if (typeof times === "number") return values[Math.floor(Math.min(time, end - 1e-6) / times)];
  // A value stands for the times that are nearer to it than to the next.
  const margin = ((times.at(-1) ?? 0) - times[0]) / Math.max(1, times.length - 1) / 2;
  if (time < times[0] - margin || time > (times.at(-1) ?? 0) + margin) return null;
  const distances = times.map((own) => Math.abs(own - time));
  return values[distances.indexOf(Math.min(...distances))];
}

/** @param {number} end */
function timeAxis(end) {
  const hours = 3600 * Math.ceil(end / MOST_TICKS / 3600);
  const step = TICK_SECONDS.find((step) => end / step <= MOST_TICKS) ?? hours;
  const axis = make("div", "times");
  for (let time = 0; time <= end; time += step) {
    const tick = make("span", "", timeOfRun(time));
    tick.style.left = `${(100 * time) / end}%`;
    axis.append(tick);
  }
  return axis;
}

export class TimeChart {
  element;
  /** Spans the run's time from side to side. */
  plot = make("div", "field");
  #cursor = make("div", "cursor");
  #readouts;
  #end;

  /**
   * @param {import("./results.js").Chart} chart
   * @param {Trace[]} traces at least one, and all in one unit
   * @param {number} end
   */
  constructor({ title, caption }, traces, end) {
    this.#end = end;
    this.#readouts = traces.map((trace) => ({ trace, output: make("output", "") }));
    const keys = this.#readouts.map(({ trace, output }) => {
      const sample = make("i", trace.shape);
      sample.style.background = trace.colour;
      return make("li", "", sample, `${trace.label} `, output);
    });
    const { times } = traces[0];
    const steps = typeof times === "number" ? ` In steps of ${reading(times, "seconds")}.` : "";
    const words = make("figcaption", "", make("h3", "", title), make("p", "", caption + steps));
    this.#draw(title, traces);
    const parts = [words, make("ul", "keys", ...keys), this.plot, timeAxis(end)];
    this.element = make("figure", "time-chart", ...parts);
  }

  /**
   * Moves the cursor, and writes the values under it.
   *
   * @param {number} time
   */
  show(time) {
    this.#cursor.style.left = `${(100 * time) / this.#end}%`;
    for (const { trace, output } of this.#readouts) {
      write(output, reading(valueAt(trace, time, this.#end), trace.unit));
    }
  }

  /** @type {(title: string, traces: Trace[]) => void} */
  #draw(title, traces) {
    const { unit } = traces[0];
    const layers = stacked(traces);
    const levels = layers.flatMap(({ tops }) => tops.filter((top) => top !== null));
    const { bottom, top, share, isLogarithmic } = scaleFor(levels, unit);
    const x = (/** @type {number} */ time) => (PLOT_SIDE * Math.min(1, time / this.#end)).toFixed(1);
    const y = (/** @type {number} */ value) => (PLOT_SIDE * (1 - share(value))).toFixed(1);
    const viewBox = `0 0 ${PLOT_SIDE} ${PLOT_SIDE}`;
    const svg = makeSvg("svg", { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": title });
    for (const layer of layers) {
      const paint = layer.shape === "area" ? "fill" : "stroke";
      svg.append(makeSvg("path", { class: layer.shape, d: outline(layer, x, y), [paint]: layer.colour }));
    }
    const scale = make("div", "levels", ...[top, bottom].map((level) => make("span", "", reading(level, unit))));
    if (isLogarithmic) scale.firstChild?.after(make("span", "", "log scale"));
    this.plot.append(svg, scale, this.#cursor);
  }
}
