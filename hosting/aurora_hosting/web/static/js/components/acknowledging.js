// Takes failures off the overview, with a note in the place of another run.
import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { bound, field } from "./controls.js";
import { ask } from "./dialog.js";

/** With more `failures` than one, `id` is the newest of them that the person has seen. */
export function askToAcknowledge({ id, workflow }, failures = 1) {
  const form = { note: "", and_earlier: failures > 1 };
  const scope = form.and_earlier
    ? `Run ${id} and the earlier failures of ${workflow} leave the overview. Later ones stay.`
    : `Run ${id} of ${workflow} leaves the overview.`;
  ask({
    title: form.and_earlier ? `Acknowledge ${count(failures, "failure")}` : `Acknowledge run ${id}`,
    body: (refusalOf) => [
      h("p", `${scope} Nothing runs again.`),
      field(
        {
          id: "note",
          label: "Note",
          hint: "What was done, or why nothing is needed",
          refusal: refusalOf("note"),
        },
        (props) => h("textarea", { ...props, rows: 3, autofocus: true, ...bound(form, "note") }),
      ),
    ],
    action: "Acknowledge",
    async submit() {
      const { runs, unhandled } = await send("POST", `runs/${id}/acknowledge`, form);
      const rest = unhandled ? ` It still has ${count(unhandled, "unhandled failure")}.` : "";
      return `Acknowledged ${count(runs, "failure")} of ${workflow}.${rest}`;
    },
  });
}
