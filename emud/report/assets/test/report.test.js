// The report's charts and tables, and how they are tied to its replay.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { afterEach, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";

import { boxOf, painted, pixelOf, recordingOf } from "./desk.js";
import { inBothBrowsers } from "./tab.js";

/** @typedef {import("./tab.js").Tab} Tab */

// Each flow sends 180 datagrams in 18 s, straight to its receiver. The cut takes 40 of a's, although
// the way round the ring is open. The partition takes 20 of each flow's, and leaves no path.
const RING = `
duration: 20s
drain: 2s
medium: {range: 125m, rate: 2Mbit, delay: 2ms}
nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}, c: {at: [100, 100]}, d: {at: [0, 100]}}
traffic:
  - {from: a, to: b, rate: 10/s, size: 458B}
  - {from: c, to: d, rate: 10/s, size: 458B}
events:
  - {at: 4s, cut: [a, b]}
  - {at: 8s, restore: [a, b]}
  - {at: 10s, partition: [[a, d], [b, c]]}
  - {at: 12s, heal: true}
  - {at: 14s, link: {from: b, to: c, loss: 10%}}
  - {at: 16s, link: {from: b, to: c, loss: 9%}}
`;
const FIRST_SIDE = "#e69f00";
const SECOND_SIDE = "#7b3fb5";
const RELEASED = fileURLToPath(new URL("../../../tests/released/0.1.0/run", import.meta.url));

/** @type {(tab: Tab, id: string, value: string, event: string) => Promise<void>} */
function enter(tab, id, value, event) {
  return tab.evaluate(
    ([id, value, event]) => {
      const control = /** @type {HTMLInputElement} */ (document.getElementById(id));
      control.value = value;
      if (event === "submit") control.form?.requestSubmit();
      else control.dispatchEvent(new Event(event));
    },
    [id, value, event],
  );
}

/** @type {(tab: Tab, time: number) => Promise<void>} */
const seek = (tab, time) => enter(tab, "scrub", String(time), "input");
/** @type {(tab: Tab, text: string) => Promise<void>} */
const search = (tab, text) => enter(tab, "search", text, "submit");
/** @type {(tab: Tab, chart: number) => Promise<string[]>} */
const readouts = (tab, chart) => tab.texts(`.time-chart:nth-child(${chart}) .keys li`);
/** @type {(tab: Tab) => Promise<string | undefined>} */
const subject = (tab) => tab.evaluate(() => document.querySelector("#subject option:checked")?.textContent);

/** @type {(tab: Tab, id: string) => Promise<Record<string, string[]>>} */
async function columns(tab, id) {
  const labels = await tab.texts(`#${id} th`);
  const cells = await tab.texts(`#${id} td`);
  const column = (/** @type {number} */ place) => cells.filter((_, at) => at % labels.length === place);
  return Object.fromEntries(labels.map((label, place) => [label, column(place)]));
}

/** @type {(tab: Tab, selector: string) => Promise<boolean>} */
function isInSight(tab, selector) {
  return tab.evaluate((selector) => {
    const box = document.querySelector(selector)?.getBoundingClientRect();
    if (!box) return false;
    const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
    return box.top >= 0 && box.bottom <= innerHeight && Boolean(top?.closest(selector));
  }, selector);
}

