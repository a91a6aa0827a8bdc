// Named networks, on the live page and in the replay.

import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";

import { Desk, mapBox, pixelOf, recordingOf, sees, until } from "./desk.js";

/** The drone is 50 m from the base on the ground, and 130 m through the air. */
const SCENARIO = `
medium: {range: 125m}
networks:
  lora: {range: 140m, rate: 64kbit, delay: 20ms}
  lan: {wired: true, rate: 100Mbit, subnet: 192.168.1.0/24}
nodes:
  base: {at: [0, 0], networks: {default: {}, lora: {}, lan: {address: 192.168.1.1}}}
  rover: {at: [100, 0], networks: [default, lora]}
  drone: {at: [-50, 0, 120], networks: [default, lora]}
  server: {at: [0, -60], networks: [lan]}
`;
/** A place on the straight line between the base and the rover, and one on that to the drone. */
const [TO_ROVER, TO_DRONE] = [
  [50, 0],
  [-25, 0],
];

/** @type {Desk} */
let desk;
/** @type {import("playwright-core").Page} */
let page;
/** @type {import("../recording.js").Recording} */
let recording;

/**
 * Where in the window a network's line passes above or below a place, if it does.
 *
 * @param {string} network
 * @param {number[]} place
 * @returns {Promise<[number, number] | undefined>}
 */
async function lineNear(network, place) {
  const colour = recording.networks.find(({ name }) => name === network)?.colour ?? "#33415c";
  const ink = [1, 3, 5].map((at) => 255 - parseInt(colour.slice(at, at + 2), 16));
  const box = await mapBox(page);
  const [x, y] = await pixelOf(page, recording, place);
  const top = Math.round(y) - 12;
  const column = await page.evaluate(
    ([across, down]) => {
      const map = /** @type {HTMLCanvasElement} */ (document.getElementById("map"));
      return [...(map.getContext("2d")?.getImageData(across, down, 1, 24).data ?? [])];
    },
    [x - box.x, top - box.y],
  );
  for (let row = 0; 4 * row < column.length; row++) {
    // A thin line covers only a share of a pixel, and the rest is white.
    const seen = column.slice(4 * row, 4 * row + 3).map((level) => 255 - level);
    const share = seen[0] / ink[0];
    if (share > 0.4 && seen.every((level, at) => Math.abs(level - share * ink[at]) < 8)) {
      return [x, top + row + 0.5];
    }
  }
  return undefined;
}

/** @type {(place: number[], networks: string[]) => Promise<void>} */
function seesLines(place, networks) {
  return until(`the lines at ${place} are those of ${networks}`, async () => {
    const drawn = [];
    for (const network of ["default", "lora"]) {
      if (await lineNear(network, place)) drawn.push(network);
    }
    return drawn.join() === networks.join();
  });
}

/** @param {string} network */
function seesLinkOn(network) {
  return until(`the link on ${network} is shown`, async () => {
    return (await page.isVisible("#link")) && (await page.inputValue("#link-network")) === network;
  });
}

before(async () => {
  desk = await Desk.open();
});
after(() => desk.close());

