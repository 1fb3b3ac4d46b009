// The steps of a pipeline's run, as a graph or as a list.
import { h } from "../../lib/dom.js";
import { count, elapsed, number } from "../../lib/format.js";
import { searchBox, segments } from "../../components/controls.js";
import { graphView } from "../../components/graph.js";
import { card, clipped, empty, localTimes, table, when } from "../../components/layout.js";
import { pageOf } from "../../components/list-page.js";
import { iconOf } from "../../components/status.js";
import { declaredNode, stepBadge, stepIcon, stepTone } from "../../components/steps.js";

const VIEWS = [
  ["graph", "Graph"],
  ["list", "List"],
];

/** The step or item that someone who opens the run most likely wants to see. */
export function mostUrgent(all) {
  const first = (status) => all.find((each) => each.status === status);
  return (
    first("Error") ??
    first("Running") ??
    all.find((each) => each.run_id && !each.finished_at) ??
    first("Waiting") ??
    all.findLast((each) => each.run_id) ??
    all[0]
  );
}

export function stepsCard(visit, choose) {
  const showGraph = graphView(visit.signal, "Step graph", choose);
  const list = (changes) => visit.setQuery({ steps: "list", rows: "", ...changes });

  function stateFilter([status, { length }]) {
    const isOn = visit.query.state === status;
    const onclick = () => list({ state: isOn ? "" : status });
    return h(
      "button.state-count",
      { key: status, type: "button", "aria-pressed": isOn, onclick },
      stepIcon(status),
      `${number(length)} ${status}`,
    );
  }

  function rows(steps, chosen) {
    const { state, find = "" } = visit.query;
    const fitting = steps.filter(
      ({ name, status }) =>
        (!state || status === state) && name.toLowerCase().includes(find.toLowerCase()),
    );
    if (!fitting.length) return empty("search", "No step matches");
    const { shown, footer } = pageOf(visit, "rows", fitting, Math.max(fitting.indexOf(chosen), 0));
    const nameOf = ({ name }) => name;
    return [progressTable("Step", shown, chosen, nameOf, ({ name }) => choose(name)), footer];
  }

  return (steps, chosen) => {
    const isList = visit.query.steps === "list";
    const focus = visit.query.step ? null : chosen.name;
    const states = [...Map.groupBy(steps, (step) => step.status)].sort();
    return card(
      "Steps",
      isList
        ? rows(steps, chosen)
        : showGraph({ nodes: steps.map(runNode), chosen: chosen.name, focus }),
      h(".row", states.map(stateFilter)),
      searchBox("Find a step", visit.query.find, (find) => list({ find })),
      segments("View", VIEWS, isList ? "list" : "graph", (to) =>
        visit.setQuery({ steps: to, rows: "", state: "", find: "" }),
      ),
    );
  };
}

/** A step of a run as a node of the graph. */
export function runNode(step) {
  const { status, kept, node, outputs, items, attempt } = step;
  const place = items
    ? [itemsText(step)]
    : [node, attempt > 1 && `try ${attempt}`, outputs.length && count(outputs.length, "output")];
  return {
    ...declaredNode(step),
    lines: [joined([status, kept ? "kept" : elapsed(step)]), joined(place) || reasonText(step)],
    tone: stepTone(status) + (kept ? " kept" : ""),
    icon: iconOf(status),
    isMany: items !== null,
  };
}

const reasonText = ({ reason }) => reason && localTimes(reason).replaceAll("`", "");
const joined = (parts) => parts.filter(Boolean).join(" · ");

export function itemsText({ items, item_count }) {
  if (item_count === null) return "For each item";
  const having = (...states) => items.filter(({ status }) => states.includes(status)).length;
  const [done, failed] = [having("Completed", "Skipped"), having("Error")];
  return failed
    ? `${number(failed)} of ${number(item_count)} failed`
    : `${number(done)} of ${count(item_count, "item")}`;
}

/** A table of steps or of items. A click on a name chooses it. */
export function progressTable(title, rows, chosen, nameOf, onChoose) {
  const pick = (row) =>
    h(
      "button.pick.name",
      { type: "button", "aria-pressed": row === chosen, onclick: () => onChoose(row) },
      nameOf(row),
    );
  const columns = [
    { title, class: "text", cell: pick },
    { title: "Status", class: "state", cell: stepBadge },
    { title: "Details", class: "wide widest", cell: note },
    { title: "Node", class: "text", cell: (row) => row.node },
    { title: "Started", class: "right extra", cell: (row) => when(row.started_at, "second") },
    { title: "Took", class: "right", cell: elapsed },
  ];
  return h(".progress-table", table(columns, rows, nameOf));
}

function note(row) {
  const { error, items, outputs } = row;
  if (error) return clipped(error, "long bad toned");
  const text = reasonText(row) ?? (items && itemsText(row));
  return clipped(text || outputs.join(", "), "long muted");
}
