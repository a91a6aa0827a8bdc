// Finds and makes elements. Text goes in as text, never as markup, since much of it is users'.

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
export function makeSvg(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * Whether a box's input is a pick from its list, which unlike typing needs no Enter.
 *
 * @param {Event} event
 */
export function isPick(event) {
  return !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
}

/**
 * Sets an element's text. Text that is the same is left alone, so that it stays selected.
 *
 * @param {Element | string} target or its id
 * @param {string} text
 */
export function write(target, text) {
  const found = typeof target === "string" ? element(target, Element) : target;
  if (found.textContent !== text) found.textContent = text;
}

/**
 * Sets the text of a pill, and its tone.
 *
 * @param {Element | string} target or its id
 * @param {string} text
 * @param {string} tone `good`, `doubtful`, `bad` or `quiet`
 */
export function setPill(target, text, tone) {
  const found = typeof target === "string" ? element(target, Element) : target;
  write(found, text);
  found.className = `pill ${tone}`;
}
