// Which flow or node the report follows: the list, the search, and the figures of what is chosen.

import { element, isPick, make } from "./dom.js";
import { reading } from "./results.js";

/** Of flows, and of nodes. The search and the tables reach the others. */
const MOST_LISTED = 100;
const MOST_MATCHES = 20;
const SUBJECT_KINDS = /** @type {const} */ (["flows", "nodes"]);

/** It fires `choice` whenever the subject is set. */
export class Chooser extends EventTarget {
  /** @type {import("./results.js").Subject} */
  subject;
  names;
  #results;
  #list = element("subject", HTMLSelectElement);
  #search = element("search", HTMLInputElement);

  /**
   * @param {import("./results.js").Results} results
   * @param {import("./results.js").Names} names
   */
  constructor(results, names) {
    super();
    this.#results = results;
    this.names = names;
    this.#list.addEventListener("change", () => {
      const [word, index] = this.#list.value.split(" ");
      const kind = SUBJECT_KINDS.find((kind) => kind === word);
      this.choose(kind && { kind, index: Number(index) });
    });
    element("whole-run", HTMLElement).addEventListener("click", () => this.choose(undefined));
    this.#search.addEventListener("input", (event) => {
      if (isPick(event) && this.#search.value) this.#find();
      else this.#suggest();
    });
    element("chooser", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.#find();
    });
  }

  /** @param {import("./results.js").Subject} subject */
  choose(subject) {
    this.subject = subject;
    this.#fillList();
    this.#showFigures();
    element("whole-run", HTMLElement).hidden = !subject;
    element("unfound", HTMLElement).hidden = true;
    this.dispatchEvent(new Event("choice"));
  }

  #fillList() {
    const { subject } = this;
    this.#list.replaceChildren(new Option("The whole run", ""));
    for (const kind of SUBJECT_KINDS.filter((kind) => this.names[kind].length > 0)) {
      const names = this.names[kind];
      const listed = [...names.slice(0, MOST_LISTED).keys()];
      if (subject?.kind === kind && subject.index >= MOST_LISTED) listed.push(subject.index);
      const group = make("optgroup", "", ...listed.map((at) => new Option(names[at], `${kind} ${at}`)));
      group.label = kind === "flows" ? "Flows" : "Nodes";
      if (names.length > MOST_LISTED) group.label += `, the first ${MOST_LISTED}`;
      this.#list.append(group);
    }
    this.#list.value = subject ? `${subject.kind} ${subject.index}` : "";
  }

  #showFigures() {
    const list = element("subject-figures", HTMLElement);
    list.replaceChildren();
    if (!this.subject) return;
    for (const { label, unit, values } of this.#results[this.subject.kind].columns) {
      const value = values[this.subject.index];
      if (value !== null) list.append(make("li", "", `${label} `, make("b", "", reading(value, unit))));
    }
  }

  /** The first few whose names hold the text: one that is just that, then nodes, then flows. */
  #matches() {
    const text = this.#search.value.trim().toLowerCase().replace(/\s*->\s*/, " → ");
    /** @type {NonNullable<import("./results.js").Subject>[]} */
    const found = [];
    for (const kind of text ? SUBJECT_KINDS.toReversed() : []) {
      this.names[kind].forEach((name, index) => {
        const lower = name.toLowerCase();
        if (lower === text) found.unshift({ kind, index });
        else if (found.length < MOST_MATCHES && lower.includes(text)) found.push({ kind, index });
      });
    }
    return found;
  }

  #suggest() {
    const options = this.#matches().map(({ kind, index }) => new Option("", this.names[kind][index]));
    element("matches", HTMLElement).replaceChildren(...options);
  }

  #find() {
    const [first] = this.#matches();
    const text = this.#search.value.trim();
    if (first || !text) return this.choose(first);
    const unfound = element("unfound", HTMLElement);
    unfound.textContent = `Nothing is named like “${text}”.`;
    unfound.hidden = false;
  }
}
