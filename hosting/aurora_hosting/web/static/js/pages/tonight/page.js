// What will run in the coming hours, and which runs will be in each other's way.
import { now } from "../../lib/clock.js";
import { h } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { getOfTeam } from "../../lib/teams.js";
import { button, searchBox, segments } from "../../components/controls.js";
import {
  card,
  empty,
  loaded,
  notice,
  pageHead,
  prose,
  when,
  workflowLinks,
} from "../../components/layout.js";
import { pageOf } from "../../components/list-page.js";
import { rowsOf, timeline } from "./timeline.js";

const HOUR_MS = 3_600_000;
const FIRST_CLASHES = 4;
const SPANS = [
  ["6", "6h"],
  ["12", "12h"],
  ["", "24h"],
  ["72", "3d"],
];
const SHOWN = [
  ["", "All"],
  ["clashes", "With clashes"],
];
const KINDS = { slots: "Slots", pool: "Pool", overlap: "Overlap", deadline: "Deadline" };

export function tonightPage(visit) {
  const span = () => SPANS.find(([hours]) => hours === visit.query.hours)?.[0] ?? "";
  const until = () => span() && new Date(now() + span() * HOUR_MS).toISOString();
  const load = async () => {
    const answer = await getOfTeam("upcoming", { until: until() });
    return { ...answer, rows: rowsOf(answer) };
  };
  const forecast = visit.watch(load, 15_000);
  let showsAllClashes = false;

  function chooseSpan(hours) {
    visit.setQuery({ hours, page: "" });
    forecast.refresh();
  }

  function clashesCard({ clashes, clash_count }) {
    const shown = showsAllClashes ? clashes : clashes.slice(0, FIRST_CLASHES);
    const toggle = () => (showsAllClashes = !showsAllClashes);
    const footer = h(
      "footer.row",
      `${number(shown.length)} of ${number(clash_count)}`,
      button(showsAllClashes ? "Show fewer" : "Show more", toggle, { class: "small push" }),
    );
    return card("Clashes", [
      h("ul.list.clashes", shown.map(clashItem)),
      clashes.length > FIRST_CLASHES && footer,
    ]);
  }

  function timelineCard(data) {
    const { search = "", show = "" } = visit.query;
    const words = search.toLowerCase().split(/\s+/);
    const isWanted = (row) =>
      words.every((word) => row.text.includes(word)) && (show !== "clashes" || row.hasClash);
    const { shown, footer } = pageOf(visit, "page", data.rows.filter(isWanted));
    return card(
      "Timeline",
      [shown.length ? timeline(data, shown) : empty("search", "Nothing matches"), footer],
      searchBox("Name, pool or team", search, (text) => visit.setQuery({ search: text, page: "" })),
      segments("Workflows", SHOWN, show, (value) => visit.setQuery({ show: value, page: "" })),
    );
  }

  function sections(data) {
    const reasons = new Set(data.due_times.map((time) => time.reason));
    const [common] = reasons.size === 1 ? reasons : [];
    const hint = "Choose a longer time, or give a workflow a schedule under its options.";
    return [
      common && notice("warn", prose(common)),
      data.notes.map((note) => notice("idle", prose(note))),
      data.clashes.length > 0 && clashesCard(data),
      data.rows.length ? timelineCard(data) : h(".card", empty("moon", "Nothing is due", hint)),
    ];
  }

  return () => [
    pageHead(
      { title: "Tonight", below: forecast.data && summary(forecast.data) },
      segments("Time span", SPANS, span(), chooseSpan),
    ),
    loaded(forecast, sections),
  ];
}

function summary({ due_times, until, clash_count }) {
  const clashes = `${number(clash_count)} ${clash_count === 1 ? "clash" : "clashes"}`;
  return [`${count(due_times.length, "due time")} until `, when(until, "day"), `, with ${clashes}`];
}

function clashItem({ kind, at, times, workflows, message }) {
  const [name] = workflows;
  const text = ["slots", "pool"].includes(kind)
    ? [h("p", message), workflowLinks(workflows)]
    : h("p", h("a.name", { href: links.workflow(name) }, name), message.slice(name.length));
  return h(
    "li",
    h("span.kind", h("span.badge.warn", KINDS[kind])),
    h(".grow", text),
    h("span.muted", when(at, "day"), times > 1 && h("p", `and ${count(times - 1, "more time")}`)),
  );
}
