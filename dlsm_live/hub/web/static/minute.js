// Each class's presence over the last minute: a lane each, all on one canvas.

import { className, colourOf } from "./classes.js";
import { fill, make, percent } from "./dom.js";

const SECONDS = 60;
const GAP_SECONDS = 1; // Snapshots come five times a second.
const FULL = 255;
const FEW_LANES = 5;
const MOST_UNFOLDED = 20;
const WORTH_SHOWING = 0.25 * FULL;
const LANE_PADDING = 2;

export class Minute {
  element = make("div", { class: "lanes" });
  isFolded = true;
  #canvas = make("canvas", { role: "img", "aria-label": "Presence over the last minute" });
  /** @type {string[]} */
  #labels = [];
  /** @type {{time: number, values: Uint8Array}[]} */
  #samples = [];
  /** @type {{index: number, name: HTMLElement, figure: HTMLElement}[]} */
  #lanes = [];

  get canFold() {
    return this.#labels.length > MOST_UNFOLDED && !this.element.hidden;
  }

  /** @param {string[]} labels */
  setClasses(labels) {
    if (JSON.stringify(labels) === JSON.stringify(this.#labels)) return;
    this.#labels = labels;
    this.#samples = [];
    this.#lanes = [];
    fill(this.element);
  }

  /**
   * @param {[number, string][]} samples
   * @param {number} now
   */
  add(samples, now) {
    for (const [time, text] of samples) {
      this.#samples.push({ time, values: Uint8Array.from(atob(text), (c) => c.charCodeAt(0)) });
    }
    while (this.#samples[0]?.time < now - SECONDS) this.#samples.shift();
  }

  /**
   * @param {number} now
   * @param {string[]} playing
   */
  draw(now, playing) {
    this.#arrange(playing);
    const canvas = this.#canvas;
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const well = getComputedStyle(canvas).color;
    const pitch = height / this.#lanes.length;
    const laneHeight = pitch - 2 * LANE_PADDING;
    for (const [row, { index, name, figure }] of this.#lanes.entries()) {
      const label = this.#labels[index];
      const newest = this.#samples.at(-1);
      name.classList.toggle("on", playing.includes(label));
      figure.textContent = newest ? `${Math.round((100 * newest.values[index]) / FULL)}%` : "";
      pen.save();
      pen.translate(0, row * pitch + LANE_PADDING);
      pen.beginPath();
      pen.roundRect(0, 0, width, laneHeight, 4);
      pen.fillStyle = well;
      pen.fill();
      pen.clip();
      pen.fillStyle = colourOf(label, this.#labels);
      pen.transform(width / SECONDS, 0, 0, -laneHeight / FULL, width, laneHeight);
      pen.fill(this.#outline(index, now));
      pen.restore();
    }
  }

  /**
   * In seconds from now, and presence.
   * @param {number} index
   * @param {number} now
   */
  #outline(index, now) {
    const path = new Path2D();
    let last = -SECONDS;
    path.moveTo(last, 0);
    for (const { time, values } of this.#samples) {
      if (time - now - last > GAP_SECONDS) {
        path.lineTo(last, 0);
        path.lineTo(time - now, 0);
      }
      last = time - now;
      path.lineTo(last, values[index]);
    }
    path.lineTo(last, 0);
    return path;
  }

  /** @param {string[]} playing */
  #arrange(playing) {
    const shown = [...this.#labels.keys()].filter(
      (index) =>
        !(this.isFolded && this.canFold) ||
        playing.includes(this.#labels[index]) ||
        this.#samples.some(({ values }) => values[index] >= WORTH_SHOWING),
    );
    if (shown.join() === this.#lanes.map(({ index }) => index).join()) return;
    this.#lanes = shown.map((index) => ({
      index,
      name: className(this.#labels[index], this.#labels),
      figure: make("span", { class: "figure" }),
    }));
    const marks = ["60 s ago", "30 s", "now"].map((text, index) =>
      make("span", { "--at": percent(index / 2) }, text),
    );
    const axis = make("div", { class: "axis", "aria-hidden": "true" }, ...marks);
    const rows = this.#lanes.flatMap(({ name, figure }) => [name, figure]);
    this.element.style.setProperty("--rows", String(shown.length));
    this.element.classList.toggle("few", shown.length <= FEW_LANES);
    fill(this.element, ...(shown.length ? [...rows, axis, this.#canvas] : []));
  }
}
