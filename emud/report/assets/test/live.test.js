// The live page on small runs, by real mouse and keyboard.

import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";

import { Desk, painted, pixelOf, sees, until } from "./desk.js";

const MARKUP = "<img src=x onerror=alert(1)><b>soup</b>";
/** Each test changes nodes that no other looks at. */
const SCENARIO = `
medium: {propagation: {model: disk, range: 125m}}
nodes:
  shop: {at: [0, 0], protocols: {cqp: {role: beacon, data: {dish: dishes.csv}}}}
  guest: {at: [0, 100], protocols: {cqp: {}}}
  left: {at: [300, 0]}
  right: {at: [400, 0]}
  post: {at: [300, 300]}
  rover: {at: [600, 300]}
  talker: {at: [0, 300], command: 'echo "${MARKUP}"; sleep 600'}
`;

/** @type {Desk} */
let desk;
/** @type {Awaited<ReturnType<Desk["up"]>>} */
let run;
/** @type {import("playwright-core").Page} */
let page;

/** @type {(box: string, text: string) => Promise<void>} */
async function enter(box, text) {
  await page.fill(box, text);
  await page.press(box, "Enter");
}

/** @type {(a: string, b: string) => Promise<boolean[]>} */
const ways = async (a, b) => (await run.link(a, b)).map(({ up }) => up);

before(async () => {
  desk = await Desk.open();
});
after(() => desk.close());