describe("the live page of a run with named networks", () => {
  /** @type {Awaited<ReturnType<Desk["up"]>>} */
  let run;
  /** @type {(network: string) => Promise<import("../api.js").LinkReport>} */
  const link = (network) => run.get(`link?from=base&to=rover&network=${network}`);
  const clickLine = async (/** @type {string} */ network) => {
    await seesLines(TO_ROVER, ["default", "lora"]);
    await page.mouse.click(...((await lineNear(network, TO_ROVER)) ?? assert.fail(network)));
    await seesLinkOn(network);
  };
  const clickNode = async (/** @type {number[]} */ place) => {
    await page.mouse.click(...(await pixelOf(page, recording, place)));
  };

  before(async () => {
    await desk.write("radios.yaml", SCENARIO);
    run = await desk.up("radios.yaml");
    recording = await run.get("scene");
    page = await desk.visit(run.url);
  });
  beforeEach(async () => {
    await page.goto(run.url);
    await sees(page, "#status", "live");
  });
  after(() => assert.deepEqual(desk.complaints, []));

  test("the legend counts each network's links, and hides them", async () => {
    const rows = await page.locator("#legend .network").allTextContents();
    assert.deepEqual(rows, ["default1", "lora2", "lan1"]);
    await sees(page, "#charts strong", /^8$/);
    await seesLines(TO_ROVER, ["default", "lora"]);
    await seesLines(TO_DRONE, ["lora"]);
    await page.getByRole("checkbox", { name: "lora" }).uncheck();
    await seesLines(TO_ROVER, ["default"]);
    await seesLines(TO_DRONE, []);
    await page.getByRole("checkbox", { name: "lora" }).check();
    await page.getByRole("checkbox", { name: "default" }).uncheck();
    await seesLines(TO_ROVER, ["lora"]);
    await page.mouse.click(...(await pixelOf(page, recording, TO_ROVER)));
    await seesLinkOn("lora");
  });

  for (const [network, other] of [
    ["lora", "default"],
    ["default", "lora"],
  ]) {
    test(`a click on a line of ${network} lets it be cut and restored alone`, async () => {
      await clickLine(network);
      await page.click("#cut");
      await sees(page, "#link-state", "cut");
      assert.deepEqual([(await link(network)).cut, (await link(other)).cut], [true, false]);

      await page.selectOption("#link-network", other);
      await page.click("#cut");
      await sees(page, "#key-cut", /2$/);
      await page.click("#restore");
      await sees(page, "#link-state", "up");
      assert.deepEqual([(await link(network)).cut, (await link(other)).cut], [true, false]);

      await page.selectOption("#link-network", network);
      await page.click("#restore");
      await sees(page, "#link-state", "up");
    });
  }

  test("a link's rate is shown, and changed on its network alone", async () => {
    await clickLine("lora");
    const choices = await page.locator("#link-network option").allTextContents();
    assert.deepEqual(choices, ["default", "lora"]);
    await sees(page, "#link-readings", "64 kbit/s");
    const usual = (await link("default")).rate;
    await page.fill("[name=rate]", "9.6");
    await page.press("[name=rate]", "Enter");
    await sees(page, "#link-readings", "9.6 kbit/s");
    assert.deepEqual([(await link("lora")).rate, (await link("default")).rate], [9600, usual]);
  });

  test("a node shows its interfaces, its height and each neighbour's network", async () => {
    await clickNode([-50, 0]);
    await sees(page, "#node-height", "120 m");
    await sees(page, "#neighbours tr", /base.*lora.*130 m/);

    await clickNode([0, 0]);
    await sees(page, "#interfaces", "192.168.1.1 on lan");
    assert.equal(await page.isVisible("#node-height"), false);
    assert.equal(await page.textContent("#node-hears"), "3 nodes");
    assert.equal(await page.locator("#neighbours tr").count(), 4);
    await sees(page, "#neighbours tr", /server.*lan.*–/);
    await page.locator("#neighbours tr", { hasText: /rover.*lora/ }).getByRole("button").click();
    await seesLinkOn("lora");
  });

  test("the overview shows the settings of the network that is chosen", async () => {
    await sees(page, "#medium", "disk, 125m");
    await page.selectOption("#medium-network", "lan");
    await sees(page, "#medium", "192.168.1.0/24");
  });
});

test("a run with nothing on the default network does not list it", async () => {
  const nodes = "nodes: {host: {count: 2, networks: [lan]}}";
  await desk.write("wired.yaml", `networks: {lan: {wired: true}}\n${nodes}`);
  page = await desk.visit((await desk.up("wired.yaml")).url);
  assert.deepEqual(await page.locator("#legend .network").allTextContents(), ["lan1"]);
  await sees(page, "#medium", "wired");
  await page.click("#examples :text('Loss')");
  await page.press("#event-text", "Enter");
  await sees(page, "#event-log", "on lan: loss 20%");
});

test("a run without named networks says nothing of networks", async () => {
  await desk.write("plain.yaml", "nodes: {a: {at: [0, 0]}, b: {at: [50, 0]}}");
  page = await desk.visit((await desk.up("plain.yaml")).url);
  const words = /network|default|wlan0|height/i;
  assert.doesNotMatch(await page.innerText("#desk"), words);
  await page.fill("#find-text", "a");
  await page.press("#find-text", "Enter");
  await sees(page, "#neighbours", "b");
  assert.doesNotMatch(await page.innerText("#desk"), words);
  await page.click("#neighbours button");
  await page.click("#cut");
  await sees(page, "#event-log", "cut a and b");
  assert.doesNotMatch(await page.innerText("#desk"), words);
});

test("the replay draws each network's links while they last", async () => {
  const events = `events:
  - {at: 2s, cut: [base, rover], network: lora}
  - {at: 4s, restore: [base, rover]}
  - {at: 4s, cut: [base, rover], network: default}
`;
  await desk.write("replayed.yaml", `${SCENARIO}${events}duration: 6s\n`);
  page = await desk.visit(await desk.simulate("replayed.yaml"));
  recording = await recordingOf(page);
  await seesLines(TO_ROVER, ["default", "lora"]);
  await seesLines(TO_DRONE, ["lora"]);
  await page.fill("#scrub", "3");
  await seesLines(TO_ROVER, ["default"]);
  await page.fill("#scrub", "5");
  await seesLines(TO_ROVER, ["lora"]);
  assert.deepEqual(desk.complaints, []);
});
