// A frame around a drawing. It scrolls as any element does, and can also be dragged and zoomed.
import { redraw } from "../lib/dom.js";

const ZOOM = { least: 0.2, readable: 0.75, most: 1.6 };
const HEIGHT = { least: 130, most: 520 };
const DRAG_PX = 4;

export class Viewport {
  element = Object.assign(document.createElement("div"), { className: "viewport" });
  zoom = 1;
  /** Once someone has moved the view, only they move it. */
  isMoved = false;
  #size = { width: 1, height: 1 };
  #draw;
  #isFitted;

  /**
   * `draw` must bring the element's one child up to date with `zoom` at once. With `isFitted` the
   * frame takes the drawing's height. Otherwise the style sheet gives it one.
   */
  constructor(signal, draw, onResize, isFitted) {
    this.#draw = draw;
    this.#isFitted = isFitted;
    const observer = new ResizeObserver(() => requestAnimationFrame(onResize));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    const listen = (name, react) => this.element.addEventListener(name, react, { passive: false });
    listen("scroll", redraw);
    listen("keydown", () => (this.isMoved = true));
    listen("wheel", (event) => this.#onWheel(event));
    listen("pointerdown", (event) => this.#onPress(event));
  }

  /** The part of the drawing that is in view, with half a frame more on each side. */
  get surroundings() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    return {
      left: (scrollLeft - clientWidth / 2) / this.zoom,
      right: (scrollLeft + clientWidth * 1.5) / this.zoom,
      top: (scrollTop - clientHeight / 2) / this.zoom,
      bottom: (scrollTop + clientHeight * 1.5) / this.zoom,
    };
  }

  /** Shows as much of a drawing of this size as stays readable. */
  frame(size) {
    this.#size = size;
    if (this.isMoved) return;
    const room = this.#isFitted ? HEIGHT.most : this.element.clientHeight;
    const fitting = Math.min(this.element.clientWidth / size.width, room / size.height);
    this.zoom = clamp(fitting, ZOOM.readable, 1);
    const height = clamp(Math.ceil(size.height * this.zoom) + 16, HEIGHT.least, HEIGHT.most);
    if (this.#isFitted) this.element.style.height = `${height}px`;
    this.#draw();
  }

  /** Scrolls to a box of the drawing, unless all of it is in view. */
  reveal({ x, y, width, height }) {
    const { element, zoom } = this;
    const along = (from, length, scrolled, room) =>
      from * zoom >= scrolled && (from + length) * zoom <= scrolled + room
        ? scrolled
        : (from + length / 2) * zoom - room / 2;
    element.scrollTo(
      along(x, width, element.scrollLeft, element.clientWidth),
      along(y, height, element.scrollTop, element.clientHeight),
    );
    this.#draw();
  }

  /** Where a pointer is in the drawing. */
  pointAt({ clientX, clientY }) {
    const { x, y } = this.element.firstChild.getBoundingClientRect();
    return { x: (clientX - x) / this.zoom, y: (clientY - y) / this.zoom };
  }

  fit() {
    const { clientWidth, clientHeight } = this.element;
    const { width, height } = this.#size;
    this.zoomBy(Math.min(clientWidth / width, clientHeight / height, 1) / this.zoom);
  }

  /** The point under `pointer`, or else the middle, stays where it is. */
  zoomBy(factor, pointer) {
    const drawing = () => this.element.firstChild.getBoundingClientRect();
    const frame = this.element.getBoundingClientRect();
    const x = pointer?.clientX ?? frame.x + frame.width / 2;
    const y = pointer?.clientY ?? frame.y + frame.height / 2;
    const [before, old] = [drawing(), this.zoom];
    this.isMoved = true;
    this.zoom = clamp(old * factor, ZOOM.least, ZOOM.most);
    this.#draw();
    const [after, grown] = [drawing(), this.zoom / old];
    this.element.scrollBy(
      after.x + (x - before.x) * grown - x,
      after.y + (y - before.y) * grown - y,
    );
    this.#draw();
  }

  // A pinch on a touchpad also arrives as the wheel with Ctrl.
  #onWheel(event) {
    this.isMoved = true;
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(Math.exp(clamp(-event.deltaY, -20, 20) / 100), event);
  }

  #onPress(press) {
    const { element } = this;
    this.isMoved = true;
    const isOnScrollbar =
      press.target === element &&
      (press.offsetX >= element.clientWidth || press.offsetY >= element.clientHeight);
    if (press.pointerType !== "mouse" || press.button !== 0 || isOnScrollbar) return;
    const [left, top] = [element.scrollLeft, element.scrollTop];
    element.onpointermove = ({ clientX, clientY, buttons }) => {
      const [across, down] = [clientX - press.clientX, clientY - press.clientY];
      if (!buttons) element.onpointermove = null;
      else if (Math.hypot(across, down) > DRAG_PX) {
        element.setPointerCapture(press.pointerId); // Now the release clicks no box.
        element.scrollTo(left - across, top - down);
      }
    };
  }
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
