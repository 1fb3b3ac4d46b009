// A lane for each workflow, with a bar for each expected run, under the load of all of them.
import { h } from "../../lib/dom.js";
import { clock, count, duration } from "../../lib/format.js";
import { links } from "../../lib/router.js";
import { ticksBetween } from "../../lib/ticks.js";
import { localTimes, unseen } from "../../components/layout.js";

const LANE = 22;
const LOAD = 56;
const LEAST_WIDTH = 0.35; // percent, so that a short run can be seen
const DAY_MS = 86_400_000;
const CLASHES = {
  slots: "too few slots",
  pool: "its pool is full",
  overlap: "its last run is still live",
  deadline: "it misses its deadline",
};
const LEGEND = [
  ["planned", "Due"],
  ["planned partial", "Estimated"],
  ["busy", "Live"],
  ["warn", "Clash"],
  ["idle", "Skipped"],
];
const weekday = new Intl.DateTimeFormat(undefined, { weekday: "short" }).format;

/** One row for each workflow, in the order of their first runs. */
export function rowsOf({ live, due_times }) {
  const rows = new Map();
  for (const time of [...live, ...due_times]) {
    const { workflow, pool, team } = time;
    const text = [workflow, pool, team].join(" ").toLowerCase();
    if (!rows.has(workflow)) rows.set(workflow, { workflow, pool, text, times: [] });
    const row = rows.get(workflow);
    row.times.push(time);
    row.hasClash ||= time.clashes.length > 0;
  }
  return [...rows.values()];
}

export function timeline(forecast, rows) {
  const [start, end] = [Date.parse(forecast.since), Date.parse(forecast.until)];
  const share = (time) => Math.min(Math.max((100 * (time - start)) / (end - start), 0), 100);
  const ticks = ticksBetween(start, end, 9).map((time) => ({ time, x: `${share(time)}%` }));
  const grid = ticks.map(({ x }) => h("line.grid", { x1: x, x2: x, y2: "100%" }));
  const label = ({ time, x }) =>
    h(
      "text.tick",
      { x, y: 12, "text-anchor": "middle" },
      end - start > 1.1 * DAY_MS && `${weekday(time)} `,
      clock(time, "minute"),
    );
  const axis = [
    h("span"),
    h("svg.plot.axis", { width: "100%", height: 18, "aria-hidden": true }, ticks.map(label)),
    h("span.usual"),
  ];
  // A thousand bars are described once for each answer, not on every redraw.
  const lanes = rows.map((row) => (row.view ??= lane(row, grid, share)));
  return [
    h(".lanes.coming", loadLane(forecast, grid, start, end), axis, lanes, rows.length > 12 && axis),
    h(
      "footer.row.wrapping.legend",
      LEGEND.map(([tone, text]) => h("span.dot", { class: tone }, text)),
      forecast.slots > 0 && h("span.dashes", count(forecast.slots, "slot")),
    ),
  ];
}

function loadLane({ load, slots }, grid, start, end) {
  const peak = Math.max(...load);
  // Far more slots than runs would press the bars flat.
  const top = 1.1 * Math.max(peak, Math.min(slots, 4 * peak), 1);
  const yOf = (runs) => LOAD * (1 - runs / top);
  const column = (runs, place) =>
    runs > 0 &&
    h(
      "rect.bar",
      {
        class: slots && runs > slots ? "warn" : "planned",
        x: `${(100 * place) / load.length}%`,
        width: `${85 / load.length}%`,
        y: yOf(runs),
        height: LOAD - yOf(runs),
      },
      h(
        "title",
        `From ${clock(start + ((end - start) * place) / load.length, "day")}: up to ${runs}`,
      ),
    );
  const words = `Up to ${count(peak, "run")} at once, on ${count(slots, "slot")}`;
  return [
    h("span.muted", "Runs at once"),
    h(
      "svg.lane",
      { width: "100%", height: LOAD, role: "img", "aria-label": words },
      grid,
      load.map(column),
      slots > 0 && slots < top && h("line.limit", { x2: "100%", y1: yOf(slots), y2: yOf(slots) }),
    ),
    h("span.usual.muted", `up to ${peak}`),
  ];
}

function lane({ workflow, pool, times }, grid, share) {
  const last = times.at(-1);
  const cut = last.has_more && share(Date.parse(last.due_at));
  const coming = times.filter((time) => time.source !== "live");
  const words = `${count(coming.length, "due time")}. ${inWords(coming[0] ?? last)}`;
  return h(
    ".workflow-lane",
    { key: workflow },
    h(
      ".row",
      h("a.clip.name", { href: links.workflow(workflow), title: workflow }, workflow),
      pool && h("span.tag", { title: "Pool" }, pool),
      last.reason && h("span.badge.warn", { title: localTimes(last.reason) }, "Blocked"),
    ),
    h(
      "svg.lane",
      { width: "100%", height: LANE, role: "img", "aria-label": `${workflow}: ${words}` },
      grid,
      barsOf(times, share).map(bar),
      last.has_more &&
        h(
          "line.left-out",
          { x1: `${cut}%`, x2: "100%", y1: LANE / 2, y2: LANE / 2 },
          h("title", "Its later due times are left out."),
        ),
    ),
    h(
      "span.usual.muted",
      last.usual_seconds === null ? "unknown" : [unseen("Usually "), duration(last.usual_seconds)],
    ),
  );
}

/** Runs that look alike and are too close to tell apart share one bar. */
function barsOf(times, share) {
  const [bars, lastOf] = [[], new Map()];
  for (const time of times) {
    const start = share(Date.parse(time.starts_at ?? time.due_at));
    const from = Math.min(start, 100 - LEAST_WIDTH);
    const to = Math.max(share(Date.parse(time.ends_at ?? time.due_at)), from + LEAST_WIDTH);
    const tone = toneOf(time);
    const last = lastOf.get(tone);
    if (last && from < last.from + LEAST_WIDTH * (last.more + 1) && from < last.to) {
      Object.assign(last, { to: Math.max(to, last.to), more: last.more + 1 });
    } else {
      bars.push({ from, to, tone, time, more: 0 });
      lastOf.set(tone, bars.at(-1));
    }
  }
  return bars;
}

function toneOf({ source, starts_at, clashes, is_estimate }) {
  if (!starts_at) return "idle";
  const tone = clashes.length ? "warn" : source === "live" ? "busy" : "planned";
  return is_estimate ? `${tone} partial` : tone;
}

function bar({ from, to, tone, time, more }) {
  // A clash is taller too, for those who cannot tell the colours apart.
  const y = time.clashes.length ? 2 : 5;
  const shape = { x: `${from}%`, width: `${to - from}%`, y, height: LANE - 2 * y, rx: 2 };
  const title = h("title", inWords(time), more > 0 && `, and ${count(more, "more due time")}`);
  const rect = h("rect.bar", { ...shape, class: tone }, title);
  return time.run_id ? h("a", { href: links.run(time.run_id), tabindex: -1 }, rect) : rect;
}

function inWords({ source, due_at, starts_at, ends_at, is_estimate, clashes }) {
  const what = { live: "Live since", retry: "Another attempt at" }[source];
  return [
    `${what ?? (is_estimate ? "Expected at" : "Due at")} ${clock(due_at, "day")}`,
    source === "after" && "after another workflow",
    starts_at ? `until about ${clock(ends_at, "minute")}` : "skipped",
    ...clashes.map((kind) => CLASHES[kind]),
  ]
    .filter(Boolean)
    .join(", ");
}
