// The designer: a pipeline's graph, the form of a step, and its files. A script has only files.
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { isUnstored } from "../../lib/drafts.js";
import { count } from "../../lib/format.js";
import { onShortcuts, shortcutOf } from "../../lib/shortcuts.js";
import { button, iconButton } from "../../components/controls.js";
import { graphView } from "../../components/graph.js";
import { empty, loaded, notice, prose } from "../../components/layout.js";
import { toast } from "../../components/toast.js";
import { unstoredNotice } from "../workflow/saving.js";
import { isSame } from "../workflow/source-store.js";
import { testRuns } from "../workflow/testing.js";
import { Checks } from "./checks.js";
import { stepCommands } from "./commands.js";
import { drawerView } from "./drawer.js";
import { formView } from "./form.js";
import { nodesOf, reusing } from "./nodes.js";
import { PipelineDraft } from "./pipeline.js";
import { wiring } from "./wiring.js";

const CATALOG_MS = 30_000;
const UNSENT = "Your last change waits for the server. Keep this page open.";
const KEYS = "Enter opens the form. A adds a step, C connects, F2 renames and Delete deletes.";

export const isPipelineFile = (path) => /(^|[./])pipeline\.toml$/i.test(path ?? "");

/** `workflow` is null for a new one. `save` and `discard` ask first. */
export function designer(visit, { name, draft, files, workflow, save, discard }) {
  const pipeline = new PipelineDraft(files);
  const checks = new Checks(visit, name, draft, files);
  const owner = workflow ? { workflow: name } : { team: draft.team };
  const catalog = visit.watch(() => get("designer/catalog", owner), CATALOG_MS);
  const commands = stepCommands(pipeline, () => catalog.data, goTo);
  const editing = Object.assign(wiring(commands), { onKey });
  const showGraph = graphView(visit.signal, "Step graph", choose, editing);
  const tests = testRuns(visit, name, draft, () => visit.setQuery({ show: "test" }));
  const parts = {
    pipeline,
    files,
    checks,
    commands,
    tests,
    workflow,
    goTo,
    openForm,
    testStep: test,
  };
  const [showForm, showDrawer] = [formView(parts), drawerView(visit, parts)];
  let shown = { from: [], nodes: [] };

  const chosenStep = () => (visit.query.step ? pipeline.step(visit.query.step) : undefined);
  const whenSettled = (act) => async () => {
    if (pipeline.isStuck && pipeline.isSending) return toast("warn", UNSENT);
    await pipeline.settled();
    if (catalog.data && !visit.signal.aborted) act();
  };
  const [undo, redo] = ["undo", "redo"].map((way) => whenSettled(() => travel(way)));
  const askToSave = whenSettled(save);

  function choose(step = "") {
    visit.setQuery({ step, item: "", attempt: "" });
  }

  function goTo(step) {
    if (visit.signal.aborted) return; // The address now belongs to another page.
    choose(step);
    if (visit.query.show === "test" && !tests.isCurrent()) visit.setQuery({ show: "" });
    if (step) showGraph.focusOn(step);
    else queueMicrotask(() => document.getElementById("add-step").focus());
  }

  /** If this takes the chosen step away or renames it, the one in its place is chosen. */
  async function travel(way) {
    const at = pipeline.outline?.steps.indexOf(chosenStep()) ?? -1;
    files[way]();
    if (at < 0) return;
    pipeline.follow();
    await pipeline.settled();
    if (chosenStep() || visit.signal.aborted) return;
    const { steps } = pipeline.outline;
    const move = document.activeElement === document.body ? goTo : choose;
    move((steps[at] ?? steps.at(-1))?.name);
  }

  function test(only) {
    const names = () => (pipeline.outline?.steps ?? []).map((step) => step.name);
    whenSettled(() => tests.ask(names(), only))();
  }

  function openForm(step) {
    choose(step);
    const find = (control) => document.querySelector(`.step-form ${control}`);
    queueMicrotask(() => (find("[aria-invalid]") ?? find(":is(input, textarea, select)"))?.focus());
  }

  function onKey(event, step) {
    const act = {
      Enter: openForm,
      A: commands.add,
      C: commands.pickNeed,
      F2: commands.rename,
      "Ctrl+D": commands.duplicate,
      Delete: commands.remove,
      Backspace: commands.remove,
      Escape: () => choose(),
    }[shortcutOf(event)];
    // A held key, or one that is meant for a step that is on its way, would hit another step.
    if (!event.repeat && !pipeline.isReshaping) act?.(step);
    return Boolean(act);
  }

  onShortcuts(
    visit.signal,
    { "Ctrl+S": askToSave, F5: () => test(), "Shift+F5": () => test(chosenStep()?.name) },
    { "Ctrl+Z": undo, "Ctrl+Y": redo, "Ctrl+Shift+Z": redo },
  );

  function nodes() {
    // A green box must speak of the code on the screen, so an edit ends the colours.
    const states = (tests.isCurrent() && tests.run?.steps) || undefined;
    const from = [pipeline.outline.steps, checks.found.mistakes, states];
    if (!isSame(shown.from, from)) shown = { from, nodes: reusing(shown.nodes, nodesOf(...from)) };
    return shown.nodes;
  }

  function checkState() {
    const { length } = checks.found.mistakes;
    const text = length ? count(length, "mistake") : "No mistakes";
    return h(
      "button.dot.check-state",
      {
        type: "button",
        class: !checks.isCurrent ? "idle" : length ? "bad" : "good",
        "aria-busy": !checks.isCurrent,
        onclick: () => visit.setQuery({ show: "problems" }),
      },
      checks.isCurrent || length ? text : "Checking…",
    );
  }

  function draftState() {
    if (pipeline.isStuck && pipeline.isSending) return h("span.warn.toned", UNSENT);
    return (
      draft.isChanged &&
      h("span.muted", isUnstored(draft) ? "Draft" : "Draft, kept in this browser")
    );
  }

  function toolbar(isPipeline) {
    const cannotEdit = !pipeline.outline || Boolean(pipeline.error);
    const history = (picture, label, act, can, keys) =>
      iconButton(picture, label, act, keys, { "aria-disabled": !can });
    return h(
      ".row.design-bar",
      isPipeline && [
        button("Add a step", () => commands.add(chosenStep()?.name), {
          id: "add-step",
          icon: "plus",
          disabled: cannotEdit,
        }),
        button("Settings", () => openForm(""), {
          icon: "workflow",
          "aria-pressed": !chosenStep(),
          disabled: cannotEdit,
        }),
      ],
      history("undo", "Undo", undo, files.canUndo, "Ctrl+Z"),
      history("redo", "Redo", redo, files.canRedo, "Ctrl+Y"),
      checkState(),
      h(
        ".row.push",
        draftState(),
        draft.isChanged && button("Discard", whenSettled(discard)),
        button(["Test", h("kbd", { "aria-hidden": true }, "F5")], () => test(), { icon: "play" }),
        button("Save to host", askToSave, {
          class: "primary",
          title: "Ctrl+S",
          "aria-disabled": !draft.isChanged,
        }),
      ),
    );
  }

  function canvas() {
    const { outline, error } = pipeline;
    const first = button("Add the first step", () => commands.add(), { class: "primary" });
    const goToError = () => showDrawer.open(files.entry, error.line);
    // A click beside the boxes goes to the pipeline's own settings.
    const onclick = ({ target }) => target.matches(".viewport > svg") && choose();
    return h(
      "section.card.canvas",
      { "aria-label": "Steps" },
      error &&
        notice("bad", prose(error.message), button("Show the line", goToError, { class: "small" })),
      h(
        "div",
        { inert: Boolean(error), onclick },
        outline?.steps.length
          ? showGraph({ nodes: nodes(), chosen: chosenStep()?.name })
          : outline && empty("workflow", "This pipeline has no steps yet", null, first),
        !outline && files.text(files.entry) === null && empty("audit", "There is no graph to show"),
      ),
      outline?.steps.length > 0 && h("p.faint.keys", KEYS),
    );
  }

  function page(known) {
    const isPipeline = isPipelineFile(files.entry);
    if (isPipeline) pipeline.follow();
    checks.follow();
    const step = chosenStep();
    return [
      unstoredNotice(draft),
      toolbar(isPipeline),
      h(
        ".designer",
        { class: [!isPipeline && "script", !workflow && "new"].filter(Boolean).join(" ") },
        h(".stack", isPipeline && canvas(), showDrawer(step)),
        isPipeline && pipeline.outline && showForm(known, step, () => step && goTo(step.name)),
      ),
    ];
  }

  const view = () => loaded(files.live, () => loaded(catalog, page));
  return Object.assign(view, { openFile: showDrawer.open });
}
