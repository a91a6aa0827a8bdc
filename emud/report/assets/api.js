// The live run's routes, which docs/web.md describes.

/** @typedef {{name: string, network: string, address: string}} Interface */

/**
 * @typedef {{address: string, interfaces: Interface[]}} Addresses
 * @typedef {{group: string, protocols: string[]} & Addresses} Identity
 * @typedef {import("./recording.js").Traveller & Identity} Member
 * @typedef {{name: string, backend: string, revision: number, credit: string | null}} Heading
 * @typedef {Omit<import("./recording.js").Recording, "nodes">} Setting
 * @typedef {Setting & Heading & {nodes: Member[], medium: [string, string][]}} Scene
 */

/**
 * @typedef {object} State with counts since the start
 * @property {number} time
 * @property {number} revision
 * @property {number[]} links from, to and loss in thousandths, by turns
 * @property {number[]} cut the two ends of each
 * @property {{name: string, links: number[], cut: number[]}[]} networks the same of named ones
 * @property {number[]} down
 * @property {number[]} paused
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
 * @property {string[]} protocols
 * @property {number} frames
 * @property {number} bytes
 * @property {{name: string, network: string, distance: Reading, loss: number}[]} hears
 * @property {string[]} log
 */

/** @typedef {number | null} Reading */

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
 * @typedef {object} Answer
 * @property {number} asked
 * @property {number} answered
 * @property {"complete" | "partial" | "failed"} status
 * @property {string} [error]
 * @property {Record<string, unknown>[]} [rows]
 */

/** @typedef {{answers: Answer[], next: number, done: boolean}} Fetched */

/** The server has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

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
  }).catch(() => {
    throw new Error("The run does not answer.");
  });
  if (response.ok) return response.json();
  const fault = await response.json().catch(() => undefined);
  throw new Refusal(response.status, fault?.error ?? `The run answered ${response.status}.`);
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
  /** @type {(name: string) => Promise<NodeReport>} */
  node: (name) => request("node", { name }),
  /** @type {(from: string, to: string, network: string) => Promise<LinkReport>} */
  link: (from, to, network) => request("link", { from, to, network }),
  /** @type {(text: string) => Promise<{at: number, text: string}>} */
  event: (text) => request("event", {}, text),
  /** @type {(query: {node: string, protocol: string, text: string}) => Promise<{id: string}>} */
  ask: (query) => request("ask", {}, JSON.stringify(query)),
  /** @type {(id: string, from: number) => Promise<Fetched>} */
  answers: (id, from) => request("answers", { id, from: String(from) }),
};
