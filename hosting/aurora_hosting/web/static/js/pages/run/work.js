// What a run has done: its failure, tasks, log, outputs and children. A step shows them too.
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { json } from "../../lib/format.js";
import { card, notice } from "../../components/layout.js";
import { outputsCard } from "../../components/outputs.js";
import { runTable } from "../../components/run-table.js";
import { logCard } from "./log.js";
import { MOST_TASKS, drawableTasks, tasksCard } from "./tasks.js";

const MOST_CHILDREN = 200;

/** `pause` is the least time between two reads of a run that is live. */
export function watchRun(visit, id, pause = 1000) {
  const isSettled = ({ run, children }) => [run, ...children].every((each) => each.finished_at);
  return visit.watch(
    () => load(id),
    (data) =>
      !data || isSettled(data) ? 15_000 : pause + data.tasks.length + data.run.steps.length,
  );
}

async function load(id) {
  const run = await get(`runs/${id}`); // first, so that an ended run comes with all its tasks
  const ofProcess = (part, query) => (run.steps.length ? [] : get(`runs/${id}/${part}`, query));
  const [saved, attempts, children, outputs] = await Promise.all([
    ofProcess("tasks", { limit: MOST_TASKS }),
    run.attempt > 1 ? get(`runs/${id}/attempts`) : [],
    ofProcess("children", { limit: MOST_CHILDREN }),
    ofProcess("outputs"),
  ]);
  const isCut = saved.length === MOST_TASKS;
  return { run, tasks: drawableTasks(saved), isCut, attempts, children, outputs };
}

/** Returns a view function of what `watchRun` holds. */
export function workCards(visit, id) {
  const [showTasks, showOutputs] = [tasksCard(visit), outputsCard()];
  let showLog; // The run of a pipeline has no log to read.
  return ({ run, tasks, isCut, children, outputs }, logTitle) => [
    tasks.length > 0 && showTasks(tasks, isCut),
    (showLog ??= logCard(visit, id))(run, logTitle),
    showOutputs(run.id, outputs),
    children.length > 0 && childrenCard(children),
  ];
}

export function failure({ status, finished_at, error, traceback }) {
  if (status === "Completed") return null;
  const tone = status === "Error" ? "bad" : finished_at ? "idle" : "warn";
  // Without a traceback, the lines of an error are the last lines of a program.
  const [first, ...rest] = traceback ? [error] : error.split("\n");
  const detail = traceback || rest.join("\n");
  return notice(tone, [
    h("strong", finished_at ? first : `The last attempt failed: ${first}`),
    detail && tracebackView(detail),
  ]);
}

export const tracebackView = (text) => h(".traceback", { tabindex: 0 }, h("pre", text));

export const valueCard = (title, value) =>
  card(title, h("pre.padded", { tabindex: 0 }, json(value)));

function childrenCard(children) {
  const note = children.length === MOST_CHILDREN && h("span.muted", `The first ${MOST_CHILDREN}`);
  return card("Children", runTable(children, { hasWorkflow: true }), note);
}
