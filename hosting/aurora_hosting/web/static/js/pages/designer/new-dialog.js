// Begins a draft of a new pipeline or script, from nothing or from a starter.
import { get, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { storedDrafts } from "../../lib/drafts.js";
import { links } from "../../lib/router.js";
import { textField } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { icon } from "../../components/icon.js";
import { notice, some } from "../../components/layout.js";
import { firstTeam, teamField } from "../../components/teams.js";
import { failureToast } from "../../components/toast.js";
import { newDraft } from "../workflow/source-store.js";

export async function askForNew() {
  try {
    choose((await get("designer/catalog", { team: firstTeam("deployer") })).starters);
  } catch (error) {
    failureToast("New workflow", error);
  }
}

function choose(starters) {
  const form = { name: "", team: firstTeam("deployer"), starter: starters[0] };
  const begun = storedDrafts().flatMap((key) => key.match(/(.*)\/new$/)?.[1] ?? []);
  const draftLink = (name) => h("a.link", { href: links.draft(name) }, name);
  const choice = (starter) =>
    h(
      "label.starter",
      h("input", {
        type: "radio",
        name: "starter",
        "aria-label": starter.label,
        checked: starter === form.starter,
        onchange: () => (form.starter = starter),
      }),
      h("span.row.name", icon(starter.is_pipeline ? "workflow" : "file"), starter.label),
      h("span.muted", starter.hint),
    );
  ask({
    title: "New workflow",
    body: (refusalOf) => [
      h(
        ".fields",
        textField(form, "name", refusalOf, { label: "Name", required: true, autofocus: true }),
        teamField("deployer", form, refusalOf("team")),
      ),
      h(".starters", { role: "radiogroup", "aria-label": "Begin with" }, starters.map(choice)),
      begun.length > 0 && notice("idle", ["Or go on with a draft:", some(begun, draftLink)]),
    ],
    action: "Begin",
    async submit() {
      const [name, team, { entry, files }] = [form.name.trim(), form.team.trim(), form.starter];
      const draft = newDraft(name);
      if (draft.isChanged) throw refusal(`You have a draft of ${name} already. Open it below.`);
      const body = { name, team: team || null, entry, files };
      const { mistakes } = await send("POST", "designer/check", body);
      const wrong = mistakes.find(({ file, field }) => !file && ["name", "team"].includes(field));
      if (wrong) throw refusal(wrong.message, wrong.field);
      Object.assign(draft, { entry, team: body.team, edits: new Map(Object.entries(files)) });
      return { link: links.draft(name) };
    },
  });
}

const refusal = (cause, field = "name") =>
  Object.assign(new Error(cause), { fields: { [field]: cause } });
