// What part of the plane a canvas shows, and the gestures that change it.

/** @typedef {{left: number, right: number, bottom: number, top: number}} Box in metres */

const MARGIN_PIXELS = 28;
const MOST_PIXELS_PER_METRE = 100;
/** A press that moves no further than this, in pixels, is a click. */
const CLICK_SLACK = 4;

/** @type {(from: number[], to: number[]) => boolean} */
export function isDrag(from, to) {
  return Math.hypot(to[0] - from[0], to[1] - from[1]) > CLICK_SLACK;
}

export class Camera {
  /** The size of the view, in CSS pixels. */
  width = 1;
  height = 1;
  /** The point in the middle of the view, in metres. */
  x = 0;
  y = 0;
  /** Pixels per metre. */
  scale = 1;
  /** Whether a plain wheel zooms, as it may where there is no page to scroll. */
  takesWheel = false;
  /** Whether the view follows the box, as it does until the user moves it. */
  #isFitted = true;
  /** @type {Box} all that there is to see */
  box;
  #onChange;
  /** @type {Map<number, [number, number]>} where each pressed pointer last was */
  #pointers = new Map();

  /**
   * @param {HTMLElement} surface takes the gestures
   * @param {Box} box
   * @param {() => void} onChange
   */
  constructor(surface, box, onChange) {
    this.box = box;
    this.#onChange = onChange;
    surface.addEventListener("pointerdown", (event) => {
      // Someone else is dragging something.
      if (event.defaultPrevented) return;
      surface.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    surface.addEventListener("pointermove", (event) => this.#drag(event));
    surface.addEventListener("lostpointercapture", (event) => {
      this.#pointers.delete(event.pointerId);
    });
    surface.addEventListener("dblclick", (event) => this.zoom(2, event.offsetX, event.offsetY));
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    const onWheel = (/** @type {WheelEvent} */ event) => {
      if (!this.takesWheel && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const turn = Math.max(-30, Math.min(30, event.deltaY));
      this.zoom(Math.exp(-turn / 100), event.offsetX, event.offsetY);
    };
    surface.addEventListener("wheel", onWheel, { passive: false });
  }

  /** @param {number} x in metres */
  across(x) {
    return this.width / 2 + (x - this.x) * this.scale;
  }

  /** @param {number} y in metres */
  down(y) {
    return this.height / 2 - (y - this.y) * this.scale;
  }

  /**
   * The place under a pixel, in metres.
   *
   * @param {number} across
   * @param {number} down
   * @returns {[number, number]}
   */
  placeAt(across, down) {
    const [right, up] = [across - this.width / 2, this.height / 2 - down];
    return [this.x + right / this.scale, this.y + up / this.scale];
  }

  /**
   * Puts a place in the middle, and comes closer if the view spans more than `span` metres.
   *
   * @param {number} x
   * @param {number} y
   * @param {number} span
   */
  visit(x, y, span) {
    [this.x, this.y] = [x, y];
    this.zoom(Math.max(1, Math.min(this.width, this.height) / span / this.scale));
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    [this.width, this.height] = [width, height];
    if (this.#isFitted) this.fit();
    else this.#onChange();
  }

  /** Shows the whole box. */
  fit() {
    const { left, right, bottom, top } = this.box;
    [this.x, this.y] = [(left + right) / 2, (bottom + top) / 2];
    this.scale = this.#fittingScale();
    this.#isFitted = true;
    this.#onChange();
  }

  /**
   * Magnifies the view, keeping one pixel over the same place.
   *
   * @param {number} factor
   */
  zoom(factor, across = this.width / 2, down = this.height / 2) {
    const least = this.#fittingScale() / 4;
    const scale = Math.max(least, Math.min(MOST_PIXELS_PER_METRE, this.scale * factor));
    const shrinkage = 1 / this.scale - 1 / scale;
    this.x += (across - this.width / 2) * shrinkage;
    this.y -= (down - this.height / 2) * shrinkage;
    this.scale = scale;
    this.#isFitted = false;
    this.#onChange();
  }

  #fittingScale() {
    const { left, right, bottom, top } = this.box;
    const room = (/** @type {number} */ pixels) => Math.max(1, pixels - 2 * MARGIN_PIXELS);
    return Math.min(room(this.width) / (right - left), room(this.height) / (top - bottom));
  }

  /**
   * One pointer pans, and two pinch.
   *
   * @param {PointerEvent} event
   */
  #drag({ pointerId, offsetX, offsetY }) {
    const last = this.#pointers.get(pointerId);
    if (!last || (last[0] === offsetX && last[1] === offsetY)) return;
    this.#pointers.set(pointerId, [offsetX, offsetY]);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    if (other) {
      const before = Math.hypot(last[0] - other[0], last[1] - other[1]);
      const after = Math.hypot(offsetX - other[0], offsetY - other[1]);
      if (before > 0) this.zoom(after / before, ...other);
      return;
    }
    this.x -= (offsetX - last[0]) / this.scale;
    this.y += (offsetY - last[1]) / this.scale;
    this.#isFitted = false;
    this.#onChange();
  }
}
