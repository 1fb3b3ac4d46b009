// The open questions that the signed-in person may see.
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { links } from "../../lib/router.js";
import { chosenTeam } from "../../lib/teams.js";
import { clipped, empty, loaded, pageHead, table, when } from "../../components/layout.js";
import { testBadge } from "../../components/test-marks.js";
import { putTo } from "./words.js";

const COLUMNS = [
  {
    title: "Question",
    label: "",
    class: "wide",
    cell: (one) => h("a.name", { href: links.approval(one.id) }, clipped(one.question)),
  },
  { title: "Workflow", cell: (one) => h(".row", clipped(one.workflow), testBadge(one)) },
  { title: "Run", cell: (one) => one.run_id },
  { title: "Put to", cell: (one) => clipped(putTo(one)) },
  { title: "Asked", cell: (one) => when(one.asked_at) },
  { title: "Expires", cell: (one) => when(one.expires_at) },
];

export function approvalsPage(visit) {
  const isWanted = ({ team }) => !chosenTeam() || team === chosenTeam();
  const live = visit.watch(async () => (await get("approvals")).filter(isWanted));
  const listed = (found) =>
    found.length
      ? table(COLUMNS, found, (one) => one.id)
      : empty("check", "No question is open", "A run that needs approval appears here.");
  return () => [pageHead({ title: "Approvals" }), h("section.card", loaded(live, listed))];
}
