// The page's copy of a live run: its scene, its latest state and its clock.

import { api, isWrongToken, Refusal } from "./api.js";

export const DEFAULT_NETWORK = "default";

const POLL_MILLISECONDS = 250;
/** A run that takes longer than this to give its state is said not to answer. */
const SILENCE_MILLISECONDS = 2500;
/** How far the clock goes on without word from the run, in seconds. */
const MOST_LEAD = 2;

/**
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Dispatches `scene`, `state` and `contact` when each is new. */
export class Run extends EventTarget {
  /** @type {"answering" | "silent" | "refused" | "ended"} the last two are final */
  contact = "answering";
  /** @type {import("./api.js").Outcome | undefined} */
  outcome;
  /** The run's time less the browser's, in seconds. */
  #offset = -Infinity;
  /** @type {Promise<unknown>} Refreshes take turns, so that no state replaces a later one. */
  #turn = Promise.resolve();

  /**
   * Waits for time 0, and for a run that does not answer. It fails if the run refuses.
   *
   * @param {(isAnswering: boolean) => void} onWaiting
   */
  static async join(onWaiting) {
    for (; ; await sleep(POLL_MILLISECONDS)) {
      const alarm = setTimeout(() => onWaiting(false), SILENCE_MILLISECONDS);
      try {
        const scene = await api.scene().finally(() => clearTimeout(alarm));
        onWaiting(true);
        return new Run(scene, await api.state());
      } catch (error) {
        if (error instanceof Refusal) throw error;
        onWaiting(false);
      }
    }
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
    if (this.contact !== "answering") return time;
    const estimate = Math.max(time, performance.now() / 1000 + this.#offset);
    return Math.min(estimate, time + MOST_LEAD, this.scene.end);
  }

  /** Whether there will be no more word from the run. */
  get isOver() {
    return this.contact === "ended" || this.contact === "refused";
  }

  get takesChanges() {
    return !this.isOver && this.state.phase === "running";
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
   * @param {"scene" | "state" | "contact"} part
   * @param {() => void} listener
   */
  watch(part, listener) {
    this.addEventListener(part, listener);
    listener();
  }

  /**
   * Calls `listener` now, and whenever the run has gained nodes. It never loses any.
   *
   * @param {() => void} listener
   */
  watchNodes(listener) {
    let known = -1;
    this.watch("scene", () => {
      if (this.scene.nodes.length > known) listener();
      known = this.scene.nodes.length;
    });
  }

  /**
   * Applies an event that a control has made, and returns its time once the page's copy shows it.
   *
   * @param {object} event
   */
  async apply(event) {
    try {
      return (await this.change(() => api.event(JSON.stringify(event)))).at;
    } catch (error) {
      // The user has never seen the text that the fault would quote.
      throw error instanceof Refusal ? new Error(error.unplaced) : error;
    }
  }

  /**
   * Makes a request that changes the run, and returns once the page's copy shows that.
   *
   * @template Reply
   * @param {() => Promise<Reply>} request
   */
  async change(request) {
    const reply = await request();
    await this.#refresh();
    return reply;
  }

  /** Keeps the copy up to date. Silence is no end, since a run or a connection may come back. */
  async follow() {
    this.#awaitOutcome();
    while (!this.isOver) {
      await this.#refresh();
      await sleep(POLL_MILLISECONDS);
    }
  }

  /** A request is kept open for this, since the server goes as soon as the run has ended. */
  async #awaitOutcome() {
    while (!this.isOver) {
      const outcome = await api.outcome().catch(() => sleep(POLL_MILLISECONDS));
      if (!outcome) continue;
      this.outcome = outcome;
      this.state = outcome.state;
      this.#setContact("ended");
      this.dispatchEvent(new Event("state"));
    }
  }

  #refresh() {
    this.#turn = this.#turn.then(async () => {
      if (this.isOver) return;
      const alarm = setTimeout(() => this.#setContact("silent"), SILENCE_MILLISECONDS);
      try {
        await this.#fetchNews();
        this.#setContact("answering");
      } catch (error) {
        this.#setContact(isWrongToken(error) ? "refused" : "silent");
      }
      clearTimeout(alarm);
    });
    return this.#turn;
  }

  async #fetchNews() {
    const state = await api.state();
    this.#setClock(state.time);
    const scene = state.revision === this.scene.revision ? this.scene : await api.scene();
    if (this.isOver) return;
    this.state = state;
    if (scene !== this.scene) {
      this.scene = scene;
      this.dispatchEvent(new Event("scene"));
    }
    this.dispatchEvent(new Event("state"));
  }

  /** @param {Run["contact"]} contact */
  #setContact(contact) {
    if (this.isOver || contact === this.contact) return;
    this.contact = contact;
    this.dispatchEvent(new Event("contact"));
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
