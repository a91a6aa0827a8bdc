// The live map's note of a partition, with the button that heals it.

import { element } from "./dom.js";
import { onSubmit } from "./faults.js";
import { namePartition } from "./partition.js";

/** @param {import("./run.js").Run} run */
export function startHeal(run) {
  onSubmit("heal", () => run.apply({ heal: true }));
  run.watch("state", () => {
    const { partition } = run.state;
    element("heal", HTMLElement).hidden = partition === null;
    namePartition(partition);
  });
}
