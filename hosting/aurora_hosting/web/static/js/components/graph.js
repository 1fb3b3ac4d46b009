// Boxes and arrows, for any graph without a cycle.
import { h, redraw, render } from "../lib/dom.js";
import { iconButton } from "./controls.js";
import { layOut } from "./graph-layout.js";
import { iconPath } from "./icon.js";
import { notice } from "./layout.js";
import { Viewport } from "./viewport.js";

const WIDTH = { least: 156, most: 260 };
const TEXT = { left: 34, right: 10, top: 22, line: 16 };
const FONTS = { name: "550 12.5px", sub: "11px" }; // as in graph.css
const ALL_DRAWN = 200; // Of a larger graph, only the boxes near the view are in the page.
const ZOOM_STEP = 1.25;

const library = { module: null, error: null, loading: null };

/** The library is large, so it is fetched only when a page has a graph. */
function loadLibrary() {
  library.loading ??= import("../../vendor/layout.js")
    .then((module) => (library.module = module))
    .catch((error) => (library.error = error))
    .then(redraw);
}

/**
 * Returns a view function of {nodes, chosen, focus}. Make it once for a page, since it keeps the
 * layout and the view. `chosen` is the key of the marked box, and the view goes to a new one.
 * `focus` is a key that the view follows only until someone moves the view.
 *
 * A node is {key, name, needs, lines, tone, icon}. `needs` are keys, and `lines` are texts below
 * the name. With `isMany` it is a stack, and with `isConditional` the arrows to it are dashed.
 *
 * `editing` makes a graph that can be changed. Its `layers(scene)` returns views to draw `below`
 * and `above` the boxes, and its `onKey(event, key)` returns whether it has used the key.
 * The view function has `focusOn(key)`, which moves the keyboard's focus to a box.
 */
