// Who is sending now, from the run's running totals, and how that looks on the map.

/** A burst fades over about this many seconds. */
const MEMORY = 1;
/** In bytes a second. Hellos alone stay under the first, and the second is drawn at full size. */
const [QUIET, BUSY] = [150, 30_000];
/** Only the busiest are drawn, so that a flood hides neither the map nor the frame rate. */
const MOST_MARKS = 80;
/** A flow that is drawn shorter than this, in pixels, has no bead. */
const SHORTEST_RUN = 24;
/** A pair of nodes is one number in this base. No run has so many, however it grows. */
const PAIR_BASE = 2 ** 16;
const HALO = "#d6249f2b";
const FLOW = "#d6249f";

/**
 * The busiest, each with a weight from 0 to 1.
 *
 * @param {Iterable<[number, number]>} rates
 */
function busiest(rates) {
  const loud = [...rates].filter(([, rate]) => rate > QUIET).sort(([, a], [, b]) => b - a);
  return loud.slice(0, MOST_MARKS).map(([key, rate]) => {
    return { key, weight: Math.min(1, Math.log(rate / QUIET) / Math.log(BUSY / QUIET)) };
  });
}

/**
 * Each sender and receiver with a link on any network, as one number.
 *
 * @param {import("./api.js").State} state
 */
function linkedPairs(state) {
  const pairs = new Set();
  for (const { links } of [state, ...state.networks]) {
    for (let at = 0; at < links.length; at += 3) {
      pairs.add(links[at] * PAIR_BASE + links[at + 1]);
    }
  }
  return pairs;
}

/** Turns totals into rates that fade. */
class Meter {
  /** @type {Map<number, number> | undefined} */
  #totals;
  /** @type {Map<number, number>} */
  #rates = new Map();

  /**
   * @param {Map<number, number>} totals
   * @param {number} elapsed seconds since the last totals
   * @param {(key: number) => boolean} isShown
   */
  read(totals, elapsed, isShown) {
    const [kept, before] = [Math.exp(-elapsed / MEMORY), this.#totals ?? totals];
    for (const [key, total] of totals) {
      const latest = (total - (before.get(key) ?? 0)) / elapsed;
      const rate = kept * (this.#rates.get(key) ?? 0) + (1 - kept) * latest;
      if (rate >= 1 && isShown(key)) this.#rates.set(key, rate);
      else this.#rates.delete(key);
    }
    this.#totals = totals;
    return busiest(this.#rates);
  }
}

export class Traffic {
  /** Whether the last drawing had a bead, which moves even where nothing else does. */
  isFlowing = false;
  #time = -Infinity;
  #meters = { nodes: new Meter(), pairs: new Meter() };
  /** @type {{key: number, weight: number}[]} */
  #senders = [];
  /** @type {{from: number, to: number, weight: number}[]} */
  #flows = [];

  /** @param {import("./api.js").State} state */
  update(state) {
    const { time, sent, pairs } = state;
    const elapsed = time - this.#time;
    if (elapsed <= 0) return;
    this.#time = time;
    const silent = new Set([...state.down, ...state.paused]);
    const isOn = (/** @type {number} */ node) => !silent.has(node);
    this.#senders = this.#meters.nodes.read(new Map(sent.entries()), elapsed, isOn);
    const totals = new Map();
    for (let at = 0; at < pairs.length; at += 3) {
      totals.set(pairs[at] * PAIR_BASE + pairs[at + 1], pairs[at + 2]);
    }
    // A sender goes on addressing a node that no longer hears it.
    const linked = linkedPairs(state);
    const flows = this.#meters.pairs.read(totals, elapsed, (pair) => linked.has(pair));
    this.#flows = flows.map(({ key, weight }) => {
      return { from: Math.floor(key / PAIR_BASE), to: key % PAIR_BASE, weight };
    });
  }

  /**
   * A halo round each sender, and a bead that runs along each unicast flow.
   *
   * @param {import("./pen.js").Pen} pen
   * @param {import("./map.js").MapView} view
   * @param {number} time
   */
  draw(pen, view, time) {
    for (const { key, weight } of this.#senders) {
      pen.disc(pen.at(key), view.radius(key) * (1.5 + 2 * weight), HALO);
    }
    this.isFlowing = false;
    for (const { from, to, weight } of this.#flows) {
      pen.lines([from, to], FLOW, 1 + 2.5 * weight);
      const [[x, y], [toX, toY], share] = [pen.at(from), pen.at(to), (time + from / 7) % 1];
      if (!(Math.hypot(toX - x, toY - y) >= SHORTEST_RUN)) continue;
      this.isFlowing = true;
      pen.disc([x + share * (toX - x), y + share * (toY - y)], 2.5 + 1.5 * weight, FLOW);
    }
  }
}
