import { get } from "../lib/api.js";
import { getOfTeam } from "../lib/teams.js";
import { choiceFilter } from "../components/filters.js";
import { pageHead } from "../components/layout.js";
import { runList } from "../components/run-list.js";

const names = (things) => things.map(({ name }) => name);

export function runsPage(visit) {
  const workflows = visit.watch(() => getOfTeam("workflow-names"), Infinity);
  const nodes = visit.watch(() => get("nodes").then(names), Infinity);
  const showRuns = runList(visit, {
    moreFilters: () => [
      choiceFilter("workflow", "Workflow", workflows.data),
      choiceFilter("node", "Node", nodes.data),
    ],
  });
  return () => [pageHead({ title: "Runs" }), showRuns()];
}
