// How long each of a workflow's last runs took, against its usual length.
import { h } from "../lib/dom.js";
import { clock, duration } from "../lib/format.js";
import { links } from "../lib/router.js";
import { card } from "./layout.js";
import { toneOf } from "./status.js";

const HEIGHT = 120;
const LEAST_BARS = 20; // A few runs do not fill the card.
const HALVES = [1, 2, 5, 10, 15, 30];
const MOVES = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" };
const LEGEND = [
  ["good", "Completed"],
  ["warn", "Slow"],
  ["bad", "Failed"],
  ["idle", "Cancelled"],
];

export function durationsCard(durations) {
  if (!durations?.runs.length) return null;
  const { runs, usual_seconds: usual } = durations;
  const top = roundUp(Math.max(usual ?? 0, ...runs.map((run) => run.seconds)));
  const yOf = (seconds) => HEIGHT * (1 - seconds / top);
  const slot = 100 / Math.max(runs.length, LEAST_BARS);
  const first = 100 - runs.length * slot;

  function bar(run, place) {
    const [x, height] = [first + place * slot, Math.max(HEIGHT - yOf(run.seconds), 2)];
    const tone = run.is_slow && run.status === "Completed" ? "warn" : toneOf(run.status);
    return h(
      "a",
      {
        key: run.run_id,
        href: links.run(run.run_id),
        class: run.is_partial ? `${tone} partial` : tone,
        tabindex: place === runs.length - 1 ? 0 : -1,
      },
      h("title", inWords(run)),
      h("rect.hover", { x: `${x}%`, width: `${slot}%`, height: HEIGHT }),
      h("rect.bar", {
        x: `${x + 0.16 * slot}%`,
        width: `${0.68 * slot}%`,
        y: HEIGHT - height,
        height,
        rx: 1.5,
      }),
    );
  }

  const level = (seconds) => [
    h("line.grid", { x2: "100%", y1: yOf(seconds), y2: yOf(seconds) }),
    h(
      "text.tick",
      { x: -8, y: yOf(seconds) + 4, "text-anchor": "end" },
      seconds ? duration(seconds) : "0",
    ),
  ];
  const date = (run, x, anchor) =>
    h("text.tick", { x, y: HEIGHT + 18, "text-anchor": anchor }, clock(run.started_at, "day"));
  const label = "The length of each run, oldest first. The arrow keys move between the runs.";
  return card(
    "Durations",
    h(
      ".chart.durations",
      h(
        "svg.plot",
        { width: "100%", height: HEIGHT + 26, role: "group", "aria-label": label },
        [0, top / 2, top].map(level),
        h("g", { onkeydown: moveFocus }, runs.map(bar)),
        usual !== null && h("line.limit", { x2: "100%", y1: yOf(usual), y2: yOf(usual) }),
        first <= 40 && date(runs[0], `${first}%`, "start"),
        date(runs.at(-1), "100%", "end"),
      ),
    ),
    h(
      ".row.wrapping.legend",
      LEGEND.map(([tone, text]) => h("span.dot", { class: tone }, text)),
      usual !== null && h("span.dashes", `Usually ${duration(usual)}`),
    ),
  );
}

function inWords({ run_id, status, seconds, started_at, is_slow, is_partial }) {
  const marks = [status, duration(seconds), is_slow && "slow", is_partial && "a part of the work"];
  return `Run ${run_id}: ${marks.filter(Boolean).join(", ")}, ${clock(started_at, "day")}`;
}

/** The chart is one stop of the Tab key, however many runs it has. */
function moveFocus(event) {
  if (!Object.hasOwn(MOVES, event.key) || event.altKey) return;
  event.preventDefault();
  event.target[MOVES[event.key]]?.focus();
}

/** The next length whose half is a round number of its unit. */
function roundUp(seconds) {
  const tops = [0.01, 1, 60, 3600].flatMap((unit) => HALVES.map((half) => 2 * half * unit));
  return tops.find((top) => top >= seconds) ?? Math.ceil(seconds / 172_800) * 172_800;
}
