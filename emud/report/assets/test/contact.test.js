// What the live page says when its run falls silent, comes back, ends or is killed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { until } from "./desk.js";
import { inBothBrowsers } from "./tab.js";

/**
 * Stands for an SSH tunnel to a run's page, which can break.
 *
 * @param {string} target the page's address
 */
async function tunnelTo(target) {
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  const url = new URL(target);
  const port = Number(url.port);
  const tunnel = { url: "", isBroken: false, refused: 0, cut, close };
  const server = createServer((near) => {
    if (tunnel.isBroken) {
      tunnel.refused++;
      return near.destroy();
    }
    const far = connect(port, "127.0.0.1");
    sockets.add(near).add(far);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  function cut() {
    tunnel.isBroken = true;
    for (const socket of sockets) socket.destroy();
  }
  function close() {
    cut();
    server.close();
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = String(/** @type {import("node:net").AddressInfo} */ (server.address()).port);
  tunnel.url = url.href;
  return tunnel;
}

inBothBrowsers((seat) => {
  test("the page outlasts a broken connection and a frozen run, but trusts no killed one", async (t) => {
    await seat.desk.write("pair.yaml", "nodes: {a: {at: [0, 0]}, b: {at: [50, 0]}}");
    const run = await seat.desk.up("pair.yaml");
    const [{ pid, folder }] = JSON.parse(await run.emud("ps", "--json"));
    const tunnel = await tunnelTo(run.url);
    t.after(tunnel.close);
    const tab = await seat.open(tunnel.url);

    tunnel.cut();
    await tab.sees("#status", "no answer");
    await run.emud("event", "cut: [a, b]");
    await until("the page has tried again and again", async () => tunnel.refused > 12);
    await tab.sees("#notice", /^The run does not answer/);
    tunnel.isBroken = false;
    await tab.sees("#event-log", "cut a and b");
    await tab.sees("#status", "live");
    await tab.seesNo("#notice");

    process.kill(pid, "SIGSTOP");
    try {
      await tab.sees("#status", "no answer");
    } finally {
      process.kill(pid, "SIGCONT");
    }
    await tab.sees("#status", "live");

    process.kill(pid, "SIGKILL");
    await tab.sees("#notice", `has no report until you run emud report ${folder}`);
    await tab.photograph("killed");
    assert.doesNotMatch((await tab.texts("#notice"))[0], /has ended/);
    await run.down(2);
    assert.ok(!existsSync(join(folder, "report.html")));
    await tab.close();
  });

  test("at the end, the page gives the outcome and the way to the report", async () => {
    await seat.desk.write("doomed.yaml", "nodes: {a: {command: exit 7}, b: {at: [50, 0]}}");
    const run = await seat.desk.up("doomed.yaml");
    await run.emud("event", "{at: 9m, kill: b}");
    const tab = await seat.open(run.url);
    await tab.sees("#key-failed", "1");
    await run.down(1);
    await tab.sees("#notice", /^The run has ended: failed, .* a: its command exited with status 7/);
    await tab.sees("#status", "ended");
    await tab.sees("#event-plan-section", "Not reached 9:00 kill b");
    const [report] = await tab.texts("#report");
    assert.ok(report.endsWith("/report.html") && existsSync(fileURLToPath(report)), report);
    assert.deepEqual(await tab.texts("#events button:enabled"), []);
    await tab.photograph("ended");
  });
});
