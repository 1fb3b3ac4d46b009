// The handles on a graph that can be changed: one to drag an arrow from each box, and two on each
// arrow. They are for a pointer. The step's form offers the same changes to a keyboard.
import { h, redraw } from "../../lib/dom.js";
import { iconPath } from "../../components/icon.js";

const DRAG_PX = 6;
const EDGE = { px: 28, step: 14 }; // A drag this near the frame's edge scrolls the view.

/** `actions` has `connect(from, to)`, `disconnect(from, to)`, `add(from, to)` and `mayConnect`. */
export function wiring(actions) {
  let scene;
  let drag = null; // {from, point, target}
  const views = new WeakMap(); // layout -> its handles

  const portOf = (key) => {
    const { x, y } = scene.layout.places.get(key);
    return { x: x + scene.box.width, y: y + scene.box.height / 2 };
  };

  function boxAt({ x, y }) {
    const { width, height } = scene.box;
    const holds = ([, at]) =>
      x >= at.x - 12 && x <= at.x + width + 12 && y >= at.y - 6 && y <= at.y + height + 6;
    return [...scene.layout.places].find(holds)?.[0];
  }

  function beginDrag(press, from) {
    if (press.button !== 0) return;
    press.stopPropagation(); // The view must not follow this drag.
    const [{ viewport }, ending] = [scene, new AbortController()];
    let pointer = null;
    const listen = (name, react) => addEventListener(name, react, { signal: ending.signal });
    const end = () => (ending.abort(), (drag = null), redraw());

    function follow() {
      if (ending.signal.aborted) return;
      const frame = viewport.element.getBoundingClientRect();
      const push = (at, low, high) => EDGE.step * ((at > high - EDGE.px) - (at < low + EDGE.px));
      viewport.element.scrollBy(
        push(pointer.clientX, frame.left, frame.right),
        push(pointer.clientY, frame.top, frame.bottom),
      );
      const point = viewport.pointAt(pointer);
      if (point.x !== drag?.point.x || point.y !== drag.point.y) {
        drag = { from, point, target: boxAt(point) };
        redraw();
      }
      requestAnimationFrame(follow);
    }

    listen("pointermove", (move) => {
      if (pointer) pointer = move;
      else if (Math.hypot(move.x - press.x, move.y - press.y) > DRAG_PX) {
        [pointer, viewport.isMoved] = [move, true];
        follow();
      }
    });
    listen("pointerup", (release) => {
      const target = pointer && boxAt(viewport.pointAt(release));
      const isInside = viewport.element.contains(document.elementFromPoint(release.x, release.y));
      end();
      if (target && target !== from) actions.connect(from, target);
      else if (!target && isInside) actions.add(from);
    });
    listen("pointercancel", end);
    listen("keydown", ({ key }) => key === "Escape" && end());
  }

  const handle = ({ x, y }, picture, title, props) =>
    h(
      "g.handle",
      { transform: `translate(${x} ${y})`, ...props },
      h("title", title),
      h("circle", { r: 9 }),
      h("path", { d: iconPath(picture), transform: "scale(.75) translate(-8 -8)" }),
    );

  const port = (key) =>
    handle(portOf(key), "plus", `Drag to a step that needs ${key}, or click to add one`, {
      key,
      class: "port",
      "data-step": key,
      onpointerdown: (press) => beginDrag(press, key),
    });

  const wire = ({ from, to, path, middle: { x, y } }) =>
    h(
      "g.wire",
      { key: `${from} ${to}`, "data-from": from, "data-to": to },
      h("path.reach", { d: path }),
      handle({ x: x + 4, y: y - 10 }, "plus", `Add a step between ${from} and ${to}`, {
        onclick: () => actions.add(from, to),
      }),
      handle({ x: x + 4, y: y + 10 }, "close", `Disconnect ${to} from ${from}`, {
        class: "cut",
        onclick: () => actions.disconnect(from, to),
      }),
    );

  function dragView({ from, point, target }) {
    const start = portOf(from);
    const isOver = target && target !== from;
    const place = isOver && scene.layout.places.get(target);
    const end = isOver ? { x: place.x, y: place.y + scene.box.height / 2 } : point;
    const bend = `C${start.x + 40} ${start.y} ${end.x - 40} ${end.y} ${end.x} ${end.y}`;
    return h(
      "g.drag",
      { class: isOver && !actions.mayConnect(from, target) && "refused" },
      isOver && h("rect", { ...place, ...scene.box, rx: 8 }),
      h("path", { d: `M${start.x} ${start.y}${bend}` }),
    );
  }

  return {
    get state() {
      return drag;
    },
    layers(given) {
      scene = given;
      if (!views.has(scene.layout)) views.set(scene.layout, new Map());
      const known = views.get(scene.layout);
      const once = (make) => (each) => known.get(each) ?? known.set(each, make(each)).get(each);
      return {
        below: h("g", { "aria-hidden": true }, scene.arrows.map(once(wire))),
        above: h("g", { "aria-hidden": true }, scene.keys.map(once(port)), drag && dragView(drag)),
      };
    },
  };
}
