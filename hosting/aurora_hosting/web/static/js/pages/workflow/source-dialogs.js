// The questions that come before a change to a workflow's code.
import { path, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { bound, checkbox, field, input } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { toast } from "../../components/toast.js";

export function restartChoice({ live_run, options }, form) {
  if (!live_run) return null;
  if (options.mode === "always") return h("p", "It is a service, so it restarts on the new code.");
  return checkbox("Restart its live runs on the new code", form, "restart");
}

export function askToRollBack(workflow, version, onDone) {
  const { name } = workflow.data;
  const form = { restart: false };
  ask({
    title: `Roll back to version ${version}?`,
    body: () => [
      h("p", "Its code is published again, under a new number."),
      restartChoice(workflow.data, form),
    ],
    action: "Roll back",
    async submit() {
      const now = await send("POST", path`workflows/${name}/rollback`, { version, ...form });
      onDone();
      for (const warning of now.warnings) toast("warn", warning);
      return `Version ${now.version} has the code of version ${version}.`;
    },
  });
}

export function askToDiscard(onDiscard) {
  ask({
    title: "Discard your changes?",
    body: () => h("p", "They have not been saved anywhere."),
    action: "Discard",
    isDangerous: true,
    submit: () => void onDiscard(),
  });
}

export function askForEntry(given, onEntry) {
  const form = { entry: given };
  ask({
    title: "Change what runs",
    body: () =>
      field(
        {
          id: "entry",
          label: "Entry",
          hint: "FILE, FILE:FUNCTION, --module NAME or --command TEXT. It counts once you save",
        },
        (props) => input({ ...props, required: true, ...bound(form, "entry") }),
      ),
    action: "Change",
    submit: () => void onEntry(form.entry.trim()),
  });
}

export function askForFileName(files, onName) {
  const form = { path: "" };
  ask({
    title: "Add a file",
    body: () =>
      field({ id: "path", label: "Path", hint: "As helpers.py, or sql/report.sql" }, (props) =>
        input({ ...props, required: true, ...bound(form, "path") }),
      ),
    action: "Add",
    submit() {
      const file = form.path.trim().replaceAll("\\", "/");
      if (files.some((each) => each.path === file && each.change !== "removed"))
        throw new Error(`${file} is there already.`);
      onName(file);
    },
  });
}
