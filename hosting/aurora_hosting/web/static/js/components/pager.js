// Walks a newest-first list by id, so that new rows never shift an older page.
// The query's `before` has the last id of each page that came before this one.
import { h } from "../lib/dom.js";
import { button } from "./controls.js";

export const PAGE = 50;

export class Pager {
  #visit;

  /** `load` gets the query for a page. One row more than a page tells whether another follows. */
  constructor(visit, load, pause) {
    this.#visit = visit;
    const page = () => ({ ...visit.query, limit: PAGE + 1, before: this.#befores.at(-1) });
    this.live = visit.watch(() => load(page()), pause);
  }

  get #befores() {
    return this.#visit.query.before?.split(".").filter(Boolean) ?? [];
  }

  get rows() {
    return this.live.data?.slice(0, PAGE) ?? [];
  }

  /** Whether the list has no other page. */
  get isWhole() {
    return this.live.data?.length <= PAGE && !this.#befores.length;
  }

  /** Changes the filters, and goes to the first page. */
  filter(changes) {
    this.#visit.setQuery(changes);
    this.#turn([]);
  }

  #turn(befores) {
    this.#visit.setQuery({ before: befores.join(".") });
    this.live.refresh();
  }

  /** `total` is text that says how many rows there are. */
  footer(total) {
    const [befores, last] = [this.#befores, this.rows.at(-1)];
    const hasOlder = this.live.data?.length > PAGE && String(last.id) !== befores.at(-1);
    if (!hasOlder && !befores.length) return total && h("footer.row", total);
    return h(
      "footer.row",
      [total, `Page ${befores.length + 1}`].filter(Boolean).join(" "),
      button("Newer", () => this.#turn(befores.slice(0, -1)), {
        class: "small push",
        disabled: !befores.length,
      }),
      button("Older", () => this.#turn([...befores, last.id]), {
        class: "small",
        disabled: !hasOlder,
      }),
    );
  }
}
