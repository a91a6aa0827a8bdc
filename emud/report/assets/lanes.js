// Keeps the lines between two nodes apart, where they are linked on several networks.

/** From one line to the next, in pixels. */
const LANE_WIDTH = 6;

/**
 * Splits sets of lines by their `offset` from the straight line, in pixels. A pair's first line is
 * straight, and its later ones go to one side and the other by turns.
 *
 * @template {{ends: number[]}} Lines
 * @param {Lines[]} sets each with two nodes for each line
 * @returns {(Lines & {offset: number})[]}
 */
export function sideBySide(sets) {
  /** @type {Map<string, number>} how many lines each pair has so far */
  const taken = new Map();
  return sets.flatMap((set) => {
    /** @type {number[][]} */
    const lanes = [[]];
    for (let at = 0; at < set.ends.length; at += 2) {
      const [a, b] = [set.ends[at], set.ends[at + 1]];
      const pair = a < b ? `${a},${b}` : `${b},${a}`;
      const lane = taken.get(pair) ?? 0;
      taken.set(pair, lane + 1);
      (lanes[lane] ??= []).push(a, b);
    }
    return lanes.flatMap((ends, lane) => {
      const steps = lane % 2 ? -(lane + 1) / 2 : lane / 2;
      return [{ ...set, ends, offset: steps * LANE_WIDTH }];
    });
  });
}
