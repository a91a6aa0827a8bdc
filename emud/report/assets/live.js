// The page of `emud up --web`: joins the run, and wires the map to the panels.

import { Refusal } from "./api.js";
import { startCharts } from "./charts.js";
import { element, write } from "./dom.js";
import { startEvents } from "./events.js";
import { onSubmit, reasonOf } from "./faults.js";
import { takeGestures } from "./gestures.js";
import { Inspector } from "./inspector.js";
import { count } from "./quantities.js";
import { QueryBox } from "./query.js";
import { clockFace } from "./recording.js";
import { DEFAULT_NETWORK, Run } from "./run.js";
import { LiveMap } from "./live-map.js";

/**
 * Says why the page has stopped, and turns off what needs the run.
 *
 * @param {unknown} error
 * @param {string} otherwise what to say unless the server has given a reason
 */
function giveNotice(error, otherwise) {
  const wrongToken =
    "This address lacks the run's token, or has a wrong one. " +
    "Open the whole address that “emud up” printed; “emud ps” shows it again.";
  const isShutOut = error instanceof Refusal && error.status === 401;
  write("notice", isShutOut ? wrongToken : otherwise);
  element("status", HTMLElement).className = "pill bad";
  write("status", isShutOut ? "refused" : "ended");
  for (const controls of document.querySelectorAll("fieldset")) controls.disabled = true;
}

/** @param {Run} run */
function startHeader(run) {
  const { name, backend, nodes } = run.scene;
  document.title = `${name} · emud`;
  write("name", name);
  write("facts", `${count(nodes.length)} ${nodes.length === 1 ? "node" : "nodes"} on ${backend}`);
  write("status", "live");
  element("status", HTMLElement).className = "pill good";
  run.watch("state", () => {
    const { time } = run.state;
    const { end } = run.scene;
    const progress = element("progress", HTMLProgressElement);
    progress.hidden = end === Infinity;
    progress.value = time / end || 0;
    write("clock", progress.hidden ? clockFace(time) : `${clockFace(time)} / ${clockFace(end)}`);
  });
}

/**
 * @param {Run} run
 * @param {(node: number) => void} onFound
 */
function startSearch(run, onFound) {
  const [box, names] = [element("find-text", HTMLInputElement), element("names", HTMLElement)];
  for (const { name } of run.scene.nodes) names.append(new Option(name));
  onSubmit("find", async () => {
    const typed = box.value.trim();
    const isLike = (/** @type {{name: string}} */ { name }) => {
      return name.toLowerCase().includes(typed.toLowerCase());
    };
    const node = run.find(typed) ?? run.scene.nodes.findIndex(isLike);
    if (node < 0) throw new Error(`No node's name has “${typed}” in it.`);
    onFound(node);
  });
  box.addEventListener("input", (event) => {
    write("find-fault", "");
    // A pick from the list is not typing, and needs no Enter.
    const isPick = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (isPick && box.value) box.form?.requestSubmit();
  });
}

/** @param {Run} run */
function startPage(run) {
  for (const id of ["desk", "find", "timing"]) element(id, HTMLElement).hidden = false;
  const choose = (/** @type {number[]} */ nodes, network = DEFAULT_NETWORK) => {
    write("map-fault", "");
    liveMap.mark(nodes, network);
    inspector.show(nodes, network);
    if (nodes.length === 1) queryBox.offer(run.scene.nodes[nodes[0]]);
  };
  const [liveMap, inspector, queryBox] = [
    new LiveMap(run),
    new Inspector(run, choose),
    new QueryBox(run),
  ];
  takeGestures(run, liveMap, choose);
  startHeader(run);
  startSearch(run, (node) => {
    choose([node]);
    liveMap.visit(node);
  });
  startCharts(run);
  startEvents(run);
}

try {
  const run = await Run.join();
  startPage(run);
  const error = await run.follow();
  const words = "The run has ended. This is its last state; its results folder has the report.";
  giveNotice(error, words);
} catch (error) {
  giveNotice(error, `The run cannot be shown. ${reasonOf(error)}`);
}
