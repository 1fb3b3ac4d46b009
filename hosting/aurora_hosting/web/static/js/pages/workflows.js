import { h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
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
import { labelList } from "../components/owners.js";
import { openStartForm } from "../components/start-form.js";
import { recentResults } from "../components/status.js";
import { teamColumn, teamTag } from "../components/teams.js";
import { askToUpload } from "../components/upload.js";
import { scheduleText, statusBadges } from "../components/workflow-summary.js";
import { askForNew } from "./designer/new-dialog.js";

const PAGE = 50;
const STATUSES = ["Running", "Waiting", "Scheduled", "New", "Error", "Paused", "Idle"];
const FILTERS = ["search", "status", "tag", "owner", "label"];
const GROUPINGS = ["owner", "label", "team"];
const CHOICES_MS = 15_000;

export function workflowsPage(visit) {
  const offset = () => Number(visit.query.offset) || 0;
  const live = visit.watch(() => loadRows({ ...visit.query, limit: PAGE + 1 }));
  const inUse = visit.watch(() => getOfTeam("workflow-choices"), CHOICES_MS);

  function filter(changes) {
    visit.setQuery({ offset: "", ...changes });
    live.refresh();
  }

  function list(found) {
    if (found.length)
      return [
        table(columns(found, filter), withHeadings(found.slice(0, PAGE)), (row) => row.key),
        pages(found),
      ];
    if (!offset() && !FILTERS.some((name) => visit.query[name])) return firstSteps();
    return empty(
      "search",
      "No workflow matches",
      null,
      button("Clear filters", () => filter(Object.fromEntries(FILTERS.map((name) => [name, ""])))),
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

  const choice = (name, title, choices, props) =>
    select(choices, {
      key: name,
      "aria-label": title,
      value: visit.query[name] ?? "",
      onchange: ({ target }) => filter({ [name]: target.value }),
      ...props,
    });

  /** It is left out where there is nothing to choose. The value in the address is always offered. */
  function valueChoice(name, values = []) {
    const chosen = visit.query[name] ?? "";
    if (!values.length && !chosen) return null;
    const isListed = (value) => value.toLowerCase() === chosen.toLowerCase();
    const value = ["", "none", ...values].find(isListed) ?? chosen;
    const others = [...new Set([...values, value])].filter((one) => one && one !== "none");
    const choices = [
      ["", `Any ${name}`],
      ["none", `No ${name}`],
      ...others.map((one) => [one, one]),
    ];
    return choice(name, capital(name), choices, { value });
  }

  return () => {
    const { search, status = "", tag } = visit.query;
    const statuses = [["", "Any status"], ...STATUSES.map((each) => [each, each])];
    const groupings = [["", "No groups"], ...GROUPINGS.map((by) => [by, `Group by ${by}`])];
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
          "header.workflow-filters",
          searchBox("Search workflows", search, (search) => filter({ search })),
          choice("status", "Status", statuses, { value: status === "Stopped" ? "Idle" : status }),
          valueChoice("owner", inUse.data?.owners),
          valueChoice("label", inUse.data?.labels),
          tag &&
            button(`Tag ${tag}`, () => filter({ tag: "" }), {
              icon: "close",
              title: "Remove this filter",
            }),
          choice("group", "Group by", groupings, { class: "push" }),
        ),
        loaded(live, list),
      ),
    ];
  };
}

/** A workflow with several labels is in several groups, so a row's key includes its group. */
async function loadRows({ group: by, ...query }) {
  if (!GROUPINGS.includes(by))
    return (await getOfTeam("workflows", query)).map((row) => ({ ...row, key: row.id }));
  const groups = await getOfTeam("workflow-groups", { ...query, by });
  return groups.flatMap(({ workflows, name, ...counts }) => {
    const group = { ...counts, key: JSON.stringify(name), title: name ?? `No ${by}` };
    return workflows.map((row) => ({ ...row, group, key: `${group.key} ${row.id}` }));
  });
}

function withHeadings(rows) {
  const heading = ({ title, count, failing }) =>
    h(
      ".row",
      h("strong", title),
      `${number(count)} ${count === 1 ? "workflow" : "workflows"}`,
      failing > 0 && h("span.bad.toned", `${number(failing)} failing`),
    );
  return rows.flatMap((row, at) =>
    row.group === rows[at - 1]?.group
      ? row
      : [{ key: row.group.key, heading: heading(row.group) }, row],
  );
}

function columns(rows, filter) {
  const name = (row) => [
    h("a.clip.name", { href: links.workflow(row.name), title: row.name }, row.name),
    clipped(row.description, "sub long description"),
    activity(row),
  ];
  const whose = ({ owner, team, labels }) => [
    owner &&
      h("button.owner", { title: `Owner ${owner}`, onclick: () => filter({ owner }) }, owner),
    (team || labels.length > 0) &&
      h(
        ".tags.whose",
        teamTag(team),
        labelList(labels, (label) => filter({ label })),
      ),
  ];
  const schedule = (row) => [
    clipped(scheduleText(row.schedule_in_words, row.schedule)),
    row.schedule !== "manual" &&
      row.triggers.map((text) => clipped(`Also when ${text}`, "sub long")),
    row.next_run_at && h(".sub", "Next ", when(row.next_run_at)),
  ];
  return [
    { title: "Name", class: "wide", cell: name },
    // The team shares that column, because a laptop's screen has no room for both.
    rows.some((row) => row.owner || row.labels.length)
      ? { title: "Owner and labels", class: "wide", cell: whose }
      : teamColumn(rows),
    { title: "Status", class: "state", cell: (row) => h(".row.wrapping", statusBadges(row)) },
    { title: "Schedule", class: "wide", cell: schedule },
    { title: "Recent results", cell: (row) => recentResults(row.recent) },
    { title: "Tags", class: "text", cell: (row) => tagList(row.tags, (tag) => filter({ tag })) },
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
