// All that the panel uses of CodeMirror.
import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import {
  StreamLanguage,
  bracketMatching,
  forceParsing,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { powerShell } from "@codemirror/legacy-modes/mode/powershell";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { msSQL } from "@codemirror/legacy-modes/mode/sql";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { unifiedMergeView } from "@codemirror/merge";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { highlighting, theme } from "./theme.js";

const LANGUAGES = [
  [/\.py[iw]?$/i, python()],
  [/\.toml$/i, StreamLanguage.define(toml)],
  [/\.(ba)?sh$/i, StreamLanguage.define(shell)],
  [/\.ps1$/i, StreamLanguage.define(powerShell)],
  [/\.sql$/i, StreamLanguage.define(msSQL)],
];

// Typing over coloured text makes Chromium add a style attribute, which the content policy
// refuses and reports. So a selection is replaced here, and not by the browser.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to, empty } = state.selection.main;
    if (inputType !== "insertText" || !data || empty || state.readOnly) return false;
    const insert = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const isHandled = state
      .facet(EditorView.inputHandler)
      .some((handle) => handle(view, from, to, data, insert));
    if (!isHandled) view.dispatch(insert());
    return true;
  },
});

function reading(path, label) {
  return [
    theme,
    lineNumbers(),
    highlightSpecialChars(),
    syntaxHighlighting(highlighting),
    search({ top: true }),
    keymap.of([...searchKeymap, ...defaultKeymap]),
    EditorView.contentAttributes.of({ "aria-label": label }),
    LANGUAGES.find(([suffix]) => suffix.test(path))?.[1] ?? [],
  ];
}

/** A file with its own cursor and undo history. `onChange` gets the text, with "\n" line ends. */
export function fileState(path, text, onChange) {
  return EditorState.create({
    doc: text,
    extensions: [
      keymap.of([...closeBracketsKeymap, ...historyKeymap, indentWithTab]),
      reading(path, `Source of ${path}`),
      history(),
      typingOverSelection,
      indentUnit.of(/^\t/m.test(text) ? "\t" : "    "),
      indentOnInput(),
      bracketMatching(),
      closeBrackets(),
      autocompletion(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSelectionMatches(),
      EditorState.readOnly.of(!onChange),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) onChange(state.doc.toString());
      }),
    ],
  });
}

export function differenceState(path, before, after) {
  return EditorState.create({
    doc: after,
    extensions: [
      reading(path, `Changes to ${path}`),
      EditorState.readOnly.of(true),
      unifiedMergeView({
        original: before,
        mergeControls: false,
        collapseUnchanged: { margin: 4 },
      }),
    ],
  });
}

/** In a shadow root CodeMirror adopts its style sheets, which a strict content policy allows. */
export function mountEditor(host) {
  const root = host.attachShadow({ mode: "open" });
  return new EditorView({ root, parent: root });
}

/** Parses the first screens at once, since a busy machine may take long to get idle time. */
export function showState(view, state) {
  view.setState(state);
  forceParsing(view, Math.min(state.doc.length, 20_000), 500);
}

export function showLine(view, number) {
  const { doc } = view.state;
  const { from } = doc.line(Math.min(Math.max(number, 1), doc.lines));
  // CodeMirror's own scrolling would move the whole page as well.
  view.dispatch({ selection: { anchor: from } });
  view.scrollDOM.scrollTop = view.lineBlockAt(from).top - view.defaultLineHeight;
}
