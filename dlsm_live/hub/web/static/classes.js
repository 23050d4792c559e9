// A colour for each class, the same in every view. Its name always stands beside it.

import { make } from "./dom.js";

const COLOURS = [
  ...["#e69f00", "#3fa7e3", "#0fa97d", "#cc79a7", "#e0631a", "#5f7fff", "#a8a820", "#af5fff"],
  ...["#e8486b", "#19b5bd", "#6cb33f", "#a9763f", "#8c8fd9", "#e457d2", "#f08f7c", "#4e8f93"],
];
const NO_CLASS = "#8b93a1";

/**
 * @param {string} label
 * @param {string[]} labels The model's classes.
 */
export function colourOf(label, labels) {
  return COLOURS[labels.indexOf(label) % COLOURS.length] ?? NO_CLASS;
}

/**
 * @param {string} label
 * @param {string[]} labels
 */
export function className(label, labels) {
  return make("span", { class: "class", title: label, "--colour": colourOf(label, labels) }, label);
}
