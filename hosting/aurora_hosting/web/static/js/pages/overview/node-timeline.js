// What ran on which node, and when.
import { h } from "../../lib/dom.js";
import { clock, elapsed } from "../../lib/format.js";
import { ticksBetween } from "../../lib/ticks.js";
import { links } from "../../lib/router.js";
import { empty } from "../../components/layout.js";
import { toneOf } from "../../components/status.js";

const ROW = 14;
const MOST_ROWS = 6;
const LEAST_WIDTH = 0.3; // percent, so that a short run can be seen and clicked

// A thousand bars are described once for each answer, not on every redraw.
const described = new WeakMap();

export function nodeTimeline(timeline) {
  if (!described.has(timeline)) described.set(timeline, describe(timeline));
  return described.get(timeline);
}

function describe({ since, complete_since, until, nodes }) {
  if (!nodes.length)
    return empty("node", "No node is running", "Runs wait in the queue until one joins.");
  const [start, end] = [Date.parse(complete_since), Date.parse(until)];
  const share = (time) => Math.max((100 * (time - start)) / (end - start || 1), 0);
  const ticks = ticksBetween(start, end).map((time) => ({ time, x: `${share(time)}%` }));
  const label = ({ time, x }) =>
    h("text.tick", { x, y: 12, "text-anchor": "middle" }, clock(time, "minute"));
  return [
    h(
      ".lanes",
      nodes.map(({ node, runs }) => [
        h("a.clip.name", { href: links.runs({ node }), title: node }, node),
        lane(node, runs, ticks, (time) => share(time ? Date.parse(time) : end)),
      ]),
      h("span"),
      h("svg.plot", { width: "100%", height: 18, "aria-hidden": true }, ticks.map(label)),
    ),
    complete_since !== since &&
      h("footer", `Too many runs to draw: these are the ones since ${clock(start, "day")}.`),
  ];
}

function lane(node, runs, ticks, share) {
  const ends = [];
  const bars = runs.map((run) => {
    const [from, to] = [share(run.started_at), share(run.finished_at)];
    const free = ends.findIndex((end) => end <= from);
    const row =
      free >= 0 ? free : ends.length < MOST_ROWS ? ends.length : ends.indexOf(Math.min(...ends));
    ends[row] = Math.max(to, ends[row] ?? 0);
    const width = Math.max(to - from, LEAST_WIDTH);
    const shape = {
      x: `${Math.min(from, 100 - width)}%`,
      width: `${width}%`,
      y: 6 + row * ROW,
      height: ROW - 2,
      rx: 2,
    };
    return h(
      "a",
      { key: run.id, href: links.run(run.id), tabindex: -1, class: toneOf(run.status) },
      h("title", `${run.title ?? run.workflow}, run ${run.id}: ${run.status}, ${elapsed(run)}`),
      h("rect.bar", shape),
    );
  });
  const isFailure = (bar) => bar.props.class === "bad"; // drawn last, so that nothing hides it
  return h(
    "svg.lane",
    {
      width: "100%",
      height: 10 + Math.max(ends.length, 1) * ROW,
      role: "group",
      "aria-label": `Runs on ${node}`,
    },
    ticks.map(({ x }) => h("line.grid", { x1: x, x2: x, y2: "100%" })),
    bars.toSorted((a, b) => isFailure(a) - isFailure(b)),
  );
}
