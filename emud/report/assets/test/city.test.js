// The live page at full size.

import assert from "node:assert/strict";
import { test } from "node:test";

import { positionsAt } from "../recording.js";
import { Desk, painted, sees, until } from "./desk.js";

/** How far a car's disc reaches on the map of the whole city. */
const CAR_METRES = 70;
const MOST_COVERED = 150;

test("Manhattan's 893 nodes are drawn, and one is found by name", async (context) => {
  const desk = await Desk.open();
  context.after(() => desk.close());
  const run = await desk.up("manhattan");
  const page = await desk.visit(run.url);
  await sees(page, "#facts", "893 nodes");
  /** @type {import("../api.js").Scene} */
  const scene = await run.get("scene");
  assert.equal(scene.nodes.length, 893);

  const unseen = new Set(scene.nodes.keys());
  await until("every node has been seen in its colour, or is under a car", async () => {
    const positions = positionsAt(scene, (await run.get("state")).time);
    const spots = scene.nodes.map(({ colour, moves }, node) => {
      return { place: [...positions.subarray(2 * node, 2 * node + 2)], colour, moves };
    });
    (await painted(page, scene, spots)).forEach((isSeen, node) => isSeen && unseen.delete(node));
    const isCovered = (/** @type {number} */ node) => {
      const [x, y] = spots[node].place;
      const isNear = (/** @type {number[]} */ to) => Math.hypot(to[0] - x, to[1] - y) < CAR_METRES;
      return spots.some(({ place, moves }, other) => moves && other !== node && isNear(place));
    };
    return unseen.size <= MOST_COVERED && [...unseen].every(isCovered);
  });
  const black = scene.nodes.map(({ track }) => ({ place: track.slice(1, 3), colour: "#000000" }));
  assert.ok(!(await painted(page, scene, black)).includes(true), "any colour passes");
  await sees(page, "#count-links", /^[\d,]{3,}$/);

  await page.fill("#find-text", "Tourist-49");
  await page.press("#find-text", "Enter");
  await sees(page, "#node-name", "tourist-49");
  await sees(page, "#node-facts", "10.0.3.143");
  assert.deepEqual(desk.complaints, []);
});
