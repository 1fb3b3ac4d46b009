// Which page an address shows. A page is a function of its visit, and returns its view function.
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { mayOpen, roleFor } from "../lib/sections.js";
import { chosenTeam } from "../lib/teams.js";
import { PLAIN } from "../components/shell.js";
import { empty } from "../components/layout.js";
import { lazily } from "../components/lazy.js";
import { alertsPage } from "./alerts.js";
import { approvalsPage } from "./approvals/list.js";
import { questionPage } from "./approvals/question.js";
import { auditPage } from "./audit.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview/page.js";
import { poolsPage } from "./pools.js";
import { runPage } from "./run/page.js";
import { runsPage } from "./runs.js";
import { secretsPage } from "./secrets.js";
import { sessionsPage } from "./sessions.js";
import { slowPage } from "./slow.js";
import { tonightPage } from "./tonight/page.js";
import { tokensPage } from "./tokens.js";
import { triggersPage } from "./triggers/page.js";
import { workflowPage } from "./workflow/page.js";
import { workflowsPage } from "./workflows.js";

const newPage = lazily(async () => (await import("./designer/new-page.js")).newPage);

const ROUTES = [
  [/^$/, "Overview", overviewPage],
  [/^workflows$/, "Workflows", workflowsPage],
  [
    /^workflows\/([^/]+)(?:\/(design|options|source|files))?$/,
    "Workflows",
    workflowPage,
    (name) => name,
  ],
  [/^new\/([^/]+)$/, "Workflows", newPage, (name) => name],
  [/^runs$/, "Runs", runsPage],
  [/^runs\/(\d+)$/, "Runs", runPage, (id) => `Run ${id}`],
  [/^tonight$/, "Tonight", tonightPage],
  [/^slow$/, "Slow runs", slowPage],
  [/^approvals$/, "Approvals", approvalsPage],
  [/^approvals\/(\d+)$/, PLAIN, questionPage, () => "Approval"],
  [/^triggers$/, "Triggers", triggersPage],
  [/^pools$/, "Pools", poolsPage],
  [/^secrets$/, "Secrets", secretsPage],
  [/^alerts$/, "Alerts", alertsPage],
  [/^nodes$/, "Nodes", nodesPage],
  [/^audit$/, "Audit log", auditPage],
  [/^tokens$/, "Tokens", tokensPage],
  [/^sessions$/, "Sessions", sessionsPage],
];

function refusal(section) {
  const where = section === "sessions" ? "whose role holds everywhere" : "";
  const title = `This page is for ${roleFor(section)}s ${where}`.trim();
  const team = !where && chosenTeam() ? ` in the team ${chosenTeam()}` : "";
  return () => empty("key", title, `Your role${team} cannot open it.`);
}

export function openPage(visit) {
  if (!visit.route && !mayOpen("")) visit.route = "approvals"; // An approver has no overview.
  for (const [pattern, section, page, titleOf] of ROUTES) {
    const parts = partsOf(visit.route, pattern);
    if (!parts) continue;
    const [first] = decodeURIComponent(visit.route).split("/");
    const view = mayOpen(first) ? page(visit, ...parts) : refusal(first);
    return { section, title: titleOf?.(...parts) ?? section, view };
  }
  const view = () =>
    empty(
      "search",
      "There is no such page",
      null,
      h("a.button", { href: links.page("") }, "Go to the overview"),
    );
  return { section: null, title: "Not found", view };
}

function partsOf(route, pattern) {
  try {
    return decodeURIComponent(route).match(pattern)?.slice(1);
  } catch {
    return null; // a link that was cut off inside an escape
  }
}
