// Which nodes the replay joins.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Reception } from "../coverage.js";
import { pictureAt } from "../links.js";
import { partitionAt } from "../recording.js";

/**
 * Three nodes in a row, 100 m apart, whose range starts at 125 m.
 *
 * @param {number[]} heights
 * @returns {import("../recording.js").Recording}
 */
function row(heights = [0, 0, 0]) {
  /** @type {import("../recording.js").Traveller[]} */
  const nodes = heights.map((height, node) => {
    const track = [0, 100 * node, 0];
    return { name: `n${node}`, colour: "#000000", datum: "above_ground", heights: [height], moves: false, track, stays: [[0, 10]] };
  });
  const empty = { reaches: [], streets: [], listed: [], switches: [], events: [], networks: [] };
  const history = { hasSoundLinks: false, fullAt: null, sets: [] };
  return { end: 10, range: 125, nodes, history, ...empty };
}

/** @param {number[]} ends */
function pairs(ends) {
  return ends
    .flatMap((end, at) => (at % 2 ? [] : [`${end}-${ends[at + 1]}`]))
    .sort()
    .join(" ");
}

/**
 * The row's links on the default network.
 *
 * @param {Partial<import("../recording.js").Recording>} changes
 * @param {number} time
 */
function linksAt(changes, time) {
  return pairs(pictureAt({ ...row(), ...changes }, time).links);
}

/**
 * The row's lines on named networks, each of which has one contact and a colour for a name.
 *
 * @param {Record<string, [number, number, number, number]>} contacts two nodes, from and until
 * @param {number} time
 */
