// The designer for a workflow that so far is only a draft in this browser.
import { send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { go, links } from "../../lib/router.js";
import { button, textField } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { empty, pageHead } from "../../components/layout.js";
import { teamTag } from "../../components/teams.js";
import { announce } from "../../components/upload.js";
import { changesView } from "../workflow/saving.js";
import { askToDiscard } from "../workflow/source-dialogs.js";
import { draftOf, newDraft } from "../workflow/source-store.js";
import { designer, isPipelineFile } from "./designer.js";
import { DraftFiles } from "./draft-files.js";
import { askForNew } from "./new-dialog.js";

export function newPage(visit, name) {
  const draft = newDraft(name);
  const files = new DraftFiles(visit, draft, null);
  const discard = () => askToDiscard(() => (draft.discard(), go(links.workflows())));
  const view = designer(visit, { name, draft, files, workflow: null, save, discard });

  function save() {
    if (!draft.isChanged) return;
    const [form, closing] = [{ name }, new AbortController()];
    const showChanges = changesView(closing.signal, draft, () => "");
    const dialog = ask({
      title: `Save ${name} to the host?`,
      body: (refusalOf) => [
        h("p", "This publishes version 1. If it has a schedule, that begins at once."),
        textField(form, "name", refusalOf, { label: "Name", required: true }),
        showChanges(),
      ],
      action: "Save to host",
      isRoutine: true,
      async submit() {
        const [chosen, { entry }] = [form.name.trim(), draft];
        const sent = draft.bodyFor(chosen);
        const saved = await send("POST", "designer/workflows", sent);
        // The dialog may be closed during a long build, and the work may go on.
        draft.saved(sent, saved);
        draftOf(chosen).rebase(saved.version, Object.fromEntries(draft.edits));
        draft.rebase(null, {});
        const link = links.workflow(chosen, isPipelineFile(entry) ? "design" : "source");
        return { text: announce(chosen, saved), link };
      },
    });
    dialog.addEventListener("close", () => closing.abort());
  }

  const badges = () => [h("span.badge.idle", "Not saved yet"), teamTag(draft.team)];
  return () =>
    draft.isChanged
      ? [
          pageHead({ crumbs: [["Workflows", links.workflows()]], title: name, beside: badges() }),
          view(),
        ]
      : empty(
          "workflow",
          `This browser has no draft of ${name}`,
          "It may have been saved or discarded.",
          button("New workflow", askForNew, { icon: "plus", class: "primary" }),
        );
}
