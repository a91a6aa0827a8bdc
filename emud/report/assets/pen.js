// The marks that a map is made of. Each is a small path of its own, and none is made out of sight:
// without a graphics card, one path that spans the canvas takes several times as long to fill.

const INK = "#1d2733";
const STREET = "#e2e6eb";
const BUILDING = "#e9dfd1";
/** A line that runs beside the straight one turns towards its node this near to it, in pixels. */
const BEND = 18;
const LEADER = "#9aa5b1";
/** In pixels: a label's height, and what labels leave free round a node's centre. */
const LABEL_HEIGHT = 14;
const NODE_ROOM = 7;
/** How far from its node a label may stand, in pixels, and on which sides, the best first. */
const LABEL_GAPS = [11, 26, 41, 56];
const LABEL_SIDES = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
  [1, -1],
  [-1, -1],
  [1, 1],
  [-1, 1],
];

/** @typedef {{left: number, right: number, top: number, bottom: number}} Box in pixels */

/** @type {(centre: number[], width: number, height: number) => Box} */
function boxAround([x, y], width, height) {
  return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
}

/** @type {(a: Box, b: Box) => boolean} */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/**
 * Where a node's label may stand, the best first.
 *
 * @param {[number, number]} place the node's
 * @param {number} width the label's
 */
function spotsBeside([x, y], width) {
  return LABEL_GAPS.flatMap((gap, ring) => {
    return LABEL_SIDES.map(([across, down]) => {
      const step = gap / Math.hypot(across, down);
      const centre = [x + across * (step + width / 2), y + down * (step + LABEL_HEIGHT / 2)];
      return { box: boxAround(centre, width, LABEL_HEIGHT), isFar: ring > 0 };
    });
  });
}

export class Pen {
  /** @type {Float64Array} where each node is on the canvas, across and down by turns, or NaN */
  pixels = new Float64Array();
  #context;
  #camera;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./camera.js").Camera} camera
   */
  constructor(canvas, camera) {
    const context = canvas.getContext("2d", { alpha: false });
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.#context = context;
    this.#camera = camera;
  }

  get canvas() {
    return this.#context.canvas;
  }

