// The History view: a day's timeline, and totals by day and week.

import { className, colourOf } from "./classes.js";
import { button, emptyCard, fill, find, lasting, make, percent } from "./dom.js";
import { ask, HubError } from "./hub.js";
import { timeline } from "./timeline.js";

/**
 * @typedef {[number, number]} Span
 * @typedef {{day: string, listened: number, events: number, seconds: [string, number][]}} Sum
 *
 * @typedef {object} Past
 * @property {string[]} sources
 * @property {string} source
 * @property {string[]} labels
 * @property {string} day
 * @property {string} today
 * @property {number} now
 * @property {Span} bounds
 * @property {[number, number][]} hours When each begins, and what the hub's clock then shows.
 * @property {Span[]} listening
 * @property {[string, Span[]][]} timeline
 * @property {Sum[]} days Seven, with the day among them.
 * @property {Sum[]} weeks
 * @property {[string, string, number][]} events The newest: clock time, class and seconds.
 */

const REFRESH_MILLISECONDS = 5000;
const DAY_MILLISECONDS = 86_400_000;

const sourceField = find("source", HTMLSelectElement);
const dayField = find("day", HTMLInputElement);
/** @type {Past | undefined} */
let shown;
let isZoomed = false;
let requests = 0;
let refresh = 0;

/** @param {URLSearchParams} query */
export async function showHistory(query) {
  const request = ++requests;
  clearTimeout(refresh);
  /** @type {Past | HubError} */
  const past = await ask(`day?${query}`).catch((error) => error);
  if (request !== requests || find("history").hidden) return;
  if (past instanceof Error) {
    fill(find("past"), emptyCard("The history is out of reach", make("p", {}, past.message)));
  } else if (past.sources.length) {
    setTools(past);
    draw(past);
    query.set("source", past.source);
    if (past.day !== past.today) return;
  } else {
    const advice = "Once a daemon is listening, the hub keeps here all that it hears.";
    fill(
      find("past"),
      emptyCard("No history yet", make("p", {}, advice), make("pre", {}, "dlsm-live run")),
    );
  }
  refresh = setTimeout(() => showHistory(query), REFRESH_MILLISECONDS);
}

/** @param {Past} past */
function setTools(past) {
  if (JSON.stringify(past.sources) !== JSON.stringify(shown?.sources)) {
    fill(sourceField, ...past.sources.map((name) => new Option(name, name)));
  }
  sourceField.value = past.source;
  sourceField.hidden = past.sources.length === 1;
  if (past.day !== shown?.day && dayField.value !== past.day) dayField.value = past.day;
  find("later").ariaDisabled = find("today").ariaDisabled = String(past.day === past.today);
  find("history-tools").hidden = false;
  shown = past;
}

