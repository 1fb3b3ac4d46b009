// The designer for a pipeline that is published.
import { saving } from "../workflow/saving.js";
import { askToDiscard } from "../workflow/source-dialogs.js";
import { Versions, draftOf } from "../workflow/source-store.js";
import { designer } from "./designer.js";
import { DraftFiles } from "./draft-files.js";

export function designTab(visit, name, workflow) {
  const [store, draft] = [new Versions(name), draftOf(name)];
  const files = new DraftFiles(visit, draft, store);
  const { askToSave: save, rivalNotice } = saving(name, workflow, store, draft, ([conflict]) => {
    if (conflict) view.openFile(conflict);
    return files.live.refresh();
  });
  const discard = () => askToDiscard(() => draft.discard());
  const view = designer(visit, { name, draft, files, workflow, save, discard });
  return () => [rivalNotice(), view()];
}
