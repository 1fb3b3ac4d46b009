// The code: edit the current version, read earlier ones, and compare any two.
import { h, redraw } from "../../lib/dom.js";
import { onShortcuts } from "../../lib/shortcuts.js";
import { button, iconButton, segments, select } from "../../components/controls.js";
import { createEditor } from "../../components/editor.js";
import { card, clipped, empty, loaded, when } from "../../components/layout.js";
import { provenance } from "../../components/owners.js";
import { askToUpload } from "../../components/upload.js";
import { saving, unstoredNotice } from "./saving.js";
import { askForEntry, askForFileName, askToDiscard, askToRollBack } from "./source-dialogs.js";
import { Versions, draftOf, followVersions } from "./source-store.js";
import { testRuns } from "./testing.js";

const CHANGE_TONES = { added: "good", changed: "warn", removed: "bad" };
const VIEWS = [
  ["", "Code"],
  ["changes", "Changes"],
];

export function sourceTab(visit, name, workflow) {
  const store = new Versions(name);
  const draft = draftOf(name);
  const editor = visit.watch(async (made) => made ?? createEditor(visit.signal), Infinity);
  const shown = visit.watch(() => load(store, draft, visit.query), 5000);
  const look = (changes) => (visit.setQuery(changes), shown.refresh());
  const showDraft = ([file = visit.query.file] = []) =>
    look({ version: "", view: "", from: "", file });
  const startAnew = () => (draft.discard(), showDraft());
  const { askToSave: save, rivalNotice } = saving(name, workflow, store, draft, showDraft);
  let outdated;
  const tests = testRuns(visit, name, draft);
  onShortcuts(visit.signal, { "Ctrl+S": save, F5: () => shown.data && tests.ask() });

  // A command or a module is what runs, in place of a file.
  const flag = () => (draft.entry ?? workflow.data.entry)?.match(/^--.*/s)?.[0];

  function filesCard({ files, file, isEditable, isComparing }) {
    const listed = isEditable && !isComparing ? draft.over(files) : files;
    const entry = (isEditable && draft.entry?.split(":")[0]) || files.find((f) => f.entry)?.path;
    const pick = ({ path, change }) =>
      h(
        "button",
        { key: path, "aria-pressed": path === file?.path, onclick: () => look({ file: path }) },
        clipped(path),
        path === entry && h("span.tag", { "aria-hidden": true }, "runs"),
        change && h("span.badge.push", { class: CHANGE_TONES[change] }, change),
      );
    const add = () =>
      askForFileName(listed, (path) => (draft.edit(path, "", null), look({ file: path })));
    return card(
      "Files",
      [h(".picks", listed.map(pick)), isEditable && flag() && h("p.mono.muted", `Runs ${flag()}`)],
      isEditable &&
        !isComparing && [
          iconButton("play", "Change what runs", () =>
            askForEntry(draft.entry ?? flag() ?? file.path, (given) => (draft.entry = given)),
          ),
          iconButton("plus", "Add a file", add),
        ],
    );
  }

  function versionsCard({ versions, version }) {
    const pick = (each) =>
      h(
        "button",
        {
          key: each.version,
          "aria-pressed": each.version === version,
          onclick: () =>
            look({ version: each.version === draft.base ? "" : each.version, from: "" }),
        },
        h("span.name", `v${each.version}`),
        each.current
          ? h("span.tag", "current")
          : each.same_as && h("span.tag", `as v${each.same_as}`),
        h("span.muted.push", when(each.published_at)),
        provenance(each),
      );
    return card(
      "Versions",
      h(".picks", versions.map(pick)),
      iconButton("upload", "Upload a new version", () => askToUpload(name)),
    );
  }

  function toolbar({ versions, version, from, file, isStored, isEditable, isComparing }) {
    const others = versions.filter(
      (each) => each.version !== version || (isEditable && draft.isChanged),
    );
    const rollBack = () => askToRollBack(workflow, version, () => look({ version: "", from: "" }));
    const remove = () => (draft.remove(file.path, isStored), look({ file: "" }));
    return h(
      "header",
      segments("View", VIEWS, isComparing ? "changes" : "", (view) => look({ view, from: "" })),
      isComparing && from
        ? select(
            others.map((each) => [each.version, `Since v${each.version}`]),
            {
              "aria-label": "Compare with",
              value: String(from),
              onchange: ({ target }) => look({ from: target.value }),
            },
          )
        : clipped(file?.path, "mono muted"),
      h(
        ".row.push",
        isEditable &&
          !isComparing &&
          (draft.entry ? draft.entry.split(":")[0] !== file.path : !file.entry) &&
          iconButton("trash", "Delete this file", remove),
        h(
          "a.button.quiet",
          { href: store.bundleAddress(version), download: "" },
          "Download bundle",
        ),
        isEditable
          ? [
              draft.isChanged && button("Discard", () => askToDiscard(startAnew)),
              button("Test", () => tests.ask(), { icon: "play", title: "F5" }),
              button("Save to host", save, { class: "primary", "aria-disabled": !draft.isChanged }),
            ]
          : versions[0].version !== version &&
              button(`Roll back to v${version}`, rollBack, { icon: "retry" }),
      ),
    );
  }

  function content(
    { version, sha256, from, file, before, stored, isStored, isEditable, isComparing, round },
    editor,
  ) {
    if (!file)
      return empty(
        "check",
        "No changes",
        from ? `The files are the same as in version ${from}.` : "This is the first version.",
      );
    if (stored === null || before === null) {
      return empty(
        "audit",
        "This file cannot be shown",
        "It is not UTF-8 text, or it has over 1 MB. It stays in the bundle as it is.",
      );
    }
    const { path } = file;
    const text = isEditable && draft.edits.has(path) ? (draft.edits.get(path) ?? "") : stored;
    if (isComparing) return editor.difference(path, before, text);
    const onChange = (edited) => {
      // The base is the version on the screen, even if a newer one is being loaded.
      if (!draft.isChanged && round === draft.round) [draft.base, draft.sha256] = [version, sha256];
      draft.edit(path, edited, isStored ? stored : null);
      redraw();
    };
    return editor.file(`${isEditable || version} ${path}`, path, text, isEditable && onChange);
  }

  // Another tab may move the draft to a new version. Typing in the old text would undo that one.
  function editorView(data) {
    if (!data.isEditable || !draft.isChanged || data.version === draft.base)
      return loaded(editor, (made) => content(data, made));
    if (outdated !== data) shown.refresh();
    outdated = data;
    return h(".loading", "Loading…");
  }

  return () =>
    loaded(shown, (data) => [
      rivalNotice(),
      unstoredNotice(draft),
      h(
        ".source",
        h(".stack", filesCard(data), versionsCard(data)),
        h("section.card", { "aria-label": "Editor" }, toolbar(data), editorView(data)),
      ),
      tests.run && h("section.card", { "aria-label": "Test" }, tests.view()),
    ]);
}

