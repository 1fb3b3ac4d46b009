// Runs with their lengths beside the usual ones.
import { h } from "../lib/dom.js";
import { duration, number } from "../lib/format.js";
import { links } from "../lib/router.js";
import { getOfTeam } from "../lib/teams.js";
import { card, table, when } from "./layout.js";
import { badge } from "./status.js";

// Of more runs a day, only the last ones are ranked. The card has no room to say that.
const MOST_COMPARED = 100_000;
const ON_THE_CARD = 5;

export function lengthTable(runs) {
  const longest = Math.max(...runs.flatMap((run) => [run.seconds, run.usual_seconds ?? 0])) || 1;
  const columns = [
    {
      title: "Run",
      class: "tight",
      cell: (run) => h("a.name", { href: links.run(run.run_id) }, `#${run.run_id}`),
    },
    { title: "Status", class: "state", cell: (run) => badge(run.status) },
    {
      title: "Workflow",
      class: "wide",
      cell: (run) => h("a.clip", { href: links.workflow(run.workflow) }, run.workflow),
    },
    { title: "Length", class: "wide extra", cell: (run) => lengthBar(run, longest) },
    { title: "Started", class: "right", cell: (run) => when(run.started_at) },
    { title: "Took", class: "right", cell: (run) => duration(run.seconds) },
    {
      title: "Usual",
      class: "right muted",
      cell: (run) => run.usual_seconds !== null && duration(run.usual_seconds),
    },
    { title: "Above usual", class: "right", cell: (run) => run.is_slow && excess(run) },
  ];
  return table(columns, runs, (run) => run.run_id);
}

const excess = (run) => h("span.badge.warn", `+${duration(run.seconds - run.usual_seconds)}`);

function lengthBar({ seconds, usual_seconds: usual, is_slow }, longest) {
  const share = (length) => `${(100 * length) / longest}%`;
  return h(
    "svg.span",
    { width: "100%", height: 14, class: is_slow ? "warn" : "idle", "aria-hidden": true },
    h("rect.bar", { y: 3, width: share(seconds), height: 8, rx: 2 }),
    usual !== null && h("line.mark", { x1: share(usual), x2: share(usual), y2: 14 }),
  );
}

/** For the overview. The unusual runs come first, and the slowest fill the rest. */
export function slowCard(visit) {
  let slow;
  return ({ completed, failed, cancelled }) => {
    if (completed + failed + cancelled > MOST_COMPARED) return null;
    slow ??= visit.watch(() => getOfTeam("slow", { limit: ON_THE_CARD }), 15_000);
    if (!slow.data?.slowest.length) return null;
    const { unusual, slowest, unusual_count } = slow.data;
    const runs = [...unusual, ...slowest.filter((run) => !run.is_slow)].slice(0, ON_THE_CARD);
    return card(
      "Slowest in 24 hours",
      lengthTable(runs),
      unusual_count > 0 && h("span.badge.warn", `${number(unusual_count)} far above usual`),
      h("a.button.small", { href: links.page("slow") }, "Show all"),
    );
  };
}
