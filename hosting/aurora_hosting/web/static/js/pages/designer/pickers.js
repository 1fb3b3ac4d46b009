// The pickers beside a field. Each turns the field's text and a choice into the new text.
import { iconButton } from "../../components/controls.js";
import { pickFrom } from "../../components/picker.js";
import { ancestorsOf } from "./nodes.js";

const replace = (text, choice) => choice;
const joined = (text, separator, more) => (text.trim() ? text.trimEnd() + separator : "") + more;
/** After `NAME=` on the last line, the secret is that name's value. */
function withSecret(text, name, isMultiline) {
  if (!isMultiline) return `secret:${name}`;
  return joined(text, text.trimEnd().endsWith("=") ? "" : "\n", `secret:${name}`);
}

const variableOf = (secret) => secret.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&");

const SCHEDULES = [
  ["0 2 * * *", "Every day at 02:00"],
  ["30 6 * * mon-fri", "Monday to Friday at 06:30"],
  ["0 4 * * mon", "Every Monday at 04:00"],
  ["0 3 1 * *", "On the first day of each month at 03:00"],
  ["0 * * * *", "Every hour"],
  ["*/15 * * * *", "Every 15 minutes"],
];

// picker -> [icon, what it offers, the name of its choices, how a choice changes the text]
const PICKERS = {
  secret: ["lock", "secret", "secret", replace],
  secret_value: ["lock", "secret", "secret", withSecret],
  secret_env: [
    "lock",
    "secret",
    "secret",
    (text, name) => joined(text, "\n", `${variableOf(name)}=${name}`),
  ],
  pool: ["pool", "pool", "pool", replace],
  tags: ["node", "tag", "tags", (text, tag) => joined(text, ", ", tag)],
  workflow: ["workflow", "workflow", "workflow", replace],
  file: ["file", "file", "file", replace],
  timezone: ["clock", "time zone", "timezone", replace],
};

/** The placeholders that mean something in this step, or in the pipeline's own fields. */
function placeholdersOf({ catalog, outline, step }) {
  const parameters = (outline.texts.parameters ?? "").match(/^[^=\n]+(?==)/gm) ?? [];
  const earlier = step ? [...ancestorsOf(outline.steps, step.name)] : [];
  return [
    ...(step?.is_many ? [["{{item}}", "The item of this run of the step"]] : []),
    ...earlier.map((name) => [`{{steps.${name}.result}}`, `The result of ${name}`]),
    ...parameters.map((name) => [`{{params.${name.trim()}}}`, "A parameter of the pipeline"]),
    ...catalog.placeholders
      .filter(({ text }) => text.startsWith("{{day"))
      .map(({ text, hint }) => [text, hint]),
  ];
}

/** The files that a step can run, as seen from the folder of the pipeline's file. */
function filesOf({ entry, paths }) {
  const folders = entry.split("/").slice(0, -1);
  const relative = (path) => {
    const parts = path.split("/");
    const shared = [...folders, null].findIndex((folder, at) => folder !== parts[at]);
    return "../".repeat(folders.length - shared) + parts.slice(shared).join("/");
  };
  return paths.filter((path) => path !== entry).map(relative);
}

/** A placeholder goes where the cursor was. In a field that had none, it is added at the end. */
function insert(control, hadCursor, text) {
  const { value, tagName } = control;
  if (hadCursor) control.setRangeText(text, control.selectionStart, control.selectionEnd, "end");
  else control.value += (tagName === "TEXTAREA" && /[^=\n]$/.test(value) ? "\n" : "") + text;
  return control.value;
}

/** `context` has `catalog`, `outline`, `step`, `files` and `left`, the field last left. */
export function pickerButtons(id, described, context, onText) {
  const { name, label, picker, takes_placeholders } = described;

  function open(title, choices, none, change) {
    const control = document.getElementById(id);
    const item = ([choice, hint]) => ({
      label: choice,
      hint,
      pick() {
        const text = change(control, choice);
        control.focus();
        if (control.value !== text) control.value = text; // This puts the cursor at its end.
        onText(text);
      },
    });
    pickFrom(title, choices.map(item), none);
  }

  function choiceButton([picture, noun, kind, change]) {
    const title = `Choose a ${noun} for ${label}`;
    const all = () => ({
      ...context.catalog.choices,
      file: filesOf(context.files),
      timezone: ["UTC", ...Intl.supportedValuesOf("timeZone")],
    });
    const choices = () => all()[kind].map((each) => [each]);
    const none = `There is no ${noun} that this pipeline can use.`;
    return iconButton(picture, title, () =>
      open(title, choices(), none, ({ value }, choice) =>
        change(value, choice, described.is_multiline),
      ),
    );
  }

  const title = `Insert a placeholder in ${label}`;
  const inserted = (control, text) => insert(control, control === context.left(), text);
  return [
    name === "cron" &&
      iconButton("clock", "Choose a common schedule", () =>
        open("Choose a common schedule", SCHEDULES, null, replace),
      ),
    picker in PICKERS && choiceButton(PICKERS[picker]),
    takes_placeholders &&
      iconButton("braces", title, () => open(title, placeholdersOf(context), null, inserted)),
  ];
}
