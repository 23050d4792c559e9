// The Review view: play a clip, and say what it really was.

import { className } from "./classes.js";
import { button, emptyCard, fill, find, lasting, make } from "./dom.js";
import { ask, HubError } from "./hub.js";

/**
 * @typedef {object} Clip
 * @property {string} name
 * @property {string} source
 * @property {string} label
 * @property {number} start
 * @property {number} duration
 * @property {string} when
 * @property {string | null} mark
 *
 * @typedef {object} Listing
 * @property {Clip[]} clips
 * @property {boolean} more
 * @property {[string, string[]][]} labels Each source's classes.
 * @property {string[]} taught The classes of the marked clips.
 * @property {number} marked
 * @property {string} folder
 * @property {string} command
 */

const OTHER = "other";
const CONFLICT = 409;
const REFRESH_MILLISECONDS = 3000;

const chooser = find("chooser", HTMLDialogElement);
const newClass = find("new-class", HTMLFormElement);
/** @type {Set<string>} */
let taught = new Set();
let markedCount = 0;
let requests = 0;
let refresh = 0;

/** @param {URLSearchParams} query */
export async function showReview(query) {
  const request = ++requests;
  clearTimeout(refresh);
  /** @type {Listing | HubError | null} */
  const listing = await ask(`clips?${query}`).catch((error) => error);
  if (request !== requests || find("review").hidden) return;
  const isListing = listing !== null && !(listing instanceof Error);
  find("review-tools").hidden = !isListing;
  find("more").hidden = !(isListing && listing.more);
  if (!isListing) {
    count(0);
    fill(find("clips"), listing ? outOfReach(listing) : clipsAreOff());
    return;
  }
  const isMarked = query.has("marked");
  for (const [index, link] of [...find("review-tools").children].entries()) {
    link.ariaCurrent = index === Number(isMarked) ? "page" : null;
  }
  taught = new Set(listing.taught);
  count(listing.marked);
  find("command").textContent = listing.command;
  const labels = new Map(listing.labels);
  const cards = listing.clips.map((clip) => clipCard(clip, labels.get(clip.source) ?? []));
  if (query.has("before")) {
    find("clips").append(...cards);
    cards[0]?.querySelector("audio")?.focus();
  } else if (cards.length) {
    fill(find("clips"), ...cards);
  } else {
    fill(find("clips"), nothingHere(isMarked, listing.folder));
    refresh = setTimeout(() => showReview(query), REFRESH_MILLISECONDS);
  }
  const older = { ...Object.fromEntries(query), before: String(listing.clips.at(-1)?.start) };
  find("more").onclick = () => showReview(new URLSearchParams(older));
}

/** @param {number} marked */
function count(marked) {
  markedCount = marked;
  find("marked-count").textContent = marked ? `(${marked})` : "";
  find("teach").hidden = !marked;
}

/** @param {Error} error */
function outOfReach(error) {
  return emptyCard("The clips are out of reach", make("p", {}, error.message));
}

function clipsAreOff() {
  return emptyCard(
    "Clips are off",
    make("p", {}, "To hear events again and correct them, give the daemon and the hub one folder."),
    make("pre", {}, "dlsm-live run --clips ~/clips"),
    make("pre", {}, "dlsm-live hub --clips ~/clips"),
  );
}

/**
 * @param {boolean} isMarked
 * @param {string} folder
 */
function nothingHere(isMarked, folder) {
  if (isMarked) {
    const advice = "The clips that you mark are kept for good, to train a better model.";
    return emptyCard("Nothing is marked yet", make("p", {}, advice));
  }
  const advice = "Each event that ends will appear here, if the daemon's --clips is this folder:";
  return emptyCard("Nothing to review", make("p", {}, advice), make("pre", {}, folder));
}

/**
 * @param {Clip} clip
 * @param {string[]} labels
 */
function clipCard(clip, labels) {
  const path = `clips/${encodeURIComponent(clip.name)}`;
  const outcome = make("p", { class: "outcome", role: "status" });
  const sound = make("audio", { controls: "", preload: "metadata", src: `api/${path}` });
  const right = button("Right", () => toggle(clip.label));
  const falseAlarm = button("False alarm", () => toggle(OTHER));
  const another = button("It was…", async () => {
    const label = await choose([...new Set([...labels, ...taught])], labels, clip.mark !== null);
    if (label !== undefined) await mark(label);
  });

  /** @param {string} label */
  function toggle(label) {
    return mark(clip.mark === label ? null : label);
  }

  /** @param {string | null} label */
  async function mark(label, query = "") {
    try {
      const body = JSON.stringify({ label });
      const answer = await ask(`${path}/mark${query}`, { method: "PUT", body });
      count(markedCount + Number(answer.label !== null) - Number(clip.mark !== null));
      clip.mark = answer.label;
      if (clip.mark && clip.mark !== OTHER) taught.add(clip.mark);
      show();
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      if (error.status !== CONFLICT) complain(error.message);
      else if (confirm(`${error.message} Delete it?`)) await mark(null, "?forget");
    }
  }

  /** @param {string} text */
  function complain(text) {
    outcome.className = "outcome notice";
    outcome.textContent = text;
  }

  function show() {
    const isAnother = ![null, clip.label, OTHER].includes(clip.mark);
    right.ariaPressed = String(clip.mark === clip.label);
    falseAlarm.ariaPressed = String(clip.mark === OTHER);
    another.ariaPressed = String(isAnother);
    outcome.className = "outcome soft";
    const kept = clip.mark === OTHER ? "a sound to ignore" : `an example of ${clip.mark}`;
    outcome.textContent = clip.mark === null ? "" : `Kept as ${kept}.`;
  }

  show();
  sound.addEventListener("error", () => complain("This clip cannot be played. It may be gone."));
  sound.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== sound) other.pause();
  });
  return make(
    "article",
    { class: "card clip" },
    make(
      "div",
      {},
      make("h2", {}, className(clip.label, labels)),
      make("p", { class: "soft" }, `${clip.source} · ${clip.when} · ${lasting(clip.duration)}`),
    ),
    sound,
    make("div", { class: "verdicts" }, right, falseAlarm, another),
    outcome,
  );
}

/**
 * A class, null to take the mark off, or undefined to leave it.
 * @param {string[]} choices
 * @param {string[]} labels
 * @param {boolean} isMarked
 * @returns {Promise<string | null | undefined>}
 */
function choose(choices, labels, isMarked) {
  return new Promise((resolve) => {
    const buttons = choices.map((label) => {
      const choice = button("", () => resolve(label));
      choice.append(className(label, labels));
      return choice;
    });
    fill(find("choices"), ...buttons, isMarked && button("No mark", () => resolve(null)));
    newClass.reset();
    newClass.onsubmit = () => resolve(String(new FormData(newClass).get("label")));
    chooser.onclose = () => resolve(undefined);
    chooser.showModal();
  });
}
