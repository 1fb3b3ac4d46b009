// The code editor. Its bundle is large, so it is fetched only when a page asks for one.

export async function createEditor(signal) {
  const { differenceState, fileState, mountEditor, showLine, showState } =
    await import("../../vendor/editor.js");
  const element = Object.assign(document.createElement("div"), { className: "editor" });
  const view = mountEditor(element);
  const opened = new Map(); // key -> {text, state}, so each file keeps its cursor and undo history
  let shown = {};
  signal.addEventListener("abort", () => view.destroy());

  function show(wanted) {
    if (wanted !== shown) {
      shown.state = view.state;
      shown = wanted;
      showState(view, wanted.state);
    }
    return element;
  }

  return {
    /** Returns the editor's element. It starts again if `text` is not what was last typed. */
    file(key, path, text, onChange) {
      if (opened.get(key)?.text !== text) {
        const file = { text };
        file.state = fileState(path, text, onChange && ((now) => file.onChange((file.text = now))));
        opened.set(key, file);
      }
      return show(Object.assign(opened.get(key), { onChange }));
    },
    difference(path, before, after) {
      const isSame = shown.path === path && shown.before === before && shown.after === after;
      return isSame
        ? element
        : show({ path, before, after, state: differenceState(path, before, after) });
    },
    showLine: (number) => showLine(view, number),
    focus: () => view.focus(),
  };
}
