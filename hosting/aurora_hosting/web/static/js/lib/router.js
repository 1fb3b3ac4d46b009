// Addresses live after the #, so the panel works under any prefix.
import { path, queryText } from "./api.js";
import { redraw } from "./dom.js";
import { Live } from "./live.js";
import { chosenTeam } from "./teams.js";

/** Every link keeps the chosen team, unless its query names another. */
const page = (route, query) => `#/${route}${queryText({ team: chosenTeam(), ...query })}`;

export const links = {
  page,
  workflow: (name, tab) => page(path`workflows/${name}` + (tab ? `/${tab}` : "")),
  draft: (name) => page(path`new/${name}`),
  workflows: (query) => page("workflows", query),
  run: (id, query) => page(`runs/${id}`, query),
  approval: (id) => page(`approvals/${id}`),
  approvals: () => page("approvals"),
  runs: (query) => page("runs", query),
};

export function go(link) {
  location.hash = link;
}

/** One stay on a page. What the page watches ends with it. */
export class Visit {
  #ending = new AbortController();
  signal = this.#ending.signal;

  constructor(hash) {
    const [route, search] = hash.replace(/^#\/?/, "").split("?");
    this.route = route;
    this.query = Object.fromEntries(new URLSearchParams(search));
    delete this.query.team; // It belongs to the team switch, and is none of the page's filters.
  }

  watch(load, pause) {
    return new Live(this.signal, load, pause);
  }

  /** Keeps filters in the address, so that a view can be bookmarked, without adding to history. */
  setQuery(changes) {
    Object.assign(this.query, changes);
    history.replaceState(null, "", page(this.route, this.query));
    redraw();
  }

  /** A part of the page that shares its address, and may end before it. */
  part() {
    const part = Object.assign(new Visit(""), { route: this.route, query: this.query });
    this.signal.addEventListener("abort", () => part.end(), { signal: part.signal });
    return part;
  }

  end() {
    this.#ending.abort();
  }
}
