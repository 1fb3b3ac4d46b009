// Colours are the panel's own variables, so the editor follows its light and dark themes.
import { HighlightStyle } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const tint = (colour, share) => `color-mix(in srgb, var(--${colour}) ${share}%, transparent)`;
const control = {
  font: "inherit",
  color: "inherit",
  background: "var(--surface)",
  border: "1px solid var(--line-strong)",
  borderRadius: "5px",
};

export const theme = EditorView.theme({
  "&": { height: "100%", color: "var(--text)", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { caretColor: "var(--text)", padding: "8px 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 14px" },
  ".cm-activeLine, .cm-activeLineGutter": { background: tint("accent", 6) },
  ".cm-selectionMatch": { background: tint("accent", 16) },
  ".cm-searchMatch": { background: tint("warn", 25) },
  ".cm-searchMatch-selected": { background: tint("warn", 55) },
  ".cm-panels": { background: "var(--sunken)", color: "inherit" },
  ".cm-panels-top": { borderBottom: "1px solid var(--line)" },
  ".cm-textfield, .cm-button, .cm-tooltip": control,
  ".cm-panel.cm-search [name=close]": { color: "inherit" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: tint("accent", 20),
    color: "inherit",
  },
  ".cm-collapsedLines": { background: "var(--sunken)", color: "var(--muted)" },
  ".cm-collapsedLines:before, .cm-collapsedLines:after": { display: "none" },
  "&.cm-merge-b .cm-changedLine": { background: tint("good", 12) },
  "&.cm-merge-b .cm-changedText": { background: tint("good", 28) },
  ".cm-deletedChunk": { background: tint("bad", 12) },
  ".cm-deletedChunk .cm-deletedText": { background: tint("bad", 28) },
});

export const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.modifier], color: "var(--accent-text)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--good-text)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom, tags.escape], color: "var(--warn-text)" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName)],
    color: "var(--busy-text)",
  },
  { tag: [tags.definition(tags.className), tags.meta], color: "var(--bad-text)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);
