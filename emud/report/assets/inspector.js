// The panel that shows what is chosen, and keeps it up to date: the medium, a node or a link.

import { api, Refusal } from "./api.js";
import { element, make, write } from "./dom.js";
import { LinkPanel } from "./link-panel.js";
import { NodePanel } from "./node-panel.js";

const REFRESH_MILLISECONDS = 500;
/** By how many nodes are chosen. */
const PANELS = ["overview", "node", "link"];

/**
 * Lists the settings of the network that is chosen there.
 *
 * @param {import("./run.js").Run} run
 */
function startOverview(run) {
  const choice = element("medium-network", HTMLSelectElement);
  choice.append(...run.networks.map(({ name }) => new Option(name, name)));
  choice.hidden = !run.hasNamedNetworks;
  const show = () => {
    const rows = run.networks[choice.selectedIndex]?.settings.map(([label, value]) => {
      return make("tr", "", make("th", "", label), make("td", "", value));
    });
    element("medium", HTMLElement).replaceChildren(...(rows ?? []));
  };
  choice.addEventListener("change", show);
  run.watch("scene", show);
}

export class Inspector {
  #run;
  #node;
  #link;
  /** @type {string[]} */
  #names = [];
  /** That of the chosen link. */
  #network = "";
  /** Counts requests, so that a reply is dropped once a later one has been asked for. */
  #latest = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {import("./run.js").Run} run
   * @param {(nodes: number[], network?: string) => void} choose
   */
  constructor(run, choose) {
    this.#run = run;
    /** @type {(names: string[], network?: string) => void} */
    const chooseNamed = (names, network) => {
      const nodes = names.flatMap((name) => run.find(name) ?? []);
      choose(nodes, network);
    };
    const apply = async (/** @type {object} */ event) => {
      await run.apply(event);
      await this.#refresh();
    };
    this.#node = new NodePanel(run, apply, chooseNamed);
    this.#link = new LinkPanel(run, apply, chooseNamed);
    element("close", HTMLElement).addEventListener("click", () => choose([]));
    startOverview(run);
  }

  /**
   * @param {number[]} nodes nothing, a node, or the two ends of a link
   * @param {string} network a link's
   */
  show(nodes, network) {
    this.#network = network;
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
      const link =
        names.length === 2 &&
        (await Promise.all([api.link(a, b, this.#network), api.link(b, a, this.#network)]));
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
