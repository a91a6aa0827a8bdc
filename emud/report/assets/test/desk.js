// A user's desk: a scratch folder, the program that EMUD names, and a browser.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

import { extent } from "../recording.js";

/** Only a test that is about to fail waits this long, in milliseconds. */
export const PATIENCE = 90_000;
const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
];
/** npm has left the folder that a relative path was meant from. */
export const PROGRAM = resolve(process.env.INIT_CWD ?? "", process.env.EMUD ?? "");
/** What the camera leaves round a map that it has fitted, in pixels. */
const MARGIN = 28;

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{evaluate: <In, Out>(script: (input: In) => Out, input: In) => Promise<Out>}} Scriptable */

/** @param {string} program */
export function installed(program) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = folders.map((folder) => join(folder, program)).find(existsSync);
  return path ?? assert.fail(`\`${program}\` is not installed; scripts/test installs it`);
}

/**
 * @param {string} what
 * @param {() => Promise<boolean>} condition
 */
export async function until(what, condition, patience = PATIENCE) {
  for (const began = Date.now(); !(await condition()); await sleep(50)) {
    assert.ok(Date.now() - began < patience, `gave up waiting until ${what}`);
  }
}

/**
 * Waits until an element that can be seen has some text in it.
 *
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
export function sees(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/**
 * Where an element is in the window.
 *
 * @param {Page | Scriptable} page
 * @param {string} selector
 * @returns {Promise<{x: number, y: number, width: number, height: number}>}
 */
export async function boxOf(page, selector) {
  const box = await /** @type {Scriptable} */ (page).evaluate((selector) => {
    return document.querySelector(selector)?.getBoundingClientRect().toJSON();
  }, selector);
  return box?.width > 0 ? box : assert.fail(`${selector} is not shown`);
}

/** @param {Page | Scriptable} page */
export function mapBox(page) {
  return boxOf(page, "#map");
}

/**
 * What a report's replay was told.
 *
 * @param {Page | Scriptable} page
 * @returns {Promise<import("../recording.js").Recording>}
 */
export async function recordingOf(page) {
  const read = (/** @type {string} */ id) => document.getElementById(id)?.textContent ?? "";
  return JSON.parse(await /** @type {Scriptable} */ (page).evaluate(read, "recording"));
}

/**
 * Where a place is on a canvas that shows the whole of a recording.
 *
 * @param {{width: number, height: number}} canvas
 * @param {import("../recording.js").Recording} recording
 */
function projection({ width, height }, recording) {
  const { left, right, bottom, top } = extent(recording);
  const scale = Math.min(
    (width - 2 * MARGIN) / (right - left),
    (height - 2 * MARGIN) / (top - bottom),
  );
  return (/** @type {number[]} */ [x, y]) => [
    width / 2 + (x - (left + right) / 2) * scale,
    height / 2 - (y - (bottom + top) / 2) * scale,
  ];
}

/**
 * Where a place is in the window, until the map is panned or zoomed.
 *
 * @param {Page | Scriptable} page
 * @param {import("../recording.js").Recording} recording
 * @param {number[]} place
 * @returns {Promise<[number, number]>}
 */
export async function pixelOf(page, recording, place) {
  const box = await mapBox(page);
  const [across, down] = projection(box, recording)(place);
  return [box.x + across, box.y + down];
}

/**
 * For each place, whether the map has a pixel of about that colour within a pixel of it.
 *
 * @param {Page | Scriptable} page
 * @param {import("../recording.js").Recording} recording
 * @param {{place: number[], colour: string}[]} spots
 * @param {number} [tolerance] in each channel's levels
 */
export async function painted(page, recording, spots, tolerance = 64) {
  const project = projection(await mapBox(page), recording);
  const probes = spots.map(({ place, colour }) => ({
    tolerance,
    pixel: project(place).map(Math.floor),
    channels: [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)),
  }));
  return /** @type {Scriptable} */ (page).evaluate((probes) => {
    const map = /** @type {HTMLCanvasElement} */ (document.getElementById("map"));
    const image = map.getContext("2d")?.getImageData(0, 0, map.width, map.height).data ?? [];
    return probes.map(({ tolerance, pixel: [x, y], channels }) => {
      const near = [-1, 0, 1].flatMap((dy) =>
        [-1, 0, 1].map((dx) => (y + dy) * map.width + x + dx),
      );
      return near.some((at) =>
        channels.every((level, n) => Math.abs(image[4 * at + n] - level) < tolerance),
      );
    });
  }, probes);
}

