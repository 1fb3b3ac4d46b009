// What someone can do to the steps, whether by a button, a drag or a key.
import { isInText } from "../../lib/shortcuts.js";
import { bound, field, input } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { pickFrom } from "../../components/picker.js";
import { kindIcon } from "../../components/steps.js";
import { descendantsOf } from "./nodes.js";
import { showRefusal } from "./pipeline.js";

/** `catalog()` returns the palette and choices. `goTo(step)` chooses a step and focuses its box. */
export function stepCommands(pipeline, catalog, goTo) {
  const steps = () => pipeline.outline.steps;
  const mayConnect = (need, step) => need !== step && !descendantsOf(steps(), step).has(need);
  // Someone may have begun to type elsewhere while the answer was on its way.
  const arrive = (step) => isInText(document.activeElement) || goTo(step);
  const connect = (need, step) => pipeline.connect(need, step).catch(showRefusal);

  /** The new step needs `after`. With `before` too, it goes between the two. */
  function add(after, before) {
    const adding = (kind, work) => () =>
      pipeline.add(kind, after ? [after] : [], { before, work }).then(arrive, showRefusal);
    const { palette, choices } = catalog();
    const kinds = palette.map(({ id, kind, ...shown }) => ({
      ...shown,
      icon: kindIcon(kind),
      pick: adding(id),
    }));
    const { id } = palette.find(({ kind }) => kind === "workflow");
    const published = choices.workflow.map((name) => ({
      group: "Published workflows",
      label: name,
      icon: "workflow",
      pick: adding(id, name),
    }));
    const place = before ? ` between ${after} and ${before}` : after ? ` after ${after}` : "";
    pickFrom(`Add a step${place}`, [...kinds, ...published]);
  }

  function pickNeed(name) {
    const [{ needs }, later] = [pipeline.step(name), descendantsOf(steps(), name)];
    const items = steps()
      .filter((step) => !needs.includes(step.name) && step.name !== name && !later.has(step.name))
      .map((step) => ({
        label: step.name,
        hint: step.work,
        icon: kindIcon(step.kind),
        pick: () => connect(step.name, name),
      }));
    pickFrom(`Make ${name} wait for`, items, "There is no other step that it could wait for.");
  }

  function rename(step) {
    const form = { to: step };
    const hint = "Letters, digits, _ and -. The steps that use it follow";
    const dialog = ask({
      title: `Rename ${step}`,
      body: () =>
        field({ id: "step-name", label: "Name", hint }, (tie) =>
          input({ ...tie, required: true, ...bound(form, "to") }),
        ),
      action: "Rename",
      async submit() {
        const to = form.to.trim();
        if (to !== step) await pipeline.rename(step, to);
        dialog.close(); // It gives the focus back as it closes.
        goTo(to);
      },
    });
    dialog.querySelector("input").select();
  }

  function remove(name) {
    const at = steps().findIndex((step) => step.name === name);
    const near = [...steps()[at].needs, steps()[at - 1]?.name, steps()[at + 1]?.name];
    const next = () => near.find((each) => pipeline.step(each));
    pipeline.delete(name).then(() => arrive(next()), showRefusal);
  }

  return {
    add,
    connect,
    mayConnect,
    pickNeed,
    rename,
    remove,
    disconnect: (need, step) => pipeline.disconnect(need, step).catch(showRefusal),
    duplicate: (step) => pipeline.duplicate(step).then(arrive, showRefusal),
  };
}
