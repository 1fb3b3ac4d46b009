// Runs, filtered and paged: all of them, or one workflow's.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { can } from "../lib/session.js";
import { getOfTeam } from "../lib/teams.js";
import { askToAcknowledge } from "./acknowledging.js";
import { button, segments } from "./controls.js";
import { dayFilter, filterBar, textFilter, timeFilter } from "./filters.js";
import { empty, loaded } from "./layout.js";
import { PAGE, Pager } from "./pager.js";
import { askToCancelMany } from "./run-actions.js";
import { runTable } from "./run-table.js";
import { RUN_STATUSES } from "./status.js";

const STATUS_CHOICES = [
  ["", "All"],
  ...["Queued", ...RUN_STATUSES, "Unhandled"].map((each) => [each, each]),
];
const FILTERS = [
  textFilter("title", "Title", "A part of it"),
  dayFilter("day", "Day"),
  timeFilter("since", "Ended from"),
  timeFilter("until", "Ended before"),
];
const RECOUNT_MS = 10_000;

/** Its filters are the visit's query. `moreFilters()` gives further ones. */
export function runList(visit, { workflow, moreFilters }) {
  const within = workflow && { workflow };
  const load = workflow ? get : getOfTeam; // A link may lead to another team's workflow.
  let listed; // the latest request for a page
  const pager = new Pager(visit, (query) => (listed = load("runs", { ...query, ...within })));
  const counted = visit.watch(countRuns, RECOUNT_MS);
  const chosen = new Set();

  /** A search that has found less than a page has read everything, so it is not repeated. */
  async function countRuns() {
    const { length } = await listed;
    const { before, status, since } = visit.query;
    const mayHaveDeleted = status && since;
    if (length <= PAGE && !before && !mayHaveDeleted) return { runs: length };
    return load("runs/count", { ...visit.query, ...within, before: null });
  }

  function filter(changes) {
    pager.filter(changes);
    counted.data = undefined;
    counted.refresh();
  }

  function total() {
    const { runs, is_cut, deleted } = counted.data ?? {};
    const amount = pager.isWhole ? pager.rows.length : runs;
    if (pager.live.error || amount === undefined || !(amount || deleted)) return null;
    const gone = deleted ? ` ${number(deleted)} more ended in this time, and were deleted.` : "";
    return `${is_cut && !pager.isWhole ? "More than " : ""}${count(amount, "run")}.${gone}`;
  }

  function showsAllUnhandled() {
    const { status, node, title, day, since, until, before } = visit.query;
    return status === "Unhandled" && !(node || title || day || since || until || before);
  }

  function acknowledgeAll() {
    if (!showsAllUnhandled() || !(workflow || visit.query.workflow)) return null;
    const endOf = (run) => Date.parse(run.finished_at);
    const [newest] = pager.rows.toSorted((one, other) => endOf(other) - endOf(one));
    const failures = pager.isWhole ? pager.rows.length : counted.data?.runs;
    if (!newest || !failures || !can("operator", newest.team)) return null;
    return button("Acknowledge all", () => askToAcknowledge(newest, failures), { class: "push" });
  }

  function rows() {
    const mayCancel = pager.rows.some((run) => can("operator", run.team));
    if (pager.rows.length)
      return runTable(pager.rows, { hasWorkflow: !workflow, chosen: mayCancel && chosen });
    if (!Object.values(visit.query).some(Boolean)) {
      return empty(
        "runs",
        "No runs yet",
        "A run appears here when a workflow is due, triggered or started.",
      );
    }
    if (showsAllUnhandled()) return empty("runs", "No failure is unhandled");
    return empty("search", "No run matches");
  }

  return () => {
    const ids = pager.rows
      .filter((run) => chosen.has(run.id) && !run.finished_at)
      .map((run) => run.id);
    return h(
      "section.card",
      { "aria-label": "Runs" },
      h(
        "header",
        segments("Status", STATUS_CHOICES, visit.query.status ?? "", (status) =>
          filter({ status }),
        ),
        ids.length > 0 &&
          button(`Cancel ${count(ids.length, "run")}`, () => askToCancelMany(ids), {
            class: "push",
            icon: "stop",
          }),
        acknowledgeAll(),
        filterBar(visit, filter, ...(moreFilters?.() ?? []), ...FILTERS),
      ),
      loaded(pager.live, rows),
      pager.footer(total()),
    );
  };
}
