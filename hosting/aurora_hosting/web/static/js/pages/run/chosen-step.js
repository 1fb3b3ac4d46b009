// One step of a pipeline's run: how it is doing, its items, and the run that does its work.
import { h } from "../../lib/dom.js";
import { elapsed, number } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { openContinue } from "../../components/continue-form.js";
import { button } from "../../components/controls.js";
import { loaded, notice, prose, when } from "../../components/layout.js";
import { pageOf } from "../../components/list-page.js";
import { conditionText, kindText, stepBadge } from "../../components/steps.js";
import { signalNotices } from "./signals.js";
import { itemsText, mostUrgent, progressTable } from "./steps.js";
import { failure, valueCard, watchRun, workCards } from "./work.js";

const MOST_NEEDS = 12;
const UNFINISHED = ["Error", "Cancelled", "Blocked"];

// People count items from 1.
const itemNumber = ({ position }) => position + 1;

export function chosenStep(visit, choose) {
  let work = null;

  /** Only the chosen run is read, so the one before it is let go. */
  function workOf({ run_id: id, status }) {
    if (id !== work?.id) {
      work?.part.end();
      const part = id && visit.part();
      work = id && { id, part, status, live: watchRun(part, id), show: workCards(part, id) };
    }
    if (work && work.status !== status) {
      work.status = status;
      work.live.refresh();
    }
    return work;
  }

  function itemsTable(step, chosen) {
    const failedFirst = step.items.toSorted(
      (a, b) => (b.status === "Error") - (a.status === "Error"),
    );
    const at = Math.max(failedFirst.indexOf(chosen), 0);
    const { shown, footer } = pageOf(visit, "items", failedFirst, at);
    const nameOf = (item) => `Item ${number(itemNumber(item))}`;
    const onChoose = (item) => choose(step.name, itemNumber(item));
    return [progressTable("Item", shown, chosen, nameOf, onChoose), footer];
  }

  return (run, step) => {
    const items = step.items ?? [];
    const item =
      items.find((each) => String(itemNumber(each)) === String(visit.query.item)) ??
      mostUrgent(items);
    const doer = item ?? step;
    const own = workOf(doer);
    const ownRun = own?.live.data?.run;
    const reason =
      step.reason ?? (step.kept && "An earlier run did this step. It was not repeated.");
    const notices = [
      reason && notice(step.status === "Blocked" ? "warn" : "idle", prose(reason)),
      doer.error && failure({ ...doer, traceback: ownRun?.traceback }),
      ownRun && signalNotices(ownRun),
    ];
    // The page follows the run from step to step, until someone begins to use this one.
    const hold = () => visit.query.step || visit.setQuery({ step: step.name });
    return h(
      ".stack",
      { onclick: hold, onkeyup: hold },
      h(
        "section.card.step",
        { "aria-label": `Step ${step.name}` },
        h("header", h("h2", step.name), stepBadge(step), h(".row.push", actions(run, step, doer))),
        h(".stack.padded", stepFacts(step, choose), notices),
        item && itemsTable(step, item),
      ),
      own &&
        h(
          ".stack",
          { key: own.id },
          loaded(own.live, (data) => [
            !data.run.steps.length && own.show(data, item && `Log of item ${itemNumber(item)}`),
            data.run.result !== null && valueCard("Result of the step", data.run.result),
          ]),
        ),
    );
  };
}

function actions(run, { name, status }, { run_id }) {
  const small = (text, icon, way) =>
    button(text, () => openContinue(run, way), { icon, class: "small" });
  return [
    run_id && h("a.button.small.quiet", { href: links.run(run_id) }, `Open run ${run_id}`),
    can("operator", run.team) &&
      run.finished_at &&
      !run.is_test &&
      !run.continued_by && [
        UNFINISHED.includes(status) && small("Skip", "skip", { skip: name }),
        small("Run from here", "play", { from: name }),
      ],
  ];
}

function stepFacts(step, choose) {
  const { needs, workflow } = step;
  const need = (name) => h("button.tag", { type: "button", onclick: () => choose(name) }, name);
  const more = needs.length - MOST_NEEDS;
  const pairs = [
    [
      "Runs",
      workflow ? h("a", { href: links.workflow(workflow) }, kindText(step)) : kindText(step),
    ],
    ["Items", step.items && itemsText(step)],
    ["Node", step.node],
    ["Started", when(step.started_at, "exact")],
    [step.finished_at ? "Took" : "So far", elapsed(step)],
    ["Attempt", step.attempt > 1 && step.attempt],
    ["Exit code", step.exit_code],
    ["When", conditionText(step)],
    [
      "Needs",
      needs.length &&
        h(
          "span.tags",
          needs.slice(0, MOST_NEEDS).map(need),
          more > 0 && `and ${number(more)} more`,
        ),
    ],
  ];
  return h(
    "dl.step-facts",
    pairs.map(([name, value]) => Boolean(value) && h("div", h("dt", name), h("dd", value))),
  );
}
