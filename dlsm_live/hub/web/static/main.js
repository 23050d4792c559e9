// Chooses the view by the address, and says when something is wrong.

import { fill, find, make } from "./dom.js";
import { showHistory } from "./history.js";
import { follow } from "./hub.js";
import { showFrame } from "./now.js";
import { showReview } from "./review.js";

const LISTED_ENDPOINTS = 3;

let said = "";

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const view = wanted === "history" || wanted === "review" ? wanted : "now";
  for (const link of document.querySelectorAll("nav a")) {
    const id = link.getAttribute("href")?.slice(1) ?? "";
    link.ariaCurrent = id === view ? "page" : null;
    find(id).hidden = id !== view;
  }
  if (view === "history") showHistory(new URLSearchParams(query));
  if (view === "review") showReview(new URLSearchParams(query));
}

/**
 * @param {boolean} isLive
 * @param {string[]} notices
 */
function report(isLive, notices) {
  const news = JSON.stringify([isLive, notices]);
  if (news === said) return; // Screen readers would read the same alert out again.
  said = news;
  document.body.classList.toggle("offline", !isLive);
  find("link").textContent = isLive ? "Live" : "Disconnected";
  find("link").dataset.tone = isLive ? "good" : "bad";
  fill(find("notices"), ...notices.map((text) => make("p", { class: "notice" }, text)));
}

/** @param {import("./hub.js").Troubles} troubles */
function inWords({ endpoints, outputs }) {
  const listed = endpoints.slice(0, LISTED_ENDPOINTS);
  const more = endpoints.length - listed.length;
  if (more) listed.push(`${more} more are unheard.`);
  const sentences = outputs.map((text) => `${text[0].toUpperCase()}${text.slice(1)}.`);
  return listed.length ? [...sentences, listed.join(" ")] : sentences;
}

addEventListener("hashchange", route);
addEventListener("click", ({ target }) => {
  // A link to the view that is open fetches it anew.
  if (target instanceof Element && target.closest("a")?.href === location.href) route();
});
route();
follow(
  (frame, isFirst) => {
    if (isFirst && document.body.classList.contains("offline")) route();
    if (frame.troubles) report(true, inWords(frame.troubles));
    showFrame(frame, isFirst);
  },
  () => {
    const advice = "Check that “dlsm-live hub” is running. This page reconnects by itself.";
    report(false, [`The hub does not answer, so what you see is old. ${advice}`]);
  },
);