export function graphView(signal, label, onChoose, editing) {
  const viewport = new Viewport(signal, draw, frame, !editing);
  let drawn = []; // all that the last drawing depended on
  let toFocus;
  let shown = {};
  let byKey, shape, box, layout;
  let cursor; // the one box that Tab stops at

  function arrange() {
    const { nodes } = shown;
    byKey = new Map(nodes.map((node) => [node.key, node]));
    const lines = Math.max(...nodes.map((node) => node.lines.length));
    const now = JSON.stringify([lines, nodes.map(({ key, name, needs }) => [key, name, needs])]);
    if (now === shape) return false;
    const longest = Math.max(...nodes.map(({ name }) => widthOf(name, "name")));
    const width = Math.max(Math.ceil(longest) + TEXT.left + TEXT.right, WIDTH.least);
    box = { width: Math.min(width, WIDTH.most), height: TEXT.top + lines * TEXT.line + 12 };
    [shape, layout] = [now, layOut(library.module, nodes, box)];
    return true;
  }

  const reveal = (key) => byKey.has(key) && viewport.reveal({ ...layout.places.get(key), ...box });

  function frame() {
    if (!layout || !viewport.element.isConnected) return;
    viewport.frame(layout);
    if (!viewport.isMoved) reveal(shown.focus ?? shown.chosen ?? shown.nodes[0].key);
  }

  function draw() {
    const { nodes, chosen } = shown;
    const near = nodes.length > ALL_DRAWN && viewport.surroundings;
    const isNear = ({ left, right, top, bottom }) =>
      !near || (right > near.left && left < near.right && bottom > near.top && top < near.bottom);
    const stop = [cursor, chosen, nodes[0].key].find((key) => byKey.has(key));
    const isDrawn = ({ key }) => {
      const { x, y } = layout.places.get(key);
      return (
        key === stop || isNear({ left: x, right: x + box.width, top: y, bottom: y + box.height })
      );
    };
    const now = [nodes, chosen, stop, viewport.zoom, JSON.stringify(near), editing?.state];
    if (now.every((each, at) => each === drawn[at])) return;
    drawn = now;
    const arrows = layout.arrows.filter(({ bounds }) => isNear(bounds));
    const styles = Map.groupBy(
      arrows,
      ({ from, to }) =>
        (from === chosen || to === chosen ? "chosen" : "") +
        (byKey.get(to).isConditional ? " dashed" : ""),
    );
    const edges = ["", " dashed", "chosen", "chosen dashed"].map((style) =>
      h("path.edge", { class: style, d: styles.get(style)?.map(pathOf).join("") }),
    );
    const { width, height } = layout;
    const props = {
      width: Math.floor(width * viewport.zoom),
      height: Math.floor(height * viewport.zoom),
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": label,
      "aria-description": "The arrow keys move between the boxes.",
    };
    const inView = nodes.filter(isDrawn);
    const boxes = inView.map((node) => boxOf(node, node.key === stop));
    const keys = inView.map(({ key }) => key);
    const added = editing?.layers({ viewport, layout, box, arrows, keys });
    render(viewport.element, h("svg", props, edges, added?.below, boxes, added?.above));
  }

  // The same view is not drawn again, so a drag across many boxes costs little.
  const boxViews = new WeakMap();

  function boxOf(node, isStop) {
    const state = `${isStop} ${node.key === shown.chosen}`;
    const known = boxViews.get(node);
    if (known?.state !== state || known.layout !== layout)
      boxViews.set(node, { state, layout, view: boxView(node, isStop) });
    return boxViews.get(node).view;
  }

  function boxView({ key, name, needs, lines, tone, icon, isMany }, isStop) {
    const { x, y } = layout.places.get(key);
    const room = box.width - TEXT.left - TEXT.right;
    const summary = `${name}: ${lines.filter(Boolean).join(", ")}`;
    const needed = needs.slice(0, 10).map((need) => byKey.get(need).name);
    return h(
      "g.box",
      {
        key,
        class: tone,
        transform: `translate(${x} ${y})`,
        role: "button",
        tabindex: isStop ? 0 : -1,
        "aria-label": summary,
        "aria-description": needs.length ? `After ${needed.join(", ")}` : null,
        "aria-pressed": key === shown.chosen,
        onclick: () => onChoose((cursor = key)),
        onkeydown: (event) => onKey(event, key),
      },
      h("title", summary),
      isMany && h("rect", { ...box, x: 4, y: 4, rx: 8 }),
      h("rect.ring", { x: -4, y: -4, width: box.width + 8, height: box.height + 8, rx: 11 }),
      h("rect", { ...box, rx: 8 }),
      h("path.sign", { d: iconPath(icon), transform: "translate(11 9.5)" }),
      h("text.name", { x: TEXT.left, y: TEXT.top }, fitted(name, "name", room)),
      lines.map((line, at) =>
        h(
          "text.sub",
          { x: TEXT.left, y: TEXT.top + (at + 1) * TEXT.line },
          fitted(line || "", "sub", room),
        ),
      ),
    );
  }

  function onKey(event, key) {
    if (editing?.onKey(event, key)) return event.preventDefault();
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const wanted = neighbours(key)[event.key]?.();
    if (wanted) moveTo(nearest(key, wanted));
    else if (event.key === "Enter" || event.key === " ") onChoose(key);
    else return;
    event.preventDefault();
  }

  function neighbours(key) {
    const { x, y } = layout.places.get(key);
    const where = (fits) => [...layout.places].flatMap(([each, at]) => (fits(at) ? [each] : []));
    const followers = () => layout.arrows.flatMap(({ from, to }) => (from === key ? [to] : []));
    return {
      ArrowLeft: () => byKey.get(key).needs,
      ArrowRight: followers,
      ArrowUp: () => where((at) => at.x === x && at.y < y),
      ArrowDown: () => where((at) => at.x === x && at.y > y),
      Home: () => [shown.nodes[0].key],
      End: () => [shown.nodes.at(-1).key],
    };
  }

  function nearest(key, others) {
    const [here, placeOf] = [layout.places.get(key), (other) => layout.places.get(other)];
    const distance = (other) => Math.hypot(placeOf(other).x - here.x, placeOf(other).y - here.y);
    return others.toSorted((a, b) => distance(a) - distance(b))[0] ?? key;
  }

  function moveTo(key) {
    cursor = key;
    reveal(key);
    viewport.element.querySelector("[tabindex='0']").focus();
  }

  function view(given) {
    loadLibrary();
    if (library.error) return notice("bad", "The graph could not be loaded. Reload the page.");
    if (!library.module) return h(".loading", "Loading…");
    const before = shown;
    shown = given;
    const isNew = given.nodes !== before.nodes && arrange();
    const isBack = !viewport.element.isConnected;
    if (isBack) viewport.isMoved = false; // An element loses its scroll position when it leaves.
    if (isNew || isBack || given.focus !== before.focus) queueMicrotask(frame);
    if (given.chosen !== before.chosen && given.chosen !== given.focus)
      queueMicrotask(() => reveal(given.chosen));
    if (byKey.has(toFocus)) {
      queueMicrotask(moveTo.bind(null, toFocus));
      toFocus = undefined;
    }
    draw();
    return h(
      ".graph",
      viewport.element,
      h(
        ".zoom",
        iconButton("minus", "Zoom out", () => viewport.zoomBy(1 / ZOOM_STEP)),
        iconButton("plus", "Zoom in", () => viewport.zoomBy(ZOOM_STEP)),
        iconButton("fit", "Fit the graph", () => viewport.fit()),
      ),
    );
  }

  view.focusOn = (key) => ((toFocus = key), redraw());
  return view;
}

const pathOf = ({ path }) => path;

let ruler;

function widthOf(text, style) {
  ruler ??= {
    pen: document.createElement("canvas").getContext("2d"),
    family: getComputedStyle(document.body).fontFamily,
  };
  if (ruler.style !== style) ruler.pen.font = `${FONTS[style]} ${ruler.family}`;
  ruler.style = style;
  return ruler.pen.measureText(text).width;
}

/** Long names often differ only at their end, so a name loses its middle. */
function fitted(text, style, room) {
  const width = widthOf(text, style);
  if (width <= room) return text;
  const letters = [...text];
  const kept = Math.max(Math.floor((letters.length * room) / width) - 2, 2);
  const tail = style === "name" ? Math.floor(kept / 2) : 0;
  return [...letters.slice(0, kept - tail), "…", ...letters.slice(letters.length - tail)].join("");
}
