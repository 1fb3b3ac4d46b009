import { h, mount, redraw } from "../lib/dom.js";
import { refreshAll } from "../lib/live.js";
import { go } from "../lib/router.js";
import { button } from "./controls.js";
import { notice, prose } from "./layout.js";
import { failureToast, linkOf, toast, whilePending } from "./toast.js";

/** A modal dialog that shows `describe(close)`. The browser traps and restores the focus. */
export function openModal(label, describe) {
  for (const other of document.querySelectorAll("dialog")) other.close();
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = label;
  const unmount = mount(dialog, () => describe(() => dialog.close()));
  dialog.onclose = () => (unmount(), dialog.remove());
  dialog.showModal();
  return dialog;
}

/**
 * Asks before a change. If `submit` fails, the dialog stays, with the cause and all that was
 * typed. `body` gets a function that gives the refusal of a field, by the server's name for it.
 * `submit` returns the words for its success, or {text, link} to open a page as well.
 * With `isRoutine` the action has the focus, so Enter confirms it.
 * If the dialog is closed before the answer comes, a toast shows the result.
 */
export function ask({ title, body, action, isDangerous, isRoutine, submit }) {
  let pending = null;
  let problem = null;

  async function onsubmit(event) {
    event.preventDefault();
    if (pending) return;
    problem = null;
    try {
      pending = Promise.resolve(submit());
      succeed(await pending);
    } catch (error) {
      fail(error);
    }
    pending = null;
    redraw();
    refreshAll();
  }

  function succeed(result) {
    const { text, link } = typeof result === "string" ? { text: result } : (result ?? {});
    const isWatched = dialog.open;
    dialog.close();
    if (link && isWatched) go(link);
    if (text) toast("good", text, isWatched ? null : link);
  }

  function fail(error) {
    if (!dialog.open) return failureToast(title, error);
    problem = error;
    redraw();
    queueMicrotask(() => {
      dialog.scrollTo(0, 0);
      dialog.querySelector("[aria-invalid=true]")?.focus();
    });
  }

  function describe(close) {
    const unplaced = new Map(Object.entries(problem?.fields ?? {}));
    const fields = body((name) => (unplaced.delete(name), problem?.fields?.[name]));
    const isByField = Object.keys(problem?.fields ?? {}).length > 0;
    const general = isByField ? [...unplaced.values()].join("\n") : problem?.message;
    return h(
      "form.stack",
      { onsubmit },
      h("h2", title),
      general && notice("bad", prose(general), linkOf(problem.link)),
      fields,
      h(
        "footer.row",
        button("Close", close),
        button(action, null, {
          type: "submit",
          class: isDangerous ? "danger" : "primary",
          autofocus: isRoutine,
          "aria-disabled": Boolean(pending),
        }),
      ),
    );
  }

  const dialog = openModal(title, describe);
  dialog.addEventListener("close", () => pending && whilePending(title, pending));
  return dialog;
}

/** For a form that creates by name. Returns a view that warns if the name is among `existing`. */
export function replacementNotice(existing, warning) {
  let things = [];
  existing.then(
    (found) => ((things = found), redraw()),
    () => {},
  ); // The shell reports an outage.
  return (typed) => {
    const same = things.find(({ name }) => name.toLowerCase() === typed.trim().toLowerCase());
    return same && notice("warn", `${warning} ${same.name}.`);
  };
}
