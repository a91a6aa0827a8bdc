// Does what the user has asked for, and shows beside the control why it failed.

import { element, write } from "./dom.js";

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @template Result
 * @param {string} place the id of the element that shows a fault
 * @param {() => Promise<Result>} action
 * @returns {Promise<Result | undefined>} nothing if it failed
 */
export async function attempt(place, action) {
  write(place, "");
  try {
    return await action();
  } catch (error) {
    write(place, reasonOf(error));
    element(place, HTMLElement).scrollIntoView({ block: "nearest" });
    return undefined;
  }
}

/**
 * Runs `action` when a form is submitted, one at a time, since every event is recorded. Enter
 * submits from a box of several lines too, and Shift+Enter starts a new line.
 *
 * @param {string} id the form's; a fault is shown in the element whose id adds `-fault`
 * @param {(button: string) => Promise<unknown>} action is given the value of the button pressed
 */
export function onSubmit(id, action) {
  const form = element(id, HTMLFormElement);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    await attempt(`${id}-fault`, () => action(event.submitter?.getAttribute("value") ?? ""));
    form.ariaBusy = "false";
  });
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}
