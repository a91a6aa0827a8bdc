// A table that sorts by any column, and makes elements only for the few rows that it shows.

import { make } from "./dom.js";
import { count } from "./quantities.js";

/**
 * @typedef {object} Field a column
 * @property {string} label
 * @property {string} [hint]
 * @property {string[] | (number | null)[]} values by row
 * @property {(row: number) => string} [text] of a number
 */

const PAGE_ROWS = 12;
const ALPHABET = new Intl.Collator("en", { numeric: true });

/**
 * A row without a value comes last, whichever way the order goes.
 *
 * @param {string | number | null} a
 * @param {string | number | null} b
 * @param {number} direction 1 or -1
 */
function compareCells(a, b, direction) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * ALPHABET.compare(String(a), String(b));
}

export class SortedTable {
  #fields;
  #onPick;
  #headings;
  #body = make("tbody", "");
  #earlier = make("button", "", "Previous");
  #later = make("button", "", "Next");
  #extent = make("span", "");
  #pager = make("div", "pager", this.#extent, this.#earlier, this.#later);
  /** @type {number[]} */
  #rows;
  #first = 0;
  /** @type {{field: Field, direction: number} | undefined} */
  #order;
  /** @type {number | undefined} */
  #marked;

  /**
   * @param {HTMLElement} box
   * @param {Field[]} fields
   * @param {(row: number) => void} onPick
   */
  constructor(box, fields, onPick) {
    this.#fields = fields;
    this.#onPick = onPick;
    this.#rows = [...fields[0].values.keys()];
    this.#headings = fields.map((field) => {
      const heading = make("th", field.text ? "number" : "", make("button", "", field.label));
      heading.title = field.hint ?? "";
      heading.addEventListener("click", () => this.#sortBy(field));
      return heading;
    });
    const head = make("thead", "", make("tr", "", ...this.#headings));
    box.append(make("div", "wide", make("table", "sorted", head, this.#body)), this.#pager);
    this.#earlier.addEventListener("click", () => this.#turnTo(this.#first - PAGE_ROWS));
    this.#later.addEventListener("click", () => this.#turnTo(this.#first + PAGE_ROWS));
    this.#turnTo(0);
  }

  /**
   * Lists only these rows.
   *
   * @param {number[]} rows
   */
  list(rows) {
    this.#rows = rows;
    this.#sort();
  }

  /**
   * Highlights a row, or none, and turns to its page.
   *
   * @param {number | undefined} row
   */
  mark(row) {
    this.#marked = row;
    const place = row === undefined ? -1 : this.#rows.indexOf(row);
    this.#turnTo(place < 0 ? this.#first : place - (place % PAGE_ROWS));
  }

  /** @param {Field} field */
  #sortBy(field) {
    const direction = this.#order?.field === field ? -this.#order.direction : 1;
    this.#order = { field, direction };
    for (const heading of this.#headings) heading.removeAttribute("aria-sort");
    const heading = this.#headings[this.#fields.indexOf(field)];
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    this.#sort();
  }

  #sort() {
    if (this.#order) {
      const { field, direction } = this.#order;
      this.#rows.sort((a, b) => compareCells(field.values[a], field.values[b], direction) || a - b);
    }
    this.#turnTo(0);
  }

  /** @param {number} first */
  #turnTo(first) {
    this.#first = first;
    const shown = this.#rows.slice(first, first + PAGE_ROWS);
    const last = first + shown.length;
    this.#body.replaceChildren(...shown.map((row) => this.#line(row)));
    this.#pager.hidden = this.#rows.length <= PAGE_ROWS;
    this.#extent.textContent = `${count(first + 1)}–${count(last)} of ${count(this.#rows.length)}`;
    this.#earlier.disabled = first === 0;
    this.#later.disabled = last === this.#rows.length;
  }

  /** @param {number} row */
  #line(row) {
    const cells = this.#fields.map(({ values, text }, column) => {
      const words = text ? text(row) : String(values[row]);
      // The button lets a keyboard pick the row.
      return make("td", text ? "number" : "", column === 0 ? make("button", "", words) : words);
    });
    const line = make("tr", row === this.#marked ? "chosen" : "", ...cells);
    line.addEventListener("click", () => this.#onPick(row));
    return line;
  }
}
