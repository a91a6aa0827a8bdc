// The live page shows the run's present state, and the same after a reload.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";

import { inBothBrowsers } from "./tab.js";

const SCENARIO = `
medium: {propagation: {model: disk, range: 125m}}
nodes:
  west: {at: [0, 0]}
  east: {at: [100, 0]}
  quitter: {at: [0, 300], command: 'test -e {dir}/ran && exec sleep 600; touch {dir}/ran; exit 3'}
  finisher: {at: [300, 300], command: 'true'}
`;

inBothBrowsers((seat) => {
  describe("the state", () => {
    /** @type {Awaited<ReturnType<typeof seat.desk.up>>} */
    let run;
    /** @type {import("./tab.js").Tab} */
    let tab;

    before(async () => {
      await seat.desk.write("four.yaml", SCENARIO);
      run = await seat.desk.up("four.yaml");
      tab = await seat.open(run.url);
    });

    test("a medium event shows in the medium's panel, and lossy links count as links", async () => {
      await tab.enter("#event-text", "medium: {loss: 20%, range: 150m}");
      await tab.sees("#medium", /disk, 150m .* Loss 20%$/);
      await tab.sees("#key-lossy", /1$/);
      await tab.sees("#key-links", /^links ?1$/);
      await tab.enter("#event-text", "{node: east, medium: {delay: 30ms}}");
      await tab.sees("#event-log", "delay 30ms");
      await tab.reload();
      await tab.sees("#medium", /Delay \w+; 30ms for east .* Loss 20%$/);
    });

    test("a partition shows on the map and among a node's neighbours until it is healed", async () => {
      await run.emud("event", "partition: [[west], [east]]");
      await tab.reload();
      await tab.sees("#partition", /In force: partition .*west.*east/);
      await tab.inspect("west");
      await tab.sees("#neighbours", /^east 100 m partition$/);
      await tab.photograph("partition");
      await tab.press("#heal button");
      await tab.seesNo("#heal");
      await tab.sees("#neighbours", /^east .* loss$/);
    });

    test("a node that is added can be found and has links, until it is removed", async () => {
      await run.emud("event", "add: {node: guest, at: [-100, 0]}");
      await tab.sees("#facts", /^5 nodes/);
      await tab.sees("#legend", /guest/);
      await tab.inspect("guest");
      await tab.sees("#neighbours", /^west 100 m/);
      await run.emud("event", "remove: guest");
      await tab.sees("#node-hears", "0 nodes");
    });

    test("a cut neighbour stays in the list, and leads to its link", async () => {
      await run.emud("event", "cut: [west, east]");
      await tab.inspect("west");
      await tab.sees("#neighbours", /^east 100 m cut$/);
      await tab.sees("#node-hears", "0 nodes");
      await tab.press("#neighbours button");
      await tab.press("#restore");
      await tab.sees("#link-state", "up");
    });

    test("an event for later is listed apart, and so is the warning that drops it", async () => {
      await tab.enter("#event-text", "{at: 9m, kill: east}");
      await tab.sees("#event-plan", "9:00 kill east");
      await tab.reload();
      await tab.sees("#event-plan-section", "To come 9:00 kill east");
      assert.doesNotMatch((await tab.texts("#event-log")).join(), /kill east/);
      await tab.photograph("pending");
      await tab.enter("#event-text", "kill: east");
      await tab.seesNo("#event-plan");
      await tab.reload();
      await tab.sees("#warnings", /kill east: the event at 540s is dropped/);
    });

    test("a node whose command has exited says so, until it is started again", async () => {
      await tab.inspect("finisher");
      await tab.sees("#node-state.quiet", "exited (0)");
      await tab.inspect("quitter");
      await tab.sees("#node-state.bad", "exited (3)");
      await tab.sees("#node-exit", "its command exited with status 3");
      await tab.sees("#key-failed", /1$/);
      await tab.sees("#warnings", "quitter: its command exited with status 3");
      await tab.photograph("exited");
      await tab.press("#node-actions [value=kill]");
      await tab.press("#node-actions [value=start]");
      await tab.sees("#node-state.good", "running");
      await tab.seesNo("#key-failed");
      await run.down(1);
    });
  });
});
