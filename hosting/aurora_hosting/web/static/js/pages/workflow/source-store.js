// A workflow's stored versions, and the edits that have not been saved.
import { address, get, path } from "../../lib/api.js";
import { resumeDraft } from "../../lib/drafts.js";
import { toast } from "../../components/toast.js";

/** A version never changes, so each answer is asked for once. */
export class Versions {
  #route;
  #known = new Map();
  #firstPublished;

  constructor(name) {
    this.#route = path`workflows/${name}`;
  }

  async list() {
    const versions = await get(`${this.#route}/versions`);
    // A new workflow with this name has other code under the same numbers.
    const { published_at } = versions.at(-1);
    if (published_at !== this.#firstPublished) this.#known.clear();
    this.#firstPublished = published_at;
    return versions;
  }

  files(version) {
    return this.#once(`versions/${version}/files`);
  }

  /** "" for a file that the version lacks, and null for one that is not text. */
  async text(version, file) {
    if (!(await this.files(version)).some((each) => each.path === file)) return "";
    return (
      await this.#once(
        `versions/${version}/files/${file.split("/").map(encodeURIComponent).join("/")}`,
      )
    ).text;
  }

  async changes(from, to) {
    return (await this.#once(`diff?from=${from}&to=${to}`)).map(({ file, change }) => ({
      path: file,
      change,
    }));
  }

  bundleAddress(version) {
    return address(`${this.#route}/versions/${version}/bundle`);
  }

  async #once(rest) {
    if (!this.#known.has(rest)) this.#known.set(rest, await get(`${this.#route}/${rest}`));
    return this.#known.get(rest);
  }
}

export const isSame = (a, b) => a?.length === b.length && b.every((each, at) => each === a[at]);

const isText = (value) => typeof value === "string";

export class SourceDraft {
  base = null; // the version that is being edited, or null for a new workflow
  team = null; // of a new workflow
  sha256 = null; // of that version
  entry = null; // what runs, if that was changed
  edits = new Map(); // path -> text, or null for a deleted file
  round = 0; // rises when edits are dropped or replaced, so that what was loaded is out of date

  get isChanged() {
    return this.edits.size > 0 || this.entry !== null;
  }

  /** Changes whenever the draft's code does. Compare two with `isSame`. */
  get stamp() {
    const files = [...this.edits.keys()].sort();
    return [this.base, this.entry, ...files.flatMap((file) => [file, this.edits.get(file)])];
  }

  /** The part of a request that says what was edited. */
  get change() {
    return {
      base_version: this.base,
      base_sha256: this.sha256,
      files: Object.fromEntries(this.edits),
    };
  }

  /** The body of a request that checks, tests or creates the workflow with this name. */
  bodyFor(name) {
    return { name, ...this.change, entry: this.entry, team: this.team };
  }

  toJSON() {
    const { base, sha256, entry, team, edits } = this;
    return { base, sha256, entry, team, edits: [...edits] };
  }

  /**
   * Takes what another tab has stored, or null if it has saved or discarded the draft. Edits made
   * here since `known` was stored stay. Throws if `stored` is not a draft.
   */
  restore(stored, known) {
    const [theirs, before] = [new Map(stored?.edits), new Map(known?.edits)];
    const isEdit = ([file, text]) => typeof file === "string" && (text === null || isText(text));
    if (stored && !(stored.edits.every(isEdit) && isText(stored.entry ?? "")))
      throw new TypeError("This is not a draft.");
    const own = [...this.edits].filter(([file, text]) => text !== before.get(file));
    // On another base, these texts would undo what that version has changed.
    if (own.length && stored?.base !== this.base) return;
    if (!stored) return this.discard();
    const { base, sha256, entry, team } = stored;
    if (base !== this.base) this.round++;
    Object.assign(this, { base, sha256, entry, team, edits: new Map([...theirs, ...own]) });
  }

  /** Follows the newest version while nothing is edited. False if its base no longer exists. */
  follow(versions) {
    const base = versions.find(({ version }) => version === this.base);
    const isGone = this.isChanged && (!base || base.sha256 !== (this.sha256 ?? base.sha256));
    if (isGone) this.discard();
    const { version, sha256 } = this.isChanged ? base : versions[0];
    [this.base, this.sha256] = [version, sha256];
    return !isGone;
  }

  rebase(version, files) {
    [this.base, this.sha256, this.edits] = [version, null, new Map(Object.entries(files))];
    this.round++;
  }

  /** Keeps what was typed while `sent` was on its way. */
  saved(sent, { version, merged_with }) {
    const later = [...this.edits].filter(([file, text]) => text !== sent.files[file]);
    if (this.entry === sent.entry) this.entry = null;
    // The later edits lack the other person's changes, so after a merge they must be merged too.
    if (!(merged_with && later.length)) this.rebase(version, Object.fromEntries(later));
  }

  /** `stored` is what the base has: its text, or null if it lacks the file. */
  edit(file, text, stored) {
    if (text === stored) this.edits.delete(file);
    else this.edits.set(file, text);
  }

  remove(file, isStored) {
    this.edit(file, null, isStored ? "" : null);
    this.round++;
  }

  discard() {
    this.edits.clear();
    this.entry = null;
    this.round++;
  }

  /** The base's files and the added ones, each with its `change`, if any. */
  over(files) {
    const stored = new Set(files.map((file) => file.path));
    const added = [...this.edits.keys()]
      .filter((file) => !stored.has(file))
      .map((file) => ({ path: file, change: "added" }));
    const changeOf = (file) =>
      !this.edits.has(file) ? null : this.edits.get(file) === null ? "removed" : "changed";
    return [...files.map((file) => ({ ...file, change: changeOf(file.path) })), ...added];
  }
}

/** The Source tab and the designer edit the same draft. */
export const draftOf = (name) => resumeDraft(`${name}/source`, () => new SourceDraft());
export const newDraft = (name) => resumeDraft(`${name}/new`, () => new SourceDraft());

/** Lists the versions, and moves the draft to the newest one if it has no edits. */
export async function followVersions(store, draft) {
  const { round } = draft;
  const versions = await store.list();
  if (round !== draft.round) return followVersions(store, draft); // It may be from before a save.
  if (!draft.follow(versions))
    toast("warn", "Your unsaved edits were dropped, because their workflow was deleted.");
  return versions;
}
