// How a run has ended, and where its report is.

import { make } from "./dom.js";
import { figure } from "./quantities.js";

const TONES = { passed: "good", failed: "bad", interrupted: "doubtful", error: "bad" };
/** The report has the rest. */
const SHOWN_REASONS = 5;

/** @param {import("./api.js").Summary} summary */
function reasonsOf({ status, error, failures, expectations, fidelity, warnings }) {
  const unmet = expectations.filter(({ passed }) => !passed);
  const verb = status === "interrupted" ? "Not yet met" : "Not met";
  return [
    ...(error ? [error] : []),
    ...failures.map(({ node, cause }) => `${node}: ${cause}`),
    ...unmet.map(({ expectation, value }) => {
      const measured = value === null ? "not measured" : `measured ${figure(value)}`;
      return `${verb}: ${expectation} (${measured})`;
    }),
    ...fidelity.reasons,
    ...warnings,
  ];
}

/**
 * A browser follows no link from a served page to a file, so the address is there to be copied.
 *
 * @param {string} path
 */
function wayTo(path) {
  const address = `file://${path.split("/").map(encodeURIComponent).join("/")}`;
  const shown = make("code", "", address);
  shown.id = "report";
  const copy = make("button", "chip", "Copy");
  copy.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(shown);
    copy.textContent = await navigator.clipboard.writeText(address).then(
      () => "Copied",
      () => "Press Ctrl+C",
    );
  });
  return make("p", "", "For the report, open ", shown, " ", copy);
}

/** @param {import("./api.js").Outcome} outcome */
export function describeOutcome({ summary, error, report }) {
  const verdict = summary ? `${summary.status}, fidelity ${summary.fidelity.verdict}` : "error";
  const reasons = summary ? reasonsOf(summary) : [error ?? ""];
  const items = reasons.slice(0, SHOWN_REASONS).map((reason) => make("li", "", reason));
  if (reasons.length > SHOWN_REASONS) {
    items.push(make("li", "", `and ${reasons.length - SHOWN_REASONS} more`));
  }
  const paragraphs = [
    make("p", "", make("b", "", `The run has ended: ${verdict}.`), " This is its last state."),
    make("ul", "", ...items),
    report ? wayTo(report) : make("p", "", "It has left no report."),
  ];
  return { tone: TONES[summary?.status ?? "error"], paragraphs };
}