/** @param {Past} past */
function draw(past) {
  const focused = document.activeElement?.closest("#past [id]")?.id;
  fill(
    find("past"),
    dayCard(past),
    sumsCard(past, "By day", past.days, { weekday: "short", day: "numeric" }),
    sumsCard(past, "By week", past.weeks, { day: "numeric", month: "short" }),
    eventsCard(past),
  );
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {Past} past */
function dayCard(past) {
  const [{ listened, events, seconds }] = past.days.filter(({ day }) => day === past.day);
  const title = dateIn(past.day, { weekday: "long", day: "numeric", month: "long" });
  const count = events === 1 ? "1 event" : `${events.toLocaleString()} events`;
  const summary = listened ? `listened ${lasting(listened)}` : "not listening";
  const toggle = () => {
    isZoomed = !isZoomed;
    draw(past);
  };
  const zoom = button(isZoomed ? "Whole day" : "Zoom in", toggle, { id: "zoom", class: "quiet" });
  return make(
    "div",
    { class: "card" },
    make(
      "div",
      { class: "heading" },
      make("div", {}, make("h2", {}, title), make("p", { class: "soft" }, `${count} · ${summary}`)),
      seconds.length > 0 && zoom,
    ),
    timeline(past, seconds, isZoomed),
    make(
      "p",
      { class: "key" },
      make("span", { class: "listened" }, "Listening"),
      make("span", { class: "deaf" }, "Not listening"),
    ),
  );
}

/**
 * @param {Past} past
 * @param {string} title
 * @param {Sum[]} sums
 * @param {Intl.DateTimeFormatOptions} form
 */
function sumsCard(past, title, sums, form) {
  const total = (/** @type {Sum} */ sum) => sum.seconds.reduce((all, [, some]) => all + some, 0);
  const most = Math.max(...sums.map(total), 1);
  const current = sums.findLast(({ day }) => day <= past.day);
  const rows = sums.map((sum, index) => {
    const isDeaf = !sum.listened && !sum.seconds.length;
    const parts = sum.seconds.map(([label, seconds]) =>
      make("span", {
        title: `${label}: ${lasting(seconds)}`,
        "--share": percent(seconds / most),
        "--colour": colourOf(label, past.labels),
      }),
    );
    const words = sum.seconds.length ? lasting(total(sum)) : "nothing heard";
    return make(
      "a",
      {
        id: `${title.replace(" ", "-")}-${index}`,
        class: "sum",
        href: address(past.source, sum.day),
        "aria-current": sum === current ? "date" : null,
      },
      dateIn(sum.day, form),
      make("span", { class: isDeaf ? "stack deaf" : "stack" }, ...parts),
      make("span", { class: "figure" }, isDeaf ? "not listening" : words),
    );
  });
  const key = (current?.seconds ?? []).map(([label, seconds]) =>
    make("span", {}, className(label, past.labels), ` ${lasting(seconds)}`),
  );
  return make(
    "div",
    { class: "card sums" },
    make("h2", {}, title),
    make("div", {}, ...rows),
    key.length > 0 && make("p", { class: "key" }, ...key),
  );
}

/** @param {Past} past */
function eventsCard(past) {
  const rows = past.events.map(([time, label, seconds]) =>
    make(
      "li",
      {},
      make("span", { class: "figure" }, time),
      className(label, past.labels),
      make("span", { class: "figure" }, lasting(seconds)),
    ),
  );
  const query = new URLSearchParams({ source: past.source });
  const download = (/** @type {string} */ kind, /** @type {string} */ text) =>
    make(
      "a",
      { id: `${kind}-csv`, class: "button", href: `api/${kind}.csv?${query}`, download: "" },
      text,
    );
  return make(
    "div",
    { class: "card" },
    make("h2", {}, rows.length ? "The day's latest events" : "No events that day"),
    rows.length > 0 && make("ol", { class: "events" }, ...rows),
    make(
      "div",
      { class: "downloads" },
      download("events", "All events, CSV"),
      download("daily", "All days, CSV"),
    ),
  );
}

/**
 * @param {string} day
 * @param {Intl.DateTimeFormatOptions} form
 */
function dateIn(day, form) {
  return new Date(day).toLocaleDateString("en-GB", { ...form, timeZone: "UTC" });
}

/**
 * @param {string} source
 * @param {string} day Empty for whichever is today.
 */
function address(source, day) {
  return `#history?${new URLSearchParams({ source, day })}`;
}

/** @param {string} day */
function go(day) {
  location.hash = address(sourceField.value, shown && day < shown.today ? day : "");
}

/** @param {number} days */
function step(days) {
  if (!shown) return;
  go(new Date(Date.parse(shown.day) + days * DAY_MILLISECONDS).toISOString().slice(0, 10));
}

sourceField.addEventListener("change", () => step(0));
dayField.addEventListener("change", () => dayField.validity.valid && go(dayField.value));
find("earlier").addEventListener("click", () => step(-1));
find("later").addEventListener("click", () => step(1));
find("today").addEventListener("click", () => go(""));
