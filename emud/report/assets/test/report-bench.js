// Measures the size of the Manhattan run's report, and how long it takes to open and to respond.
// `node test/report-bench.js` runs it. With the paths of reports, it measures those instead.

import { stat } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { Desk } from "./desk.js";

const OPENINGS = 5;
const RUNS = { manhattan: [], "with 100 flows": ["--set", "traffic=[{pairs: 100}]"] };

/** In the page: the milliseconds from its request until it is drawn, and those of two gestures. */
async function timings() {
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const opening = performance.now();
  const timed = (/** @type {() => void} */ gesture) => {
    const began = performance.now();
    gesture();
    document.body.getBoundingClientRect();
    return performance.now() - began;
  };
  const scrub = /** @type {HTMLInputElement} */ (document.getElementById("scrub"));
  scrub.valueAsNumber = Number(scrub.max) / 2;
  const headings = document.querySelectorAll(":is(#flow-table, #node-table) th:nth-child(2)");
  return [
    opening,
    timed(() => scrub.dispatchEvent(new Event("input"))),
    timed(() => headings[0].dispatchEvent(new Event("click"))),
  ];
}

/** @type {(desk: Desk, path: string) => Promise<object>} */
async function measure(desk, path) {
  /** @type {number[][]} */
  const samples = [];
  for (let opening = 0; opening < OPENINGS; opening++) {
    const page = await desk.visit(pathToFileURL(path).href);
    samples.push(await page.evaluate(timings));
    await page.close();
  }
  const median = (/** @type {number} */ which) => {
    return Math.round(samples.map((all) => all[which]).sort((a, b) => a - b)[OPENINGS >> 1]);
  };
  const megabytes = Math.round((await stat(path)).size / 1e4) / 100;
  return { MB: megabytes, "open, ms": median(0), "seek, ms": median(1), "sort, ms": median(2) };
}

const desk = await Desk.open();
try {
  const paths = process.argv.slice(2);
  /** @type {Record<string, object>} */
  const figures = {};
  for (const path of paths) figures[path] = await measure(desk, resolve(path));
  for (const [name, flags] of paths.length > 0 ? [] : Object.entries(RUNS)) {
    await desk.emud("up", "manhattan", "--backend", "sim", "--out", name, ...flags);
    figures[name] = await measure(desk, join(desk.folder, name, "report.html"));
  }
  console.log(`The median of ${OPENINGS} openings, on ${availableParallelism()} cores`);
  console.table(figures);
} finally {
  await desk.close();
}
