// The run's live queries, whoever has put them, each with its latest answers.

import { answerOf } from "./answer.js";
import { api } from "./api.js";
import { element, make, setPill, write } from "./dom.js";
import { attempt } from "./faults.js";
import { count } from "./quantities.js";
import { clockFace } from "./recording.js";

const SHOWN_ANSWERS = 20;
/** @type {Record<string, string | undefined>} any other state is quiet */
const TONES = { listening: "good", suspended: "doubtful", ended: "doubtful", failed: "bad" };

class QueryCard {
  #run;
  #state = make("span", "");
  #title = make("span", "title");
  #stop = make("button", "chip", "Stop");
  #note = make("p", "facts");
  #answers = make("ul", "answers");
  /** How many of the query's answers have been fetched or passed over. */
  #seen = 0;
  #isFetching = false;

  /**
   * @param {import("./run.js").Run} run
   * @param {import("./api.js").Query} query
   */
  constructor(run, { id, text }) {
    this.#run = run;
    const heading = make("p", "heading", this.#state, this.#title, this.#stop);
    const fault = make("p", "fault bad");
    fault.id = `stop-fault-${id}`;
    this.item = make("li", "query", heading, make("code", "", text), fault, this.#note);
    this.item.append(this.#answers);
    this.item.dataset.id = id;
    this.#stop.addEventListener("click", async () => {
      this.#stop.disabled = true;
      await attempt(fault.id, () => run.change(() => api.stop(id)));
      this.#stop.disabled = false;
    });
  }

  /** @param {import("./api.js").Query} query */
  show(query) {
    const { id, node, protocol, asked, state, reason, standing, answers } = query;
    setPill(this.#state, state, TONES[state] ?? "quiet");
    write(this.#title, `${node} · ${protocol} · ${id} · ${clockFace(asked)}`);
    this.#stop.hidden = !query.can_stop;
    const isBehind = this.#seen < answers;
    const notes = [];
    if (standing && answers > 0)
      notes.push(answers === 1 ? "1 answer" : `${count(answers)} answers`);
    // A failed answer gives its own error.
    if (reason && (state !== "failed" || isBehind)) notes.push(reason);
    if (isBehind && this.#run.isOver) notes.push("the last is in answers.jsonl");
    write(this.#note, notes.join("; "));
    if (isBehind && !this.#isFetching && !this.#run.isOver) this.#fetch(query);
  }

  /** @param {import("./api.js").Query} query */
  async #fetch({ id, answers, standing }) {
    this.#isFetching = true;
    const from = Math.max(this.#seen, answers - SHOWN_ANSWERS);
    // If this fails, the next state has it tried again.
    const reply = await api.answers(id, from).catch(() => undefined);
    this.#isFetching = false;
    if (!reply) return;
    this.#seen = reply.next;
    const list = this.#answers;
    for (const answer of reply.answers.slice(-SHOWN_ANSWERS)) {
      list.prepend(answerOf(answer, standing));
    }
    while (list.children.length > SHOWN_ANSWERS) list.lastElementChild?.remove();
  }
}

/** @param {import("./run.js").Run} run */
export function startQueryList(run) {
  const list = element("answers", HTMLElement);
  /** @type {Map<string, QueryCard>} */
  const cards = new Map();
  run.watch("state", () => {
    // One that ends another shows in that one's state, unless it has failed.
    const queries = run.state.queries.filter(({ stops, state }) => {
      return stops.length === 0 || state === "failed" || state === "scheduled";
    });
    for (const [id, card] of cards) {
      if (queries.some((query) => query.id === id)) continue;
      card.item.remove();
      cards.delete(id);
    }
    for (const query of queries) {
      let card = cards.get(query.id);
      if (!card) {
        card = new QueryCard(run, query);
        cards.set(query.id, card);
        list.prepend(card.item);
      }
      card.show(query);
    }
  });
}
