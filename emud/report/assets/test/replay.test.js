// The report's replay, whose modules the report joins into one.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { Desk, painted, sees } from "./desk.js";

test("the report draws the nodes, and moves the car out of range and into it", async (context) => {
  const desk = await Desk.open();
  context.after(() => desk.close());
  await desk.emud("up", "hello", "--backend", "sim", "--out", "out");
  const url = pathToFileURL(join(desk.folder, "out/report.html")).href;
  const page = await desk.visit(url);
  assert.deepEqual(desk.complaints, []);
  await sees(page, "#links", /^1$/);
  /** @type {import("../recording.js").Recording} */
  const recording = JSON.parse((await page.textContent("#recording")) ?? "");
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
