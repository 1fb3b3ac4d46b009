// One workflow: its heading and actions, above one of its tabs.
import { get, path, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dropDrafts } from "../../lib/drafts.js";
import { links } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { button, iconButton } from "../../components/controls.js";
import { ask } from "../../components/dialog.js";
import { loaded, notice, pageHead, tagList } from "../../components/layout.js";
import { lazily } from "../../components/lazy.js";
import { about } from "../../components/owners.js";
import { openStartForm } from "../../components/start-form.js";
import { teamTag } from "../../components/teams.js";
import { report } from "../../components/toast.js";
import { scheduleText, statusBadges } from "../../components/workflow-summary.js";
import { activityTab } from "./activity.js";
import { filesTab } from "./files.js";
import { optionsTab } from "./options.js";

const designTab = lazily(async () => (await import("../designer/tab.js")).designTab);
const sourceTab = lazily(async () => (await import("./source.js")).sourceTab);

const TABS = {
  "": { title: "Activity", role: "viewer", open: activityTab },
  design: { title: "Design", role: "deployer", kind: "pipeline", open: designTab },
  options: { title: "Options", role: "viewer", open: optionsTab },
  source: { title: "Source", role: "deployer", open: sourceTab },
  files: { title: "Files", role: "deployer", open: filesTab },
};

let lastShown;

export function workflowPage(visit, name, tab = "") {
  const workflow = visit.watch(() => get(path`workflows/${name}`));
  // From tab to tab the heading stays, and with it the keyboard's focus.
  if (lastShown?.data?.name === name && !lastShown.error) workflow.data = lastShown.data;
  lastShown = workflow;
  const showTab = TABS[tab].open(visit, name, workflow);
  const tabLink = ([key, { title, role, kind = workflow.data.kind }]) =>
    kind === workflow.data.kind &&
    can(role, workflow.data.team) &&
    h("a", { href: links.workflow(name, key), "aria-current": key === tab ? "page" : null }, title);

  return () =>
    loaded(workflow, (data) => [
      pageHead(
        {
          crumbs: [["Workflows", links.workflows()]],
          title: data.name,
          beside: [statusBadges(data), teamTag(data.team), tagList(data.tags)],
          below: [scheduleText(data.schedule_in_words, data.schedule), about(data)],
        },
        can("operator", data.team) && actions(data),
      ),
      h("nav.tabs", { "aria-label": "Workflow" }, Object.entries(TABS).map(tabLink)),
      h(".stack", { key: tab }, showTab()),
    ]);
}

function actions({ name, paused, status, followers, team }) {
  const post = (verb) => send("POST", path`workflows/${name}/${verb}`);
  const stop = () =>
    ask({
      title: `Stop ${name}?`,
      body: () => h("p", "It is paused, and all its live runs are cancelled."),
      action: "Stop",
      isDangerous: true,
      submit: () => post("stop").then(() => `Paused ${name}, and cancelled its live runs.`),
    });
  const remove = () =>
    ask({
      title: `Delete ${name}?`,
      body: () => [
        followers.length > 0 &&
          notice("warn", `These run after it, and will no longer start: ${followers.join(", ")}.`),
        h(
          "p",
          "All its versions, runs, logs and files are deleted with it. This cannot be undone.",
        ),
      ],
      action: "Delete",
      isDangerous: true,
      async submit() {
        await send("DELETE", path`workflows/${name}`);
        dropDrafts((key) => key.startsWith(`${name}/`));
        return { text: `Deleted ${name}.`, link: links.workflows() };
      },
    });
  return [
    can("deployer", team) && iconButton("trash", "Delete", remove),
    button("Stop", stop, { icon: "stop", disabled: status === "Paused" }),
    paused
      ? button("Resume", () => report(`Resume ${name}`, post("resume"), `Resumed ${name}.`), {
          icon: "retry",
        })
      : button(
          "Pause",
          () => report(`Pause ${name}`, post("pause"), `Paused ${name}. Nothing new starts.`),
          {
            icon: "pause",
          },
        ),
    button("Start", () => openStartForm(name), { icon: "play", class: "primary" }),
  ];
}
