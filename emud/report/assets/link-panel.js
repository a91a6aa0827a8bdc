// One link: its two directions side by side, and the controls that cut and change it.

import { element, make, setPill, write } from "./dom.js";
import { onSubmit } from "./faults.js";
import { bitRate, count, distance, duration, figure, orDash, percentage } from "./quantities.js";

/** @typedef {import("./api.js").LinkReport} LinkReport */

/** @type {[string, (link: LinkReport) => number | null, (number: number) => string][]} */
const READINGS = [
  ["Power", (link) => link.budget.power, (level) => `${figure(level)} dBm`],
  ["Its antenna", (link) => link.budget.sender_gain, (gain) => `${figure(gain)} dBi`],
  ["Path loss", (link) => link.budget.path_loss, (loss) => `${figure(loss)} dB`],
  ["Walls", (link) => link.budget.walls, count],
  ["Building loss", (link) => link.budget.wall_loss, (loss) => `${figure(loss)} dB`],
  ["Vehicle loss", (link) => link.budget.blockage, (loss) => `${figure(loss)} dB`],
  ["Shadowing", (link) => link.budget.shadowing, (loss) => `${figure(loss)} dB`],
  ["Far antenna", (link) => link.budget.receiver_gain, (gain) => `${figure(gain)} dBi`],
  ["Signal", (link) => link.signal, (level) => `${figure(level)} dBm`],
  ["Above noise", (link) => link.snr, (ratio) => `${figure(ratio)} dB`],
  ["Jamming", (link) => link.jamming, (level) => `${figure(level)} dBm`],
  ["Rate", (link) => link.rate, bitRate],
  ["Delay", (link) => link.delay, duration],
  ["Jitter", (link) => link.jitter, duration],
  ["Loss", (link) => link.loss, percentage],
  ["Delivered", (link) => link.delivered, count],
  ["Lost", (link) => link.dropped.loss, count],
  ["Collided", (link) => link.dropped.collision, count],
  ["Queue drops", (link) => link.dropped.queue, count],
];
/** The unit of a setting that is typed as a bare number. */
const UNITS = { delay: "ms", jitter: "ms", loss: "%", rate: "kbit" };

export class LinkPanel {
  #run;
  #ends = ["", ""];
  #network = element("link-network", HTMLSelectElement);
  #rows = READINGS.map(([label]) => {
    return make("tr", "", make("th", "", label), make("td", "number"), make("td", "number"));
  });

  /**
   * @param {import("./run.js").Run} run
   * @param {(event: object) => Promise<void>} apply
   * @param {(names: string[], network?: string) => void} choose
   */
  constructor(run, apply, choose) {
    this.#run = run;
    element("link-readings", HTMLElement).append(...this.#rows);
    for (const end of [0, 1]) {
      const button = element(`link-end-${end}`, HTMLElement);
      button.addEventListener("click", () => choose([this.#ends[end]]));
    }
    this.#network.addEventListener("change", () => choose(this.#ends, this.#network.value));
    element("link-networks", HTMLElement).hidden = !run.hasNamedNetworks;
    onSubmit("link-actions", (verb) => apply({ [verb]: this.#ends, ...this.#scope }));
    onSubmit("link-change", async () => apply({ link: this.#change() }));
  }

  /** @param {[LinkReport, LinkReport]} directions */
  show(directions) {
    const [there, back] = directions;
    this.#showNetworks(there);
    this.#ends = [there.from, there.to];
    const ways = directions.filter((link) => link.up).length;
    const state = there.cut ? "cut" : ["down", "one way", "up"][ways];
    setPill("link-state", state, ["bad", "doubtful", "good"][ways]);
    const reasons = directions.map(({ from, reason }) => `From ${from}: ${reason}`);
    const why = there.reason === back.reason ? [there.reason] : reasons;
    write("link-reason", why.join("\n"));
    write("link-distance", there.distance === null ? "" : `${distance(there.distance)} apart`);
    // Each keeps its place, so that a second click cannot undo the first.
    element("cut", HTMLButtonElement).disabled = there.cut;
    element("restore", HTMLButtonElement).disabled = !there.cut;
    directions.forEach(({ from, to }, end) => {
      write(`link-end-${end}`, from);
      write(`link-column-${end}`, `from ${from}`);
      write(`link-way-${end}`, `${from} → ${to}`);
    });
    READINGS.forEach(([, read, format], index) => {
      const [row, readings] = [this.#rows[index], directions.map(read)];
      row.hidden = readings.every((reading) => typeof reading !== "number");
      readings.forEach((reading, end) => write(row.cells[end + 1], orDash(reading, format)));
    });
  }

  /** The key that keeps an event to this network, where there are others. */
  get #scope() {
    return this.#run.hasNamedNetworks ? { network: this.#network.value } : {};
  }

  /**
   * Lists the networks that a link's ends share. A refresh leaves the list, which may be open.
   *
   * @param {LinkReport} link
   */
  #showNetworks({ from, to, network }) {
    const choice = this.#network;
    if (from === this.#ends[0] && to === this.#ends[1] && network === choice.value) return;
    const shared = this.#run.sharedNetworks([from, to]);
    choice.replaceChildren(...shared.map((name) => new Option(name, name)));
    choice.value = network;
  }

  /** The `link` event that the form describes. */
  #change() {
    const form = new FormData(element("link-change", HTMLFormElement));
    const settings = Object.entries(UNITS).flatMap(([key, unit]) => {
      const typed = String(form.get(key)).trim();
      return typed ? [[key, /^[\d.]+$/.test(typed) ? typed + unit : typed]] : [];
    });
    if (settings.length === 0) throw new Error("Give a delay, a jitter, a loss or a rate.");
    const [from, to] = form.get("way") === "back" ? this.#ends.toReversed() : this.#ends;
    const ends = form.get("way") === "both" ? { between: [from, to] } : { from, to };
    return { ...ends, ...this.#scope, ...Object.fromEntries(settings) };
  }
}
