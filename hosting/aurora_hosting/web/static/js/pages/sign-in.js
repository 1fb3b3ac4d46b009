import { get } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { wouldLoseEdits } from "../lib/drafts.js";
import { goToProvider, signIn } from "../lib/session.js";
import { bound, button, copyable, field, input } from "../components/controls.js";
import { notice, prose } from "../components/layout.js";
import { brand } from "../components/shell.js";

export function signInPage(onSignedIn, problem) {
  const form = { token: "" };
  let hasProvider; // It is undefined until the server has said.

  function fail(error) {
    problem = error.message;
    redraw();
  }

  function onsubmit(event) {
    event.preventDefault();
    signIn(form.token.trim()).then(onSignedIn, fail);
  }

  get("sign-in")
    .then((choices) => (hasProvider = choices.has_provider))
    .catch(() => (hasProvider = false))
    .then(redraw);

  const tokenField = () =>
    field({ id: "token", label: "Token" }, (props) =>
      input({
        ...props,
        type: "password",
        required: true,
        autofocus: !hasProvider,
        ...bound(form, "token"),
      }),
    );
  const withTokenOnly = () => [
    tokenField(),
    problem && notice("bad", prose(problem)),
    button("Sign in", null, { type: "submit", class: "primary" }),
    h("p.muted", "No token yet? Ask an admin, or make one where the database is set up:"),
    copyable("aurora token create --role admin"),
  ];
  const withProvider = () => [
    problem && notice("bad", prose(problem)),
    wouldLoseEdits()
      ? h("a.button.primary", { href: "./", target: "_blank" }, "Sign in in a new tab")
      : [
          button("Sign in with your company account", () => goToProvider().catch(fail), {
            class: "primary",
          }),
          otherAccount(fail),
        ],
    wouldLoseEdits() && h("p.muted", "Keep this tab open. It has your unsaved edits."),
    tokenField(),
    button("Sign in with the token", null, { type: "submit" }),
  ];

  return () =>
    h(
      "form.card.sign-in",
      { onsubmit },
      brand(),
      h("h1", "Sign in"),
      hasProvider !== undefined && (hasProvider ? withProvider() : withTokenOnly()),
    );
}

/** For someone whom the provider knows, but who has no role. */
export function noAccessPage(reason) {
  function fail(error) {
    reason = error.message;
    redraw();
  }

  return () =>
    h(
      ".card.sign-in",
      brand(),
      h("h1", "You have no access"),
      h("p", reason),
      button("Try again", () => goToProvider().catch(fail), { class: "primary" }),
      otherAccount(fail),
    );
}

const otherAccount = (fail) =>
  button("Use another account", () => goToProvider(true).catch(fail), { class: "quiet" });
