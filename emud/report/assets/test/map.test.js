// What the map draws, and controls whose place on the screen matters.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { Desk, painted, pixelOf, sees, until } from "./desk.js";

const SCENARIO = `
medium: {propagation: {model: disk, range: 125m}}
nodes:
  sender: {at: [0, 0]}
  receiver: {at: [100, 0]}
  left: {at: [0, 300]}
  right: {at: [100, 300]}
  corner: {at: [400, 300]}
traffic: [{from: sender, to: receiver, rate: 400kbit}]
`;
const FLOW = "#d6249f";

/** @type {Desk} */
let desk;

before(async () => {
  desk = await Desk.open();
});
after(() => desk.close());

describe("a run with traffic", () => {
  /** @type {Awaited<ReturnType<Desk["up"]>>} */
  let run;
  /** @type {import("./desk.js").Page} */
  let page;
  /** @type {(x: number, y: number) => Promise<[number, number]>} */
  const pixel = async (x, y) => pixelOf(page, await run.get("scene"), [x, y]);

  /**
   * Clicks a button's place a second time, once the first click has had its effect.
   *
   * @type {(button: string, state: string, effect: string) => Promise<void>}
   */
  async function clickTwiceSlowly(button, state, effect) {
    await page.locator(button).waitFor();
    const box = (await page.locator(button).boundingBox()) ?? assert.fail(`no ${button}`);
    const sent = () => desk.requests.filter((url) => url.endsWith("/api/event")).length;
    const earlier = sent();
    await page.mouse.click(box.x + 8, box.y + 8);
    await sees(page, state, effect);
    await page.waitForSelector("form[aria-busy=true]", { state: "detached" });
    await page.mouse.click(box.x + 8, box.y + 8);
    // Any request that the click has made comes before this one.
    await page.waitForResponse(/api.state/);
    assert.equal(sent(), earlier + 1);
  }

  before(async () => {
    await desk.write("flow.yaml", SCENARIO);
    run = await desk.up("flow.yaml");
    page = await desk.visit(run.url);
  });

  test("traffic is not drawn to a node that is out of range", async () => {
    const scene = await run.get("scene");
    const isDrawn = async () => (await painted(page, scene, [{ place: [50, 0], colour: FLOW }]))[0];
    await until("the flow is drawn", isDrawn);
    await run.emud("event", "move: {node: receiver, to: [400, 0]}");
    await until("it is not", async () => !(await isDrawn()));
    const addressed = async () => (await run.get("state")).pairs[2];
    const earlier = await addressed();
    await until("the sender has gone on", async () => (await addressed()) > earlier + 20_000);
    assert.equal(await isDrawn(), false);
  });

  test("a slow double click neither restores a cut link nor resumes a paused node", async () => {
    await page.mouse.click(...(await pixel(50, 300)));
    await clickTwiceSlowly("#cut", "#link-state", "cut");
    await page.mouse.click(...(await pixel(400, 300)));
    await clickTwiceSlowly("#node-actions [value=pause]", "#node-state", "paused");
    await clickTwiceSlowly("#node-actions [value=kill]", "#node-state", "killed");
  });

  test("the link form's error quotes only what was typed", async () => {
    await page.mouse.click(...(await pixel(50, 300)));
    await page.fill("[name=delay]", "soon1");
    await page.press("[name=delay]", "Enter");
    await sees(page, "#link-change-fault", "`soon1`");
    assert.doesNotMatch(await page.innerText("#link-change-fault"), /[{"]|event:/);
  });

  test("the inspector opens in sight, in a low window and in a narrow one", async () => {
    const isInSight = () => {
      return page.locator("#node-name").evaluate((name) => {
        const { left, top } = name.getBoundingClientRect();
        return document.elementFromPoint(left + 2, top + 2) === name;
      });
    };
    for (const width of [1200, 600]) {
      await page.setViewportSize({ width, height: 400 });
      await page.locator("#event-log li").last().scrollIntoViewIfNeeded();
      await page.fill("#find-text", "left");
      await page.press("#find-text", "Enter");
      await until(`it can be seen at a width of ${width}`, isInSight);
    }
  });
});

/**
 * Checks that the map's next drawing has all these names, and none over another.
 *
 * @param {import("./desk.js").Page} page
 * @param {string[]} names
 */
async function readsEveryLabel(page, names) {
  const boxes = await page.evaluate(async () => {
    const map = /** @type {HTMLCanvasElement} */ (document.getElementById("map"));
    const context = /** @type {CanvasRenderingContext2D} */ (map.getContext("2d"));
    /** @type {Map<string, {x: number, y: number, width: number}>} */
    const drawn = new Map();
    context.fillText = (text, x, y) =>
      drawn.set(text, { x, y, width: context.measureText(text).width });
    document.getElementById("zoom-fit")?.click();
    while (drawn.size === 0) await new Promise(requestAnimationFrame);
    return [...drawn].map(([text, box]) => ({ text, ...box }));
  });
  assert.deepEqual(boxes.map(({ text }) => text).sort(), names.toSorted());
  for (const a of boxes) {
    const covered = boxes.filter((b) => {
      return Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < 12;
    });
    assert.deepEqual(covered, [a]);
  }
}

test("no labels overprint in the office, live or in the replay", async () => {
  const run = await desk.up("office");
  /** @type {import("../api.js").Scene} */
  const { nodes, folder } = await run.get("scene");
  const names = nodes.map(({ name }) => name);
  await readsEveryLabel(await desk.visit(run.url), names);
  await run.down();
  await readsEveryLabel(await desk.visit(desk.reportIn(folder)), names);
});
