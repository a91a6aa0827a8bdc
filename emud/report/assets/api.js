// The live run's routes, which docs/web.md describes.

/** @typedef {{name: string, network: string, address: string}} Interface */

/**
 * @typedef {{address: string, interfaces: Interface[]}} Addresses
 * @typedef {{group: string, protocols: string[]} & Addresses} Identity
 * @typedef {import("./recording.js").Traveller & Identity} Member
 * @typedef {{name: string, backend: string, folder: string}} Title
 * @typedef {Title & {revision: number, credit: string | null}} Heading
 * @typedef {Omit<import("./recording.js").Recording, "nodes">} Setting
 * @typedef {Setting & Heading & {nodes: Member[], medium: [string, string][]}} Scene
 */

/**
 * @typedef {object} State with counts since the start
 * @property {number} time
 * @property {"starting" | "running" | "ending"} phase
 * @property {number} revision
 * @property {number[]} links from, to and loss in thousandths, by turns
 * @property {number[]} cut the two ends of each
 * @property {{name: string, links: number[], cut: number[]}[]} networks the same of named ones
 * @property {number[]} down
 * @property {number[]} paused
 * @property {number[]} failed
 * @property {{text: string, network: string | null, sides: number[]} | null} partition
 * @property {Query[]} queries
 * @property {{time: number, text: string}[]} warnings
 * @property {number[]} sent bytes, for each node
 * @property {number[]} pairs from, to and unicast bytes, by turns
 * @property {number} frames
 * @property {number} bytes
 * @property {number} answers
 * @property {number} delivered
 * @property {{loss: number, queue: number, collision: number} | null} dropped
 */

/**
 * @typedef {object} NodeReport
 * @property {string} name
 * @property {string} group
 * @property {string} address
 * @property {Interface[]} interfaces
 * @property {[number, number]} position
 * @property {Reading} height
 * @property {"running" | "killed" | "paused" | "away"} state
 * @property {string} status
 * @property {{process: string, status: number, at: number, text: string} | null} exit
 * @property {string[]} protocols
 * @property {number} frames
 * @property {number} bytes
 * @property {(Neighbour & {loss: number})[]} hears
 * @property {(Neighbour & {by: "cut" | "partition"})[]} cut_off
 * @property {string[]} log
 */

/** @typedef {number | null} Reading */
/** @typedef {{name: string, network: string, distance: Reading}} Neighbour */

/**
 * @typedef {object} LinkReport one direction
 * @property {string} from
 * @property {string} to
 * @property {string} network
 * @property {boolean} up
 * @property {string} reason
 * @property {boolean} cut
 * @property {Reading} distance
 * @property {Reading} signal
 * @property {Reading} snr
 * @property {Record<string, Reading>} budget
 * @property {Reading} jamming
 * @property {Reading} rate in bits a second
 * @property {Reading} delay
 * @property {Reading} jitter
 * @property {Reading} loss
 * @property {Reading} delivered
 * @property {{loss: Reading, collision: Reading, queue: Reading}} dropped
 */

/**
 * @typedef {object} Query
 * @property {string} id
 * @property {string} node
 * @property {string} protocol
 * @property {string} text
 * @property {number} asked
 * @property {boolean} standing
 * @property {string} state
 * @property {string | null} reason
 * @property {number} answers how many it has had
 * @property {boolean} can_stop
 * @property {string[]} stops the ids of those that it is to end
 */

/**
 * @typedef {object} Answer and any fields that its protocol adds
 * @property {number} asked
 * @property {number} answered
 * @property {"complete" | "partial" | "failed"} status
 * @property {string} [error]
 * @property {Record<string, unknown>[]} [rows]
 */

/** @typedef {{answers: Answer[], next: number, done: boolean}} Fetched */

/**
 * @typedef {object} Summary
 * @property {"passed" | "failed" | "interrupted" | "error"} status
 * @property {{verdict: string, reasons: string[]}} fidelity
 * @property {{expectation: string, value: Reading, passed: boolean}[]} expectations
 * @property {{node: string, cause: string}[]} failures
 * @property {string[]} warnings
 * @property {string | null} error
 */

/**
 * @typedef {object} Outcome
 * @property {Summary | null} summary
 * @property {string | null} error why there is no summary
 * @property {string | null} report its path
 * @property {State} state the last one
 */

/** The server has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   * @param {string} [unplaced] the same without a quotation of the request
   */
  constructor(status, reason, unplaced = reason) {
    super(reason);
    this.unplaced = unplaced;
    this.status = status;
  }
}

/** @param {unknown} error */
export function isWrongToken(error) {
  return error instanceof Refusal && error.status === 401;
}

/** A connection may die without a word, so one that has been silent this long is given up. */
const PATIENCE_MILLISECONDS = 20_000;

// Escaped, since a header cannot hold all that a mangled address can.
const TOKEN = encodeURIComponent(new URLSearchParams(location.search).get("token") ?? "");

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {string} [body] makes it a POST
 */
async function request(route, parameters, body) {
  const query = Object.entries(parameters).map((pair) => pair.map(encodeURIComponent).join("="));
  const response = await fetch(`/api/${route}${query.length > 0 ? "?" : ""}${query.join("&")}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { Authorization: `Bearer ${TOKEN}` },
    cache: "no-store",
    body,
    // A change that was given up might still take effect.
    signal: body === undefined ? AbortSignal.timeout(PATIENCE_MILLISECONDS) : undefined,
  }).catch(() => {
    throw new Error("The run does not answer.");
  });
  if (response.ok) return response.json();
  const fault = await response.json().catch(() => undefined);
  const reason = fault?.error ?? `The run answered ${response.status}.`;
  throw new Refusal(response.status, reason, fault?.cause);
}

export const api = {
  /** @type {() => Promise<Scene>} */
  scene: async () => {
    const scene = await request("scene", {});
    // JSON has no number for the end of a run that lasts forever.
    return { ...scene, end: scene.end ?? Infinity };
  },
  /** @type {() => Promise<State>} */
  state: () => request("state", {}),
  /** @type {() => Promise<Outcome | null>} waits a while for the run's end */
  outcome: () => request("outcome", {}),
  /** @type {(name: string) => Promise<NodeReport>} */
  node: (name) => request("node", { name }),
  /** @type {(from: string, to: string, network: string) => Promise<LinkReport>} */
  link: (from, to, network) => request("link", { from, to, network }),
  /** @type {(text: string) => Promise<{at: number}>} */
  event: (text) => request("event", {}, text),
  /** @type {(query: {node: string, protocol: string, text: string}) => Promise<{id: string}>} */
  ask: (query) => request("ask", {}, JSON.stringify(query)),
  /** @type {(id: string) => Promise<{id: string}>} */
  stop: (id) => request("stop", {}, JSON.stringify({ id })),
  /** @type {(id: string, from: number) => Promise<Fetched>} */
  answers: (id, from) => request("answers", { id, from: String(from) }),
};
