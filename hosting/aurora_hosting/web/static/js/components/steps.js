// How the steps of a pipeline look, in a run and before one.
import { h } from "../lib/dom.js";
import { icon } from "./icon.js";
import { iconOf, toneOf } from "./status.js";

const KINDS = {
  run: ["file", "A file"],
  command: ["code", "A command"],
  action: ["bolt", "An action"],
  workflow: ["workflow", "A workflow"],
  approve: ["check", "An approval"],
  sleep: ["clock", "A sleep"],
};
const CONDITIONS = { failed: "After a failure", ended: "After any end" };

export const kindText = ({ kind, workflow, file }) => workflow ?? file ?? KINDS[kind][1];
export const kindIcon = (kind) => KINDS[kind]?.[0] ?? "alert";
export const conditionText = ({ when }) => CONDITIONS[when];

/** Most steps of a live run are New, and those that work must stand out from them. */
export const stepTone = (status) => (status === "New" ? "idle" : toneOf(status));

export const stepIcon = (status) =>
  h("span.state-icon.toned", { class: stepTone(status) }, icon(iconOf(status)));

export const stepBadge = ({ status, kept }) =>
  h(
    "span.row",
    h("span.badge", { class: stepTone(status) }, status),
    kept && h("span.tag", "Kept"),
  );

/** A step as a node of the graph, before any run. */
export const declaredNode = (step) => ({
  key: step.name,
  name: step.name,
  needs: step.needs,
  lines: [kindText(step)],
  tone: "idle",
  icon: kindIcon(step.kind),
  isConditional: step.when !== "completed",
});