/** All that the query asks to see. */
async function load(store, draft, query) {
  const versions = await followVersions(store, draft);
  const version = Number(query.version) || draft.base;
  const isEditable = version === draft.base;
  const isComparing = query.view === "changes";
  const hasEdits = isEditable && draft.isChanged;
  const from = Number(query.from) || (hasEdits ? version : version - 1);

  const own = await store.files(version);
  const present = hasEdits ? draft.over(own) : own;
  const files = isComparing ? await changedFiles(store, from, version, present) : own;
  const choices = isComparing ? files : present;
  const file =
    choices.find(({ path }) => path === query.file) ??
    choices.find(({ entry }) => entry) ??
    choices[0];
  const stored = file && (await store.text(version, file.path));
  const before = file && isComparing ? await store.text(from, file.path) : undefined;
  const isStored = own.some(({ path }) => path === file?.path);
  return {
    versions,
    version,
    sha256: versions.find((each) => each.version === version)?.sha256,
    from,
    files,
    file,
    stored,
    before,
    isStored,
    isEditable,
    isComparing,
    round: draft.round,
  };
}

async function changedFiles(store, from, to, present) {
  const published = from && from !== to ? await store.changes(from, to) : [];
  const edited = present.filter(
    ({ path, change }) => change && !published.some((each) => each.path === path),
  );
  return [...published, ...edited];
}
