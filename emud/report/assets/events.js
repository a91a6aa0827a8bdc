// The box that takes any event as text, and the log of those that have happened.

import { element, make } from "./dom.js";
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
 * What has happened so far, the newest first.
 *
 * @param {import("./run.js").Run} run
 */
function recent({ scene, state, applied }) {
  const past = scene.events.filter(({ time }) => time <= state.time).slice(-SHOWN_EVENTS);
  // The scene lists an event of this page's only once it has been fetched again.
  const unlisted = applied.slice(-SHOWN_EVENTS).filter(({ time, text }) => {
    return !past.some((event) => event.text === text && Math.abs(event.time - time) < 0.01);
  });
  return [...past, ...unlisted]
    .sort((a, b) => a.time - b.time)
    .slice(-SHOWN_EVENTS)
    .reverse();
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
    await run.apply(text);
    if (box.value === text) box.value = "";
  });

  let shown = "";
  run.watch("state", () => {
    const events = recent(run);
    if (shown === JSON.stringify(events)) return;
    shown = JSON.stringify(events);
    const items = events.map(({ time, text }) => {
      return make("li", "", make("time", "", clockFace(time)), make("span", "", text));
    });
    element("event-log", HTMLElement).replaceChildren(...items);
  });
}
