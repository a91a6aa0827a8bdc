// The report's replay, whose modules the report joins into one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Desk, painted, recordingOf, sees } from "./desk.js";

test("the report draws the nodes, and moves the car out of range and into it", async (context) => {
  const desk = await Desk.open();
  context.after(() => desk.close());
  const url = await desk.simulate("hello");
  const page = await desk.visit(url);
  assert.deepEqual(desk.complaints, []);
  await sees(page, "#links", /^1$/);
  const recording = await recordingOf(page);
  const spots = recording.nodes.map(({ track, colour }) => ({ place: track.slice(1, 3), colour }));
  assert.deepEqual(await painted(page, recording, spots), [true, true, true]);

  // The car is in range of west until 4.1 s, and of east from 4.9 s.
  await page.fill("#scrub", "4.5");
  await sees(page, "#links", /^0$/);
  assert.deepEqual(await painted(page, recording, spots), [true, true, false]);
  await page.selectOption("#speed", "10");
  await page.click("#play");
  await sees(page, "#clock", "0:10 / 0:10");
  await sees(page, "#event", "0:06");
  assert.deepEqual([desk.requests, desk.complaints], [[url], []]);
});

test("the replay draws no link that a jammer has broken", async (context) => {
  const desk = await Desk.open();
  context.after(() => desk.close());
  // The noise is nearer to each end than they are to each other, and as strong.
  const scenario = `
duration: 6s
medium: {propagation: {model: free_space, range: 125m}}
nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}, noise: {at: [50, 20], jammer: {}}}
events: [{at: 3s, kill: noise}]
`;
  await desk.write("jammed.yaml", scenario);
  const page = await desk.visit(await desk.simulate("jammed.yaml"));
  await sees(page, "#links", /^0$/);
  assert.equal(await page.isVisible("#key-down"), false);
  await page.fill("#scrub", "4");
  await sees(page, "#links", /^1$/);
  await sees(page, "#count-down", /^1$/);
  assert.deepEqual(desk.complaints, []);
});
