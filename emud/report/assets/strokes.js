// How each kind of link is drawn, on the live map and in the replay.

const CUT = "#b3261e";
const LOSSY = "#b8860b";
const ONE_WAY = "#7f9bb8";
/** In pixels. A named network's colour is paler than the default one's, and needs more. */
const NAMED_LINK_WIDTH = 1.5;

/**
 * How lines look, other than the default network's sound links, which the map draws itself. A named
 * network's keep its colour, so loss shows as stripes on them.
 *
 * @param {{colour?: string, kind: string, ends: number[], offset?: number}} lines
 * @returns {import("./map.js").Stroke[]}
 */
export function strokesOf({ colour, kind, ends, offset }) {
  if (kind === "cut") return [{ ends, colour: CUT, dashes: [5, 4], width: 2, offset }];
  const dashes = kind === "oneWay" ? [3, 3] : [];
  if (!colour) {
    return kind === "sound" ? [] : [{ ends, colour: kind === "lossy" ? LOSSY : ONE_WAY, dashes }];
  }
  const stroke = { ends, colour, dashes, width: NAMED_LINK_WIDTH, offset };
  if (kind !== "lossy") return [stroke];
  return [stroke, { ...stroke, colour: LOSSY, dashes: [6, 6], width: 2.5 }];
}
