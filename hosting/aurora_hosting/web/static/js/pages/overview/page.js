import { connection } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, duration, number } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { getOfTeam } from "../../lib/teams.js";
import { clusterPauseNotice } from "../../components/cluster-pause.js";
import { segments } from "../../components/controls.js";
import { firstSteps } from "../../components/first-steps.js";
import { card, clipped, empty, loaded, pageHead, when } from "../../components/layout.js";
import { slowCard } from "../../components/slow-runs.js";
import { hoursChart } from "./hours-chart.js";
import { nodeTimeline } from "./node-timeline.js";
import { problemsCard } from "./problems.js";

const SPANS = [
  ["", "Latest"],
  ["1", "1h"],
  ["6", "6h"],
  ["24", "24h"],
];
const LATEST = { hours: 24, limit: 150 };
const MOST_DUE = 6;

export function overviewPage(visit) {
  const span = () => visit.query.hours ?? "";
  const overview = visit.watch(() => getOfTeam("overview"));
  const timeline = visit.watch(() => loadTimeline(span()), 3000);
  const showProblems = problemsCard();
  const showSlow = slowCard(visit);

  function chooseSpan(hours) {
    visit.setQuery({ hours });
    timeline.refresh();
  }

  function dashboard(data) {
    return [
      figures(data),
      showProblems(data),
      h(".columns.even", hoursChart(data.hours), dueNext(data.due)),
      showSlow(data.last_day),
      card(
        "Runs by node",
        loaded(timeline, nodeTimeline),
        segments("Time span", SPANS, span(), chooseSpan),
      ),
    ];
  }

  return () => [
    pageHead({
      title: "Overview",
      below: overview.data && [
        connection.trouble ? "Last connected to " : "Connected to ",
        h("span.mono", overview.data.database),
      ],
    }),
    loaded(overview, (data) => [
      data.paused && clusterPauseNotice(),
      data.workflows ? dashboard(data) : h(".card", firstSteps()),
    ]),
  ];
}

/** With no span chosen, it is as long as the latest runs need. */
async function loadTimeline(hours) {
  if (hours) return getOfTeam("timeline", { hours });
  const timeline = await getOfTeam("timeline", LATEST);
  const starts = timeline.nodes.flatMap(({ runs }) =>
    runs.map((run) => Date.parse(run.started_at)),
  );
  const first = Math.max(Math.min(...starts), Date.parse(timeline.complete_since));
  const since = new Date(Math.min(first, Date.parse(timeline.until) - 60_000)).toISOString();
  return { ...timeline, since, complete_since: since };
}

function figures({ last_day: day, running, pending, waiting, queue_age, nodes, master }) {
  const figure = (label, value, note, href, style) =>
    h(
      "a.figure",
      { href },
      h("span.muted", label),
      h("strong", { class: style }, value),
      clipped(note, "faint"),
    );
  const withStatus = (status, since) => links.runs({ status, since });
  const active = nodes.filter((node) => node.state === "active");
  const slots = active.reduce((sum, node) => sum + node.slots, 0);
  const mean = day.mean_duration === null ? "" : `, ${duration(day.mean_duration)} on average`;
  return h(
    ".card.figures",
    figure("Completed", number(day.completed), `in 24h${mean}`, withStatus("Completed", day.start)),
    figure(
      "Failed",
      number(day.failed),
      "in 24h",
      withStatus("Error", day.start),
      day.failed > 0 && "bad toned",
    ),
    figure("Running", number(running), `of ${count(slots, "slot")}`, withStatus("Running")),
    figure(
      "Queued",
      number(pending),
      queue_age >= 1 ? `longest for ${duration(queue_age)}` : "no backlog",
      withStatus("Queued"),
    ),
    figure("Waiting", number(waiting), "with no process", withStatus("Waiting")),
    figure(
      "Active nodes",
      number(active.length),
      master ? `${master} is master` : "no master",
      links.page("nodes", { state: "active" }),
      !master && "bad toned",
    ),
  );
}

function dueNext(due) {
  const item = ({ workflow, due_at, reason }) =>
    h(
      "li",
      { key: workflow },
      h("a.grow.clip.name", { href: links.workflow(workflow) }, workflow),
      reason && h("span.badge.warn", { title: reason }, "Blocked"),
      h("span.muted", when(due_at)),
    );
  const nothing = empty(
    "clock",
    "Nothing is scheduled",
    "Give a workflow a schedule under its options.",
  );
  return card("Due next", due.length ? h("ul.list", due.slice(0, MOST_DUE).map(item)) : nothing);
}
