// The pieces that pages are laid out with.
import { h } from "../lib/dom.js";
import { clock, relative } from "../lib/format.js";
import { links } from "../lib/router.js";
import { icon } from "./icon.js";

const UTC_TIME = /(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?: UTC|\+00:00)/g;
const MOST_LINKS = 10;
const NOTICE_ICONS = { good: "check", bad: "alert", warn: "alert" };

/** `crumbs` are [text, link] pairs that lead to this page. */
export function pageHead({ title, beside, below, crumbs }, ...actions) {
  return h(
    "header.page-head",
    h(
      "div",
      crumbs &&
        h(
          ".crumbs",
          crumbs.map(([text, href]) => h("a", { href }, text)),
        ),
      h(".row", h("h1", title), beside),
      below && h("p.muted", below),
    ),
    h(".row", actions),
  );
}

export function card(title, body, ...tools) {
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), tools), body);
}

export function notice(tone, content, ...actions) {
  const role = tone === "bad" ? "alert" : null;
  return h(
    ".notice",
    { class: tone, role },
    icon(NOTICE_ICONS[tone] ?? "info"),
    h("div", content),
    actions,
  );
}

export function empty(iconName, title, text, ...more) {
  return h(".empty", icon(iconName), h("strong", title), text && h("p", text), more);
}

/** What a `Live` holds, or why there is nothing yet. The shell reports outages. */
export function loaded(live, view) {
  const { data, error } = live;
  if (error && !error.isOutage) return empty("alert", "This cannot be shown", prose(error.message));
  if (data !== undefined) return view(data);
  return h(".loading", error ? "Nothing to show until the connection is back." : "Loading…");
}

/** The server's messages give times in UTC. */
export function localTimes(text) {
  return text.replace(UTC_TIME, (given, day, time) => {
    const instant = Date.parse(`${day}T${time}Z`);
    return Number.isNaN(instant) ? given : clock(instant, "exact");
  });
}

/** One of the server's messages, which put commands in backticks. */
export function prose(text) {
  return localTimes(String(text))
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? h("code", part) : part));
}

/** [name, value] pairs. Those with no value are left out. */
export function facts(pairs) {
  const rows = pairs.map(
    ([name, value]) => (value || value === 0) && [h("dt", name), h("dd", value)],
  );
  return h("dl.facts.padded", rows);
}

export function tagList(tags, onChoose) {
  const tagView = (tag) =>
    h(
      onChoose ? "button.tag" : "span.tag",
      { title: tag, onclick: onChoose && (() => onChoose(tag)) },
      tag,
    );
  return tags.length > 0 && h("span.tags", tags.map(tagView));
}

/** The first items as links, and how many more there are. */
export function some(items, link) {
  const rest = items.length - MOST_LINKS;
  return h(".row.wrapping", items.slice(0, MOST_LINKS).map(link), rest > 0 && `and ${rest} more`);
}

export const workflowLinks = (names) =>
  some(names, (name) => h("a.clip", { href: links.workflow(name) }, name));

export const clipped = (text, style = "") =>
  text && h("span.clip", { class: style, title: text }, text);

/** Relative, unless `style` names one of the clock's. The tooltip has the whole time. */
export function when(time, style) {
  const text = time && (style ? clock(time, style) : relative(time));
  return time && h("time", { datetime: time, title: clock(time, "zoned") }, text);
}

/**
 * A column is {title, cell, class}. `extra` ones give way in a narrow card. On a phone each row
 * becomes a block, where a cell is named by its column's `label`, or else its title. A row with a
 * `heading` spans all columns.
 */
export function table(columns, rows, keyOf) {
  const shown = columns.filter(Boolean);
  const labelOf = ({ label, title }) => label ?? (typeof title === "string" ? title : null);
  const cells = (row) =>
    row.heading
      ? h("th.heading", { colspan: shown.length }, row.heading)
      : shown.map((column) =>
          h("td", { class: column.class, "data-label": labelOf(column) }, column.cell(row)),
        );
  return h(
    ".table",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          shown.map((column) => h("th", { class: column.class, scope: "col" }, column.title)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
      ),
    ),
  );
}

export const unseen = (text) => h("span.unseen", text);
