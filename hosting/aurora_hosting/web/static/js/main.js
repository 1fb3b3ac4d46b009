// Starts the panel, and shows the page that the address names.
import { connection } from "./lib/api.js";
import { now } from "./lib/clock.js";
import { h, mount, redraw } from "./lib/dom.js";
import { guardDoubleClicks } from "./lib/double-click.js";
import { wouldLoseEdits } from "./lib/drafts.js";
import { Visit } from "./lib/router.js";
import {
  canSomewhere,
  goToProvider,
  loadSession,
  onChangeInOtherTab,
  returnFromProvider,
  session,
  signIn,
} from "./lib/session.js";
import { restoreTheme } from "./lib/theme.js";
import { openGoTo } from "./components/go-to.js";
import { revealSection, shell } from "./components/shell.js";
import { watchTeams } from "./components/teams.js";
import { toast, toastList } from "./components/toast.js";
import { openPage } from "./pages/index.js";
import { noAccessPage, signInPage } from "./pages/sign-in.js";

const RETRY_MS = 2000;

let visit = null;
let whySignedOut = null;
let describe = () => null;

function show(title, view) {
  document.title = `${title} · Aurora Hosting`;
  describe = view;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  redraw();
}

async function navigate() {
  visit?.end();
  const current = (visit = new Visit(location.hash));
  const answer = location.hash.match(/^#answer=(.*)/)?.[1];
  if (answer !== undefined) return useAnswer(answer);
  const code = location.hash.match(/^#login=(.*)/)?.[1];
  try {
    if (code) await useLink(code);
    else if (!session.user) await loadSession();
  } catch (error) {
    if (current !== visit) return;
    const reason = code || error.hasSessionEnded ? error.message : null;
    if (!error.isOutage) return show("Sign in", signInPage(navigate, whySignedOut ?? reason));
    setTimeout(() => current === visit && navigate(), RETRY_MS);
    return show("Not connected", () => shell(null, null));
  }
  if (current !== visit) return;
  whySignedOut = null;
  if (code) return navigate();
  watchTeams(visit);
  const { title, section, view } = openPage(visit);
  show(title, () => shell(section, h(".stack", { key: title }, view())));
  queueMicrotask(revealSection);
}

/** The code leaves the address and the history once the server has judged it. */
async function useLink(code) {
  const forget = () => history.replaceState(null, "", "#/");
  try {
    await signIn(code);
  } catch (error) {
    if (error.isOutage) throw error;
    forget();
    // The link may be the one that signed this browser in.
    await loadSession().catch(() => Promise.reject(error));
    toast("warn", `That link no longer works. You are still signed in as ${session.user.name}.`);
  }
  forget();
}

async function useAnswer(answer) {
  try {
    await returnFromProvider(answer);
    signInAnew(null);
  } catch (error) {
    if (error.status === 403) show("No access", noAccessPage(error.message));
    else signInAnew(error.message);
  }
}

/** Asks the provider again. While it still knows the person, it sends them straight back. */
function renew() {
  visit?.end();
  session.user = null;
  show("Sign in", () => shell(null, null));
  goToProvider().catch((error) => signInAnew(`Your session has expired. ${error.message}`));
}

function signInAnew(reason) {
  [session.user, whySignedOut] = [null, reason];
  navigate();
}

connection.onSignedOut = ({ hasSessionEnded, wasChange, message }) => {
  if (!session.user) return;
  // A browser drops the cookie when it expires, so the server cannot tell that cause.
  const hasExpired = Date.parse(session.user.expires_at) < now() + 60_000;
  if (hasExpired && session.user.person && !wasChange && !wouldLoseEdits()) return renew();
  signInAnew(hasExpired ? "Your session has expired. Sign in again." : hasSessionEnded && message);
};
connection.onRepeated = () =>
  toast("warn", "Your earlier request had already done this, so it was not done again.");
onChangeInOtherTab(({ data }) =>
  signInAnew(data === "signed out" ? "You have signed out in another tab." : null),
);

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  if (!document.activeElement.closest("nav, .team-switch"))
    document.querySelector("main")?.focus({ preventScroll: true });
  navigate();
});

addEventListener("keydown", (event) => {
  if (!canSomewhere("viewer") || document.querySelector("dialog")) return;
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select, .editor");
  const search = document.querySelector("main input[type=search]");
  if (event.key === "/" && !isTyping && search) search.focus();
  else if (
    (event.key === "/" && !isTyping) ||
    (event.key === "k" && (event.ctrlKey || event.metaKey))
  )
    openGoTo();
  else return;
  event.preventDefault();
});

// The Back button may restore the page as it was when it left for the provider.
addEventListener("pageshow", ({ persisted }) => persisted && !session.user && navigate());

restoreTheme();
guardDoubleClicks();
mount(document.getElementById("panel"), () => [describe(), toastList()]);
setInterval(() => document.hidden || redraw(), 1000); // for "5s ago"
navigate();
