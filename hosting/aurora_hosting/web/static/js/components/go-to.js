// Jumps to a workflow by words from its name or from what describes it, or to a run by its id.
import { Live } from "../lib/live.js";
import { go, links } from "../lib/router.js";
import { getOfTeam } from "../lib/teams.js";
import { openPicker } from "./picker.js";

const MOST = 8;

/** Returns the texts that have the words which the name lacks, or null if a word is nowhere. */
function foundBy({ name, owner, team, labels, tags, description }, words) {
  const texts = [name, owner, team, ...labels, ...tags, description];
  const found = words.map((word) => texts.find((text) => text?.toLowerCase().includes(word)));
  return found.every(Boolean) ? [...new Set(found)].filter((text) => text !== name) : null;
}

export function openGoTo() {
  let text = "";
  const closing = new AbortController();
  const found = new Live(
    closing.signal,
    () => getOfTeam("workflows", { search: text, best_first: true, limit: MOST }),
    Infinity,
  );
  const target = (icon, label, link, hint) => ({ icon, label, hint, pick: () => go(link) });

  function find() {
    const id = text.match(/^#?(\d+)$/)?.[1];
    if (!id && !found.data) return null;
    const words = text.toLowerCase().split(/\s+/);
    // The last answer may be for fewer letters, and Enter must not go to what no longer matches.
    const workflows = (found.data ?? []).flatMap((workflow) => {
      const [{ name }, reasons] = [workflow, foundBy(workflow, words)];
      return reasons ? [target("workflow", name, links.workflow(name), reasons.join(", "))] : [];
    });
    return [...(id ? [target("runs", `Run ${id}`, links.run(id))] : []), ...workflows];
  }

  openPicker({
    label: "Go to",
    placeholder: "A workflow's name, owner or label, or a run's id",
    find,
    onType: (typed) => ((text = typed), found.refresh()),
  }).addEventListener("close", () => closing.abort());
}
