// What is unhandled, late or stuck, and why.
import { h } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { askToAcknowledge } from "../../components/acknowledging.js";
import { button, rowButton } from "../../components/controls.js";
import { card, notice, prose, when } from "../../components/layout.js";

const FOLDED = 5;
const KINDS = {
  stuck: "Stuck",
  late: "Late",
  failing: "Failed",
  trigger: "Trigger",
  lost_node: "Node",
};

export function problemsCard() {
  let isUnfolded = false;

  return (overview) => {
    const problems = overview.problems.filter(({ kind }) => kind !== "paused"); // it has its own notice
    if (!problems.length) return allClear(overview.last_day);
    const total = Object.values(overview.problem_counts).reduce(
      (sum, each) => sum + each,
      -(overview.problem_counts.paused ?? 0),
    );
    const more = total > problems.length ? `Show the first ${problems.length}` : "Show all";
    const tools = [
      problems.length > FOLDED &&
        button(isUnfolded ? "Show fewer" : more, () => (isUnfolded = !isUnfolded), {
          class: "small",
        }),
      overview.unhandled > 1 &&
        h("a.link.push", { href: unhandledRuns() }, count(overview.unhandled, "unhandled failure")),
    ];
    const body = [
      h("ul.list.troubles", problems.slice(0, isUnfolded ? Infinity : FOLDED).map(item)),
      tools.some(Boolean) && h("footer.row", tools),
    ];
    return card("Needs attention", body, h("span.muted", number(total)));
  };
}

function allClear({ failed, start }) {
  if (!failed)
    return notice("good", [h("strong", "All is well."), " Nothing is unhandled, late or stuck."]);
  const href = links.runs({ status: "Error", since: start });
  return notice("idle", [
    "Nothing is unhandled, late or stuck now. ",
    h("a.link", { href }, `${count(failed, "run")} failed in the last 24 hours.`),
  ]);
}

const unhandledRuns = (workflow) => links.runs({ status: "Unhandled", workflow });

function placeOf({ workflow, run_id, unhandled }) {
  if (unhandled > 1) return unhandledRuns(workflow);
  if (run_id) return links.run(run_id);
  return workflow ? links.workflow(workflow) : links.page("nodes");
}

function item(problem) {
  const { kind, severity, summary, reason, since, workflow, run_id, team, unhandled } = problem;
  const href = placeOf(problem);
  const acknowledge = () => askToAcknowledge({ id: run_id, workflow }, unhandled);
  const tone = severity === "critical" || kind === "failing" ? "bad" : "warn";
  return h(
    "li",
    unhandled > 0 ? { key: workflow } : {}, // The focus stays with its workflow when rows move.
    h(".kind", h("span.badge", { class: tone }, KINDS[kind] ?? "Cluster")),
    h(".grow", h("a.name", { href }, prose(summary)), reason && h("p.muted", prose(reason))),
    h("span.muted.push", when(since)),
    unhandled > 0 &&
      can("operator", team) &&
      rowButton("Acknowledge", `the failures of ${workflow}`, acknowledge),
  );
}
