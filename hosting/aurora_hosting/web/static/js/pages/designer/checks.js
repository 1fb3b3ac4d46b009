// Asks the server for the checks of `publish` after each pause in the work.
import { send } from "../../lib/api.js";
import { isSame } from "../workflow/source-store.js";

const PAUSE_MS = 300;
const UNCHECKED = { mistakes: [], warnings: [], fields: {}, schedule: null, packages_file: null };

export class Checks {
  #live;
  #files;
  #asked;
  #timer;
  #isBusy = false;

  constructor(visit, name, draft, files) {
    this.#files = files;
    const check = async () => {
      const { stamp } = files;
      if (!this.#asked) return { ...UNCHECKED, stamp: [] };
      this.#isBusy = true;
      const answer = await send("POST", "designer/check", draft.bodyFor(name))
        .catch((error) => (error.isOutage ? Promise.reject(error) : refused(error)))
        .finally(() => (this.#isBusy = false));
      return { ...answer, stamp };
    };
    this.#live = visit.watch(check, Infinity);
  }

  /** The newest answer, which may be about an earlier text. */
  get found() {
    return this.#live.data ?? UNCHECKED;
  }

  get isCurrent() {
    return isSame(this.found.stamp, this.#files.stamp);
  }

  follow() {
    const { stamp } = this.#files;
    if (this.#isBusy || isSame(this.#asked, stamp)) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#live.refresh(), this.#asked ? PAUSE_MS : 0);
    this.#asked = stamp;
  }

  of(step) {
    return this.found.mistakes.filter((mistake) => mistake.step === step);
  }
}

const refused = ({ message }) => ({
  ...UNCHECKED,
  mistakes: [{ step: null, message, blocks_saving: true }],
});
