// Who is signed in. The server checks every role itself; the panel only hides what would fail.
import { get, send } from "./api.js";

const ROLES = ["approver", "viewer", "operator", "deployer", "admin"];

/** `user` is undefined until the server has said, and null when nobody is signed in. */
export const session = { user: undefined };

// All tabs share one cookie, so each tells the others when it changes.
const otherTabs = new BroadcastChannel(`aurora-session ${location.pathname}`);

export function onChangeInOtherTab(react) {
  otherTabs.onmessage = react;
}

/** The teams in which the role holds, or null if it holds everywhere. Not for "approver". */
export function teamsWith(role) {
  const grants = (session.user?.grants ?? []).filter(
    (grant) => ROLES.indexOf(grant.role) >= ROLES.indexOf(role),
  );
  if (grants.some(({ teams }) => !teams.length)) return null;
  return [...new Set(grants.flatMap(({ teams }) => teams))].sort();
}

/** Whether the role holds for something of this team, or of no team. */
export const can = (role, team) => teamsWith(role)?.includes(team) ?? true;
export const canEverywhere = (role) => can(role, null);
export const canSomewhere = (role) => teamsWith(role)?.length !== 0;

export async function loadSession() {
  session.user = await get("session");
}

export async function signIn(token) {
  session.user = await send("POST", "session", { token });
  otherTabs.postMessage("signed in");
}

/** Leaves for the provider. With `anew`, it asks for a login even if it knows this browser. */
export async function goToProvider(anew = false) {
  const { address, state } = await send("POST", "sign-in/start", { anew });
  localStorage.setItem(`aurora-page ${state}`, location.hash);
  location.assign(address);
}

/** Puts back the address from before the sign-in, so the code does not stay in the history. */
export async function returnFromProvider(query) {
  const answer = Object.fromEntries(new URLSearchParams(query));
  const key = `aurora-page ${answer.state}`;
  history.replaceState(null, "", localStorage.getItem(key) || "#/");
  localStorage.removeItem(key);
  await send("POST", "sign-in/finish", answer);
  otherTabs.postMessage("signed in");
}

/** `cleanUp` runs once the session has ended, while `session.user` still names its owner. */
export async function signOut(cleanUp) {
  await send("DELETE", "session");
  cleanUp();
  session.user = null;
  otherTabs.postMessage("signed out");
}
