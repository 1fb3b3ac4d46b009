// For a large page that few visits need, so that the others do not wait for its modules.
import { loaded } from "./layout.js";

/** `load` fetches the page's function. This returns a page function that waits for it. */
export const lazily =
  (load) =>
  (visit, ...rest) => {
    let view;
    const page = visit.watch(async (known) => known ?? load(), Infinity);
    return () => loaded(page, (open) => (view ??= open(visit, ...rest))());
  };
