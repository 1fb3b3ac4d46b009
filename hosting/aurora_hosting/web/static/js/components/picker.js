// A dialog that narrows a list as you type. The arrow keys and Enter choose from it.
import { h } from "../lib/dom.js";
import { input } from "./controls.js";
import { openModal } from "./dialog.js";
import { icon } from "./icon.js";
import { clipped } from "./layout.js";

const MOST = 100;

/** The items that have every typed word. Those whose label has them come first. */
export function matching(items, text) {
  const words = text.toLowerCase().split(/\s+/);
  const has = (...parts) => words.every((word) => parts.join(" ").toLowerCase().includes(word));
  const byLabel = items.filter(({ label }) => has(label));
  const others = items.filter(({ label, group, hint }) => !has(label) && has(label, group, hint));
  return [...byLabel, ...others];
}

/**
 * `find(text)` returns the items to show: {label, pick} and perhaps `icon`, `hint` and `group`.
 * It returns null while it does not know them yet.
 */
export function openPicker({ label, placeholder = label, none, find, onType }) {
  let text = "";
  let place = 0;
  const found = () => find(text)?.slice(0, MOST);

  function oninput({ target }) {
    [text, place] = [target.value.trim(), 0];
    onType?.(text);
  }

  function pick(item) {
    dialog.close();
    item.pick();
  }

  function onkeydown(event) {
    const all = found() ?? [];
    const step = { ArrowDown: 1, ArrowUp: all.length - 1 }[event.key];
    if (!all.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) return pick(all[place] ?? all[0]);
    place = (place + step) % all.length;
    dialog.querySelector(`#pick-${place}`)?.scrollIntoView({ block: "nearest" });
  }

  const option = (item, at, all) => [
    !text && item.group && item.group !== all[at - 1]?.group && h("h3.faint", item.group),
    h(
      "div",
      {
        id: `pick-${at}`,
        role: "option",
        "aria-label": item.label,
        "aria-description": item.hint,
        "aria-selected": at === place,
        onclick: () => pick(item),
      },
      item.icon && icon(item.icon),
      clipped(item.label, "label"),
      clipped(item.hint, "muted"),
    ),
  ];

  function describe() {
    const items = found();
    return h(
      ".picker",
      input({
        role: "combobox",
        placeholder,
        "aria-label": label,
        "aria-expanded": true,
        "aria-controls": "picks",
        "aria-activedescendant": `pick-${place}`,
        oninput,
        onkeydown,
      }),
      h("div", { id: "picks", role: "listbox", "aria-label": "Choices" }, items?.map(option)),
      items?.length === 0 && h("p.muted", (!text && none) || "Nothing matches."),
    );
  }

  const dialog = openModal(label, describe);
  // A click on the backdrop has the dialog as its target, and the list fills all the rest.
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  return dialog;
}

/** A picker of a fixed list. */
export const pickFrom = (label, items, none) =>
  openPicker({ label, none, find: (text) => matching(items, text) });
