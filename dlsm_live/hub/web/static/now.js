// The Now view: a card for each source.

import { className } from "./classes.js";
import { button, fill, find, make, percent } from "./dom.js";
import { Minute } from "./minute.js";

/** @import { Facts, Frame, Update } from "./hub.js" */

const FLOOR_DB = -80;
const STATES = {
  listening: ["Listening", "good", ""],
  no_signal: ["No signal", "warn", "Check that the microphone is not muted."],
  no_device: ["No device", "bad", "The daemon keeps trying."],
  away: ["Away", "", "It returns here when its daemon runs."],
};

/** @type {Map<string, Card>} */
const cards = new Map();
/** @type {Map<Element, Card>} */
const byElement = new Map();
const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) byElement.get(target)?.see(isIntersecting);
});
let now = 0;

class Card {
  #state = make("span", { class: "state" });
  #reason = make("p", { class: "notice", hidden: "" });
  #playing = make("p", { class: "playing" });
  #meter = make("div", {
    class: "meter",
    role: "meter",
    "aria-label": "Level in dBFS",
    "aria-valuemin": FLOOR_DB,
    "aria-valuemax": 0,
  });
  #decibels = make("span", { class: "figure" });
  #level = make("div", { class: "level" }, this.#meter, this.#decibels);
  #about = make("p", { class: "soft" });
  #minute = new Minute();
  #unfold = button("", () => this.#toggle(), { class: "quiet", hidden: "" });
  /** @type {Facts | undefined} */
  #facts;
  /** @type {number | null} */
  #levelDb = null;
  #inSight = false;

  /** @param {string} name */
  constructor(name) {
    this.element = make(
      "article",
      { class: "card source" },
      make("div", { class: "heading" }, make("h2", {}, name), this.#state),
      ...[this.#reason, this.#playing, this.#level],
      ...[this.#minute.element, this.#unfold, this.#about],
    );
  }

  /** @param {Update} update */
  take({ facts, level, samples }) {
    if (facts) this.#describe(facts);
    this.#levelDb = level;
    this.#minute.add(samples, now);
    this.draw();
  }

  /** @param {boolean} inSight */
  see(inSight) {
    this.#inSight = inSight;
    this.draw();
  }

  draw() {
    if (!this.#inSight || !this.#facts) return;
    const level = this.#levelDb ?? FLOOR_DB;
    const isGated = level < (this.#facts.gate ?? FLOOR_DB);
    this.#meter.style.setProperty("--level", percent(1 - level / FLOOR_DB));
    this.#meter.classList.toggle("gated", isGated);
    this.#meter.ariaValueNow = String(Math.round(Math.max(level, FLOOR_DB)));
    this.#decibels.textContent = this.#levelDb === null ? "" : `${Math.round(level)} dBFS`;
    const nothing = this.#playing.querySelector(".nothing");
    if (nothing) nothing.textContent = isGated ? "Quiet" : "No known sound";
    this.#minute.draw(now, this.#facts.playing);
    this.#unfold.hidden = !this.#minute.canFold;
    this.#unfold.textContent = this.#minute.isFolded
      ? `Show all ${this.#facts.labels.length} classes`
      : "Show only those heard";
  }

  #toggle() {
    this.#minute.isFolded = !this.#minute.isFolded;
    this.draw();
  }

  /** @param {Facts} facts */
  #describe(facts) {
    this.#facts = facts;
    const { labels, reason, device, model, gate } = facts;
    const [words, tone, advice] = STATES[facts.state];
    this.#state.textContent = words;
    this.#state.dataset.tone = tone;
    const cause = reason && `${reason[0].toUpperCase()}${reason.slice(1)}.`;
    this.#reason.textContent = `${cause} ${advice}`.trim();
    this.#reason.hidden = facts.state === "listening";
    const hasInput = facts.state === "listening" || facts.state === "no_signal";
    this.#playing.hidden = this.#level.hidden = this.#minute.element.hidden = !hasInput;
    const names = facts.playing.map((label) => className(label, labels));
    // While it listens, the reason changes with each sound, and must not push the page about.
    const why = make("small", { class: "soft" }, this.#reason.hidden ? cause : "");
    fill(this.#playing, ...(names.length ? names : [make("span", { class: "nothing" }), why]));
    this.#meter.style.setProperty("--gate", percent(1 - (gate ?? FLOOR_DB) / FLOOR_DB));
    const about = [device, model && `model ${model}`, gate !== null && `gate ${gate} dBFS`];
    this.#about.textContent = about.filter(Boolean).join(" · ");
    this.#about.hidden = !this.#about.textContent;
    this.#minute.setClasses(labels);
  }
}

/** @param {string} name */
function addCard(name) {
  const card = new Card(name);
  const isAfter = (/** @type {string} */ other) => byName(other, name) > 0;
  const [following] = [...cards.keys()].filter(isAfter).sort(byName);
  find("sources").insertBefore(card.element, cards.get(following)?.element ?? null);
  cards.set(name, card);
  byElement.set(card.element, card);
  sight.observe(card.element);
  return card;
}

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/**
 * @param {Frame} frame
 * @param {boolean} isFirst Of its connection, which starts from nothing.
 */
export function showFrame(frame, isFirst) {
  now = frame.now;
  if (isFirst) {
    sight.disconnect();
    cards.clear();
    byElement.clear();
    fill(find("sources"));
  }
  for (const update of frame.sources) (cards.get(update.name) ?? addCard(update.name)).take(update);
  find("no-sources").hidden = cards.size > 0;
}
