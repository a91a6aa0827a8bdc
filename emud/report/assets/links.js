// Which nodes hear each other.

/**
 * Names one node, or the link between two, in a set of those that are switched off.
 *
 * @param {number[]} nodes
 */
export function switchName(...nodes) {
  return nodes.sort((a, b) => a - b).join();
}

/**
 * Calls `visit` once for each pair of nodes that are at most `range` apart. A grid of cells keeps
 * the work in proportion to the nodes and their neighbours.
 *
 * @param {Float64Array} positions x and y of each node, in metres, or NaN if it is away
 * @param {number} range in metres
 * @param {(a: number, b: number) => void} visit
 */
export function forEachLink(positions, range, visit) {
  const size = Math.max(range, 1);
  /** @type {Map<number, Map<number, number[]>>} */
  const columns = new Map();
  for (let node = 0; 2 * node < positions.length; node++) {
    const [x, y] = [positions[2 * node], positions[2 * node + 1]];
    if (Number.isNaN(x)) continue;
    const [column, row] = [Math.floor(x / size), Math.floor(y / size)];
    for (let across = column - 1; across <= column + 1; across++) {
      for (let up = row - 1; up <= row + 1; up++) {
        for (const other of columns.get(across)?.get(up) ?? []) {
          const [dx, dy] = [positions[2 * other] - x, positions[2 * other + 1] - y];
          if (dx * dx + dy * dy <= range * range) visit(other, node);
        }
      }
    }
    const cells = columns.get(column) ?? new Map();
    const cell = cells.get(row) ?? [];
    cell.push(node);
    columns.set(column, cells.set(row, cell));
  }
}

/** @typedef {{range: number, emulated: boolean, air: boolean, wire: boolean}} Reach */

/**
 * Whether two nodes that are within the longest range of any do hear each other both ways.
 *
 * @param {Float64Array} positions x and y of each node, in metres
 * @param {Reach[]} reaches one for each node, or none if all are alike
 * @param {number} a
 * @param {number} b
 */
export function isMutual(positions, reaches, a, b) {
  if (reaches.length === 0) return true;
  const [one, other] = [reaches[a], reaches[b]];
  const [dx, dy] = [0, 1].map((axis) => positions[2 * a + axis] - positions[2 * b + axis]);
  const shareMedium =
    (one.emulated && other.emulated) || (one.air && other.air) || (one.wire && other.wire);
  return shareMedium && Math.hypot(dx, dy) <= Math.min(one.range, other.range);
}