export class Desk {
  /** @type {string[]} every address that a page has asked for */
  requests = [];
  /** @type {string[]} uncaught errors, and what the content security policy has refused */
  complaints = [];
  /** @type {Set<string>} */
  #runs = new Set();
  #browser;

  static async open() {
    assert.ok(process.env.EMUD, "set EMUD to the path of the emud program");
    const browser = await chromium.launch({ executablePath: installed("chromium"), args: FLAGS });
    return new Desk(await mkdtemp(join(tmpdir(), "emud-web-")), browser);
  }

  /**
   * @param {string} folder
   * @param {import("playwright-core").Browser} browser
   */
  constructor(folder, browser) {
    this.folder = folder;
    this.#browser = browser;
  }

  /** @type {(name: string, content: string) => Promise<void>} */
  write(name, content) {
    return writeFile(join(this.folder, name), content);
  }

  /**
   * Runs emud, and returns what it printed.
   *
   * @param {string[]} words
   */
  async emud(...words) {
    return (await promisify(execFile)(PROGRAM, words, { cwd: this.folder })).stdout;
  }

  /**
   * Runs a scenario on `sim`, and returns its report's address.
   *
   * @param {string} scenario
   * @param {string} out
   */
  async simulate(scenario, out = "out") {
    await this.emud("up", scenario, "--backend", "sim", "--out", out);
    return this.reportIn(out);
  }

  /**
   * The address of a results folder's report.
   *
   * @param {string} folder
   */
  reportIn(folder) {
    return pathToFileURL(resolve(this.folder, folder, "report.html")).href;
  }

  /**
   * Starts a run that lasts until it is brought down.
   *
   * @param {string} scenario
   * @param {string[]} flags
   */
  async up(scenario, ...flags) {
    const name = `${basename(this.folder)}-${basename(scenario, ".yaml")}`.toLowerCase();
    const always = ["-d", "--web", "--name", name, "--out", name];
    if (!flags.includes("--duration")) always.push("--duration", "10m");
    const printed = await this.emud("up", scenario, ...always, "--set", "expect=[]", ...flags);
    this.#runs.add(name);
    const url = new URL(printed.trim().split("\n")[1]);
    const headers = { Authorization: `Bearer ${url.searchParams.get("token")}` };
    return {
      name,
      url: url.href,
      origin: url.origin,
      /** @param {string} route */
      get: async (route) => (await fetch(`${url.origin}/api/${route}`, { headers })).json(),
      /** @type {(a: string, b: string) => Promise<import("../api.js").LinkReport[]>} */
      link: async (a, b) => JSON.parse(await this.emud("link", a, b, "--run", name, "--json")),
      /** @param {string[]} words a live command, without `--run` */
      emud: (...words) => this.emud(...words, "--run", name),
      /** @param {number} status what `emud down` is to exit with */
      down: (status = 0) => this.#down(name, status),
    };
  }

  /**
   * Opens a page, and waits until a live one has heard from its run.
   *
   * @param {string} url
   */
  async visit(url) {
    const page = await this.#browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(PATIENCE);
    page.on("request", (request) => this.requests.push(request.url()));
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.on("console", (message) => {
      if (/Content.Security.Policy/.test(message.text())) this.complaints.push(message.text());
    });
    await page.goto(url);
    if (url.startsWith("http")) await sees(page, "#status", /live|refused/);
    return page;
  }

  async close() {
    await this.#browser.close();
    await Promise.all([...this.#runs].map((name) => this.#down(name)));
    await rm(this.folder, { recursive: true });
  }

  /** @param {string} name */
  async #down(name, status = 0) {
    this.#runs.delete(name);
    const fault = await this.emud("down", "--run", name).then(
      () => undefined,
      (error) => error,
    );
    assert.equal(fault?.code ?? 0, status, fault && `${fault.message}${fault.stdout}`);
  }
}
