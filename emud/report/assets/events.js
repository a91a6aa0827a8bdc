// The box that takes any event as text, and the lists of warnings and of events, past and to come.

import { api } from "./api.js";
import { element, make, write } from "./dom.js";
import { onSubmit } from "./faults.js";
import { clockFace } from "./recording.js";

const SHOWN_EVENTS = 50;

/**
 * Events to start from, with this run's names.
 *
 * @param {import("./run.js").Run} run
 */
function examples({ scene: { nodes }, networks, hasNamedNetworks }) {
  const names = nodes.map(({ name }) => JSON.stringify(name));
  const groups = [...new Set(nodes.map(({ group }) => JSON.stringify(group)))];
  const sides = (groups.length > 1 ? groups : names).slice(0, 2).map((side) => `[${side}]`);
  const loss = "medium: {loss: 20%}";
  const medium = hasNamedNetworks
    ? { "Loss on a network": `{network: ${JSON.stringify(networks[0].name)}, ${loss}}` }
    : { "Loss for all": loss };
  return {
    Partition: `partition: [${sides.join(", ")}]`,
    Heal: "heal: true",
    ...medium,
    Move: `move: {node: ${names[0]}, to: [0, 0]}`,
  };
}

/**
 * Keeps a list, and the section round it, showing what `read` gives of the run.
 *
 * @param {import("./run.js").Run} run
 * @param {string} id the list's
 * @param {() => {time: number, text: string}[]} read
 */
function startList(run, id, read) {
  const list = element(id, HTMLElement);
  let shown = "";
  run.watch("state", () => {
    const entries = read();
    if (shown === JSON.stringify(entries)) return;
    shown = JSON.stringify(entries);
    const items = entries.map(({ time, text }) => {
      return make("li", "", make("time", "", clockFace(time)), make("span", "", text));
    });
    list.replaceChildren(...items);
    element(`${id}-section`, HTMLElement).hidden = items.length === 0;
  });
}

/** @param {import("./run.js").Run} run */
export function startEvents(run) {
  const box = element("event-text", HTMLTextAreaElement);
  for (const [label, text] of Object.entries(examples(run))) {
    const button = make("button", "chip", label);
    button.type = "button";
    button.addEventListener("click", () => {
      box.value = text;
      box.focus();
    });
    element("examples", HTMLElement).append(button);
  }
  onSubmit("events", async () => {
    const text = box.value;
    await run.change(() => api.event(text));
    if (box.value === text) box.value = "";
  });

  const hasHappened = (/** @type {{time: number}} */ { time }) => time <= run.state.time;
  startList(run, "warnings", () => run.state.warnings.toReversed());
  startList(run, "event-plan", () => {
    return run.scene.events.filter((event) => !hasHappened(event)).slice(0, SHOWN_EVENTS);
  });
  startList(run, "event-log", () => {
    return run.scene.events.filter(hasHappened).slice(-SHOWN_EVENTS).reverse();
  });
  run.watch("contact", () => write("event-plan-title", run.outcome ? "Not reached" : "To come"));
}
