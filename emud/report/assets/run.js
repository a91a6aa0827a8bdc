// The page's copy of a live run: its scene, its latest state and its clock.

import { api, Refusal } from "./api.js";

export const DEFAULT_NETWORK = "default";

const POLL_MILLISECONDS = 250;
/** After so many polls in a row have failed, the run is taken to be over. */
const MOST_FAILURES = 3;
/** How far the clock goes on without word from the run, in seconds. */
const MOST_LEAD = 2;

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Dispatches `scene` and `state` when either is new, and `end`. */
export class Run extends EventTarget {
  isOver = false;
  /** @type {{time: number, text: string}[]} the events that this page has sent */
  applied = [];
  /** The run's time less the browser's, in seconds. */
  #offset = -Infinity;
  /** @type {Promise<unknown>} Refreshes take turns, so that no state replaces a later one. */
  #turn = Promise.resolve();

  static async join() {
    return new Run(await api.scene(), await api.state());
  }

  /**
   * @param {import("./api.js").Scene} scene
   * @param {import("./api.js").State} state
   */
  constructor(scene, state) {
    super();
    this.scene = scene;
    this.state = state;
    this.#setClock(state.time);
  }

  /** The run's time, which goes on between polls. */
  get time() {
    const { time } = this.state;
    if (this.isOver) return time;
    const estimate = Math.max(time, performance.now() / 1000 + this.#offset);
    return Math.min(estimate, time + MOST_LEAD, this.scene.end);
  }

  get hasNamedNetworks() {
    return this.scene.networks.length > 0;
  }

  /**
   * Those that any node is on. The default one comes first, and has no colour of its own.
   *
   * @returns {{name: string, colour?: string, settings: [string, string][]}[]}
   */
  get networks() {
    const { nodes, networks, medium } = this.scene;
    const usesDefault = nodes.some(({ interfaces }) => {
      return interfaces.some(({ network }) => network === DEFAULT_NETWORK);
    });
    return usesDefault ? [{ name: DEFAULT_NETWORK, settings: medium }, ...networks] : networks;
  }

  /**
   * The networks that all of these nodes are on.
   *
   * @param {string[]} names
   */
  sharedNetworks(names) {
    const nodes = this.scene.nodes.filter(({ name }) => names.includes(name));
    const all = this.networks.map(({ name }) => name);
    return all.filter((name) => {
      return nodes.every(({ interfaces }) => interfaces.some(({ network }) => network === name));
    });
  }

  /** @param {string} name */
  find(name) {
    const node = this.scene.nodes.findIndex((node) => node.name === name);
    return node < 0 ? undefined : node;
  }

  /**
   * Calls `listener` now, and whenever that part is new.
   *
   * @param {"scene" | "state"} part
   * @param {() => void} listener
   */
  watch(part, listener) {
    this.addEventListener(part, listener);
    listener();
  }

  /**
   * Applies an event, and returns once the page's copy shows it.
   *
   * @param {object | string} event
   */
  async apply(event) {
    const { at, text } = await api.event(typeof event === "string" ? event : JSON.stringify(event));
    this.applied.push({ time: at, text });
    // The event holds even if this fails, and then `follow` finds out why.
    await this.#refresh().catch(() => {});
    return at;
  }

  /** Polls until the run is over, and returns the last error. */
  async follow() {
    for (let failures = 0; ;) {
      await sleep(POLL_MILLISECONDS);
      try {
        await this.#refresh();
        failures = 0;
      } catch (error) {
        const isShutOut = error instanceof Refusal && error.status === 401;
        if (!isShutOut && ++failures < MOST_FAILURES) continue;
        this.isOver = true;
        this.dispatchEvent(new Event("end"));
        return error;
      }
    }
  }

  #refresh() {
    const fetchNews = async () => {
      const state = await api.state();
      this.#setClock(state.time);
      if (state.revision !== this.scene.revision) {
        this.scene = await api.scene();
        this.dispatchEvent(new Event("scene"));
      }
      this.state = state;
      this.dispatchEvent(new Event("state"));
    };
    return (this.#turn = this.#turn.then(fetchNews, fetchNews));
  }

  /**
   * A reply is always somewhat old, so the one that is furthest ahead is the best. The small step
   * back follows a run whose clock is slower than the browser's.
   *
   * @param {number} time
   */
  #setClock(time) {
    this.#offset = Math.max(time - performance.now() / 1000, this.#offset - 0.002);
  }
}
