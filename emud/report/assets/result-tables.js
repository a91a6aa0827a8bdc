// The report's tables of flows, nodes, outages and events. A row leads to its place in the replay.

import { element } from "./dom.js";
import { reading, timeOfRun } from "./results.js";
import { SortedTable } from "./sorted-table.js";

/** @type {(column: import("./results.js").Column) => import("./sorted-table.js").Field} */
function fieldOf(column) {
  return { ...column, text: (row) => reading(column.values[row], column.unit) };
}

/** @type {(label: string, values: number[]) => import("./sorted-table.js").Field} */
function timeField(label, values) {
  return { label, values, text: (row) => timeOfRun(values[row]) };
}

/**
 * The page has no box for a table that the run has no rows for.
 *
 * @param {string} id
 * @param {import("./sorted-table.js").Field[]} fields
 * @param {(row: number) => void} onPick
 */
function tableIn(id, fields, onPick) {
  const box = document.getElementById(id);
  return box ? new SortedTable(box, fields, onPick) : undefined;
}

/**
 * @param {import("./results.js").Results} results
 * @param {import("./chooser.js").Chooser} chooser
 * @param {"flows" | "nodes"} kind
 */
function listSubjects(results, chooser, kind) {
  /** @type {import("./sorted-table.js").Field[]} */
  const fields = [{ label: kind === "flows" ? "Flow" : "Node", values: chooser.names[kind] }];
  const { kinds } = results.flows;
  if (kind === "flows" && kinds) fields.push({ label: "Kind", values: kinds });
  fields.push(...results[kind].columns.map(fieldOf));
  const table = tableIn(kind === "flows" ? "flow-table" : "node-table", fields, (index) => {
    chooser.choose({ kind, index });
    element("replay", HTMLElement).scrollIntoView();
  });
  chooser.addEventListener("choice", () => {
    table?.mark(chooser.subject?.kind === kind ? chooser.subject.index : undefined);
  });
}

/**
 * Lists those of the chosen flow, or of the flows that begin or end at the chosen node.
 *
 * @param {import("./results.js").Results} results
 * @param {import("./chooser.js").Chooser} chooser
 * @param {import("./replay.js").Replay} replay
 */
function listOutages({ outages, flows }, chooser, replay) {
  const fields = [
    timeField("Start", outages.starts),
    { label: "Flow", values: outages.flows.map((flow) => chooser.names.flows[flow]) },
    fieldOf({ label: "Recovery", hint: "", unit: "seconds", values: outages.recoveries }),
  ];
  const table = tableIn("outage-table", fields, (row) => {
    chooser.choose({ kind: "flows", index: outages.flows[row] });
    replay.seek(outages.starts[row]);
    table?.mark(row);
    element("replay", HTMLElement).scrollIntoView();
  });
  if (!table) return;
  chooser.addEventListener("choice", () => {
    const { subject } = chooser;
    const rows = [...outages.flows.keys()].filter((row) => {
      const flow = outages.flows[row];
      if (subject?.kind === "flows") return flow === subject.index;
      return !subject || flows.from[flow] === subject.index || flows.to[flow] === subject.index;
    });
    table.list(rows);
    element("outage-table", HTMLElement).closest("figure")?.toggleAttribute("hidden", rows.length === 0);
  });
}

/** @param {import("./replay.js").Replay} replay */
function listEvents(replay) {
  const { events } = replay.recording;
  const times = events.map(({ time }) => time);
  const fields = [timeField("Time", times), { label: "Event", values: events.map(({ text }) => text) }];
  const table = tableIn("event-table", fields, (row) => {
    replay.seek(times[row]);
    table?.mark(row);
  });
}

/**
 * @param {import("./results.js").Results} results
 * @param {import("./chooser.js").Chooser} chooser
 * @param {import("./replay.js").Replay} replay
 */
export function fillTables(results, chooser, replay) {
  listSubjects(results, chooser, "flows");
  listSubjects(results, chooser, "nodes");
  listOutages(results, chooser, replay);
  listEvents(replay);
}
