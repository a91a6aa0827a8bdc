// Says whether what the page shows is the present, and turns the controls off once nothing can change.

import { isWrongToken } from "./api.js";
import { element, make, setPill } from "./dom.js";
import { reasonOf } from "./faults.js";
import { describeOutcome } from "./outcome.js";
import { clockFace } from "./recording.js";

const WRONG_TOKEN =
  "This address lacks the run's token, or has a wrong one. " +
  "Open the whole address that “emud up” printed; “emud ps” shows it again.";

/**
 * @param {string} status
 * @param {string} tone
 * @param {(Node | string)[]} notice
 */
function show(status, tone, ...notice) {
  setPill("status", status, tone);
  element("notice", HTMLElement).className = `notice ${tone}`;
  element("notice", HTMLElement).replaceChildren(...notice);
}

/** @param {import("./run.js").Run} run */
function showSilence({ state, scene }) {
  const since = `The run does not answer. This is its state at ${clockFace(state.time)}.`;
  const causes = "It may be frozen, out of reach or gone; “emud ps” lists it if it is going.";
  const ifKilled = make("p", "", "A run that was killed has no report until you run ");
  ifKilled.append(make("code", "", `emud report ${scene.folder}`));
  const words = make("p", "", make("b", "", since), ` The page keeps trying. ${causes}`);
  show("no answer", "doubtful", words, ifKilled);
}

/**
 * Before the page has a run.
 *
 * @param {boolean} isAnswering
 */
export function showWaiting(isAnswering) {
  if (isAnswering) show("starting", "doubtful");
  else show("no answer", "doubtful", "The run does not answer. The page keeps trying.");
}

/** @param {unknown} error why the page has no run */
export function showRefusal(error) {
  const otherwise = `The run cannot be shown. ${reasonOf(error)}`;
  show("refused", "bad", isWrongToken(error) ? WRONG_TOKEN : otherwise);
}

/** @param {import("./run.js").Run} run */
export function startStatus(run) {
  let shown = "";
  const update = () => {
    const { contact, outcome, state } = run;
    if (shown === `${contact} ${state.phase}`) return;
    shown = `${contact} ${state.phase}`;
    document.body.dataset.contact = contact;
    for (const controls of document.querySelectorAll("fieldset")) {
      controls.disabled = !run.takesChanges;
    }
    if (outcome) {
      const { tone, paragraphs } = describeOutcome(outcome);
      show("ended", tone, ...paragraphs);
    } else if (contact === "refused") show("refused", "bad", "Another run has this address now.");
    else if (contact === "silent") showSilence(run);
    else if (state.phase === "ending") show("ending", "doubtful");
    else show("live", "good");
  };
  run.watch("contact", update);
  run.watch("state", update);
}
