// Jumps to a workflow by words from its name or from what describes it, or to a run by its id.
import { h } from "../lib/dom.js";
import { Live } from "../lib/live.js";
import { go, links } from "../lib/router.js";
import { getOfTeam } from "../lib/teams.js";
import { input } from "./controls.js";
import { openModal } from "./dialog.js";
import { icon } from "./icon.js";
import { clipped } from "./layout.js";

const MOST = 8;

/** Returns the texts that have the words which the name lacks, or null if a word is nowhere. */
function foundBy({ name, owner, team, labels, tags, description }, words) {
  const texts = [name, owner, team, ...labels, ...tags, description];
  const found = words.map((word) => texts.find((text) => text?.toLowerCase().includes(word)));
  return found.every(Boolean) ? [...new Set(found)].filter((text) => text !== name) : null;
}

export function openGoTo() {
  let text = "";
  let place = 0;
  const closing = new AbortController();
  const found = new Live(
    closing.signal,
    () => getOfTeam("workflows", { search: text, best_first: true, limit: MOST }),
    Infinity,
  );

  function targets() {
    const id = text.match(/^#?(\d+)$/)?.[1];
    const words = text.toLowerCase().split(/\s+/);
    // The last answer may be for fewer letters, and Enter must not go to what no longer matches.
    const workflows = (found.data ?? []).flatMap((workflow) => {
      const reasons = foundBy(workflow, words);
      return reasons ? [["workflow", workflow.name, links.workflow(workflow.name), reasons]] : [];
    });
    return [...(id ? [["runs", `Run ${id}`, links.run(id)]] : []), ...workflows];
  }

  function oninput({ target }) {
    [text, place] = [target.value.trim(), 0];
    found.refresh();
  }

  function onkeydown(event, close) {
    const all = targets();
    const step = { ArrowDown: 1, ArrowUp: all.length - 1 }[event.key];
    if (!all.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step !== undefined) return void (place = (place + step) % all.length);
    close();
    go((all[place] ?? all[0])[2]);
  }

  const describe = (close) => {
    const option = ([picture, name, href, reasons], at) =>
      h(
        "a",
        {
          id: `go-to-${at}`,
          href,
          role: "option",
          tabindex: -1,
          "aria-selected": at === place,
          onclick: close,
        },
        icon(picture),
        clipped(name),
        clipped(reasons?.join(", "), "muted found-by"),
      );
    return h(
      ".stack",
      input({
        role: "combobox",
        placeholder: "A workflow's name, owner or label, or a run's id",
        "aria-label": "Go to",
        "aria-expanded": true,
        "aria-controls": "go-to",
        "aria-activedescendant": `go-to-${place}`,
        oninput,
        onkeydown: (event) => onkeydown(event, close),
      }),
      h(".go-to-list", { id: "go-to", role: "listbox" }, targets().map(option)),
      found.data && !targets().length && h("p.muted", "Nothing matches."),
    );
  };
  openModal("Go to", describe).addEventListener("close", () => closing.abort());
}
