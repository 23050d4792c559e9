// Talking to the hub.

const SILENT_MILLISECONDS = 4000; // It sends something every second.
const RETRY_MILLISECONDS = 1000;

/**
 * @typedef {object} Facts
 * @property {"listening" | "no_signal" | "no_device" | "away"} state
 * @property {string} reason
 * @property {string[]} labels
 * @property {string[]} playing
 * @property {string | null} device
 * @property {string | null} model
 * @property {number | null} gate
 *
 * @typedef {object} Update
 * @property {string} name
 * @property {number | null} level
 * @property {[number, string][]} samples When, and in Base64 a byte of presence for each class.
 * @property {Facts} [facts] Only when they have changed.
 *
 * @typedef {{endpoints: string[], outputs: string[]}} Troubles
 * @typedef {{now: number, sources: Update[], troubles?: Troubles}} Frame
 */

export class HubError extends Error {
  status = 0;
}

/**
 * The hub's answer, or a HubError that says what to do.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function ask(path, options) {
  // fetch refuses the page's own address if a password was typed into that.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, options).catch(() => {
    throw new HubError("The hub does not answer. Check that it runs, and try again.");
  });
  if (response.ok) return response.json();
  throw Object.assign(new HubError(await response.text()), { status: response.status });
}

/**
 * Follows the hub for ever, but not while the page is out of sight.
 * @param {(frame: Frame, isFirst: boolean) => void} onFrame
 * @param {() => void} onLoss
 */
export function follow(onFrame, onLoss) {
  /** @type {EventSource | undefined} */
  let stream;
  let timer = 0;

  /**
   * @param {() => void} action
   * @param {number} milliseconds
   */
  function next(action, milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  function lose() {
    stream?.close();
    onLoss();
    next(connect, RETRY_MILLISECONDS);
  }

  function connect() {
    stream?.close();
    clearTimeout(timer);
    if (document.hidden) return;
    let isFirst = true;
    stream = new EventSource("api/live");
    stream.onerror = lose;
    stream.onmessage = ({ data }) => {
      next(lose, SILENT_MILLISECONDS);
      onFrame(JSON.parse(data), isFirst);
      isFirst = false;
    };
    next(lose, SILENT_MILLISECONDS);
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}
