// The partition that is in force: a note on the map that names it, and a ring round each named node.

import { write } from "./dom.js";

/** @typedef {{text: string, sides: number[]}} Partition with each node's side, from 1, or else 0 */

/** Of the sides, from the first. Those that were not named have no ring. */
const COLOURS = ["#e69f00", "#7b3fb5", "#009e73", "#56b4e9", "#a0522d"];

/** @param {Partition | null} partition */
export function namePartition(partition) {
  write("partition", partition ? `In force: ${partition.text}` : "");
}

/**
 * @param {import("./pen.js").Pen} pen
 * @param {import("./map.js").MapView} view
 * @param {number[]} sides each node's
 */
export function drawSides(pen, view, sides) {
  sides.forEach((side, node) => {
    if (side === 0) return;
    pen.ring(pen.at(node), view.radius(node) + 2, COLOURS[(side - 1) % COLOURS.length]);
  });
}
