// The query box: asks a node, and shows the answers as they come.

import { api, Refusal } from "./api.js";
import { element, make, write } from "./dom.js";
import { onSubmit } from "./faults.js";
import { count, duration } from "./quantities.js";
import { clockFace } from "./recording.js";
import { sleep } from "./run.js";

const POLL_MILLISECONDS = 250;
const [SHOWN_ANSWERS, SHOWN_ROWS] = [20, 200];
const TONES = { complete: "good", partial: "doubtful", failed: "bad" };
/** @type {Record<string, string>} */
const EXAMPLES = {
  cqp: "SELECT r.name FROM restaurant r TIME 3s",
  broker: "SELECT * FROM offers EVERY 2s",
  sib: "SELECT ?thing ?kind { ?thing a ?kind }",
  agents: "MEMBERS",
  solar: "{from: /lab/locator}",
};

/** @param {Record<string, unknown>[]} rows */
function tableOf(rows) {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const cell = (/** @type {unknown} */ value) => {
    const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
    return make("td", "", text);
  };
  const head = make("tr", "", ...columns.map((column) => make("th", "", column)));
  const body = rows.map((row) => make("tr", "", ...columns.map((column) => cell(row[column]))));
  return make("div", "wide", make("table", "", head, ...body));
}

/**
 * @param {import("./api.js").Answer} answer
 * @param {boolean} isFirst
 */
function answerOf({ asked, answered, status, error, rows = [] }, isFirst) {
  const amount = rows.length === 1 ? "1 row" : `${count(rows.length)} rows`;
  const when = isFirst ? `in ${duration(answered - asked)}` : `at ${clockFace(answered)}`;
  const rest = rows.length > SHOWN_ROWS ? `; the first ${SHOWN_ROWS} are shown` : "";
  const heading = make(
    "p",
    "",
    make("span", `pill ${TONES[status]}`, status),
    ` ${amount} ${when}${rest}`,
  );
  const shown = make("li", "", heading);
  if (error) shown.append(make("p", "fault bad", error));
  if (rows.length > 0) shown.append(tableOf(rows.slice(0, SHOWN_ROWS)));
  return shown;
}

export class QueryBox {
  #run;
  #node = element("query-node", HTMLInputElement);
  #protocol = element("query-protocol", HTMLSelectElement);
  #text = element("query-text", HTMLTextAreaElement);
  /** @type {string | undefined} the id of the query whose answers are shown */
  #followed;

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
    const [node, protocol, text] = [
      this.#node.value.trim(),
      this.#protocol.value,
      this.#text.value,
    ];
    const { id } = await api.ask({ node, protocol, text });
    this.#follow(id, node);
  }

  /**
   * Shows a query's answers, the newest first, until it is done or another is asked.
   *
   * @param {string} id
   * @param {string} node
   */
  async #follow(id, node) {
    this.#followed = id;
    const list = element("answers", HTMLElement);
    list.replaceChildren();
    write("query-status", `Waiting for ${node}…`);
    for (let seen = 0; !this.#run.isOver; await sleep(POLL_MILLISECONDS)) {
      const reply = await api.answers(id, seen).catch((/** @type {Error} */ error) => error);
      if (this.#followed !== id) return;
      if (reply instanceof Refusal) {
        write("query-fault", reply.message);
        break;
      }
      if (reply instanceof Error) continue;
      const news = reply.answers.slice(-SHOWN_ANSWERS);
      seen = reply.next;
      news.forEach((answer, index) =>
        list.prepend(answerOf(answer, seen - news.length + index === 0)),
      );
      while (list.children.length > SHOWN_ANSWERS) list.lastElementChild?.remove();
      if (reply.done) break;
      if (seen > 0) write("query-status", `${count(seen)} so far, and listening…`);
    }
    if (this.#followed === id) write("query-status", "");
  }
}
