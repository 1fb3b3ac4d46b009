import { h } from "../lib/dom.js";
import { elapsed, valueText } from "../lib/format.js";
import { links } from "../lib/router.js";
import { can } from "../lib/session.js";
import { clipped, localTimes, table, unseen, when } from "./layout.js";
import { runBadge } from "./status.js";
import { testBadge } from "./test-marks.js";

const LONGEST_RESULT = 200;

/** With `chosen`, a set of ids, live runs get a checkbox. */
export function runTable(runs, { hasWorkflow, chosen }) {
  const columns = [
    chosen && choiceColumn(runs, chosen),
    {
      title: "Run",
      class: "tight",
      cell: (run) => h("a.name", { href: links.run(run.id) }, `#${run.id}`),
    },
    { title: "Status", class: "state", cell: (run) => runBadge(run) },
    hasWorkflow && {
      title: "Workflow",
      class: "wide",
      cell: (run) =>
        run.is_test
          ? h(".row", clipped(run.workflow), testBadge(run))
          : h("a.clip", { href: links.workflow(run.workflow) }, run.workflow),
    },
    { title: "Details", class: "wide widest", cell: details },
    { title: "Node", class: "text", cell: (run) => run.node },
    { title: "Day", class: "tight", cell: (run) => run.day },
    { title: "Attempt", class: "right extra", cell: (run) => run.attempt },
    { title: "Started", class: "right", cell: (run) => when(run.started_at) },
    { title: "Took", class: "right", cell: elapsed },
  ];
  return table(columns, runs, (run) => run.id);
}

function details(run) {
  const reason = run.reason && localTimes(run.reason).replaceAll("`", "");
  const note = reason ?? run.current_task ?? outcome(run);
  return [
    clipped(run.title),
    clipped(note, run.status === "Error" ? "long bad toned" : "long muted"),
  ];
}

function outcome({ status, result, error, omitted }) {
  if (status !== "Completed") return error;
  if (omitted.includes("result")) return "A long result";
  return result !== null && valueText(result).slice(0, LONGEST_RESULT);
}

function choiceColumn(runs, chosen) {
  const mayCancel = (run) => !run.finished_at && can("operator", run.team);
  const live = runs.filter(mayCancel).map((run) => run.id);
  const box = (label, ids) =>
    h("input", {
      type: "checkbox",
      "aria-label": label,
      checked: ids.every((id) => chosen.has(id)),
      onchange: ({ target }) =>
        ids.forEach((id) => (target.checked ? chosen.add(id) : chosen.delete(id))),
    });
  return {
    title: live.length ? box("Select all live runs", live) : unseen("Select"),
    class: "tight",
    cell: (run) => mayCancel(run) && box(`Select run ${run.id}`, [run.id]),
  };
}
