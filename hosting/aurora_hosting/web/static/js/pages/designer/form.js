// The form of the chosen step, or of the pipeline itself. The server describes its fields.
import { h } from "../../lib/dom.js";
import { relative } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { button, field, iconButton, input, select } from "../../components/controls.js";
import { icon } from "../../components/icon.js";
import { notice, prose, when } from "../../components/layout.js";
import { kindIcon } from "../../components/steps.js";
import { appliesTo, sectionsOf } from "../workflow/option-fields.js";
import { pickerButtons } from "./pickers.js";

const MOST_DUE_TIMES = 3;

export function formView({ pipeline, files, checks, commands, workflow, goTo, testStep }) {
  const toggled = new Map(); // a section's title -> whether someone has opened or closed it
  let lastEdited, left;
  let typing = null; // The field with the focus shows what was typed, not its tidy form.

  function fieldsOf(catalog, step) {
    const declared = step ? checks.found.fields[step.name] : null;
    const described = [
      ...(catalog.forms[step ? step.form : "pipeline"] ?? []),
      ...(Array.isArray(declared) ? declared : []),
    ];
    const { texts, others } = step ?? pipeline.outline;
    const mode = step ? null : pipeline.textOf(null, "mode");
    // Emptying a cron expression ends the schedule, and its field must stay for the next one.
    const applies = (each) =>
      step || appliesTo(each, mode) || texts[each.name] || each.name === lastEdited;
    const plain = (name) => ({ name, label: name, section: "Other keys", choices: [] });
    return [...described.filter(applies), ...others.map(plain)];
  }

  function fieldView(described, step, catalog, mistakes) {
    const { name, label, choices, is_multiline, placeholder, required } = described;
    const [owner, id] = [step?.name ?? null, `design-${name}`];
    const stored = pipeline.textOf(owner, name);
    const isTyped = typing?.owner === owner && typing.name === name;
    const value = isTyped ? typing.text : stored;
    const refusal = mistakes.map(({ message }) => message).join("\n");
    const isOverridden = !step && workflow?.data.overridden.includes(name);
    const hint = isOverridden
      ? h("a.warn.toned", { href: links.workflow(workflow.data.name, "options") }, OVERRIDDEN)
      : described.hint;
    const set = (text) => {
      [typing, lastEdited] = [null, name];
      pipeline.set(owner, name, text);
    };
    const context = { catalog, outline: pipeline.outline, step, files, left: () => left };
    const control = (tie) => {
      const props = {
        ...tie,
        value,
        placeholder,
        "aria-required": required || null,
        oninput({ target }) {
          set(target.value);
          if (!choices.length) typing = { owner, name, text: target.value };
        },
        onblur: ({ target }) => ([typing, left] = [null, target]),
      };
      if (choices.length) return select(withChoice(choices, value), props);
      const rows = Math.min(Math.max(value.split("\n").length, 2), 10);
      return [
        is_multiline || value.includes("\n")
          ? h("textarea", { rows, spellcheck: "false", ...props })
          : input(props),
        h(".pickers", pickerButtons(id, described, context, set)),
      ];
    };
    return h(
      "div",
      { key: name },
      field({ id, label, hint, refusal }, control),
      name === "timezone" && dueTimes(),
    );
  }

  function needsView({ name, needs }) {
    const need = (each) =>
      h(
        "span.tag.need",
        { key: each },
        h("button", { type: "button", onclick: () => pipeline.step(each) && goTo(each) }, each),
        h(
          "button",
          {
            type: "button",
            "aria-label": `Disconnect from ${each}`,
            onclick: () => (commands.disconnect(each, name), focusConnect()),
          },
          icon("close"),
        ),
      );
    const focusConnect = () => document.getElementById("design-connect").focus();
    return h(
      ".field",
      { role: "group", "aria-label": "Waits for" },
      h("span.name", "Waits for"),
      h(
        ".row",
        [...new Set(needs)].map(need),
        button("Connect", () => commands.pickNeed(name), {
          id: "design-connect",
          icon: "plus",
          class: "small",
          title: "C",
        }),
      ),
    );
  }

  function dueTimes() {
    const { schedule } = checks.found;
    const due = (time) => h("li", when(time, "day"), h("span.faint.push", relative(time)));
    return (
      schedule &&
      h(
        ".due-times",
        h("p.name", `${schedule.in_words.replace(/\.$/, "")} (${schedule.timezone})`),
        h("ul", schedule.upcoming.slice(0, MOST_DUE_TIMES).map(due)),
      )
    );
  }

  function head(step) {
    if (!step) return h("header", icon("workflow"), h("h2", "Pipeline settings"));
    const { name } = step;
    return h(
      "header",
      icon(kindIcon(step.kind)),
      h("h2", name),
      h(
        ".row",
        iconButton("play", "Test this step", () => testStep(name), "Shift+F5"),
        iconButton("edit", "Rename", () => commands.rename(name), "F2"),
        iconButton("copy", "Duplicate", () => commands.duplicate(name), "Ctrl+D"),
        iconButton("trash", "Delete the step", () => commands.remove(name), "Delete"),
      ),
    );
  }

  return (catalog, step, onEscape) => {
    const fields = fieldsOf(catalog, step);
    const names = new Set(fields.map(({ name }) => name));
    const mistakes = Map.groupBy(checks.of(step?.name ?? null), (mistake) =>
      names.has(mistake.field) ? mistake.field : null,
    );
    const draw = (each) => fieldView(each, step, catalog, mistakes.get(each.name) ?? []);
    const isSet = ({ name }) => name !== "mode" && pipeline.textOf(step?.name ?? null, name);

    function section([title, own], at) {
      const more = step && at === 0 && needsView(step);
      if (at === 0) return h(".part", { key: title }, own.map(draw), more);
      const isWrong = own.some(({ name }) => mistakes.has(name));
      const set = own.filter(isSet).length;
      const isOpen = toggled.get(title) ?? (isWrong || own.some(({ name }) => name.includes(".")));
      const onclick = () => toggled.set(title, !isOpen);
      return h(
        ".fold",
        // A section that a mistake has opened must not close while someone mends it.
        { key: title, oninput: () => toggled.set(title, true) },
        h(
          "button",
          { type: "button", "aria-expanded": isOpen, "aria-label": title, onclick },
          icon("down"),
          title,
          isWrong
            ? h("span.badge.bad.push", "Mistake")
            : set > 0 && h("span.tag.push", `${set} set`),
        ),
        isOpen && h(".part", own.map(draw), more),
      );
    }

    const sections = sectionsOf(fields);
    return h(
      "section.card.step-form",
      {
        key: step?.name ?? "",
        "aria-label": step ? `Form of ${step.name}` : "Pipeline settings",
        inert: Boolean(pipeline.error),
        onkeydown: ({ key }) => key === "Escape" && onEscape(),
      },
      head(step),
      h(
        ".parts",
        mistakes.has(null) &&
          h(
            ".part",
            mistakes.get(null).map(({ message }) => notice("bad", prose(message))),
          ),
        sections.length ? sections.map(section) : step && h(".part", needsView(step)),
      ),
    );
  };
}

const OVERRIDDEN = "The Options tab overrides this";

/** A value that was written by hand may be none of the choices. */
function withChoice(choices, value) {
  const all = choices.some(([each]) => each === "") ? choices : [["", "Default"], ...choices];
  return all.some(([each]) => each === value) ? all : [...all, [value, value]];
}