  /**
   * Starts a drawing of the camera's size.
   *
   * @param {Float64Array} pixels
   * @param {Pen} [below] whose drawing to start from, in place of a blank one
   */
  begin(pixels, below) {
    const [context, canvas, { width, height }] = [this.#context, this.canvas, this.#camera];
    this.pixels = pixels;
    const size = [width, height].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    context.resetTransform();
    context.fillStyle = "white";
    if (below) context.drawImage(below.canvas, 0, 0);
    else context.fillRect(0, 0, canvas.width, canvas.height);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.lineJoin = "round";
  }

  /**
   * @param {number} node
   * @returns {[number, number]}
   */
  at(node) {
    return [this.pixels[2 * node], this.pixels[2 * node + 1]];
  }

  /** @param {import("./recording.js").Recording["streets"]} streets */
  streets(streets) {
    const [context, camera] = [this.#context, this.#camera];
    context.strokeStyle = STREET;
    for (const { points, oneWay } of streets) {
      const width = Math.max(1, 8 * camera.scale) * (oneWay ? 1 : 2);
      context.lineWidth = width;
      // Round ends close the gaps at bends, which show only in wide streets.
      context.lineCap = width > 4 ? "round" : "butt";
      for (let at = 2; at < points.length; at += 2) {
        const [x, y] = [camera.across(points[at - 2]), camera.down(points[at - 1])];
        this.#segment(x, y, camera.across(points[at]), camera.down(points[at + 1]), width);
      }
    }
    context.lineCap = "butt";
  }

  /** @param {import("./buildings.js").Building[]} buildings */
  buildings(buildings) {
    const [context, camera] = [this.#context, this.#camera];
    context.fillStyle = BUILDING;
    for (const { rings } of buildings) {
      context.beginPath();
      for (const ring of rings) {
        context.moveTo(camera.across(ring[0]), camera.down(ring[1]));
        for (let at = 2; at < ring.length; at += 2) {
          context.lineTo(camera.across(ring[at]), camera.down(ring[at + 1]));
        }
      }
      context.fill("evenodd");
    }
  }

  /**
   * @param {[number, number]} centre
   * @param {import("./coverage.js").Ray[]} rays
   * @param {number} breadth of each, in radians
   * @param {string} colour
   */
  rays([x, y], rays, breadth, colour) {
    const [context, { scale }] = [this.#context, this.#camera];
    context.fillStyle = colour;
    // In one path, so that no seams show between them.
    context.beginPath();
    for (const { angle, from, until } of rays) {
      /** @type {(metres: number, side: number) => [number, number]} */
      const corner = (metres, side) => [
        x + scale * metres * Math.sin(angle + (side * breadth) / 2),
        y - scale * metres * Math.cos(angle + (side * breadth) / 2),
      ];
      context.moveTo(...corner(from, -1));
      context.lineTo(...corner(until, -1));
      context.lineTo(...corner(until, 1));
      context.lineTo(...corner(from, 1));
    }
    context.fill();
  }

  /**
   * @param {number[]} ends two nodes for each line
   * @param {string} colour
   * @param {number} width in pixels
   * @param {number[]} dashes
   * @param {number} offset from the straight line, in pixels
   */
  lines(ends, colour, width, dashes = [], offset = 0) {
    const [context, pixels] = [this.#context, this.pixels];
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.setLineDash(dashes);
    for (let at = 0; at < ends.length; at += 2) {
      const [a, b] = [2 * ends[at], 2 * ends[at + 1]];
      if (offset === 0) this.#segment(pixels[a], pixels[a + 1], pixels[b], pixels[b + 1], width);
      else this.#detour(ends[at], ends[at + 1], offset, width);
    }
    context.setLineDash([]);
  }

  /**
   * The two ends of the part of a line that is parallel to the straight one. Its side does not
   * depend on which node comes first.
   *
   * @param {number} a
   * @param {number} b
   * @param {number} offset in pixels
   * @returns {[number, number][]}
   */
  stretch(a, b, offset) {
    if (offset === 0) return [this.at(a), this.at(b)];
    const [[x, y], [toX, toY]] = [this.at(a), this.at(b)];
    const length = Math.hypot(toX - x, toY - y) || 1;
    const [dx, dy] = [(toX - x) / length, (toY - y) / length];
    const bend = Math.min(BEND, length / 3);
    const side = a < b ? offset : -offset;
    return [
      [x + bend * dx - side * dy, y + bend * dy + side * dx],
      [toX - bend * dx - side * dy, toY - bend * dy + side * dx],
    ];
  }

  /**
   * @param {[number, number]} centre
   * @param {number} radius in pixels
   * @param {string} colour
   */
  disc(centre, radius, colour) {
    if (!this.#circle(centre, radius)) return;
    this.#context.fillStyle = colour;
    this.#context.fill();
  }

  /**
   * @param {[number, number]} centre
   * @param {number} radius in pixels
   * @param {string} colour
   */
  ring(centre, radius, colour) {
    if (!this.#circle(centre, radius)) return;
    this.#context.strokeStyle = colour;
    this.#context.lineWidth = 2;
    this.#context.stroke();
  }

  /**
   * @param {[number, number]} centre
   * @param {number} radius of the node that it crosses out, in pixels
   * @param {string} colour
   */
  cross([x, y], radius, colour) {
    const arm = radius + 1;
    for (const isEdge of [true, false]) {
      this.#context.strokeStyle = isEdge ? "white" : colour;
      this.#context.lineWidth = isEdge ? 5 : 2.5;
      this.#segment(x - arm, y - arm, x + arm, y + arm, arm);
      this.#segment(x - arm, y + arm, x + arm, y - arm, arm);
    }
  }

  /**
   * Writes each text beside its place, where it covers no other text and no place. One that has to
   * stand further off gets a line to its place, and one that finds no room is left out.
   *
   * @param {{place: [number, number], text: string}[]} labels the first choose first
   */
  labels(labels) {
    const context = this.#context;
    const shown = labels.filter(({ place }) => this.#isInSight(...place, ...place, 0));
    const taken = shown.map(({ place }) => boxAround(place, 2 * NODE_ROOM, 2 * NODE_ROOM));
    const placed = [];
    for (const { place, text } of shown) {
      const width = context.measureText(text).width + 4;
      const spot = spotsBeside(place, width).find(({ box }) => {
        return this.#isWhollyInSight(box) && !taken.some((other) => overlap(box, other));
      });
      if (!spot) continue;
      taken.push(spot.box);
      placed.push({ place, text, ...spot });
    }
    context.strokeStyle = LEADER;
    context.lineWidth = 1;
    for (const { place, box } of placed.filter(({ isFar }) => isFar)) {
      const x = Math.max(box.left, Math.min(box.right, place[0]));
      const y = Math.max(box.top, Math.min(box.bottom, place[1]));
      const share = NODE_ROOM / Math.hypot(x - place[0], y - place[1]);
      this.#segment(place[0] + share * (x - place[0]), place[1] + share * (y - place[1]), x, y, 1);
    }
    context.textAlign = "center";
    context.strokeStyle = "white";
    context.lineWidth = 4;
    context.fillStyle = INK;
    for (const { text, box } of placed) {
      const middle = (box.left + box.right) / 2;
      context.strokeText(text, middle, box.bottom - 3);
      context.fillText(text, middle, box.bottom - 3);
    }
  }

  /** Draws a bar of a round length. */
  scaleBar() {
    const [context, { scale, height }] = [this.#context, this.#camera];
    const most = 120 / scale;
    const decade = 10 ** Math.floor(Math.log10(most));
    const metres = decade * ([5, 2].find((round) => round * decade <= most) ?? 1);
    context.fillStyle = INK;
    context.fillRect(16, height - 16, metres * scale, 2);
    context.textAlign = "left";
    context.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 16, height - 22);
  }

  /** @type {(x: number, y: number, toX: number, toY: number, margin: number) => boolean} */
  #isInSight(x, y, toX, toY, margin) {
    const { width, height } = this.#camera;
    const isAcross = Math.max(x, toX) > -margin && Math.min(x, toX) < width + margin;
    return isAcross && Math.max(y, toY) > -margin && Math.min(y, toY) < height + margin;
  }

  /** @param {Box} box */
  #isWhollyInSight({ left, right, top, bottom }) {
    return left >= 0 && top >= 0 && right <= this.#camera.width && bottom <= this.#camera.height;
  }

  /** @type {(x: number, y: number, toX: number, toY: number, width: number) => void} */
  #segment(x, y, toX, toY, width) {
    if (!this.#isInSight(x, y, toX, toY, width)) return;
    this.#context.beginPath();
    this.#context.moveTo(x, y);
    this.#context.lineTo(toX, toY);
    this.#context.stroke();
  }

  /** @type {(a: number, b: number, offset: number, width: number) => void} */
  #detour(a, b, offset, width) {
    if (!this.#isInSight(...this.at(a), ...this.at(b), width + Math.abs(offset))) return;
    this.#context.beginPath();
    this.#context.moveTo(...this.at(a));
    for (const corner of this.stretch(a, b, offset)) this.#context.lineTo(...corner);
    this.#context.lineTo(...this.at(b));
    this.#context.stroke();
  }

  /** @type {(centre: [number, number], radius: number) => boolean} whether there is now a path */
  #circle([x, y], radius) {
    if (!this.#isInSight(x, y, x, y, radius + 1)) return false;
    this.#context.beginPath();
    this.#context.arc(x, y, radius, 0, 2 * Math.PI);
    return true;
  }
}
