import { h } from "../lib/dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  workflow: "M2 2h5v4H2zM9 10h5v4H9zM4.5 6v4a2 2 0 0 0 2 2H9",
  runs: `${RING}M6.6 5.6v4.8L10.4 8z`,
  node: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.01M4.5 11.25h.01",
  audit: "M3 1.75h10v12.5H3zM5.75 5h4.5M5.75 8h4.5M5.75 11h2",
  key: "M7.4 8.6a3 3 0 1 0 .01.01L13.5 2.5M11.5 4.5l2 2",
  bolt: "M9 1.75L3.25 9H7.5L7 14.25 12.75 7H8.5z",
  pool: "M2.5 2.5h4.5v4.5H2.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5H2.5zM9 9h4.5v4.5H9z",
  lock: "M3 7h10v7H3zM5.25 7V4.75a2.75 2.75 0 0 1 5.5 0V7M8 9.75v1.5",
  bell: "M2.5 11.5h11L12 9.5V6a4 4 0 0 0-8 0v3.5zM6.75 13.75h2.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3l3.4 3.4",
  play: "M4.5 2.8v10.4L13 8z",
  pause: "M5.5 3v10M10.5 3v10",
  stop: "M3.5 3.5h9v9h-9z",
  retry: "M2.8 9.5a5.4 5.4 0 1 0 .8-4.6L2.3 6.3M2.2 2.7v3.7h3.7",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
  download: "M8 2.5v8M5 7.5l3 3 3-3M2.5 10.5v3h11v-3",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  edit: "M2.5 13.5l.6-3L11 2.6l2.4 2.4-7.9 7.9z",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  skip: "M3.5 3.5v9L10 8zM12.5 3.5v9",
  ring: RING,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  blocked: `${RING}M3.6 3.6l8.8 8.8`,
  stopped: `${RING}M6.2 6.2h3.6v3.6H6.2z`,
  code: "M3 4.5L6.5 8 3 11.5M8.5 11.5H13",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
  redo: "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h4",
  braces:
    "M5.5 2.5C3 2.5 5 8 2.5 8 5 8 3 13.5 5.5 13.5M10.5 2.5C13 2.5 11 8 13.5 8 11 8 13 13.5 10.5 13.5",
  down: "M4 6l4 4 4-4",
  file: "M3.5 1.75h6l3 3v9.5h-9zM9.5 1.75v3h3",
  close: "M4 4l8 8M12 4l-8 8",
  check: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  alert: "M8 2.2l6.3 11H1.7zM8 6.7v2.6M8 11.3h.01",
  info: `${RING}M8 7.5V11M8 5.2h.01`,
  clock: `${RING}M8 4.75V8l2.2 1.4`,
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.6 9.6A5.9 5.9 0 1 1 6.4 2.4a5.2 5.2 0 0 0 7.2 7.2z",
  leave: "M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.5 8h-7",
};

export const iconPath = (name) => PATHS[name];

export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: PATHS[name] }),
  );
}
