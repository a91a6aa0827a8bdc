// The page of `emud up --web`: joins the run, and wires the map to the panels.

import { startCharts } from "./charts.js";
import { element, isPick, write } from "./dom.js";
import { startEvents } from "./events.js";
import { onSubmit } from "./faults.js";
import { takeGestures } from "./gestures.js";
import { startHeal } from "./heal.js";
import { Inspector } from "./inspector.js";
import { count } from "./quantities.js";
import { QueryBox } from "./query.js";
import { startQueryList } from "./query-list.js";
import { clockFace } from "./recording.js";
import { DEFAULT_NETWORK, Run } from "./run.js";
import { showRefusal, showWaiting, startStatus } from "./status.js";
import { LiveMap } from "./live-map.js";

/** @param {Run} run */
function startHeader(run) {
  const { name, backend } = run.scene;
  document.title = `${name} · emud`;
  write("name", name);
  run.watchNodes(() => {
    const { length } = run.scene.nodes;
    write("facts", `${count(length)} ${length === 1 ? "node" : "nodes"} on ${backend}`);
  });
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
  run.watchNodes(() => {
    for (const { name } of run.scene.nodes.slice(names.children.length)) {
      names.append(new Option(name));
    }
  });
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
    if (isPick(event) && box.value) box.form?.requestSubmit();
  });
}

/** @param {Run} run */
function startPage(run) {
  for (const id of ["desk", "find", "timing"]) element(id, HTMLElement).hidden = false;
  const select = (/** @type {number[]} */ nodes, network = DEFAULT_NETWORK) => {
    write("map-fault", "");
    liveMap.mark(nodes, network);
    if (nodes.length === 1) queryBox.offer(run.scene.nodes[nodes[0]]);
    return inspector.show(nodes, network);
  };
  const choose = async (/** @type {number[]} */ nodes, network = DEFAULT_NETWORK) => {
    await select(nodes, network);
    if (nodes.length > 0) inspector.reveal();
  };
  const liveMap = new LiveMap(run);
  const inspector = new Inspector(run, choose);
  const queryBox = new QueryBox(run);
  takeGestures(run, liveMap, choose, select);
  startHeader(run);
  startSearch(run, (node) => {
    choose([node]);
    liveMap.visit(node);
  });
  startCharts(run);
  startQueryList(run);
  startHeal(run);
  startEvents(run);
  startStatus(run);
}

try {
  const run = await Run.join(showWaiting);
  startPage(run);
  run.follow();
} catch (error) {
  showRefusal(error);
}
