// The box that puts a query to a node.

import { api } from "./api.js";
import { element } from "./dom.js";
import { onSubmit, reasonOf } from "./faults.js";

/** @type {Record<string, string>} */
const EXAMPLES = {
  cqp: "SELECT r.name FROM restaurant r TIME 3s",
  broker: "SELECT * FROM offers EVERY 2s",
  sib: "SELECT ?thing ?kind { ?thing a ?kind }",
  agents: "MEMBERS",
  solar: "{from: /lab/locator}",
};

export class QueryBox {
  #run;
  #node = element("query-node", HTMLInputElement);
  #protocol = element("query-protocol", HTMLSelectElement);
  #text = element("query-text", HTMLTextAreaElement);

  /** @param {import("./run.js").Run} run */
  constructor(run) {
    this.#run = run;
    const askers = run.scene.nodes.filter(({ protocols }) => protocols.length > 0);
    element("query-card", HTMLElement).hidden = askers.length === 0;
    const first = askers.find(({ moves }) => moves) ?? askers.at(0);
    if (first) this.offer(first);
    this.#node.addEventListener("input", () => this.#listProtocols());
    this.#protocol.addEventListener("change", () => this.#hint());
    onSubmit("query", () => this.#ask());
  }

  /**
   * Makes a node the one to ask, if it can be asked.
   *
   * @param {import("./api.js").Member} node
   */
  offer({ name, protocols }) {
    if (protocols.length === 0) return;
    this.#node.value = name;
    this.#listProtocols();
  }

  #listProtocols() {
    const node = this.#run.find(this.#node.value.trim());
    if (node === undefined) return;
    const [{ protocols }, chosen] = [this.#run.scene.nodes[node], this.#protocol.value];
    const options = protocols.map((name) => new Option(name, name, false, name === chosen));
    this.#protocol.replaceChildren(...options);
    this.#hint();
  }

  #hint() {
    const example = EXAMPLES[this.#protocol.value];
    this.#text.placeholder = example ? `Such as: ${example}` : "";
  }

  async #ask() {
    const node = this.#node.value.trim();
    const query = { node, protocol: this.#protocol.value, text: this.#text.value };
    try {
      await this.#run.change(() => api.ask(query));
    } catch (error) {
      throw new Error(`Asking ${node}: ${reasonOf(error)}`, { cause: error });
    }
    element("answers", HTMLElement).scrollTop = 0;
  }
}
