// A live page or a report in either browser. Playwright drives Chromium, and Puppeteer drives Debian's Firefox,
// which has only WebDriver BiDi. A `Tab` keeps to what both can do.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe } from "node:test";

import puppeteer from "puppeteer-core";

import { Desk, installed, PATIENCE, until } from "./desk.js";

/** @typedef {{width: number, height: number}} Size */

/**
 * @typedef {object} Driver a page of either library
 * @property {(url: string) => Promise<unknown>} goto
 * @property {() => Promise<unknown>} reload
 * @property {() => Promise<void>} close
 * @property {(selector: string) => Promise<void>} focus
 * @property {(options: {path: string}) => Promise<unknown>} screenshot
 * @property {<In, Out>(script: (input: In) => Out, input: In) => Promise<Out>} evaluate
 * @property {(selector: string) => Promise<void>} click
 * @property {{click: (x: number, y: number) => Promise<void>}} mouse
 * @property {(size: Size) => Promise<void>} [setViewport] Puppeteer's
 * @property {(size: Size) => Promise<void>} [setViewportSize] Playwright's
 * @property {{press: (key: "Enter") => Promise<void>}} keyboard
 */

export class Tab {
  #page;
  #browser;

  /**
   * @param {unknown} page
   * @param {string} browser
   */
  constructor(page, browser) {
    this.#page = /** @type {Driver} */ (page);
    this.#browser = browser;
  }

  /**
   * @template In, Out
   * @param {(input: In) => Out} script
   * @param {In} [input]
   */
  evaluate(script, input) {
    return this.#page.evaluate(script, /** @type {In} */ (input));
  }

  /** @param {string} selector */
  click(selector) {
    return this.#page.click(selector);
  }

  /** @param {number[]} pixel of the window */
  clickAt([x, y]) {
    return this.#page.mouse.click(x, y);
  }

  /** @param {Size} size */
  async resize(size) {
    await (this.#page.setViewport ?? this.#page.setViewportSize)?.call(this.#page, size);
    await until("the window has its size", async () => (await this.evaluate(() => innerWidth)) === size.width);
    // The page's resize observers run in the next frame, and may move things.
    await this.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  /**
   * The text of each such element that can be seen, with single spaces.
   *
   * @param {string} selector
   */
  texts(selector) {
    return this.#page.evaluate((selector) => {
      const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
      const shown = all.filter((element) => element.checkVisibility());
      return shown.map((element) => element.innerText.replace(/\s+/g, " ").trim());
    }, selector);
  }

  /**
   * Waits until such an element has some text in it.
   *
   * @param {string} selector
   * @param {string | RegExp} wanted
   */
  async sees(selector, wanted) {
    /** @type {string[]} */
    let texts = [];
    const matches = (/** @type {string} */ text) => {
      return typeof wanted === "string" ? text.includes(wanted) : wanted.test(text);
    };
    await until(`${selector} has ${wanted}`, async () => {
      texts = await this.texts(selector);
      return texts.some(matches);
    }).catch((error) => assert.fail(`${error.message}; it has ${JSON.stringify(texts)}`));
  }

  /** @param {string} selector */
  seesNo(selector) {
    return until(`${selector} is gone`, async () => (await this.texts(selector)).length === 0);
  }

  /**
   * Presses a button by keyboard, since an answer that comes in may move it from under a pointer.
   *
   * @param {string} selector
   */
  async press(selector) {
    await this.seesNo("form[aria-busy=true]");
    await this.sees(`${selector}:enabled`, "");
    await this.#page.focus(selector);
    await this.#page.keyboard.press("Enter");
  }

  /** @type {(box: string, text: string) => Promise<void>} */
  fill(box, text) {
    return this.#page.evaluate(
      ({ box, text }) => {
        const input = /** @type {HTMLInputElement} */ (document.querySelector(box));
        input.focus();
        input.value = text;
        input.dispatchEvent(new InputEvent("input", { inputType: "insertText" }));
      },
      { box, text },
    );
  }

  /** @type {(box: string, text: string) => Promise<void>} */
  async enter(box, text) {
    await this.seesNo("form[aria-busy=true]");
    await this.fill(box, text);
    await this.#page.keyboard.press("Enter");
  }

  /** @param {string} node */
  async inspect(node) {
    await this.enter("#find-text", node);
    await this.sees("#node-name", node);
  }

  /**
   * Puts a query to a node that runs one protocol.
   *
   * @param {string} node
   * @param {string} text
   * @param {string} shown the text as its card has it, which no other card may
   * @returns {Promise<string>} the selector of its card
   */
  async ask(node, text, shown = text) {
    await this.fill("#query-node", node);
    await this.enter("#query-text", text);
    await this.sees(".query > code", shown);
    const id = await this.#page.evaluate((shown) => {
      const texts = [...document.querySelectorAll(".query > code")];
      return texts.find((text) => text.textContent === shown)?.parentElement?.dataset.id;
    }, shown);
    return `.query[data-id="${id}"]`;
  }

  async reload() {
    await this.#page.reload();
    await this.sees("#status", "live");
  }

  close() {
    return this.#page.close();
  }

  /**
   * Keeps a picture in the folder that EMUD_SCREENSHOTS names, if any.
   *
   * @param {string} name
   */
  async photograph(name) {
    const folder = process.env.EMUD_SCREENSHOTS;
    if (folder) await this.#page.screenshot({ path: join(folder, `${name}-${this.#browser}.png`) });
  }
}

/** @typedef {{desk: Desk, open: (url: string) => Promise<Tab>}} Seat it is set before the tests run */

/**
 * Has a suite run once in each browser.
 *
 * @param {(seat: Seat) => void} suite
 */
export function inBothBrowsers(suite) {
  for (const name of ["chromium", "firefox"]) {
    describe(`in ${name}`, () => {
      const seat = /** @type {Seat} */ ({});
      /** @type {import("puppeteer-core").Browser | undefined} */
      let firefox;
      before(async () => {
        seat.desk = await Desk.open();
        firefox = name === "firefox" ? await launchFirefox() : undefined;
        seat.open = async (url) => {
          if (!firefox) return new Tab(await seat.desk.visit(url), name);
          const page = await firefox.newPage();
          page.setDefaultTimeout(PATIENCE);
          page.on("pageerror", (error) => void seat.desk.complaints.push(String(error)));
          page.on("request", (request) => {
            // Playwright lists none of these, which hold their own content.
            if (!request.url().startsWith("data:")) seat.desk.requests.push(request.url());
          });
          await page.goto(url);
          const tab = new Tab(page, name);
          if (url.startsWith("http")) await tab.sees("#status", "live");
          return tab;
        };
      });
      suite(seat);
      after(async () => {
        await firefox?.close();
        await seat.desk.close();
        assert.deepEqual(seat.desk.complaints, []);
      });
    });
  }
}

function launchFirefox() {
  return puppeteer.launch({
    browser: "firefox",
    executablePath: installed("firefox-esr"),
    defaultViewport: { width: 1440, height: 900 },
    timeout: PATIENCE,
    // Firefox then connects to nothing but loopback.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
  });
}
