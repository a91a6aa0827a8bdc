// The live page of a run on netem. That needs Debian's kernel, so the run is in the virtual machine,
// and the browser reaches it through a forwarded port.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Desk, PROGRAM, until } from "./desk.js";
import { Tab } from "./tab.js";

const IN_VM = fileURLToPath(new URL("../../../../scripts/in-vm", import.meta.url));
/** What that exits with if the virtual machine cannot be had. */
const NO_MACHINE = 125;
const SCENARIO = `
duration: 10m
medium: {propagation: {model: disk, range: 125m}}
nodes:
  lift: {at: [0, 0], protocols: {broker: {streams: {rides: [floor]}}}}
  hall: {at: [100, 0], protocols: {broker: {}}}
  quitter: {at: [0, 300], command: exit 3}
`;
/** The guest says where the page is, and is told when to go on, by files in the shared folder. */
const GUEST = `
"$1" up netem.yaml --backend netem -d --web="$2" --out /tmp/out >started || exit
until [ -e down ]; do sleep 0.2; done
"$1" down
until [ -e off ]; do sleep 0.2; done
`;

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return String(port);
}

test("the page tells the same of a run on netem", async (t) => {
  const desk = await Desk.open();
  await desk.write("netem.yaml", SCENARIO);
  await desk.write("started", "");
  const port = await freePort();
  const machine = spawn(IN_VM, ["sh", "-c", GUEST, "sh", PROGRAM, port], {
    cwd: desk.folder,
    env: { ...process.env, VM_SHARE: desk.folder, VM_PORT: port, VM_TIMEOUT: "600" },
    stdio: ["ignore", "ignore", "inherit"],
  });
  const exited = once(machine, "exit");
  t.after(async () => {
    await Promise.all([desk.write("down", ""), desk.write("off", "")]);
    await exited;
    await desk.close();
  });
  let url = "";
  // It may have to fetch its kernel, and its own time-out ends a hang.
  const hasStarted = async () => {
    url = (await readFile(join(desk.folder, "started"), "utf8")).match(/http.*(?=\n)/)?.[0] ?? "";
    return url !== "" || machine.exitCode !== null;
  };
  await until("the run has started", hasStarted, Infinity);
  if (machine.exitCode === NO_MACHINE && !process.env.CI) {
    console.error("SKIPPED the page of a run on netem: the virtual machine does not start here");
    return t.skip("the virtual machine does not start here");
  }
  assert.equal(machine.exitCode, null);

  const tab = new Tab(await desk.visit(url), "chromium");
  await tab.sees("#facts", "3 nodes on netem");
  await tab.inspect("quitter");
  await tab.sees("#node-state.bad", "exited (3)");

  const card = await tab.ask("lift", "SELECT count(*) FROM rides EVERY 1s");
  await tab.sees(`${card} .answer`, "brokers: 2");
  await tab.enter(
    "#event-text",
    "[{medium: {loss: 20%}}, {partition: [[lift]]}, {at: 9m, kill: hall}]",
  );
  await tab.sees("#event-plan", "9:00 kill hall");
  await tab.reload();
  await tab.sees("#medium", /Loss 20%$/);
  await tab.sees("#partition", "lift");
  await tab.sees(`${card} .answer`, "missed: 1");
  await tab.press(`${card} button`);
  await tab.sees(card, /^stopped/);

  await tab.press("#heal button");
  await tab.sees("#key-links", /^links ?1$/);
  await tab.enter("#event-text", "cut: [lift, hall]");
  await tab.inspect("lift");
  await tab.sees("#neighbours", "hall 100 m cut");
  await tab.photograph("netem");

  await desk.write("down", "");
  await tab.sees("#notice", /^The run has ended: failed.* file:...tmp.out.report.html/);
  assert.deepEqual(desk.complaints, []);
});