function namedAt(contacts, time) {
  /** @type {import("../recording.js").NamedNetwork[]} */
  const networks = Object.entries(contacts).map(([name, [a, b, from, until]]) => {
    /** @type {[[number, number], [number, number]]} */
    const contact = [
      [a, b],
      [from, until],
    ];
    return { name, colour: name, settings: [], contacts: [contact] };
  });
  const { strokes = [] } = pictureAt({ ...row(), networks }, time);
  const drawn = strokes.filter(({ ends }) => ends.length > 0);
  return drawn.map(({ colour, ends, offset }) => ({ line: `${colour} ${pairs(ends)}`, offset }));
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

test("a partition is in force until it heals or another takes its place", () => {
  const switches = [
    { time: 2, nodes: [], on: false, sides: [1, 0, 2] },
    { time: 4, nodes: [], on: true, sides: null },
    { time: 6, nodes: [], on: true, sides: null },
  ];
  const events = [
    { time: 2, text: "partition n0 from n2" },
    { time: 2, text: "kill n1" },
    { time: 4, text: "partition n1 on lora" },
    { time: 6, text: "heal" },
  ];
  assert.deepEqual(
    [1, 2, 5, 6].map((time) => partitionAt({ ...row(), switches, events }, time)),
    [null, { text: events[0].text, sides: [1, 0, 2] }, { text: events[2].text, sides: [] }, null],
  );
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

test("height counts towards the distance", () => {
  // 100 m along and 75 m up make 125 m.
  assert.equal(linksAt(row([0, 75, 75]), 1), "0-1 1-2");
  assert.equal(linksAt(row([0, 76, 76]), 1), "1-2");
});

test("a node that is not on the default network has no link there, however near", () => {
  const on = { range: 125, emulated: true, air: false, wire: false };
  const off = { range: 0, emulated: false, air: false, wire: false };
  const { nodes } = row();
  nodes[2].track = nodes[1].track;
  assert.equal(linksAt({ nodes, reaches: [on, on, off] }, 1), "0-1");
});

test("a named network's contact is a straight line in its colour while it lasts", () => {
  const lines = [1, 2, 4].map((time) => namedAt({ green: [0, 2, 2, 4] }, time));
  assert.deepEqual(lines, [[], [{ line: "green 0-2", offset: 0 }], []]);
});

test("a pair's lines on several networks do not cover each other", () => {
  const lines = namedAt({ green: [0, 1, 0, 10], blue: [1, 0, 0, 10], red: [0, 1, 0, 10] }, 10);
  const defaultOffset = 0;
  assert.equal(new Set([defaultOffset, ...lines.map(({ offset }) => offset)]).size, 4);
});

/**
 * A row under free space, where 1.9 dB is to spare between neighbours.
 *
 * @param {Partial<import("../recording.js").Coverage>} more
 * @param {number[]} [heights]
 */
function inFreeSpace(more, heights) {
  const path = [40, 20, 1e8, 20];
  const none = { buildings: [], ground: 0, antennas: [], jammers: [] };
  return { ...row(heights), coverage: { ...none, paths: [path, path], walls: [9, 0.4], ...more } };
}

const HOUSE = { rings: [[40, -10, 60, -10, 60, 10, 40, 10]], height: 10 };

test("a building breaks a link, unless that passes over it", () => {
  const buildings = [HOUSE];
  assert.deepEqual(pictureAt(inFreeSpace({ buildings }), 0).links, [1, 2]);
  assert.deepEqual(pictureAt(inFreeSpace({ buildings }, [0, 30, 0]), 0).links, [0, 1, 1, 2]);
});

test("an antenna reaches further ahead and less far behind, and a jammer has no links", () => {
  /** @type {(compass: number) => number[]} */
  const links = (compass) => {
    const antennas = [{ nodes: [0], gains: [5, -9, -9, -9], aim: { compass } }];
    return pictureAt(inFreeSpace({ antennas, jammers: [1] }), 0).links;
  };
  assert.deepEqual([links(90), links(270)], [[0, 2], []]);
});

test("a node's coverage ends at a wall, and at its range in the open", () => {
  const recording = inFreeSpace({ buildings: [HOUSE] });
  const { positions, ranges } = pictureAt(recording, 0);
  const rays = new Reception(recording, 0, positions, ranges).of(0);
  assert.ok(Array.isArray(rays));
  // Inside, the 0.9 dB that the wall leaves of 9.9 dB last for 1.5 m.
  assert.deepEqual([rays[0].until, Math.round(rays[90].until)], [125, 42]);
});

test("a node without a height is level with a trace's", () => {
  const recording = row([0, 450, 2450]);
  recording.nodes.forEach((node, index) => (node.datum = index === 0 ? "absent" : "traced"));
  assert.deepEqual(pictureAt(recording, 0).links, [0, 1]);
});

/**
 * The row's lines on the default network, by colour. Sound ones are `plain`.
 *
 * @param {Partial<import("../recording.js").LinkHistory>} history
 * @param {number} time
 */
function linesAt(history, time) {
  const recording = row();
  const { links, strokes = [] } = pictureAt({ ...recording, history: { ...recording.history, ...history } }, time);
  const all = [{ colour: "plain", ends: links }, ...strokes].filter(({ ends }) => ends.length > 0);
  return Object.fromEntries(all.map(({ colour, ends }) => [colour, pairs(ends)]));
}

const OCHRE = "#b8860b";
const RED = "#b3261e";

test("a link is ochre in place of plain while it is lossy", () => {
  /** @type {import("../recording.js").LinkSpans[]} */
  const sets = [{ network: null, kind: "lossy", spans: [0, 1, 2000, 4000] }];
  assert.deepEqual(
    [1, 2, 4].map((time) => linesAt({ sets }, time)),
    [{ plain: "0-1 1-2" }, { plain: "1-2", [OCHRE]: "0-1" }, { plain: "0-1 1-2" }],
  );
});

test("recorded links overrule positions until the history is full, and cuts outlast that", () => {
  /** @type {import("../recording.js").LinkSpans[]} */
  const sets = [
    { network: null, kind: "sound", spans: [0, 2, 0, 10_000] },
    { network: null, kind: "cut", spans: [0, 2, 6000, 10_000] },
  ];
  assert.deepEqual(
    [4, 10].map((time) => linesAt({ hasSoundLinks: true, fullAt: 5, sets }, time)),
    [{ plain: "0-2" }, { plain: "0-1 1-2", [RED]: "0-2" }],
  );
});
