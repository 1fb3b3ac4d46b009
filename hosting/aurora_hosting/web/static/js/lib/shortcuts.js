// Keys that work on the whole page.
import { redraw } from "./dom.js";

/** Names a key as "Ctrl+Shift+Z" or "F5". Cmd counts as Ctrl. */
export function shortcutOf({ ctrlKey, metaKey, altKey, shiftKey, key = "", code = "" }) {
  // On a keyboard with another alphabet, a letter is known by its place.
  const latin = /^\P{Script=Latin}$/u.test(key) && /\p{L}/u.test(key) && code.replace("Key", "");
  const name = latin || (key.length === 1 ? key.toUpperCase() : key);
  const parts = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift", name];
  return parts.filter(Boolean).join("+");
}

export const isInText = (element) =>
  element.matches("input:not([type=checkbox]), textarea, .editor");

/**
 * `anywhere` and `outsideText` map a key to its action. A text field keeps its own meaning for the
 * second kind. Behind a dialog the keys do nothing, so that a second F5 does not reload the page.
 */
export function onShortcuts(signal, anywhere, outsideText = {}) {
  function react(event) {
    const key = shortcutOf(event);
    const action = anywhere[key] ?? (!isInText(event.target) && outsideText[key]);
    if (!action) return;
    event.preventDefault();
    if (!document.querySelector("dialog[open]")) action();
    redraw();
  }
  addEventListener("keydown", react, { signal });
}
