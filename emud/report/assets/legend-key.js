// One line of a map's legend.

import { element, write } from "./dom.js";
import { count } from "./quantities.js";

/**
 * Lists a kind of mark while the map has any.
 *
 * @param {string} kind
 * @param {number} total
 */
export function showKey(kind, total) {
  element(`key-${kind}`, HTMLElement).hidden = total === 0;
  write(`count-${kind}`, count(total));
}
