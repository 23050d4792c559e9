// Making elements. Text only ever becomes a text node, so no name can be read as HTML.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | null>} attributes Those like --name are CSS properties.
 * @param {Child[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new TypeError(`the page lacks #${id}`);
  return /** @type {Kind} */ (element);
}

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {Record<string, string | null>} attributes
 */
export function button(text, action, attributes = {}) {
  const element = make("button", attributes, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyCard(title, ...advice) {
  return make("div", { class: "card empty" }, make("h2", {}, title), ...advice);
}

/** @param {number} share */
export function percent(share) {
  return `${100 * Math.min(Math.max(share, 0), 1)}%`;
}

/** @param {number} seconds */
export function lasting(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 99.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}
