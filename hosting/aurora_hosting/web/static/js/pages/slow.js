// The runs that are far above their usual length, and the slowest.
import { now } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { getOfTeam } from "../lib/teams.js";
import { segments } from "../components/controls.js";
import { card, empty, loaded, notice, pageHead, prose } from "../components/layout.js";
import { lengthTable } from "../components/slow-runs.js";

const HOUR_MS = 3_600_000;
const SPANS = [
  ["12", "12h"],
  ["", "24h"],
  ["72", "3d"],
  ["168", "7d"],
];

export function slowPage(visit) {
  const span = () => SPANS.find(([hours]) => hours === visit.query.hours)?.[0] ?? "";
  const since = () => span() && new Date(now() - span() * HOUR_MS).toISOString();
  const slow = visit.watch(() => getOfTeam("slow", { since: since() }), 5000);

  function chooseSpan(hours) {
    visit.setQuery({ hours });
    slow.refresh();
  }

  return () => [
    pageHead(
      {
        title: "Slow runs",
        below: "The longest ended run and the oldest live run of each workflow",
      },
      segments("Time span", SPANS, span(), chooseSpan),
    ),
    loaded(slow, lists),
  ];
}

function lists({ slowest, unusual, unusual_count, notes }) {
  const rest = unusual_count - unusual.length;
  const rule = "A run is listed here when it takes twice its usual time, and at least 10s more.";
  return [
    notes.map((note) => notice("idle", prose(note))),
    card(
      "Far above their usual length",
      unusual.length
        ? [lengthTable(unusual), rest > 0 && h("footer", `And ${number(rest)} more.`)]
        : empty("check", "No run is unusually slow", rule),
    ),
    card(
      "The slowest",
      slowest.length ? lengthTable(slowest) : empty("clock", "Nothing ran in this time"),
    ),
  ];
}
