// F5: runs a draft on the cluster, and shows how that goes. The address names the run.
import { send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { elapsed } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { bound, button, field, iconButton, input, select } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { loaded, notice, prose } from "../../components/layout.js";
import { askToCancel } from "../../components/run-actions.js";
import { runBadge } from "../../components/status.js";
import { report } from "../../components/toast.js";
import { putTo } from "../approvals/words.js";
import { chosenStep } from "../run/chosen-step.js";
import { signalNotices } from "../run/signals.js";
import { mostUrgent } from "../run/steps.js";
import { failure, valueCard, watchRun, workCards } from "../run/work.js";
import { isSame } from "./source-store.js";

const WATCH_MS = 250; // Someone is waiting for a test.
const REAL = "Its effects are real: it can change databases, write files and send mail.";
const LEFT_ALONE = "The version, schedule, kept files, followers and alerts stay as they are.";

/** A short hash, with which the address says what a test ran. */
function hashOf(stamp) {
  let hash = 0;
  for (const letter of JSON.stringify(stamp)) hash = (hash * 131 + letter.codePointAt(0)) % 1e13;
  return hash.toString(36);
}

export function testRuns(visit, name, draft, onStarted) {
  const form = { only: "", day: "", lines: "" };
  const choose = (step, item = "") => visit.setQuery({ step, item, attempt: "", items: "" });
  const showStep = chosenStep(visit, choose);
  let test = null;
  let hashed = {};

  function codeHash() {
    const { stamp } = draft;
    if (!isSame(hashed.stamp, stamp)) hashed = { stamp, hash: hashOf(stamp) };
    return hashed.hash;
  }

  const isCurrent = () => Boolean(visit.query.test) && visit.query.code === codeHash();

  function current() {
    const id = Number(visit.query.test) || null;
    if (id !== test?.id) {
      test?.part.end();
      const part = id && visit.part();
      test = id && { id, part, live: watchRun(part, id, WATCH_MS), show: workCards(part, id) };
    }
    return test;
  }

  /** `steps` names the steps of a pipeline, and `alone` is the one to offer by itself. */
  function askToTest(steps = [], alone = "") {
    form.only = alone;
    const formField = (id, label, hint, refusalOf, control) =>
      field({ id, label, hint, refusal: refusalOf(id) }, (tie) =>
        control({ ...tie, ...bound(form, id) }),
      );
    const stepChoices = [["", "All steps"], ...steps.map((step) => [step, `Only ${step}`])];
    ask({
      title: `Test ${name} on the cluster?`,
      body: (refusalOf) => [
        notice("warn", [h("strong", REAL), ` ${LEFT_ALONE}`]),
        steps.length > 0 &&
          formField(
            "only",
            "Steps",
            form.only && "It runs alone, without the steps that it needs",
            refusalOf,
            (props) => select(stepChoices, props),
          ),
        formField("day", "Day", "Optional. Default: today", refusalOf, (props) =>
          input({ ...props, type: "date" }),
        ),
        formField("lines", "Parameters", "Optional. NAME=VALUE on each line", refusalOf, (props) =>
          h("textarea", { ...props, rows: 2 }),
        ),
      ],
      action: "Run the test",
      isRoutine: true,
      async submit() {
        const { only, day, lines } = form;
        const body = { ...draft.bodyFor(name), only: only || null, day: day || null, lines };
        const code = codeHash();
        const { id } = await send("POST", "test-runs", body);
        if (visit.signal.aborted) return { text: `Started test run ${id}.`, link: links.run(id) };
        visit.setQuery({ test: id, code, step: only, item: "", attempt: "", log: "" });
        onStarted?.();
      },
    });
  }

  function question(one) {
    const answer = (text, approved, style) => {
      const body = { approved, question: one.id };
      const act = () =>
        report(text, send("POST", `runs/${one.run_id}/answer`, body), "Your answer is given.");
      return button(text, act, { class: `small ${style}` });
    };
    return notice(
      "warn",
      [`The test waits for approval by ${putTo(one)}: `, h("strong", one.question)],
      one.may_answer
        ? [answer("Reject", false, ""), answer("Approve", true, "primary")]
        : h("a.button.small", { href: links.approval(one.id) }, "Open the question"),
    );
  }

  function work(data) {
    const { run } = data;
    if (!run.steps.length)
      return [
        signalNotices(run),
        test.show(data),
        run.result !== null && valueCard("Result", run.result),
      ];
    const named = run.steps.find((step) => step.name === visit.query.step);
    return showStep(run, named ?? mostUrgent(run.steps));
  }

  const results = (data) => {
    const { run } = data;
    return h(
      ".stack.padded.test-run",
      { key: run.id },
      h(
        ".row",
        h("a.name", { href: links.run(run.id) }, `Test run ${run.id}`),
        runBadge(run),
        h("span.muted", elapsed(run)),
        h("span.muted", isCurrent() ? "Its effects are real." : "This test ran an earlier draft."),
        h(
          ".row.push",
          !run.finished_at && button("Cancel", () => askToCancel(run), { class: "small" }),
          iconButton("close", "Put the test away", () => visit.setQuery({ test: "", code: "" })),
        ),
      ),
      run.reason && notice("warn", prose(run.reason)),
      run.approvals.map(question),
      run.error && !run.steps.some(({ error }) => error) && failure(run),
      work(data),
    );
  };

  return {
    ask: askToTest,
    isCurrent,
    get run() {
      return current()?.live.data?.run;
    },
    view: () => current() && loaded(test.live, results),
  };
}
