// Buttons and form fields.
import { h } from "../lib/dom.js";
import { icon } from "./icon.js";
import { prose } from "./layout.js";
import { toast } from "./toast.js";

/** `props.icon` names an icon; the rest are attributes. */
export function button(text, onclick, { icon: name, ...props } = {}) {
  return h("button.button", { type: "button", onclick, ...props }, name && icon(name), text);
}

/** `keys` is the shortcut that the tooltip names. */
export function iconButton(name, label, onclick, keys, props) {
  return button(null, onclick, {
    icon: name,
    class: "quiet square",
    "aria-label": label,
    title: keys ? `${label} (${keys})` : label,
    ...props,
  });
}

/** `subject` tells a screen reader which row the button belongs to. */
export const rowButton = (text, subject, onclick) =>
  button(text, onclick, { class: "small", "aria-label": `${text} ${subject}` });

/** Attributes that tie a control to `values[name]`. */
export function bound(values, name) {
  return { value: values[name] ?? "", oninput: ({ target }) => (values[name] = target.value) };
}

export const input = (props) => h("input", { autocomplete: "off", spellcheck: "false", ...props });

/** `choices` are [value, text] pairs. */
export function select(choices, props) {
  return h(
    "select",
    props,
    choices.map(([value, text]) => h("option", { key: value, value }, text)),
  );
}

/** `control` makes the control from the attributes that tie it to its label and hint. */
export function field({ id, label, hint, refusal, class: style }, control) {
  const notes = [refusal && `${id}-refusal`, hint && `${id}-hint`].filter(Boolean).join(" ");
  return h(
    ".field",
    { class: style },
    h("label", { for: id }, label),
    control({ id, "aria-describedby": notes || null, "aria-invalid": refusal ? true : null }),
    refusal && h(".refusal.bad.toned", { id: `${id}-refusal`, role: "alert" }, prose(refusal)),
    hint && h(".hint", { id: `${id}-hint` }, hint),
  );
}

/** A line of text for `values[name]`. `refusalOf` is what a dialog gives to its body. */
export function textField(values, name, refusalOf, { label, hint, ...props }) {
  return field({ id: name, label, hint, refusal: refusalOf(name) }, (tie) =>
    input({ ...tie, ...props, ...bound(values, name) }),
  );
}

export function checkbox(label, values, name) {
  const onchange = ({ target }) => (values[name] = target.checked);
  return h(
    "label.check",
    h("input", { type: "checkbox", checked: Boolean(values[name]), onchange }),
    label,
  );
}

export function searchBox(label, value, onSearch) {
  const oninput = ({ target }) => onSearch(target.value);
  const props = {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value: value ?? "",
    oninput,
  };
  return h(".search", icon("search"), input(props));
}

/** `choices` are [value, text] pairs. */
export function segments(label, choices, chosen, onChoose) {
  const segment = ([value, text]) =>
    h(
      "button",
      { type: "button", "aria-pressed": value === chosen, onclick: () => onChoose(value) },
      text,
    );
  return h(".segments", { role: "group", "aria-label": label }, choices.map(segment));
}

/** Text to be copied. Browsers offer the clipboard only on HTTPS and localhost. */
export function copyable(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("good", "Copied."));
  return h(".command", h("code", text), navigator.clipboard && iconButton("copy", "Copy", copy));
}
