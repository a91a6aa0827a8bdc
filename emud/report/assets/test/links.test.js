// Which nodes the replay joins.

import assert from "node:assert/strict";
import { test } from "node:test";

import { pictureAt } from "../links.js";

/**
 * The links among three nodes in a row, 100 m apart, whose range starts at 125 m.
 *
 * @param {Partial<import("../recording.js").Recording>} changes
 * @param {number} time
 */
function linksAt(changes, time) {
  /** @type {import("../recording.js").Traveller[]} */
  const nodes = [0, 100, 200].map((x) => {
    return { name: `at-${x}`, colour: "#000000", moves: false, track: [0, x, 0], stays: [[0, 10]] };
  });
  const empty = { reaches: [], streets: [], listed: [], switches: [], events: [] };
  const { links } = pictureAt({ end: 10, range: 125, nodes, ...empty, ...changes }, time);
  return links
    .flatMap((end, at) => (at % 2 ? [] : [`${end}-${links[at + 1]}`]))
    .sort()
    .join(" ");
}

test("a partition parts its sides until it heals, and a cut outlasts that", () => {
  const switches = [
    { time: 2, nodes: [], on: false, sides: [0, 0, 1] },
    { time: 4, nodes: [1, 0], on: false, sides: null },
    { time: 6, nodes: [], on: true, sides: null },
  ];
  const links = [1, 3, 5, 7].map((time) => linksAt({ switches }, time));
  assert.deepEqual(links, ["0-1 1-2", "0-1", "", "1-2"]);
});

test("a partition parts a listed link too", () => {
  const switches = [{ time: 2, nodes: [], on: false, sides: [0, 1, 1] }];
  const at = (/** @type {number} */ time) =>
    linksAt(
      {
        listed: [
          [
            [0, 2],
            [0, 10],
          ],
        ],
        switches,
      },
      time,
    );
  assert.deepEqual([at(1), at(3)], ["0-1 0-2 1-2", "1-2"]);
});

test("a pair is joined while each is within the other's range of the moment", () => {
  const ranges = [
    { time: 2, nodes: [0], range: 250 },
    { time: 4, nodes: [], range: 250 },
    { time: 6, nodes: [1], range: 50 },
  ];
  const links = [1, 3, 5, 7].map((time) => linksAt({ ranges }, time));
  assert.deepEqual(links, ["0-1 1-2", "0-1 1-2", "0-1 0-2 1-2", "0-2"]);
});

test("a node that is down has no links until it is started", () => {
  const switches = [
    { time: 2, nodes: [2], on: false },
    { time: 4, nodes: [2], on: true },
  ];
  assert.deepEqual(
    [3, 10].map((time) => linksAt({ switches }, time)),
    ["0-1", "0-1 1-2"],
  );
});
