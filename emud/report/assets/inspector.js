// The panel that shows what is chosen, and keeps it up to date: the medium, a node or a link.

import { api, Refusal } from "./api.js";
import { element, make, write } from "./dom.js";
import { LinkPanel } from "./link-panel.js";
import { NodePanel } from "./node-panel.js";

const REFRESH_MILLISECONDS = 500;
/** By how many nodes are chosen. */
const PANELS = ["overview", "node", "link"];

export class Inspector {
  #run;
  #node;
  #link;
  /** @type {string[]} */
  #names = [];
  /** Counts requests, so that a reply is dropped once a later one has been asked for. */
  #latest = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {import("./run.js").Run} run
   * @param {(nodes: number[]) => void} choose
   */
  constructor(run, choose) {
    this.#run = run;
    const chooseNamed = (/** @type {string[]} */ names) => {
      choose(names.flatMap((name) => run.find(name) ?? []));
    };
    const apply = async (/** @type {object} */ event) => {
      await run.apply(event);
      await this.#refresh();
    };
    this.#node = new NodePanel(apply, chooseNamed);
    this.#link = new LinkPanel(apply, chooseNamed);
    element("close", HTMLElement).addEventListener("click", () => choose([]));
    run.watch("scene", () => {
      const rows = run.scene.medium.map(([label, value]) => {
        return make("tr", "", make("th", "", label), make("td", "", value));
      });
      element("medium", HTMLElement).replaceChildren(...rows);
    });
  }

  /** @param {number[]} nodes nothing, a node, or the two ends of a link */
  show(nodes) {
    this.#names = nodes.map((node) => this.#run.scene.nodes[node].name);
    for (const place of ["node-actions", "link-actions", "link-change"])
      write(`${place}-fault`, "");
    element("link-change", HTMLFormElement).reset();
    this.#refresh();
  }

  async #refresh() {
    clearTimeout(this.#timer);
    const [turn, names] = [++this.#latest, this.#names];
    const [a, b] = names;
    try {
      const node = names.length === 1 && (await api.node(a));
      const link = names.length === 2 && (await Promise.all([api.link(a, b), api.link(b, a)]));
      if (turn !== this.#latest) return;
      if (node) this.#node.show(node);
      if (link) this.#link.show(link);
      PANELS.forEach((id, size) => (element(id, HTMLElement).hidden = size !== names.length));
      element("close", HTMLElement).hidden = names.length === 0;
      write("inspector-fault", "");
    } catch (error) {
      if (turn !== this.#latest) return;
      // Silence means that the run is over, which the page says elsewhere.
      if (error instanceof Refusal) write("inspector-fault", error.message);
    }
    if (names.length === 0 || this.#run.isOver) return;
    this.#timer = setTimeout(() => this.#refresh(), REFRESH_MILLISECONDS);
  }
}
