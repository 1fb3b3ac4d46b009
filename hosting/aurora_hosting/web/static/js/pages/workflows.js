import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { links } from "../lib/router.js";
import { can } from "../lib/session.js";
import { canHere, getOfTeam } from "../lib/teams.js";
import { button, iconButton, searchBox, select } from "../components/controls.js";
import { firstSteps } from "../components/first-steps.js";
import {
  clipped,
  empty,
  loaded,
  pageHead,
  table,
  tagList,
  unseen,
  when,
} from "../components/layout.js";
import { openStartForm } from "../components/start-form.js";
import { recentResults } from "../components/status.js";
import { teamColumn } from "../components/teams.js";
import { askToUpload } from "../components/upload.js";
import { scheduleText, statusBadges } from "../components/workflow-summary.js";
import { askForNew } from "./designer/new-dialog.js";

const PAGE = 50;
const STATUSES = ["Running", "Waiting", "Scheduled", "New", "Error", "Paused", "Idle"];

export function workflowsPage(visit) {
  const offset = () => Number(visit.query.offset) || 0;
  const live = visit.watch(() => getOfTeam("workflows", { ...visit.query, limit: PAGE + 1 }));

  function filter(changes) {
    visit.setQuery({ offset: "", ...changes });
    live.refresh();
  }

  function list(found) {
    if (found.length)
      return [
        table(
          columns(found, (tag) => filter({ tag })),
          found.slice(0, PAGE),
          (row) => row.id,
        ),
        pages(found),
      ];
    if (!Object.values(visit.query).some(Boolean)) return firstSteps();
    return empty(
      "search",
      "No workflow matches",
      null,
      button("Clear filters", () => filter({ search: "", status: "", tag: "" })),
    );
  }

  function pages({ length }) {
    const turn = (text, step, props) =>
      button(text, () => filter({ offset: Math.max(offset() + step, 0) || "" }), props);
    return (
      (offset() > 0 || length > PAGE) &&
      h(
        "footer.row",
        `${number(offset() + 1)} to ${number(offset() + Math.min(length, PAGE))}`,
        turn("Previous", -PAGE, { class: "small push", disabled: !offset() }),
        turn("Next", PAGE, { class: "small", disabled: length <= PAGE }),
      )
    );
  }

  return () => {
    const { search, status = "", tag } = visit.query;
    return [
      pageHead(
        { title: "Workflows" },
        canHere("deployer") && [
          button("Upload", () => askToUpload(), { icon: "upload" }),
          button("New", askForNew, { icon: "plus", class: "primary" }),
        ],
      ),
      h(
        "section.card.tall-rows",
        h(
          "header",
          searchBox("Search names and tags", search, (search) => filter({ search })),
          select([["", "Any status"], ...STATUSES.map((each) => [each, each])], {
            "aria-label": "Status",
            value: status === "Stopped" ? "Idle" : status,
            onchange: ({ target }) => filter({ status: target.value }),
          }),
          tag &&
            button(`Tag ${tag}`, () => filter({ tag: "" }), {
              icon: "close",
              title: "Remove this filter",
            }),
        ),
        loaded(live, list),
      ),
    ];
  };
}

function columns(rows, onTag) {
  const name = (row) => [
    h("a.clip.name", { href: links.workflow(row.name), title: row.name }, row.name),
    activity(row),
  ];
  const schedule = (row) => [
    clipped(scheduleText(row.schedule_in_words, row.schedule)),
    row.schedule !== "manual" &&
      row.triggers.map((text) => clipped(`Also when ${text}`, "sub long")),
    row.next_run_at && h(".sub", "Next ", when(row.next_run_at)),
  ];
  return [
    { title: "Name", class: "wide", cell: name },
    teamColumn(rows),
    { title: "Status", class: "state", cell: (row) => h(".row.wrapping", statusBadges(row)) },
    { title: "Schedule", class: "wide", cell: schedule },
    { title: "Recent results", cell: (row) => recentResults(row.recent) },
    { title: "Tags", class: "text", cell: (row) => tagList(row.tags, onTag) },
    { title: "Retries", class: "right extra", cell: (row) => row.retries },
    { title: "Modified", class: "right extra muted", cell: (row) => when(row.modified_at) },
    canHere("operator") && {
      title: unseen("Start"),
      class: "tight",
      cell: (row) =>
        can("operator", row.team) &&
        iconButton("play", `Start ${row.name}`, () => openStartForm(row.name)),
    },
  ];
}

function activity({ current_task, status, last_error, reason, paused, trigger_problem }) {
  if (current_task) return clipped(current_task, "sub long");
  const fault = status === "Error" ? last_error : trigger_problem;
  if (fault) return clipped(fault, "sub long bad toned");
  return !paused && clipped(reason?.replaceAll("`", ""), "sub long warn toned");
}
