// Measures the live page's frame times on the Manhattan run. `npm run bench` runs it, and hands
// whatever follows `--` to `emud up`.

import { availableParallelism } from "node:os";

import { Desk, mapBox, pixelOf } from "./desk.js";

const SECONDS = 8;
/** Pointer events come about as often as frames. */
const STEP_MILLISECONDS = 16;

/**
 * The milliseconds between animation frames, in order of size.
 *
 * @param {number} seconds
 * @returns {Promise<number[]>}
 */
async function frameIntervals(seconds) {
  const next = () => new Promise((resolve) => requestAnimationFrame(resolve));
  const stamps = [await next()];
  while (stamps.at(-1) - stamps[0] < 1000 * seconds) stamps.push(await next());
  return stamps
    .slice(1)
    .map((stamp, index) => stamp - stamps[index])
    .sort((a, b) => a - b);
}

/**
 * @param {import("playwright-core").Page} page
 * @param {[number, number]} [grip] where to press the pointer and circle from meanwhile
 */
async function measure(page, grip) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN;
  };
  const before = await busySeconds();
  let isMeasuring = true;
  const measuring = page.evaluate(frameIntervals, SECONDS).finally(() => (isMeasuring = false));
  if (grip) {
    await page.mouse.move(...grip);
    await page.mouse.down();
    for (let angle = 0; isMeasuring; angle += 0.1) {
      const move = page.mouse.move(
        grip[0] + 60 * Math.sin(angle),
        grip[1] + 60 * (1 - Math.cos(angle)),
      );
      await Promise.all([move, new Promise((resolve) => setTimeout(resolve, STEP_MILLISECONDS))]);
    }
  }
  const intervals = await measuring;
  const busy = (await busySeconds()) - before;
  await page.keyboard.press("Escape");
  await page.mouse.up();
  const tenths = (/** @type {number} */ number) => Math.round(10 * number) / 10;
  return {
    "frames a second": tenths(intervals.length / SECONDS),
    "median, ms": tenths(intervals[Math.floor(0.5 * intervals.length)]),
    "p95, ms": tenths(intervals[Math.floor(0.95 * intervals.length)]),
    "processor, ms a frame": tenths((1000 * busy) / intervals.length),
  };
}

const desk = await Desk.open();
try {
  const run = await desk.up("manhattan", ...process.argv.slice(2));
  const page = await desk.visit(run.url);
  const [scene, box] = [await run.get("scene"), await mapBox(page)];
  const beacon = await pixelOf(page, scene, scene.nodes[400].track.slice(1, 3));
  /** @type {[number, number]} */
  const gap = [box.x + 40, box.y + box.height / 2];
  /** @type {Record<string, object>} */
  const figures = {};
  figures["watching the city"] = await measure(page);
  figures["dragging a node"] = await measure(page, beacon);
  figures["panning the city"] = await measure(page, gap);
  await page.fill("#find-text", scene.nodes[400].name);
  await page.press("#find-text", "Enter");
  figures["watching a district"] = await measure(page);
  const links = (await run.get("state")).links.length / 3;
  console.log(
    `${scene.nodes.length} nodes, ${links} directed links, ${availableParallelism()} cores`,
  );
  console.table(figures);
} finally {
  await desk.close();
}
