// The files of a draft over those of its base version, with undo and redo.
import { redraw } from "../../lib/dom.js";
import { followVersions } from "../workflow/source-store.js";

const REFRESH_MS = 5000;
const MOST_UNDONE = 200;

export class DraftFiles {
  #draft;
  #store;
  #live;
  #wanted = new Set(); // the paths whose stored texts are loaded
  #outdated;
  #signal;
  #past = []; // {group, before, after}, where each of the last two maps a path to its text
  #future = [];

  /** `store` has the versions. A workflow that does not exist yet has none. */
  constructor(visit, draft, store) {
    [this.#draft, this.#store, this.#signal] = [draft, store, visit.signal];
    this.#live = visit.watch(() => this.#load(), store ? REFRESH_MS : Infinity);
  }

  async #load() {
    const [draft, store] = [this.#draft, this.#store];
    if (!store) return { round: draft.round, stored: new Map(), listed: [], version: draft.base };
    await followVersions(store, draft);
    const { round, base: version, sha256 } = draft;
    const listed = await store.files(version);
    const paths = listed.filter((file) => file.entry || this.#wanted.has(file.path));
    const texts = paths.map(async ({ path }) => [path, await store.text(version, path)]);
    const stored = new Map(await Promise.all(texts));
    // An edit meanwhile keeps the draft on the version that is on the screen.
    return version === draft.base ? { round, version, sha256, listed, stored } : this.#load();
  }

  /** What `loaded` takes. */
  get live() {
    return this.#live;
  }

  /** The base version, unless a save, a merge or another tab has just replaced it. */
  get #base() {
    const [{ data }, { round, base, isChanged }] = [this.#live, this.#draft];
    if (data?.round === round && (data.version === base || !isChanged)) return data;
    if (data && data !== this.#outdated) this.#live.refresh();
    this.#outdated = data;
    return null;
  }

  get entry() {
    const named = this.#draft.entry?.split(":")[0];
    return named ?? this.#live.data?.listed.find((file) => file.entry)?.path;
  }

  get paths() {
    const all = this.#draft.over(this.#live.data?.listed ?? []);
    return all.filter(({ change }) => change !== "removed").map(({ path }) => path);
  }

  get stamp() {
    return this.#draft.stamp;
  }

  isStored(path) {
    return this.#live.data.listed.some((file) => file.path === path);
  }

  isEdited(path) {
    return this.#draft.edits.has(path);
  }

  /** Null if there is no such file, or if it is not text. Undefined while it loads. */
  text(path) {
    const base = this.#base;
    if (!base) return undefined;
    if (this.isStored(path) && !base.stored.has(path)) {
      if (!this.#wanted.has(path)) (this.#wanted.add(path), this.#live.refresh());
      return undefined;
    }
    this.#wanted.add(path);
    const { edits } = this.#draft;
    return edits.has(path) ? edits.get(path) : (base.stored.get(path) ?? null);
  }

  async loadedText(path) {
    while (this.text(path) === undefined) {
      // Nothing is refreshed after the visit, but an edit may still be on its way.
      if (this.#signal.aborted) this.#live.data = await this.#load();
      else {
        await this.#live.refresh();
        if (this.#live.error) throw this.#live.error;
      }
    }
    return this.text(path);
  }

  /** The text from before the last change, if that was of this group. Else the present text. */
  textBefore(group, path) {
    const last = this.#lastOf(group);
    return last?.before.has(path) ? last.before.get(path) : this.text(path);
  }

  /** `texts` maps a path to its text, or to null. Changes of one group are undone together. */
  write(texts, group) {
    const after = new Map(Object.entries(texts).filter(([path, text]) => text !== this.text(path)));
    if (!after.size) return;
    const before = new Map([...after.keys()].map((path) => [path, this.text(path)]));
    const last = this.#lastOf(group);
    if (last) {
      last.before = new Map([...before, ...last.before]);
      last.after = new Map([...last.after, ...after]);
    } else this.#past = [...this.#past.slice(1 - MOST_UNDONE), { group, before, after }];
    this.#future = [];
    this.#apply(after);
  }

  get canUndo() {
    return this.#has(this.#past.at(-1)?.after);
  }

  get canRedo() {
    return this.#has(this.#future.at(-1)?.before);
  }

  undo() {
    if (!this.canUndo) return;
    const change = Object.assign(this.#past.pop(), { group: null });
    this.#future.push(change);
    this.#apply(change.before);
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.#future.pop());
    this.#apply(this.#past.at(-1).after);
  }

  #lastOf(group) {
    return group && this.canUndo && this.#past.at(-1).group === group ? this.#past.at(-1) : null;
  }

  // After a merge or an edit in another tab, going back would also remove those changes.
  #has(texts) {
    return Boolean(texts) && [...texts].every(([path, text]) => this.text(path) === text);
  }

  #apply(texts) {
    const [draft, { version, sha256, stored }] = [this.#draft, this.#base];
    // The base is the version on the screen, even if a newer one is being loaded.
    if (!draft.isChanged) [draft.base, draft.sha256] = [version, sha256];
    for (const [path, text] of texts) draft.edit(path, text, stored.get(path) ?? null);
    redraw();
  }
}
