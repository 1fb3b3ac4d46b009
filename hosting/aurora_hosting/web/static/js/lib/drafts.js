// Unsaved edits outlast a visit to another page. A draft that has `restore` is also stored in the
// browser, so it outlasts a reload. The browser asks before it drops any other.
import { redraw } from "./dom.js";
import { session } from "./session.js";

const STORE_MS = 500;
const drafts = new Map();
const slots = new WeakMap(); // draft -> {place, text}: where it is stored, and what is there

const prefix = () => `aurora-draft ${JSON.stringify([location.pathname, session.user.name])} `;

/** The draft with that key if it has changes, else a new one. Drafts have `isChanged`. */
export function resumeDraft(key, create) {
  storeAll();
  if (drafts.get(key)?.isChanged) return drafts.get(key);
  const draft = create();
  drafts.set(key, draft);
  if (draft.restore) {
    const place = prefix() + key;
    slots.set(draft, { place });
    take(draft, localStorage.getItem(place));
  }
  return draft;
}

function take(draft, text) {
  slots.get(draft).text = text;
  if (text) draft.restore(JSON.parse(text));
  else draft.discard();
}

/** Returns whether a reload would keep the draft. */
function store(draft) {
  const slot = slots.get(draft);
  if (!slot) return !draft.isChanged;
  const text = draft.isChanged ? JSON.stringify(draft) : null;
  try {
    if (text === slot.text) return true;
    if (text) localStorage.setItem(slot.place, text);
    else localStorage.removeItem(slot.place);
  } catch {
    return false; // The browser's storage is full.
  }
  slot.text = text;
  return true;
}

const storeAll = () => [...drafts.values()].map(store);

export const wouldLoseEdits = () => storeAll().includes(false);

/** The keys of this person's drafts that are stored in the browser. */
export function storedDrafts() {
  storeAll();
  const own = Object.keys(localStorage).filter((place) => place.startsWith(prefix()));
  return own.map((place) => place.slice(prefix().length)).sort();
}

export function dropDrafts(isOutdated) {
  for (const key of storedDrafts().filter(isOutdated)) localStorage.removeItem(prefix() + key);
  for (const key of [...drafts.keys()].filter(isOutdated)) drafts.delete(key);
}

setInterval(storeAll, STORE_MS);
addEventListener("beforeunload", (event) => wouldLoseEdits() && event.preventDefault());
// Two tabs that edit one workflow share its draft, so neither overwrites the other.
addEventListener("storage", ({ key: place, newValue }) => {
  for (const draft of drafts.values()) if (slots.get(draft)?.place === place) take(draft, newValue);
  redraw();
});
