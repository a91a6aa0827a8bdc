// One node: its state, its neighbours and its log, and the buttons that stop and start it.

import { element, make, setPill, write } from "./dom.js";
import { onSubmit } from "./faults.js";
import { count, distance, orDash, percentage, size } from "./quantities.js";
import { clockFace } from "./recording.js";

/** The tone of each state, and the events that it allows. */
const STATES = {
  running: { tone: "good", events: ["pause", "kill"] },
  paused: { tone: "doubtful", events: ["resume", "kill"] },
  killed: { tone: "bad", events: ["start"] },
  away: { tone: "doubtful", events: /** @type {string[]} */ ([]) },
};

/** @param {import("./api.js").NodeReport} node */
function toneOf({ state, status, exit }) {
  if (status === state) return STATES[state].tone;
  if (!exit) return "doubtful";
  return exit.status === 0 && exit.process === "command" ? "quiet" : "bad";
}

/** @param {import("./api.js").Interface[]} interfaces */
function showInterfaces(interfaces) {
  const rows = interfaces.map(({ name, network, address }) => {
    return make("tr", "", make("th", "", name), make("td", "", `${address} on ${network}`));
  });
  element("interfaces", HTMLElement).replaceChildren(...rows);
}

export class NodePanel {
  #name = "";
  /** @type {Map<string, HTMLTableRowElement>} kept, so that a refresh does not swallow a click */
  #rows = new Map();
  #choose;
  #namesNetworks;

  /**
   * @param {import("./run.js").Run} run
   * @param {(event: object) => Promise<void>} apply
   * @param {(names: string[], network: string) => void} choose
   */
  constructor(run, apply, choose) {
    this.#namesNetworks = run.hasNamedNetworks;
    element("node", HTMLElement).classList.toggle("networked", run.hasNamedNetworks);
    this.#choose = choose;
    onSubmit("node-actions", (verb) => apply({ [verb]: this.#name }));
  }

  /** @param {import("./api.js").NodeReport} node */
  show(node) {
    const log = element("node-log", HTMLElement);
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    const follows = isAtEnd || node.name !== this.#name;
    if (this.#namesNetworks && node.name !== this.#name) showInterfaces(node.interfaces);
    this.#name = node.name;
    write("node-name", node.name);
    setPill("node-state", node.status, toneOf(node));
    write("node-exit", node.exit ? `At ${clockFace(node.exit.at)}, ${node.exit.text}.` : "");
    // Each keeps its place, so that a second click cannot undo the first.
    for (const button of element("node-actions", HTMLElement).querySelectorAll("button")) {
      button.disabled = !STATES[node.state].events.includes(button.value);
    }
    write("node-facts", [node.group, node.address, ...node.protocols].join(" · "));
    write("node-position", node.position.map((metres) => `${count(metres)} m`).join(", "));
    element("node-height-row", HTMLElement).hidden = node.height === null;
    write("node-height", orDash(node.height, distance));
    write("node-sent", `${count(node.frames)} frames, ${size(node.bytes)}`);
    this.#showNeighbours(node);
    write(log, node.log.join("\n"));
    if (follows) requestAnimationFrame(() => (log.scrollTop = log.scrollHeight));
  }

  /** @param {import("./api.js").NodeReport} node */
  #showNeighbours({ hears, cut_off: cutOff }) {
    const nodes = new Set(hears.map(({ name }) => name)).size;
    write("node-hears", nodes === 1 ? "1 node" : `${count(nodes)} nodes`);
    const body = element("neighbours", HTMLElement);
    const all = [...hears, ...cutOff];
    const listed = new Map(all.map((link) => [JSON.stringify([link.name, link.network]), link]));
    for (const [key, row] of this.#rows) {
      if (listed.has(key)) continue;
      row.remove();
      this.#rows.delete(key);
    }
    for (const [key, neighbour] of listed) {
      const row = this.#rows.get(key) ?? body.appendChild(this.#row(neighbour));
      this.#rows.set(key, row);
      const [apart, loss] = row.querySelectorAll(".number");
      write(apart, orDash(neighbour.distance, distance));
      write(loss, "by" in neighbour ? neighbour.by : `${percentage(neighbour.loss)} loss`);
      loss.classList.toggle("bad", "by" in neighbour);
    }
  }

  /** @param {{name: string, network: string}} neighbour */
  #row({ name, network }) {
    const button = make("button", "plain", name);
    button.title = "Show this link";
    button.addEventListener("click", () => this.#choose([this.#name, name], network));
    const row = make("tr", "", make("td", "", button));
    if (this.#namesNetworks) row.append(make("td", "", network));
    row.append(make("td", "number"), make("td", "number"));
    return row;
  }
}
