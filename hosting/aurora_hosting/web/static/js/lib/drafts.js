// Unsaved edits outlast a visit to another page. A draft that has `restore` is also stored in the
// browser, so it outlasts a reload. The browser asks before it drops any other.
import { redraw } from "./dom.js";
import { session } from "./session.js";

const STORE_MS = 500;
const drafts = new Map(); // its place in the browser's storage -> draft
const slots = new WeakMap(); // draft -> {text, isFull}: what was last seen in that place

const prefix = () => `aurora-draft ${JSON.stringify([location.pathname, session.user.name])} `;

/** The draft with that key if it has changes or is stored, else a new one. It has `isChanged`. */
export function resumeDraft(key, create) {
  const place = prefix() + key;
  const known = drafts.get(place);
  // The page before this one may still be finishing an edit of a stored draft.
  if (!known?.isChanged && !known?.restore) drafts.set(place, create());
  storeAll();
  return drafts.get(place);
}

/** Two tabs that edit one workflow share its draft, so each reads before it writes. */
function take(draft, slot, text) {
  if (text === slot.text) return;
  const known = slot.text;
  slot.text = text;
  try {
    draft.restore(JSON.parse(text), JSON.parse(known));
    redraw();
  } catch {
    slot.text = null; // It is damaged, and the next edit replaces it.
  }
}

/** Returns whether a reload would keep the draft. */
function store([place, draft]) {
  if (!draft.restore) return !draft.isChanged;
  if (!slots.has(draft)) slots.set(draft, { text: null, isFull: false });
  const slot = slots.get(draft);
  try {
    take(draft, slot, localStorage.getItem(place));
    const text = draft.isChanged ? JSON.stringify(draft) : null;
    if (text && text !== slot.text) localStorage.setItem(place, text);
    if (!text && slot.text) localStorage.removeItem(place);
    Object.assign(slot, { text, isFull: false });
  } catch {
    slot.isFull = draft.isChanged;
  }
  return !slot.isFull;
}

const storeAll = () => [...drafts].map(store);

export const wouldLoseEdits = () => storeAll().includes(false);

/** Whether the browser's storage has no room for the draft. */
export const isUnstored = (draft) => slots.get(draft).isFull;

function ownKeys(places) {
  const own = [...new Set(places)].filter((place) => place.startsWith(prefix()));
  return own.map((place) => place.slice(prefix().length)).sort();
}

/** The keys of this person's drafts that are stored in the browser, or wait for room there. */
export function storedDrafts() {
  storeAll();
  const waiting = [...drafts].filter(([, draft]) => slots.get(draft)?.isFull);
  return ownKeys([...Object.keys(localStorage), ...waiting.map(([place]) => place)]);
}

export function dropDrafts(isOutdated) {
  for (const key of ownKeys([...Object.keys(localStorage), ...drafts.keys()]).filter(isOutdated)) {
    localStorage.removeItem(prefix() + key);
    drafts.delete(prefix() + key);
  }
}

setInterval(storeAll, STORE_MS);
addEventListener("storage", storeAll);
// A phone may end a hidden page with no other event.
document.addEventListener("visibilitychange", storeAll);
addEventListener("beforeunload", (event) => wouldLoseEdits() && event.preventDefault());
