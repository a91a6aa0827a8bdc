// The live map's legend: the groups, the counts of lines, and a box that hides each network.

import { element, make, write } from "./dom.js";
import { showKey } from "./legend-key.js";
import { count } from "./quantities.js";

const LISTED_GROUPS = 10;

/** @param {import("./api.js").Member[]} nodes */
function groupItems(nodes) {
  /** @type {Map<string, {colour: string, size: number}>} */
  const groups = new Map();
  for (const { group, colour } of nodes) {
    groups.set(group, { colour, size: (groups.get(group)?.size ?? 0) + 1 });
  }
  const items = [...groups].slice(0, LISTED_GROUPS).map(([name, { colour, size }]) => {
    const dot = make("i", "");
    dot.style.background = colour;
    return make("li", "", dot, name, make("small", "", size > 1 ? count(size) : ""));
  });
  if (groups.size > LISTED_GROUPS) items.push(make("li", "", make("small", "", "and more")));
  return items;
}

export class Legend {
  /** @type {Map<string, {box: HTMLInputElement, total: HTMLElement}>} by the network's name */
  #networks = new Map();

  /**
   * @param {import("./run.js").Run} run
   * @param {() => void} onToggle is called when a network is hidden or shown
   */
  constructor(run, onToggle) {
    /** @type {HTMLElement[]} */
    let listed = [];
    run.watchNodes(() => {
      for (const item of listed) item.remove();
      listed = groupItems(run.scene.nodes);
      element("legend", HTMLElement).prepend(...listed);
    });
    if (!run.hasNamedNetworks) return;
    const plainLinks = element("key-links", HTMLElement);
    plainLinks.hidden = true;
    for (const { name, colour } of run.networks) {
      const box = make("input", "");
      box.type = "checkbox";
      box.checked = true;
      box.addEventListener("change", onToggle);
      const sample = make("i", "link");
      if (colour) sample.style.background = colour;
      const total = make("small", "");
      const label = make("label", "", sample, name, total, box);
      label.title = "Show this network's links";
      plainLinks.before(make("li", "network", label));
      this.#networks.set(name, { box, total });
    }
  }

  /** @param {string} network */
  shows(network) {
    return this.#networks.get(network)?.box.checked ?? true;
  }

  /**
   * @param {import("./live-map.js").Lines[]} lines those of hidden networks too
   * @param {number} failed how many nodes have
   */
  count(lines, failed) {
    const sum = (/** @type {typeof lines} */ some) => {
      return some.reduce((total, { ends }) => total + ends.length / 2, 0);
    };
    const shown = lines.filter((set) => this.shows(set.network));
    write("count-links", count(sum(shown.filter((set) => set.kind !== "cut"))));
    for (const kind of ["lossy", "oneWay", "cut"]) {
      showKey(kind, sum(shown.filter((set) => set.kind === kind)));
    }
    showKey("failed", failed);
    for (const [name, { total }] of this.#networks) {
      write(total, count(sum(lines.filter((set) => set.network === name && set.kind !== "cut"))));
    }
  }
}
