// The pipeline in a draft. Its file is the only truth: the server edits the text, and outlines it.
import { send } from "../../lib/api.js";
import { redraw } from "../../lib/dom.js";
import { session } from "../../lib/session.js";
import { toast } from "../../components/toast.js";
import { descendantsOf } from "./nodes.js";

const RETRY_MS = 2000;

export class PipelineDraft {
  /** The outline of the last text that was valid TOML. */
  outline = null;
  /** {line, message} while the text is not valid TOML. */
  error = null;
  #files;
  /** Whether edits wait for the end of an outage. */
  isStuck = false;
  #outlined;
  #queue = [];
  #working = null;

  constructor(files) {
    this.#files = files;
  }

  /** Whether an edit is not in the draft yet. */
  get isSending() {
    return this.#queue.some(({ edits }) => edits.length);
  }

  /** Whether a step is being added or deleted, after which another one gets the focus. */
  get isReshaping() {
    return this.#queue.some(({ edits }) => ["add", "duplicate", "delete"].includes(edits[0]?.op));
  }

  step(name) {
    return this.outline?.steps.find((step) => step.name === name);
  }

  /** Outlines the text again if something else has changed it. */
  follow() {
    const text = this.#files.text(this.#files.entry);
    if (typeof text === "string" && text !== this.#outlined && !this.#working) this.#enqueue({});
  }

  /** Resolves once every edit so far is in the draft. */
  async settled() {
    await this.#working;
  }

  /** What a field shows. `step` is null for the pipeline's own fields. */
  textOf(step, field) {
    const waiting = this.#queue.findLast(({ group }) => group === groupOf(step, field));
    const texts = step === null ? this.outline.texts : this.step(step).texts;
    return waiting?.edits[0].text ?? (Object.hasOwn(texts, field) ? texts[field] : "");
  }

  // Each key that is typed edits the text from before the typing began. So a field that is emptied
  // on the way keeps its line, and the comment on it.
  set(step, field, text) {
    const [group, edits] = [groupOf(step, field), [{ op: "set", step, field, text }]];
    const last = this.#queue.at(-1);
    if (this.#queue.length > 1 && last.group === group) last.edits = edits;
    else this.#enqueue({ group, edits }).catch(showRefusal);
  }

  /** Resolves to the new step's name. With `before`, it goes between `needs` and that step. */
  async add(kind, needs, { before, work } = {}) {
    const rewire = ({ step }) => [
      ...needs.map((need) => ({ op: "disconnect", step: before, need })),
      { op: "connect", step: before, need: step },
    ];
    const edits = [{ op: "add", kind, needs, work }];
    return (await this.#enqueue({ edits, then: before && rewire })).step;
  }

  async duplicate(step) {
    return (await this.#enqueue({ edits: [{ op: "duplicate", step }] })).step;
  }

  connect(need, step) {
    return this.#enqueue({ edits: [{ op: "connect", step, need }] });
  }

  disconnect(need, step) {
    return this.#enqueue({ edits: [{ op: "disconnect", step, need }] });
  }

  /** A file that was made for the step, and is named after it, takes the new name too. */
  async rename(step, to) {
    await this.settled();
    const [edits, moves] = [[{ op: "rename", step, to }], new Map()];
    const file = this.#ownFile(step);
    const renamed = (path) => path.replace(/[^/]+(?=\.\w+(:\w+)?$)/, to);
    const isFree = (path) =>
      !this.#files.paths.some((each) => each.toLowerCase() === path.toLowerCase());
    const isNamedSo = file?.match(/[^/]+(?=\.\w+$)/)?.[0] === step;
    if (isNamedSo && isFree(renamed(file)) && (await isSafeStem(to, file))) {
      edits.push({ op: "set", step: to, field: "run", text: renamed(this.step(step).work) });
      moves.set(file, renamed(file));
    }
    return this.#enqueue({ edits, moves });
  }

  /** A file that was made for the step goes with it. A chain closes over the gap. */
  async delete(step) {
    await this.settled();
    const { steps } = this.outline;
    const [file, needs] = [this.#ownFile(step), this.step(step)?.needs ?? []];
    const followers = steps.filter((each) => each.needs.includes(step));
    const [[need], [next], edits] = [needs, followers, [{ op: "delete", step }]];
    const isChain = needs.length === 1 && followers.length === 1 && this.step(need);
    if (isChain && !descendantsOf(steps, step).has(need) && need !== step)
      edits.push({ op: "connect", step: next.name, need });
    return this.#enqueue({ edits, moves: file ? [[file, null]] : [] });
  }

  /** The step's file, if it was never saved and no other text names it. */
  #ownFile(name) {
    const [files, { file }] = [this.#files, this.step(name) ?? {}];
    if (!file || files.isStored(file) || !files.paths.includes(file)) return null;
    const base = file.split("/").at(-1);
    const imported = new RegExp(`\\b(import|from) +${base.replace(/\.py$|\W/g, "")}\\b`);
    const others = files.paths.filter((path) => path !== file && path !== files.entry);
    const isNamed = (text) => text?.includes(base) || imported.test(text ?? "");
    const steps = this.outline.steps.filter((step) => step.name !== name);
    const texts = [
      ...steps.flatMap((step) => Object.values(step.texts)),
      ...others.filter((path) => files.isEdited(path)).map((path) => files.text(path)),
    ];
    return texts.some(isNamed) ? null : file;
  }

  #enqueue(job) {
    return new Promise((resolve, reject) => {
      this.#queue.push({ edits: [], ...job, resolve, reject });
      this.#working ??= this.#work();
    });
  }

  // It goes on after the visit, so that a click on a link loses no edit.
  async #work() {
    const warn = (event) => this.isSending && event.preventDefault();
    addEventListener("beforeunload", warn);
    while (this.#queue.length) {
      const [job] = this.#queue;
      try {
        const answer = await this.#perform(job);
        if (!answer) continue;
        job.resolve(answer);
      } catch (error) {
        if (error.isOutage || error.status === 401) {
          this.isStuck = true;
          redraw();
          do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
          while (!session.user);
          continue;
        }
        if (job.edits.length) job.reject(error);
        else this.error = { line: 1, message: error.message };
      }
      this.#queue.shift();
      this.isStuck = false;
      redraw();
    }
    removeEventListener("beforeunload", warn);
    this.#working = null;
  }

  /** Returns null if the text changed meanwhile, so that the job must be done again. */
  async #perform({ edits, group, then, moves = [] }) {
    const files = this.#files;
    const { entry, paths } = files;
    const present = await files.loadedText(entry);
    const edit = (text, all) => send("POST", "designer/edit", { text, edits: all, paths, entry });
    if (!edits.length) this.#outlined = present;
    const made = await edit(files.textBefore(group, entry), edits);
    const { text, outline } = then ? await edit(made.text, then(made)) : made;
    if (edits.length) {
      if (files.text(entry) !== present) return null;
      const texts = {};
      for (const [from, to] of moves)
        Object.assign(texts, { [from]: null }, to && { [to]: files.text(from) });
      files.write({ ...texts, ...made.files, [entry]: text }, group);
      this.#outlined = text;
    }
    this.error = outline.error;
    if (!outline.error) this.outline = outline;
    return made;
  }
}

/** The server gives no new file a name such as email.py, which would hide a module of Python. */
async function isSafeStem(step, file) {
  const edits = [{ op: "add", kind: file.endsWith(".py") ? "python" : "shell", step }];
  const { files } = await send("POST", "designer/edit", { text: "", edits });
  return Object.keys(files)[0].startsWith(`${step}.`);
}

const groupOf = (step, field) => JSON.stringify([step, field]);

export const showRefusal = (error) => void toast("warn", error.message);
