// One question, on a plain page that suits a phone. Only its two buttons change anything.
import { get, send } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { links } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { bound, button, field } from "../../components/controls.js";
import { facts, loaded, notice, prose, when } from "../../components/layout.js";
import { outputsCard } from "../../components/outputs.js";
import { testNotice } from "../../components/test-marks.js";
import { putTo } from "./words.js";

const LONGEST_COMMENT = 1000;
const UNANSWERED = {
  Expired: "Nobody answered in time, so this question has expired.",
  Withdrawn: "The run no longer waits for an answer.",
};

export function questionPage(visit, id) {
  const load = async () => {
    const [approval, outputs] = await Promise.all(
      ["", "/outputs"].map((part) => get(`approvals/${id}${part}`)),
    );
    return { approval, outputs };
  };
  const live = visit.watch(load, (data) => (data?.approval.status === "Open" ? 3000 : Infinity));
  const showOutputs = outputsCard("approvals");
  const form = { comment: "" };
  let [isSending, refusal] = [false, null];

  async function answer({ run_id }, approved) {
    [isSending, refusal] = [true, null];
    redraw();
    try {
      await send("POST", `runs/${run_id}/answer`, { approved, ...form, question: Number(id) });
    } catch (error) {
      refusal = error.message;
    }
    await live.refresh();
    isSending = false;
    redraw();
  }

  function answerForm(approval) {
    if (!approval.may_answer)
      return notice("busy", `You cannot answer this. It is put to ${putTo(approval)}.`);
    const choice = (text, approved, style) =>
      button(text, () => answer(approval, approved), { class: style, disabled: isSending });
    return h(
      "section.card.answer",
      field(
        { id: "comment", label: "Comment", hint: "The run and the audit log get it." },
        (props) =>
          h("textarea", {
            ...props,
            rows: 3,
            maxlength: LONGEST_COMMENT,
            ...bound(form, "comment"),
          }),
      ),
      h(".choices", choice("Reject", false, "danger"), choice("Approve", true, "primary")),
    );
  }

  return () => [
    loaded(live, ({ approval, outputs }) => [
      h("h1.question", approval.question),
      testNotice(approval),
      approval.status !== "Open" && h("div", { role: "status" }, outcome(approval)),
      refusal && approval.status !== "Open" && notice("bad", prose(refusal)),
      h("section.card", details(approval)),
      showOutputs(id, outputs),
      approval.status === "Open" && [
        refusal && notice("bad", prose(refusal)),
        answerForm(approval),
      ],
    ]),
    h("a.link", { href: links.approvals() }, "All open questions"),
  ];
}

function outcome({ status, answered_by, answered_at, comment }) {
  if (!answered_at) return notice("warn", UNANSWERED[status]);
  return notice(status === "Approved" ? "good" : "warn", [
    h("strong", `${status} by ${answered_by}`),
    [" on ", when(answered_at, "exact"), "."],
    comment && h("p.comment", comment),
  ]);
}

function details(approval) {
  const { run_id, status } = approval;
  return facts([
    ["Workflow", approval.workflow],
    [
      "Run",
      can("viewer", approval.team) ? h("a.link", { href: links.run(run_id) }, run_id) : run_id,
    ],
    ["Title", approval.title],
    ["Put to", putTo(approval)],
    ["Asked", when(approval.asked_at, "exact")],
    ["Expires", status === "Open" && when(approval.expires_at, "exact")],
  ]);
}
