// Below the graph: the chosen step's script, the pipeline's text, the packages, the test and the
// mistakes.
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { button, segments } from "../../components/controls.js";
import { createEditor } from "../../components/editor.js";
import { icon } from "../../components/icon.js";
import { clipped, empty, loaded, prose } from "../../components/layout.js";

const TYPING_MS = 2000; // What is typed with no longer pause than this is undone at once.
const PACKAGES_HINT = "Write one package on each line, such as pandas or requests>=2.32.";

export function drawerView(visit, { pipeline, files, checks, tests, openForm }) {
  const editor = visit.watch(async (made) => made ?? createEditor(visit.signal), Infinity);
  let typed = { at: 0, group: 0 };
  let toShow = null; // {path, line, isFocused}, until that file is in the editor
  let lastStep;
  let onScreen;
  let held = null; // the tab that someone has typed in, until they choose another tab or step

  function onType(path, text) {
    held = onScreen;
    const at = Date.now();
    typed = { at, group: typed.group + (at - typed.at > TYPING_MS) };
    files.write({ [path]: text }, `${typed.group} ${path}`);
  }

  /** `first` is the text to begin with, if the draft need not have the file. */
  function fileView(path, first) {
    const text = files.text(path);
    if (text === undefined) return h(".loading", "Loading…");
    if (text === null && files.paths.includes(path))
      return empty("audit", "This file cannot be shown", "It is not UTF-8 text, or has over 1 MB.");
    if (text === null && first === undefined) {
      const create = button(`Create ${path}`, () => files.write({ [path]: "" }), { icon: "plus" });
      return empty("file", `There is no file ${path}`, null, create);
    }
    return loaded(editor, (made) => {
      const { line, isFocused } = toShow?.path === path ? toShow : {};
      if (line) queueMicrotask(() => (made.showLine(line), isFocused && made.focus()));
      if (line) toShow = null;
      return made.file(path, path, text ?? first, (now) => onType(path, now));
    });
  }

  /** Opens any file of the draft at a line. */
  function open(path, line) {
    visit.setQuery({ show: path === files.entry ? "text" : "file", file: path });
    toShow = { path, line: line ?? 1, isFocused: true };
  }

  function problemsView({ mistakes, warnings }) {
    const row = (tone, message, where, onclick) =>
      h(
        "li",
        h("span.state-icon.toned", { class: tone }, icon("alert")),
        h("p.grow", prose(message)),
        where && h("button.link", { type: "button", onclick }, where),
      );
    const mistake = ({ step, field, file, line, message, blocks_saving }) => {
      const isInForm = field && (!file || file === files.entry) && !pipeline.error;
      const place = isInForm
        ? !step && "Settings"
        : file && (line ? `${file}, line ${line}` : file);
      function go() {
        if (isInForm) return openForm(step ?? "");
        if (step) visit.setQuery({ step });
        if (files.paths.includes(file)) open(file, line);
      }
      const where = [step, place].filter(Boolean).join(" · ");
      return row(blocks_saving ? "bad" : "warn", message, where, go);
    };
    if (!mistakes.length && !warnings.length)
      return empty("check", "No problems", "The draft passes the checks of a publish.");
    return h(
      "ul.list",
      mistakes.map(mistake),
      warnings.map((warning) => row("warn", warning)),
    );
  }

  function view(step) {
    const { entry } = files;
    const { mistakes, warnings } = checks.found;
    const { show = "", file: other, step: stepName } = visit.query;
    // What is typed can give the step a script, or move the packages. The editor must stay.
    if (held?.show !== show || held.stepName !== stepName) held = null;
    const { packages_file, packages_text } = held?.chosen === "packages" ? held : checks.found;
    const problems = mistakes.length + warnings.length;
    const tabs = [
      step?.file && ["", step.file, () => fileView(step.file)],
      show === "file" && other && other !== step?.file && ["file", other, () => fileView(other)],
      ["text", entry, () => fileView(entry)],
      packages_file && ["packages", "Packages", () => fileView(packages_file, packages_text)],
      visit.query.test && ["test", "Test run", tests.view],
      [
        "problems",
        problems ? count(problems, "problem") : "Problems",
        () => problemsView(checks.found),
      ],
    ].filter(Boolean);
    const [chosen, , content] = tabs.find(([key]) => key === (held?.chosen ?? show)) ?? tabs[0];
    onScreen = { show, stepName, chosen, packages_file, packages_text };
    if (chosen === "text" && step && stepName !== lastStep)
      toShow ??= { path: entry, line: step.line };
    if (chosen !== "text" || step) lastStep = chosen === "text" ? stepName : null;
    const isHinted = chosen === "packages" && packages_file.endsWith(".txt");
    return h(
      "section.card.drawer",
      { "aria-label": "Files and results" },
      h(
        "header",
        segments("Show", tabs, chosen, (to) => ((held = null), visit.setQuery({ show: to }))),
        chosen === "packages" && clipped(packages_file, "mono muted"),
        isHinted && h("span.faint", PACKAGES_HINT),
      ),
      h(".drawn", { key: chosen === "test" }, content()),
    );
  }

  return Object.assign(view, { open });
}
