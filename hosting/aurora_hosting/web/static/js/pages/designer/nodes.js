// An outline's steps as nodes of the graph. A file that is being written may need a step that it
// lacks, or have a cycle. The checks say so, and the graph leaves those arrows out.
import { conditionText, kindIcon } from "../../components/steps.js";
import { runNode } from "../run/steps.js";

/** Maps each step's name to those of its needs that can be drawn. */
export function drawableNeeds(steps) {
  const written = new Map(steps.map(({ name, needs }) => [name, [...new Set(needs)]]));
  const drawable = new Map();
  for (const { name: first } of steps) {
    const trail = new Set();
    for (const stack = [first]; stack.length;) {
      const name = stack.at(-1);
      trail.add(name);
      const needs = written.get(name);
      const next = needs.find((n) => written.has(n) && !trail.has(n) && !drawable.has(n));
      if (next !== undefined && !drawable.has(name)) {
        stack.push(next);
        continue;
      }
      if (!drawable.has(name)) drawable.set(name, needs.filter(drawable.has, drawable));
      trail.delete(stack.pop());
    }
  }
  return drawable;
}

function reachedFrom(name, arrows) {
  const leaving = Map.groupBy(arrows, ([from]) => from);
  const found = new Set([name]);
  for (const each of found) for (const [, to] of leaving.get(each) ?? []) found.add(to);
  found.delete(name);
  return found;
}

const arrowsOf = (steps) => steps.flatMap(({ name, needs }) => needs.map((need) => [need, name]));

/** The steps that wait for this one, directly or through others. */
export const descendantsOf = (steps, name) => reachedFrom(name, arrowsOf(steps));

/** The steps that this one waits for, directly or through others. */
export const ancestorsOf = (steps, name) =>
  reachedFrom(
    name,
    arrowsOf(steps).map((arrow) => arrow.toReversed()),
  );

const mistakeLook = ({ message, blocks_saving }) => ({
  lines: [message.replaceAll("`", "")],
  tone: `${blocks_saving ? "bad" : "warn"} mistaken`,
  icon: "alert",
});

/** `tested` are the steps of a test run, whose states colour the boxes. */
export function nodesOf(steps, mistakes, tested = []) {
  const needs = drawableNeeds(steps);
  const wrong = Map.groupBy(mistakes, ({ step }) => step);
  const states = new Map(tested.map((step) => [step.name, step]));
  return steps.map((step) => {
    const { name, kind, work, is_many } = step;
    const condition = ["failed", "ended"].includes(step.when) && conditionText(step);
    const node = {
      key: name,
      name,
      needs: needs.get(name),
      lines: [work.split("\n")[0], condition || (is_many && "For each item")],
      tone: "idle",
      icon: kindIcon(kind),
      isMany: is_many,
      isConditional: Boolean(condition),
    };
    const [mistake] = wrong.get(name) ?? [];
    const look = states.has(name) ? runNode(states.get(name)) : mistake && mistakeLook(mistake);
    return look
      ? { ...node, lines: [node.lines[0], look.lines[0]], tone: look.tone, icon: look.icon }
      : node;
  });
}

/** The graph draws only the nodes that are new objects, so an edit of one step costs one box. */
export function reusing(before, nodes) {
  const known = new Map(before.map((node) => [JSON.stringify(node), node]));
  const now = nodes.map((node) => known.get(JSON.stringify(node)) ?? node);
  return now.length === before.length && now.every((node, at) => node === before[at])
    ? before
    : now;
}
