// The designer for a pipeline that is published.
import { h } from "../../lib/dom.js";
import { links } from "../../lib/router.js";
import { empty } from "../../components/layout.js";
import { saving } from "../workflow/saving.js";
import { askToDiscard } from "../workflow/source-dialogs.js";
import { Versions, draftOf } from "../workflow/source-store.js";
import { designer, isPipelineFile } from "./designer.js";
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
  const toSource = h("a.button", { href: links.workflow(name, "source") }, "Open its source");
  return () =>
    files.live.data && !isPipelineFile(files.entry)
      ? empty("workflow", `${name} is not a pipeline`, "Only a pipeline has a graph.", toSource)
      : [rivalNotice(), view()];
}
