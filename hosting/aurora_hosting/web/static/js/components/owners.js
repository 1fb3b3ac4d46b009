// Whose a workflow is, and where each of its versions came from.
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";

const SHORT_COMMIT = 7;

/** Each label leads to the workflows that have it, unless `onChoose` takes it. */
export function labelList(labels, onChoose) {
  const view = (label) =>
    onChoose
      ? h("button.tag.label", { title: `Label ${label}`, onclick: () => onChoose(label) }, label)
      : h("a.tag.label", { title: `Label ${label}`, href: links.workflows({ label }) }, label);
  return labels.length > 0 && h("span.tags", labels.map(view));
}

/** For the head of a workflow's page. */
export function about({ description, owner, labels }) {
  const ownerLink = owner && h("a", { href: links.workflows({ owner }) }, owner);
  return [
    description && h("span.about.description", description),
    (owner || labels.length > 0) &&
      h("span.about.row", owner && h("span", "Owner: ", ownerLink), labelList(labels)),
  ];
}

/** The lines under a version's number: its commit, and who published it. */
export function provenance({ commit, author, uncommitted, published_by }) {
  const line = (title, ...content) => h("span.provenance", { title }, content);
  return [
    commit &&
      line(
        [commit, author].filter(Boolean).join(" by "),
        h("code", commit.slice(0, SHORT_COMMIT)),
        author && ` ${author.replace(/ <[^<]*>$/, "")}`,
      ),
    uncommitted && h("span.provenance.warn.toned", "With uncommitted changes"),
    published_by && line(null, `Published by ${published_by}`),
  ];
}