describe("a run of seven nodes", () => {
  /** @type {(x: number, y: number) => Promise<[number, number]>} */
  const pixel = async (x, y) => pixelOf(page, await run.get("scene"), [x, y]);

  before(async () => {
    await desk.write("dishes.csv", `name\n${MARKUP}\n`);
    await desk.write("seven.yaml", SCENARIO);
    run = await desk.up("seven.yaml");
    page = await desk.visit(run.url);
  });
  beforeEach(async () => {
    await page.goto(run.url);
    await sees(page, "#status", "live");
  });

  test("dragging a node into range makes a link, with one event", async () => {
    assert.deepEqual(await ways("rover", "post"), [false, false]);
    const scene = await run.get("scene");
    const [from, to] = [await pixel(600, 300), await pixel(380, 260)];
    const isDrawnThere = async () => {
      return (
        await painted(page, scene, [{ place: [380, 260], colour: scene.nodes[5].colour }])
      )[0];
    };
    const sent = () => desk.requests.filter((url) => url.endsWith("/api/event")).length;
    const earlier = sent();
    await page.mouse.move(...from);
    await page.mouse.down();
    await page.mouse.move(...to, { steps: 5 });
    await until("the node is under the pointer", isDrawnThere);
    assert.equal(sent(), earlier);
    await page.mouse.up();
    await sees(page, "#neighbours", "post");
    const [link] = await run.link("rover", "post");
    assert.ok(link.up && Math.abs(Number(link.distance) - Math.hypot(80, 40)) < 2, link.reason);
    await sees(page, "#event-log", "rover");
    assert.equal(sent(), earlier + 1);
    assert.equal(await page.locator("#event-log li", { hasText: "rover" }).count(), 1);
    assert.ok(await isDrawnThere());
  });

  test("a click on a link lets it be cut, restored and changed", async () => {
    await page.mouse.click(...(await pixel(350, 0)));
    await page.click("#cut");
    await sees(page, "#link-state", "cut");
    const cut = await run.link("left", "right");
    assert.deepEqual(
      cut.map(({ up, cut }) => [up, cut]),
      [
        [false, true],
        [false, true],
      ],
    );

    // A cut link is still there to be clicked.
    await page.click("#close");
    await sees(page, "#overview", "The medium");
    await page.mouse.click(...(await pixel(350, 0)));
    await page.click("#restore");
    await sees(page, "#link-state", "up");
    assert.deepEqual(await ways("left", "right"), [true, true]);

    await enter("[name=loss]", "plenty");
    await sees(page, "#link-change-fault", "plenty");
    await page.selectOption("[name=way]", { label: "right → left" });
    await page.fill("[name=delay]", "30");
    await enter("[name=loss]", "25%");
    await sees(page, "#link-readings", "30 ms");
    const [there, back] = await run.link("left", "right");
    assert.deepEqual([there.loss, back.loss, back.delay], [0, 0.25, 0.03]);
    await sees(page, "#key-lossy", /1$/);
  });

  test("markup in a row, a log line or an error stays text", async () => {
    await enter("#find-text", "talker");
    await sees(page, "#node-log", MARKUP);
    await enter("#find-text", "shop");
    await enter("#query-text", "SELECT d.name FROM dish d TIME 2s");
    await sees(page, "#answers td", MARKUP);
    await enter("#event-text", `kill: "${MARKUP}"`);
    await sees(page, "#events-fault", "<b>soup");
    assert.equal(await page.locator("img, b:text('soup')").count(), 0);
  });

  test("a node is paused, resumed, killed and started", async () => {
    await page.mouse.click(...(await pixel(0, 300)));
    for (const [verb, state] of [
      ["pause", "paused"],
      ["resume", "running"],
      ["kill", "killed"],
      ["start", "running"],
    ]) {
      await page.click(`#node-actions [value=${verb}]`);
      await sees(page, "#node-state", state);
      assert.equal((await run.get("node?name=talker")).state, state);
    }
  });

  test("the examples of events partition the run and heal it", async () => {
    for (const [example, isUp] of [
      ["Partition", false],
      ["Heal", true],
    ]) {
      await page.click(`#examples :text("${example}")`);
      await page.press("#event-text", "Enter");
      await until(
        "the event is applied",
        async () => (await page.inputValue("#event-text")) === "",
      );
      assert.deepEqual(await ways("shop", "guest"), [isUp, isUp]);
    }
  });

  test("a wrong token is refused, and the page says so", async () => {
    await page.goto(`${run.origin}/?token=wrong`);
    await sees(page, "#notice", "token");
    assert.equal(await page.isVisible("#map"), false);
    const headers = { Authorization: "Bearer wrong" };
    assert.equal((await fetch(`${run.origin}/api/state`, { headers })).status, 401);
  });

  test("the page says when the run has ended, and has asked no other origin", async () => {
    await run.down();
    await sees(page, "#notice", "The run has ended");
    assert.ok(await page.isDisabled("#event-text"));
    assert.deepEqual([...new Set(desk.requests.map((url) => new URL(url).origin))], [run.origin]);
    assert.deepEqual(desk.complaints, []);
  });
});

test("a query on hello shows its rows, and a faulty one its error", async () => {
  page = await desk.visit((await desk.up("hello")).url);
  await page.fill("#query-node", "west");
  await enter("#query-text", "SELEKT");
  await sees(page, "#query-fault", "SELEKT");
  await enter(
    "#query-text",
    "SELECT r.name, r.price FROM restaurant r WHERE r.price < 20 ORDER BY r.price TIME 2s",
  );
  await sees(page, "#answers", "2 rows");
  const cells = await page.locator("#answers :is(th, td)").allTextContents();
  assert.deepEqual(cells, ["r.name", "r.price", "Ninth Dumpling", "12", "Jade Lantern", "18"]);
  assert.equal(await page.textContent("#query-fault"), "");
});

test("a run that lasts forever has a clock that goes on, and no progress bar", async () => {
  await desk.write("endless.yaml", "nodes: {walker: {mobility: {model: random_walk}}, post: {}}");
  run = await desk.up("endless.yaml", "--duration", "forever");
  page = await desk.visit(run.url);
  await sees(page, "#clock", /^\d+:\d*[1-9][\d.]*$/);
  assert.equal(await page.isVisible("#progress"), false);
  assert.equal((await run.get("scene")).end, null);
  assert.deepEqual(desk.complaints, []);
});
