// One day of one source: when it listened, and when each class played.

import { className, colourOf } from "./classes.js";
import { lasting, make, percent } from "./dom.js";

/** @import { Past, Span } from "./history.js" */

const SVG = "http://www.w3.org/2000/svg";
const HOUR = 3600;
const MOST_MARKS = 6;

/**
 * @param {Past} past
 * @param {[string, number][]} totals Each class's seconds.
 * @param {boolean} isZoomed To the hours that hold events.
 */
export function timeline(past, totals, isZoomed) {
  const [from, to] = isZoomed && past.timeline.length ? busyHours(past) : past.bounds;
  const share = (/** @type {number} */ time) => (time - from) / (to - from);
  const played = new Map(past.timeline);

  /** @param {string | null} label */
  function strip(label) {
    const picture = document.createElementNS(SVG, "svg");
    picture.setAttribute("viewBox", `0 0 ${to - from} 100`);
    picture.setAttribute("preserveAspectRatio", "none");
    picture.ariaHidden = "true";
    picture.append(
      bars("listened", past.listening, from, 0),
      bars("played", (label && played.get(label)) || [], from, 16),
    );
    const colour = label && colourOf(label, past.labels);
    return make(
      "div",
      { class: "strip", "--past": percent(share(past.now)), "--colour": colour },
      picture,
    );
  }

  const hours = past.hours.filter(([time]) => from <= time && time <= to);
  const step = Math.ceil((hours.length - 1) / MOST_MARKS);
  const marks = hours
    .filter(([, hour]) => hour % step === 0)
    .map(([time, hour]) => {
      const text = `${String(hour).padStart(2, "0")}${hours.length < 5 ? ":00" : ""}`;
      return make("span", { "--at": percent(share(time)) }, text);
    });
  const rows = totals.flatMap(([label, seconds]) => [
    className(label, past.labels),
    strip(label),
    make("span", { class: "figure" }, lasting(seconds)),
  ]);
  return make(
    "div",
    { class: "lanes timeline", "--rows": totals.length || 1 },
    ...(rows.length ? rows : [strip(null)]),
    make("div", { class: "axis", "aria-hidden": "true" }, ...marks),
  );
}

/** @param {Past} past */
function busyHours({ timeline, bounds: [midnight, end] }) {
  const first = Math.min(...timeline.map(([, spans]) => spans[0][0]));
  const last = Math.max(...timeline.map(([, spans]) => spans[spans.length - 1][1]));
  const hourOf = (/** @type {number} */ time) => time - ((time - midnight) % HOUR);
  return [hourOf(first), Math.min(hourOf(last) + HOUR, end)];
}

/**
 * @param {string} kind
 * @param {Span[]} spans
 * @param {number} from
 * @param {number} margin Above and below, of 100.
 */
function bars(kind, spans, from, margin) {
  const path = document.createElementNS(SVG, "path");
  const bar = (/** @type {Span} */ [start, end]) =>
    `M${start - from} ${margin}H${end - from}V${100 - margin}H${start - from}z`;
  path.setAttribute("class", kind);
  path.setAttribute("d", spans.map(bar).join(""));
  return path;
}
