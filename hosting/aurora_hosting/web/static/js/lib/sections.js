// Who may open each section of the panel. A section is the first part of a page's route.
import { canEverywhere, canSomewhere } from "./session.js";
import { canHere } from "./teams.js";

const ROLES = {
  new: "deployer",
  secrets: "deployer",
  alerts: "deployer",
  audit: "admin",
  tokens: "admin",
  sessions: "admin",
};

export const roleFor = (section) => (Object.hasOwn(ROLES, section) ? ROLES[section] : "viewer");

export function mayOpen(section) {
  if (section === "approvals") return true; // A question may be put to anyone.
  if (section === "sessions") return canEverywhere("admin");
  const role = roleFor(section);
  return role === "viewer" ? canSomewhere(role) : canHere(role);
}
