// The panel that shows what is chosen, and keeps it up to date: the medium, a node or a link.

import { api } from "./api.js";
import { element, make, write } from "./dom.js";
import { reasonOf } from "./faults.js";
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
  /** Whether the panel is of what is chosen, and not of an earlier choice. */
  #isShown = true;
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
   * Returns once they are shown, or cannot be.
   *
   * @param {number[]} nodes nothing, a node, or the two ends of a link
   * @param {string} network a link's
   */
  show(nodes, network) {
    this.#network = network;
    this.#names = nodes.map((node) => this.#run.scene.nodes[node].name);
    for (const place of ["node-actions", "link-actions", "link-change"])
      write(`${place}-fault`, "");
    element("link-change", HTMLFormElement).reset();
    this.#isShown = false;
    return this.#refresh();
  }

  /** Scrolls it into sight, or as much of it as fits, from its top. */
  reveal() {
    element("inspector", HTMLElement).scrollIntoView({ block: "nearest" });
    element("inspector-top", HTMLElement).scrollIntoView({ block: "nearest" });
  }

  /** @param {string | undefined} shown the id of a panel */
  #open(shown) {
    for (const id of PANELS) element(id, HTMLElement).hidden = id !== shown;
    element("close", HTMLElement).hidden = this.#names.length === 0;
  }

  async #refresh() {
    clearTimeout(this.#timer);
    const turn = ++this.#latest;
    const names = this.#names;
    const [a, b] = names;
    try {
      const node = names.length === 1 && (await api.node(a));
      const link =
        names.length === 2 &&
        (await Promise.all([api.link(a, b, this.#network), api.link(b, a, this.#network)]));
      if (turn !== this.#latest) return;
      if (node) this.#node.show(node);
      if (link) this.#link.show(link);
      this.#open(PANELS[names.length]);
      this.#isShown = true;
      write("inspector-fault", "");
    } catch (error) {
      if (turn !== this.#latest) return;
      if (!this.#isShown) this.#open(undefined);
      const reason = this.#run.outcome ? "The run has ended." : reasonOf(error);
      const subject = this.#isShown
        ? "This may be out of date"
        : `${names.join(" ↔ ")} cannot be shown`;
      write("inspector-fault", `${subject}. ${reason}`);
    }
    if (names.length === 0 || this.#run.isOver) return;
    this.#timer = setTimeout(() => this.#refresh(), REFRESH_MILLISECONDS);
  }
}
