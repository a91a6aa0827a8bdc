// The live page's queries: what their answers say, and how a standing one ends.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";

import { inBothBrowsers } from "./tab.js";

const SCENARIO = `
nodes:
  space: {at: [0, 0], protocols: {sib: {heartbeat: 100ms}}}
  star: {at: [500, 0], protocols: {solar: {star: true}}}
  room: {at: [550, 0], protocols: {solar: {}}}
  lift: {at: [0, 500], protocols: {broker: {streams: {rides: [floor]}}}}
`;
const TRIPLE = "DATA { <x:soup> <x:is> '<b>hot</b>' }";

inBothBrowsers((seat) => {
  describe("queries", () => {
    /** @type {Awaited<ReturnType<typeof seat.desk.up>>} */
    let run;
    /** @type {import("./tab.js").Tab} */
    let tab;

    /**
     * Presses Stop, and has the protocol itself say that it no longer knows the query.
     *
     * @param {string} card
     * @param {string[]} ask a node, its protocol, and the words that go before an id
     */
    async function stop(card, [node, protocol, words]) {
      await tab.press(`${card} button`);
      await tab.sees(`${card} .heading`, /^stopped/);
      assert.deepEqual(await tab.texts(`${card} button`), []);
      const again = run.emud("ask", node, protocol, `${words} ${card.split('"')[1]}`);
      await assert.rejects(again, /no (such )?(subscription|query)/);
    }

    before(async () => {
      await seat.desk.write("four.yaml", SCENARIO);
      run = await seat.desk.up("four.yaml");
      tab = await seat.open(run.url);
    });

    test("a SIB's insert and delete differ, outlast a reload, and Stop unsubscribes", async () => {
      const card = await tab.ask("space", "SUBSCRIBE SELECT ?how { ?dish <x:is> ?how }");
      await tab.sees(`${card} .answer`, "current 0 rows");
      await run.emud("ask", "space", "sib", `INSERT ${TRIPLE}`);
      await tab.sees(`${card} .answer`, /added 1 row .* <b>hot<.b>/);
      await run.emud("ask", "space", "sib", `DELETE ${TRIPLE}`);
      await tab.reload();
      await tab.sees(`${card} .answer`, /removed 1 row .* <b>hot<.b>/);
      await tab.sees(card, /^listening space · sib .* SUBSCRIBE SELECT \?how.* 3 answers/);
      await tab.photograph("subscription");
      await stop(card, ["space", "sib", "UNSUBSCRIBE"]);
    });

    test("Solar's warning and source are shown, and Stop unsubscribes", async () => {
      await run.emud("ask", "star", "solar", "PUBLISH /lab/door {open: 0}");
      const mistyped = await tab.ask("star", "{from: /lab/dor}");
      await tab.sees(`${mistyped} .answer`, /warning: .*\/lab\/dor/);
      const card = await tab.ask("star", "{from: /lab/*}");
      await tab.sees(`${card} .answer`, "subscribed");
      await run.emud("ask", "star", "solar", "PUBLISH /lab/door {open: 1}");
      await tab.sees(`${card} .answer`, /event 1 row .* source: \/lab\/door open 1/);
      await tab.photograph("solar");
      await stop(card, ["star", "solar", "UNSUBSCRIBE"]);
    });

    test("a Solar subscription that stands after a fault can still be stopped", async () => {
      const script = "fn handle(event) { loop {} }";
      const card = await tab.ask("star", `{from: /lab/door, script: '${script}'}`);
      await tab.sees(`${card} .answer`, "subscribed");
      await run.emud("ask", "star", "solar", "PUBLISH /lab/door {open: 2}");
      await tab.sees(card, /^listening .* failed fault .* steps/);
      await stop(card, ["star", "solar", "UNSUBSCRIBE"]);
    });

    test("a gap in a Solar subscription gives its reason", async () => {
      await run.emud("ask", "room", "solar", "PUBLISH /room/lamp {on: 0}");
      const card = await tab.ask("star", "{from: /room/lamp}");
      await tab.sees(`${card} .answer`, "subscribed");
      await run.emud("event", "[kill: room, start: room]");
      await tab.sees(`${card} .answer`, /^partial gap .* gap: \w+/);
    });

    test("answers keep their own query when a later one is refused, and Stop drops it", async () => {
      const card = await tab.ask("lift", "SELECT count(*) FROM rides EVERY 200ms");
      await tab.sees(`${card} .answer`, "brokers: 1");
      await tab.enter("#query-text", "SELEKT");
      await tab.sees("#query-fault", /^Asking lift: .*SELEKT/);
      await tab.sees(card, /^listening lift · broker .* SELECT count/);
      await stop(card, ["lift", "broker", "DROP QUERY"]);
    });

    test("a standing query is suspended with its node, and ends with it", async () => {
      const card = await tab.ask("lift", "SELECT floor FROM rides EVERY 200ms");
      await tab.sees(card, /^listening/);
      await run.emud("event", "pause: lift");
      // More than the page lists, which must not push it out.
      const ask = { node: "lift", ask: { broker: "SELECT 1 FROM rides" } };
      await run.emud("event", JSON.stringify(Array(11).fill(ask)));
      await tab.sees(card, /^suspended .* the node is paused/);
      await run.emud("event", "[kill: lift, start: lift]");
      await tab.sees(card, /^ended .* the node was killed/);
      assert.deepEqual(await tab.texts(`${card} button`), []);
      await tab.photograph("lost-query");
      const late = await fetch(`${run.origin}/api/stop`, {
        method: "POST",
        headers: { Authorization: `Bearer ${new URL(run.url).searchParams.get("token")}` },
        body: JSON.stringify({ id: card.split('"')[1] }),
      });
      assert.match((await late.json()).error, /has ended already/);
    });

    test("a client's subscription outlasts its SIB's restart, and its secret is hidden", async () => {
      await tab.sees(await tab.ask("space", "JOIN ana 'pw'", "JOIN ana '***'"), /^answered/);
      const card = await tab.ask("space", "AS ana: SUBSCRIBE SELECT ?s { ?s <x:likes> ?o }");
      await tab.sees(card, /^listening .* current/);
      await run.emud("event", "kill: space");
      await tab.sees(card, /^suspended .* the node is killed/);
      await run.emud("event", "start: space");
      await tab.sees(card, /^listening .* current .* current/);
      await stop(card, ["space", "sib", "AS ana: UNSUBSCRIBE"]);
    });
  });
});
