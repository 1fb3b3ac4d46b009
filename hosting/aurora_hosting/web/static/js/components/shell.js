// What surrounds every page: navigation, who is signed in, and the state of the connection.
import { connection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dropDrafts, storedDrafts } from "../lib/drafts.js";
import { clock, viewerZone } from "../lib/format.js";
import { links } from "../lib/router.js";
import { mayOpen } from "../lib/sections.js";
import { canSomewhere, session, signOut } from "../lib/session.js";
import { isDark, toggleTheme } from "../lib/theme.js";
import { button, iconButton } from "./controls.js";
import { ask } from "./dialog.js";
import { openGoTo } from "./go-to.js";
import { icon } from "./icon.js";
import { clipped, notice } from "./layout.js";
import { grantText, teamSwitch } from "./teams.js";
import { failureToast } from "./toast.js";

const SECTIONS = [
  ["Overview", "", "overview"],
  ["Workflows", "workflows", "workflow"],
  ["Runs", "runs", "runs"],
  ["Tonight", "tonight", "moon"],
  ["Slow runs", "slow", "clock"],
  ["Approvals", "approvals", "check"],
  ["Triggers", "triggers", "bolt"],
  ["Pools", "pools", "pool"],
  ["Secrets", "secrets", "lock"],
  ["Alerts", "alerts", "bell"],
  ["Nodes", "nodes", "node"],
  ["Audit log", "audit", "audit"],
  ["Tokens", "tokens", "key"],
  ["Sessions", "sessions", "clock"],
];
const TROUBLES = {
  database: ["Database away", "The database is not answering."],
  server: ["Not connected", "The panel's server is not answering."],
};

/** The section of a page that has no navigation. */
export const PLAIN = Symbol("plain");

export const brand = () =>
  h(
    "a.brand",
    { href: links.page("") },
    h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }),
    "Aurora Hosting",
  );

export function shell(section, page) {
  const { trouble } = connection;
  if (section === PLAIN)
    return h(
      ".plain-page",
      h("header", brand(), account()),
      h("main", trouble && outage(trouble), page),
    );
  return h(
    ".shell",
    button("Skip to the page", () => document.querySelector("main").focus(), { class: "skip" }),
    h(
      "aside.sidebar",
      brand(),
      session.user && navigation(section),
      status(),
      session.user && account(),
    ),
    h(
      "main",
      { tabindex: -1 },
      trouble && outage(trouble),
      h("div", { class: trouble && "stale" }, page),
    ),
  );
}

/** On a phone the menu scrolls. `scrollIntoView` would also move the place where Tab starts. */
export function revealSection() {
  const link = document.querySelector(".sidebar [aria-current]");
  const menu = link?.parentElement;
  if (menu) menu.scrollLeft = link.offsetLeft - (menu.clientWidth - link.offsetWidth) / 2;
}

function navigation(section) {
  const link = ([title, route, picture]) =>
    h(
      "a",
      { key: route, href: links.page(route), "aria-current": title === section ? "page" : null },
      icon(picture),
      title,
    );
  return [
    teamSwitch(),
    canSomewhere("viewer") &&
      button([h("span", "Go to…"), h("kbd.push", "Ctrl K")], openGoTo, {
        class: "go-to",
        icon: "search",
        "aria-label": "Go to",
      }),
    h(
      "nav",
      { "aria-label": "Sections" },
      SECTIONS.filter(([, route]) => mayOpen(route)).map(link),
    ),
  ];
}

function status() {
  const { trouble } = connection;
  return h(
    ".connection",
    h(
      "span.dot.name",
      { class: trouble ? "bad" : "good" },
      trouble ? TROUBLES[trouble][0] : "Live",
    ),
    h("span.faint", `Times in ${viewerZone}`),
    session.user && h("span.faint", `Version ${session.user.version}`),
  );
}

/** Code must not stay in a browser that someone else may use next. */
function leave() {
  const edited = storedDrafts().map((key) => key.split("/")[0]);
  const go = () => signOut(() => dropDrafts(() => true)).then(() => location.reload());
  if (!edited.length) return go().catch((error) => failureToast("Sign out", error));
  ask({
    title: "Sign out?",
    body: () => h("p", `This discards your unsaved changes to ${edited.join(", ")}.`),
    action: "Discard and sign out",
    isDangerous: true,
    submit: go,
  });
}

function account() {
  return h(
    ".account",
    h(
      ".who",
      clipped(session.user.name, "name"),
      clipped(session.user.grants.map(grantText).join("; "), "faint"),
    ),
    iconButton(isDark() ? "sun" : "moon", isDark() ? "Light theme" : "Dark theme", toggleTheme),
    iconButton("leave", "Sign out", leave),
  );
}

function outage(trouble) {
  const { answeredAt } = connection;
  const age = answeredAt ? ` What you see is from ${clock(answeredAt, "second")}.` : "";
  return h(
    ".outage",
    notice("bad", [h("strong", TROUBLES[trouble][1]), `${age} The panel keeps trying.`]),
  );
}
