// Save to host: the difference, the restart question, and a rival's save.
import { path, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { isUnstored } from "../../lib/drafts.js";
import { Live } from "../../lib/live.js";
import { button, segments } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { createEditor } from "../../components/editor.js";
import { loaded, notice } from "../../components/layout.js";
import { failureToast, toast } from "../../components/toast.js";
import { announce } from "../../components/upload.js";
import { restartChoice } from "./source-dialogs.js";

const KEPT = "The code is checked first. Its options and embedded wheels are kept.";

export const unstoredNotice = (draft) =>
  isUnstored(draft) &&
  notice("warn", "This browser has no room for your draft. Save it before you reload or leave.");

/** A view of the draft's changes, one file at a time. `before(file)` fetches its stored text. */
export function changesView(signal, draft, before) {
  const files = [...draft.edits.keys()].sort();
  let [chosen] = files;
  const live = new Live(
    signal,
    async () => ({
      texts: await Promise.all(files.map(before)),
      editor: await createEditor(signal),
    }),
    Infinity,
  );
  const nameOf = (file) => (draft.edits.get(file) === null ? `${file} (deleted)` : file);
  const choices = files.map((file) => [file, nameOf(file)]);
  const difference = ({ texts, editor }) =>
    editor.difference(chosen, texts[files.indexOf(chosen)] ?? "", draft.edits.get(chosen) ?? "");
  return () =>
    files.length > 0 &&
    h(
      ".changes",
      segments("Changed files", choices, chosen, (file) => (chosen = file)),
      h(".difference", loaded(live, difference)),
    );
}

/** `onRebased(conflicts)` follows a save or a merge, and loads the draft's new base. */
export function saving(name, workflow, store, draft, onRebased) {
  const isOvertaken = () => draft.isChanged && draft.base < workflow.data.version;

  async function merge() {
    const sent = draft.change;
    try {
      const merged = await send("POST", path`workflows/${name}/source/merge`, sent);
      if (JSON.stringify(sent) !== JSON.stringify(draft.change)) return merge(); // It was edited.
      draft.rebase(merged.version, merged.files);
      onRebased(merged.conflicts);
      if (merged.conflicts.length) toast("warn", conflictsText(merged.conflicts));
      else toast("good", `Your edits now have the changes of version ${merged.version}.`);
    } catch (error) {
      failureToast("Merge", error);
    }
  }

  function rivalNotice(beforeMerge) {
    const { version } = workflow.data;
    return (
      isOvertaken() &&
      notice(
        "warn",
        `Version ${version} was published while you were editing version ${draft.base}. Saving keeps both sets of changes, unless they are in the same lines.`,
        button(`Merge v${version} into my edits`, () => (beforeMerge?.(), merge()), {
          class: "small",
        }),
      )
    );
  }

  function askToSave() {
    if (!draft.isChanged) return;
    const [form, closing] = [{ restart: false }, new AbortController()];
    const showChanges = changesView(closing.signal, draft, (file) => store.text(draft.base, file));
    const dialog = ask({
      title: `Save ${name} to the host?`,
      body: () => [
        rivalNotice(() => dialog.close()),
        h("p", `This publishes a new version. ${KEPT}`),
        draft.entry && h("p", "It will run ", h("code", draft.entry), "."),
        showChanges(),
        restartChoice(workflow.data, form),
      ],
      action: "Save to host",
      isRoutine: true,
      async submit() {
        const change = { ...draft.change, entry: draft.entry, ...form };
        const saved = await send("PUT", path`workflows/${name}/source`, change);
        draft.saved(change, saved);
        await onRebased([]);
        return announce(name, saved);
      },
    });
    dialog.addEventListener("close", () => closing.abort());
  }

  return { askToSave, rivalNotice };
}

const conflictsText = (files) =>
  `You both changed ${files.join(", ")}. A text now has both versions between <<<<<<< and >>>>>>>: ` +
  "keep the right lines. Where one of you deleted a file, your choice stands.";