inBothBrowsers((seat) => {
  describe("the report", () => {
    /** @type {import("./desk.js").Desk} */
    let desk;
    /** @type {Tab[]} */
    const tabs = [];

    before(async () => {
      desk = seat.desk;
      await simulate("ring", RING);
    });
    afterEach(async () => {
      for (const tab of tabs.splice(0)) await tab.close();
      assert.deepEqual(desk.complaints, []);
      assert.deepEqual(desk.requests.filter((url) => !url.endsWith("/report.html")), []);
    });

    /** @type {(name: string, scenario: string) => Promise<void>} */
    async function simulate(name, scenario) {
      await desk.write(`${name}.yaml`, scenario);
      await desk.simulate(`${name}.yaml`, name);
    }

    /** @param {string} path of a JSON file */
    async function read(path) {
      return JSON.parse(await readFile(resolve(desk.folder, path), "utf8"));
    }

    /** @param {string} folder */
    async function open(folder) {
      const tab = await seat.open(desk.reportIn(folder));
      tabs.push(tab);
      await tab.sees("#clock", "/");
      return tab;
    }

    /**
     * Opens a report of the ring that is made from changed evidence.
     *
     * @param {string} folder
     * @param {(evidence: any) => void} amend
     */
    async function openAmended(folder, amend) {
      await simulate(folder, RING);
      const evidence = await read(`${folder}/evidence.json`);
      amend(evidence);
      await desk.write(`${folder}/evidence.json`, JSON.stringify(evidence));
      const exited = await desk.emud("report", folder).then(() => 0, (error) => error.code);
      assert.equal(exited, evidence.failures.length > 0 ? 1 : 0);
      return open(folder);
    }

    test("the charts tell a missing route from a missing path, for the run and for a flow", async () => {
      const tab = await open("ring");
      await seek(tab, 5.5);
      assert.deepEqual(await readouts(tab, 1), ["a path existed 100%", "delivered 50%"]);
      assert.deepEqual(await readouts(tab, 2), ["no path 0", "no route 10"]);
      await seek(tab, 11.5);
      assert.deepEqual(await readouts(tab, 1), ["a path existed 0%", "delivered 0%"]);
      assert.deepEqual(await readouts(tab, 2), ["no path 20", "no route 0"]);

      await enter(tab, "subject", "flows 1", "change");
      assert.deepEqual(await readouts(tab, 2), ["no path 10"]);
      await seek(tab, 5.5);
      assert.deepEqual(await readouts(tab, 1), ["a path existed 100%", "delivered 100%"]);
      // 500 bytes with their headers take 2 ms to send, and 2 ms to arrive.
      assert.deepEqual(await readouts(tab, 3), ["mean 4 ms"]);
    });

    test("the table of flows has the causes that occurred, and sorts both ways", async () => {
      const tab = await open("ring");
      const flows = await columns(tab, "flow-table");
      assert.deepEqual(flows.Delivery, ["66.7%", "88.9%"]);
      assert.deepEqual(flows["With a path"], ["75%", "100%"]);
      assert.deepEqual(flows["Longest recovery"], ["4 s", "0 s"]);
      assert.deepEqual([flows.Stretch, flows.Jitter], [["1", "1"], ["0 s", "0 s"]]);
      const losses = Object.entries(flows).filter(([label]) => label.startsWith("Lost"));
      assert.deepEqual(losses, [["Lost: no path", ["20", "20"]], ["Lost: no route", ["40", "0"]]]);
      const heading = `#flow-table th:nth-child(${Object.keys(flows).indexOf("Lost: no route") + 1}) button`;
      await tab.click(heading);
      assert.deepEqual((await columns(tab, "flow-table")).Flow, ["c → d", "a → b"]);
      await tab.click(heading);
      assert.deepEqual((await columns(tab, "flow-table")).Flow, ["a → b", "c → d"]);
    });

    test("a click on a chart, a mark, an event or an outage takes the replay there", async () => {
      const tab = await open("ring");
      const where = async () => {
        const cursors = await tab.evaluate(() => {
          const all = [...document.querySelectorAll(".cursor")];
          return all.map((it) => Math.round(parseFloat(/** @type {HTMLElement} */ (it).style.left) / 5));
        });
        return [...new Set(cursors), ...(await tab.texts("#event"))];
      };
      await tab.click("#event-table tbody tr:nth-child(2) button");
      assert.deepEqual(await where(), [8, "0:08 · restore a and b"]);
      await tab.click('.time-chart:first-child .mark[title$="heal"]');
      assert.deepEqual(await where(), [12, "0:12 · heal"]);
      await tab.click("#outage-table tbody tr:first-child button");
      assert.deepEqual([await where(), await subject(tab)], [[4, "0:04 · cut a and b"], "a → b"]);
      assert.deepEqual((await columns(tab, "outage-table")).Recovery, ["4 s", "0 s"]);
      const field = await boxOf(tab, ".field");
      await tab.clickAt([field.x + 0.3 * field.width, field.y + field.height / 2]);
      assert.deepEqual(await where(), [6, "0:04 · cut a and b"]);
    });

    test("a row, the search and the map each choose what the charts and the map show", async () => {
      const tab = await open("ring");
      await tab.click("#flow-table tbody tr:nth-child(2) button");
      assert.equal(await subject(tab), "c → d");
      assert.deepEqual(await tab.texts("#key-flow"), ["the flow's ends"]);
      assert.deepEqual([await isInSight(tab, "#map"), await isInSight(tab, ".field")], [true, true]);

      await search(tab, "D");
      assert.deepEqual(await tab.texts("#node-table .chosen button"), ["d"]);
      await search(tab, "a->b");
      assert.equal(await subject(tab), "a → b");
      await search(tab, "nobody");
      assert.deepEqual(await tab.texts("#unfound"), ["Nothing is named like “nobody”."]);

      const recording = await recordingOf(tab);
      await tab.clickAt(await pixelOf(tab, recording, [100, 100]));
      assert.equal(await subject(tab), "c");
      assert.ok((await tab.texts("#subject-figures li")).includes("Lost here: no path 20"));
      await tab.click("#whole-run");
      assert.equal(await subject(tab), "The whole run");
    });

    test("the legend names a cut and a lossy link only while there is one", async () => {
      const tab = await open("ring");
      const legends = [];
      for (const time of [1, 5, 11, 15, 17]) {
        await seek(tab, time);
        legends.push((await tab.texts(".legend li:has(.link)")).join());
      }
      assert.deepEqual(legends, ["links4", "links3,cut1", "links2", "links4,10% loss or more1", "links4"]);
    });

    test("a partition rings each side in a colour, and is named, until it is healed", async () => {
      const tab = await open("ring");
      const recording = await recordingOf(tab);
      // A ring is 8 pixels from the middle of its node, and no link leads outwards.
      const [[left], [right]] = [await pixelOf(tab, recording, [0, 0]), await pixelOf(tab, recording, [100, 0])];
      const beside = (8 * 100) / (right - left);
      const spots = [0, 100].flatMap((y) => [
        { place: [-beside, y], colour: FIRST_SIDE },
        { place: [100 + beside, y], colour: SECOND_SIDE },
      ]);
      const shownAt = async (/** @type {number} */ time) => {
        await seek(tab, time);
        return [(await tab.texts("#partition")).join(), await painted(tab, recording, spots)];
      };
      assert.deepEqual(await shownAt(9.9), ["", [false, false, false, false]]);
      const [note, rings] = await shownAt(10);
      assert.match(String(note), /^In force: partition .*a.*d.*b.*c/);
      assert.deepEqual(rings, [true, true, true, true]);
      assert.deepEqual(await shownAt(12), ["", [false, false, false, false]]);
    });

    test("past the bound of recorded link changes, a note says that links go by positions", async () => {
      assert.doesNotMatch((await (await open("ring")).texts(".replay > .note")).join(), /too often/);
      const tab = await openAmended("full", (evidence) => {
        const [healing] = evidence.events[3];
        evidence.link_history.full_at = healing;
      });
      await tab.sees(".replay > .note", "Links changed too often to record after 12 s. From then on");
      await seek(tab, 15);
      assert.deepEqual(await tab.texts(".legend li:has(.link)"), ["links4"]);
    });

    test("a failure's time is rounded on the page, but not in its log or in the summary", async () => {
      const failure = { node: "a", cause: "crashed at 12.345s", log_tail: "gave up at 12.344s" };
      const tab = await openAmended("failed", (evidence) => evidence.failures.push(failure));
      assert.deepEqual(await tab.texts(".notice.bad > *"), ["a failed", "crashed at 12.3 s", failure.log_tail]);
      assert.deepEqual((await read("failed/summary.json")).failures, [failure]);
    });

    test("no chart is there twice, and no metric that does not apply", async () => {
      const tab = await open("ring");
      const titles = await tab.texts("figcaption h3");
      assert.deepEqual(titles, [...new Set(titles)]);
      assert.deepEqual(titles.filter((title) => /^Traffic by|^Emulation/.test(title)), ["Traffic by protocol"]);
      const idle = /^net\.|^fidelity\.|collision|broadcasts|untraced|dropped\.host/;
      const shown = await tab.texts("#all-metrics td code");
      assert.ok(shown.includes("traffic.lost.no_route"));
      assert.deepEqual(shown.filter((name) => idle.test(name)), []);
      const { metrics } = await read("ring/summary.json");
      assert.equal(metrics["net.forwarded"].value, 0);
    });

    test("on a narrow screen the map stays above the charts, and nothing runs off the side", async () => {
      const tab = await open("ring");
      await tab.resize({ width: 380, height: 800 });
      const last = ".time-chart:last-child .field";
      await tab.evaluate((last) => document.querySelector(last)?.scrollIntoView({ block: "end" }), last);
      await tab.evaluate(() => scrollBy(0, 20));
      assert.deepEqual([await isInSight(tab, "#map"), await isInSight(tab, last)], [true, true]);
      assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    });

    test("a long table makes a page of rows, and turns to the one that is found", async () => {
      const line = Array.from({ length: 150 }, (_, node) => [100 * node, 0]);
      await simulate("line", `duration: 3s\nnodes: {n: {at: ${JSON.stringify(line)}}}\ntraffic: [{pairs: 30}]`);
      const tab = await open("line");
      assert.deepEqual(await tab.texts("#node-table .pager span"), ["1–12 of 150"]);
      await search(tab, "n-149");
      assert.equal(await subject(tab), "n-149");
      assert.deepEqual((await columns(tab, "node-table")).Node, ["n-144", "n-145", "n-146", "n-147", "n-148", "n-149"]);
    });

    test("names and events stay text, and secrets stay masked", async () => {
      const markup = "</script><!--<img src=x>";
      await simulate("marked", RING);
      const evidence = await read("marked/evidence.json");
      evidence.nodes[0].name = markup;
      evidence.events[0][1] = `${markup} hunter22`;
      const run = await read("marked/run.json");
      run.scenario.nodes.a.environment = { PASSWORD: "hunter22" };
      await desk.write("marked/run.json", JSON.stringify(run));
      await desk.write("marked/evidence.json", JSON.stringify(evidence));
      await desk.emud("report", "marked");
      const tab = await open("marked");
      assert.equal((await columns(tab, "flow-table")).Flow[0], `${markup} → b`);
      assert.equal((await columns(tab, "event-table")).Event[0], `${markup} ***`);
      await search(tab, "<img");
      assert.equal(await subject(tab), markup);
      assert.equal(await tab.evaluate(() => document.images.length), 0);
      assert.doesNotMatch(await readFile(join(desk.folder, "marked/report.html"), "utf8"), /hunter22/);
    });

    test("a release's results open, without the parts that they have no figures for", async () => {
      await desk.emud("report", RELEASED, "--out", "released");
      const tab = await open("released");
      const { nodes } = await read(join(RELEASED, "summary.json"));
      assert.equal((await columns(tab, "node-table")).Node.length, nodes);
      assert.deepEqual(await tab.texts("#outage-table"), []);
      assert.ok(!(await tab.texts(".time-chart h3")).includes("Delivery"));
    });
  });
});
