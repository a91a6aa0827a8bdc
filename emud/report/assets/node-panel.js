// One node: its state, its neighbours and its log, and the buttons that stop and start it.

import { element, make, write } from "./dom.js";
import { onSubmit } from "./faults.js";
import { count, distance, orDash, percentage, size } from "./quantities.js";

/** The tone of each state, and the events that it allows. */
const STATES = {
  running: { tone: "good", events: ["pause", "kill"] },
  paused: { tone: "doubtful", events: ["resume", "kill"] },
  killed: { tone: "bad", events: ["start"] },
  away: { tone: "doubtful", events: /** @type {string[]} */ ([]) },
};

export class NodePanel {
  #name = "";
  /** @type {Map<string, HTMLTableRowElement>} kept, so that a refresh does not swallow a click */
  #rows = new Map();
  #choose;

  /**
   * @param {(event: object) => Promise<void>} apply
   * @param {(names: string[]) => void} choose
   */
  constructor(apply, choose) {
    this.#choose = choose;
    onSubmit("node-actions", (verb) => apply({ [verb]: this.#name }));
  }

  /** @param {import("./api.js").NodeReport} node */
  show(node) {
    const log = element("node-log", HTMLElement);
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    const follows = isAtEnd || node.name !== this.#name;
    this.#name = node.name;
    const { tone, events } = STATES[node.state];
    write("node-name", node.name);
    write("node-state", node.state);
    element("node-state", HTMLElement).className = `pill ${tone}`;
    for (const button of element("node-actions", HTMLElement).querySelectorAll("button")) {
      button.hidden = !events.includes(button.value);
    }
    write("node-facts", [node.group, node.address, ...node.protocols].join(" · "));
    write("node-position", node.position.map((metres) => `${count(metres)} m`).join(", "));
    write("node-sent", `${count(node.frames)} frames, ${size(node.bytes)}`);
    this.#showNeighbours(node.hears);
    write(log, node.log.join("\n"));
    if (follows) requestAnimationFrame(() => (log.scrollTop = log.scrollHeight));
  }

  /** @param {import("./api.js").NodeReport["hears"]} hears */
  #showNeighbours(hears) {
    write("node-hears", hears.length === 1 ? "1 node" : `${count(hears.length)} nodes`);
    const body = element("neighbours", HTMLElement);
    const heard = new Set(hears.map(({ name }) => name));
    for (const [name, row] of this.#rows) {
      if (heard.has(name)) continue;
      row.remove();
      this.#rows.delete(name);
    }
    for (const neighbour of hears) {
      const { cells } =
        this.#rows.get(neighbour.name) ?? body.appendChild(this.#row(neighbour.name));
      write(cells[1], orDash(neighbour.distance, distance));
      write(cells[2], `${orDash(neighbour.loss, percentage)} loss`);
    }
  }

  /** @param {string} name */
  #row(name) {
    const button = make("button", "plain", name);
    button.title = "Show this link";
    button.addEventListener("click", () => this.#choose([this.#name, name]));
    const row = make("tr", "", make("td", "", button), make("td", "number"), make("td", "number"));
    this.#rows.set(name, row);
    return row;
  }
}
