// Buildings and a node's coverage, on the live page and in the replay.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Desk, painted, pixelOf, recordingOf, sees, until } from "./desk.js";

const HOUSE = `<additional>
<poly type="building" shape="40,-20 60,-20 60,20 40,20 40,-20"/></additional>`;
const SCENARIO = `
buildings: house.poly.xml
medium: {propagation: {model: free_space, range: 125m}}
nodes: {a: {at: [0, 0]}, b: {at: [120, 0]}, drone: {at: [0, -80, 30]}}
`;
const BUILDING = "#e9dfd1";
const COVERED = "#c7e0ee";

/** @type {Desk} */
let desk;

before(async () => {
  desk = await Desk.open();
  await desk.write("house.poly.xml", HOUSE);
  await desk.write("street.yaml", SCENARIO);
});
after(() => desk.close());

/**
 * @param {import("playwright-core").Page} page
 * @param {import("../recording.js").Recording} recording
 */
async function seesTheHouseAndItsShadow(page, recording) {
  const spots = [
    { place: [50, 10], colour: BUILDING },
    { place: [20, -10], colour: COVERED },
    { place: [90, 10], colour: COVERED },
  ];
  /** @type {(what: string, expected: boolean[]) => Promise<void>} */
  const shows = (what, expected) =>
    until(what, async () => `${await painted(page, recording, spots, 6)}` === `${expected}`);
  await shows("the house is drawn", [true, false, false]);
  await page.mouse.click(...(await pixelOf(page, recording, [0, 0])));
  await shows("the coverage ends at the house", [true, true, false]);
  assert.deepEqual(desk.complaints, []);
}

test("the live page draws them, and the inspector has the height", async () => {
  const run = await desk.up("street.yaml");
  const page = await desk.visit(run.url);
  await seesTheHouseAndItsShadow(page, await run.get("scene"));
  await page.fill("#find-text", "drone");
  await page.press("#find-text", "Enter");
  await sees(page, "#node-height", /^30(\.0)? m$/);
});

test("the replay draws them", async () => {
  const page = await desk.visit(await desk.simulate("street.yaml"));
  await seesTheHouseAndItsShadow(page, await recordingOf(page));
});
