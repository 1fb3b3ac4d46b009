// Controls that filter a list. Each keeps its value in the visit's query.
import { h } from "../lib/dom.js";
import { button, input } from "./controls.js";

const MINUTE_MS = 60_000;

/** `change` gets the new values of the query. */
export function filterBar(visit, change, ...filters) {
  const names = Object.keys(visit.query).filter((name) => visit.query[name] && name !== "before");
  const clear = () => change(Object.fromEntries(names.map((name) => [name, ""])));
  return h(
    ".filters",
    filters.map((filter) => filter && filter(visit.query, change)),
    names.length > 0 && button("Clear filters", clear, { icon: "close", class: "quiet" }),
  );
}

const labelled = (label, control) => h("label", h("span.faint", label), control);

export function textFilter(name, label, placeholder) {
  return (query, change) =>
    labelled(
      label,
      input({
        type: "search",
        "aria-label": label,
        placeholder,
        value: query[name] ?? "",
        oninput: ({ target }) => change({ [name]: target.value }),
      }),
    );
}

/** `names` are the choices. The one in the address is offered even if it is not among them. */
export function choiceFilter(name, label, names = []) {
  return (query, change) => {
    const chosen = query[name] ?? "";
    const choices = [...new Set(["", ...names, chosen])];
    const onchange = ({ target }) => change({ [name]: target.value });
    return labelled(
      label,
      h(
        "select",
        { "aria-label": label, value: chosen, onchange },
        choices.map((value) => h("option", { key: value, value }, value || "Any")),
      ),
    );
  };
}

export function dayFilter(name, label) {
  return (query, change) => {
    function onchange({ target }) {
      // A year that is still being typed, such as 0020, is no day yet.
      if (target.value ? target.validity.valid : !target.validity.badInput)
        change({ [name]: target.value });
    }
    const props = { type: "date", "aria-label": label, min: "1970-01-01", max: "8999-12-31" };
    return labelled(label, input({ ...props, value: query[name] ?? "", onchange }));
  };
}

/** The field is in the viewer's zone, and the address has the time in UTC. */
export function timeFilter(name, label) {
  return (query, change) => {
    function onchange({ target }) {
      const time = new Date(target.value);
      if (time.getFullYear() > 1970) change({ [name]: time.toISOString() });
      else if (!target.value && !target.validity.badInput) change({ [name]: "" });
    }
    const value = localText(query[name]);
    const props = { type: "datetime-local", "aria-label": label, max: "9999-01-01T00:00" };
    return labelled(label, input({ ...props, value, onchange }));
  };
}

function localText(time) {
  const moment = new Date(time);
  if (Number.isNaN(moment.getTime())) return "";
  return new Date(moment - moment.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}
