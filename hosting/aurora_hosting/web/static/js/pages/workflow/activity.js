// A workflow's runs, and where and how it is doing.
import { get, path } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { capital, duration, elapsed } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { durationsCard } from "../../components/durations-chart.js";
import { card, facts, notice, prose, when } from "../../components/layout.js";
import { runList } from "../../components/run-list.js";
import { badge, recentResults } from "../../components/status.js";
import { resumeButton, triggerRemarks } from "../../components/triggers.js";
import { stepCards } from "./steps.js";

export function activityTab(visit, name, workflow) {
  const showRuns = runList(visit, { workflow: name });
  const skips = visit.watch(() => get(path`workflows/${name}/skips`, { limit: 5 }), 15_000);
  const triggers = visit.watch(() => get(path`workflows/${name}/triggers`), 15_000);
  const durations = visit.watch(() => get(path`workflows/${name}/durations`), 5000);
  let showSteps;

  return () => {
    const { reason, last_error, last_run, executor, kind } = workflow.data;
    return [
      reason && notice("warn", prose(reason)),
      last_error &&
        notice(
          "bad",
          [h("strong", "Last error: "), last_error],
          last_run && h("a.button.small", { href: links.run(last_run.id) }, "Open run"),
        ),
      kind === "pipeline" && (showSteps ??= stepCards(visit, name, workflow))(),
      h(
        ".columns",
        h(".stack", durationsCard(durations.data), showRuns()),
        h(
          ".stack",
          details(workflow.data, durations.data?.usual_seconds),
          executor && executorCard(executor),
          triggers.data?.length > 0 && triggersCard(triggers.data),
          skips.data?.length > 0 && skipsCard(skips.data),
        ),
      ),
    ];
  };
}

function details(workflow, usual) {
  const { live_run, last_run } = workflow;
  const latest = live_run?.started_at ? live_run : last_run;
  return card(
    "Details",
    facts([
      ["Recent results", recentResults(workflow.recent)],
      ["Team", workflow.team],
      ["Current task", workflow.current_task],
      ["Next run", when(workflow.next_run_at, "day")],
      ["Last node", latest?.node],
      ["Last started", when(latest?.started_at, "exact")],
      ["Last finished", when(last_run?.finished_at, "exact")],
      ["Last took", last_run && elapsed(last_run)],
      ["Usually takes", usual != null && duration(usual)],
      ["Retries", workflow.retries],
      ["Version", workflow.version],
      ["Modified", when(workflow.modified_at, "exact")],
    ]),
  );
}

function executorCard({
  run_id,
  attempt,
  node,
  host,
  platform,
  python,
  folder,
  last_health_check_at,
}) {
  return card(
    "Executor",
    facts([
      ["Run", [h("a", { href: links.run(run_id) }, `Run ${run_id}`), `, attempt ${attempt}`]],
      ["Node", `${node} on ${host}`],
      ["Platform", `${platform}, Python ${python}`],
      ["Last health check", when(last_health_check_at)],
      ["Folder", folder && h("code.muted", folder)],
    ]),
  );
}

function triggersCard(triggers) {
  const item = (trigger) =>
    h(
      "li",
      h(
        ".grow",
        h("p", capital(trigger.when)),
        !trigger.problem && trigger.fired_at && h("p.muted", "Fired ", when(trigger.fired_at)),
        triggerRemarks(trigger),
      ),
      badge(trigger.state),
      resumeButton(trigger),
    );
  return card("Triggers", h("ul.list", triggers.map(item)));
}

function skipsCard(skips) {
  const item = ({ due_at, cause }) =>
    h("li", h(".grow", when(due_at, "exact"), h("p.muted", prose(cause))));
  return card("Skipped due times and events", h("ul.list", skips.map(item)));
}
