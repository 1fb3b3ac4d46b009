import { h } from "../../lib/dom.js";
import { elapsed } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { askToAcknowledge } from "../../components/acknowledging.js";
import { openContinue } from "../../components/continue-form.js";
import { button } from "../../components/controls.js";
import { card, facts, loaded, notice, pageHead, prose, when } from "../../components/layout.js";
import { askToCancel, askToSignal, openRetry } from "../../components/run-actions.js";
import { runBadge } from "../../components/status.js";
import { testBadge, testNotice } from "../../components/test-marks.js";
import { approvalNotices } from "./approvals.js";
import { pipelineParts } from "./pipeline.js";
import { signalNotices } from "./signals.js";
import { failure, tracebackView, valueCard, watchRun, workCards } from "./work.js";

export function runPage(visit, id) {
  const live = watchRun(visit, id);
  const [showWork, partsOf] = [workCards(visit, id), pipelineParts(visit)];

  return () =>
    loaded(live, (data) => {
      const { run, attempts } = data;
      const pipeline = run.steps.length > 0 && partsOf(run);
      const error = run.error && failure(run);
      return [
        head(data),
        testNotice(run),
        run.reason && notice("warn", prose(run.reason)),
        run.file_conflict && notice("warn", [h("strong", "File conflict. "), run.file_conflict]),
        run.retried_by.length > 0 &&
          notice("busy", ["This run was retried: ", runLinks(run.retried_by), "."]),
        run.continued_by &&
          notice("busy", ["This run was continued by ", runLink(run.continued_by), "."]),
        run.unhandled &&
          notice(
            "warn",
            "This run is on the overview until it is retried, continued or acknowledged.",
          ),
        run.acknowledgement && acknowledged(run.acknowledgement),
        approvalNotices(run),
        signalNotices(run),
        pipeline && [error, pipeline.above],
        h(
          ".columns",
          pipeline ? pipeline.main : h(".stack", error, showWork(data)),
          h(
            ".stack",
            details(run),
            pipeline.beside,
            run.result !== null && valueCard("Result", run.result),
            Object.keys(run.parameters).length > 0 && valueCard("Parameters", run.parameters),
            attempts.length > 0 &&
              card("Earlier attempts", h("ul.list", attempts.toReversed().map(attemptItem))),
          ),
        ),
      ];
    });
}

function acknowledged({ by, at, note }) {
  return notice("idle", [
    h("p", h("strong", `Acknowledged by ${by}, `), when(at, "exact")),
    h("p", note),
  ]);
}

function head({ run, tasks }) {
  return pageHead(
    {
      crumbs: [
        ["Workflows", links.workflows()],
        [run.workflow, !run.is_test && links.workflow(run.workflow)],
        ...(run.step ? [[`Run ${run.parent_id}`, placeInPipeline(run)]] : []),
      ],
      title: `Run ${run.id}`,
      beside: [runBadge(run), testBadge(run), run.title && h("span.muted", run.title)],
      below: run.step && [
        `Step ${run.step}${run.item === null ? "" : `, item ${run.item + 1},`} of `,
        h("a", { href: placeInPipeline(run) }, `pipeline run ${run.parent_id}`),
      ],
    },
    can("operator", run.team) && (run.finished_at ? repairs(run, tasks) : controls(run)),
  );
}

const placeInPipeline = ({ parent_id, step, item }) =>
  links.run(parent_id, { step, item: item === null ? null : item + 1 });

/** A step is repeated from its pipeline's page. */
function repairs(run, tasks) {
  if (run.step || run.is_test) return null;
  const hasParts = run.steps.length > 0 || tasks.length > 0;
  const canContinue = run.status !== "Completed" && !run.continued_by;
  const needsRepair = run.unhandled;
  return [
    run.unhandled && button("Acknowledge", () => askToAcknowledge(run)),
    button("Retry", () => openRetry(run), {
      icon: "retry",
      class: needsRepair && !hasParts && "primary",
    }),
    canContinue &&
      button("Continue", () => openContinue(run), {
        icon: "play",
        class: needsRepair && hasParts && "primary",
      }),
  ];
}

function controls(run) {
  return [
    !run.steps.length && button("Signal", () => askToSignal(run)),
    button("Cancel", () => askToCancel(run), {
      icon: "stop",
      disabled: Boolean(run.cancel_reason),
    }),
  ];
}

const runLink = (id) => id && h("a.link", { href: links.run(id) }, `Run ${id}`);
const runLinks = (ids) => ids.map((id, at) => [at > 0 && ", ", runLink(id)]);

const word = (text) => (/^[^\s"]+$/.test(text) ? text : JSON.stringify(text));

function details(run) {
  return card(
    "Details",
    facts([
      ["Version", run.is_test ? "A draft" : run.version],
      ["Attempt", run.attempt],
      ["Node", run.node],
      ["Executor", run.executor && `On ${run.executor.host}, ${run.executor.platform}`],
      ["Last health check", run.executor && when(run.executor.last_health_check_at)],
      ["Current task", run.current_task],
      ["Day", run.day],
      ["Only the step", run.only_step],
      ["Due", when(run.due_at, "exact")],
      ["Started", when(run.started_at, "exact")],
      ["Finished", when(run.finished_at, "exact")],
      [run.finished_at ? "Took" : "So far", elapsed(run)],
      ["Exit code", run.exit_code],
      [run.continues ? "Continues" : "Retry of", runLink(run.retry_of)],
      ["Started by", runLink(run.parent_id)],
      ["Arguments", run.arguments && h("code", run.arguments.map(word).join(" "))],
      ["Folder", run.folder && h("code.muted", run.folder)],
    ]),
  );
}

function attemptItem(attempt) {
  return h(
    "li",
    { key: attempt.attempt },
    h(
      ".grow",
      h(
        ".row",
        h("strong", `Attempt ${attempt.attempt}`),
        h("span.muted", attempt.node),
        h("span.muted.push", when(attempt.finished_at)),
      ),
      attempt.traceback
        ? h("details", h("summary.bad.toned", attempt.error), tracebackView(attempt.traceback))
        : h("p.bad.toned", attempt.error),
    ),
  );
}
