// The marks on an axis of time.
const MINUTE = 60_000;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];

/** Round times of the viewer's clock, at most `most` of them. */
export function ticksBetween(start, end, most = 6) {
  const step =
    MINUTE * (TICK_MINUTES.find((minutes) => minutes * MINUTE * most >= end - start) ?? 7 * 1440);
  const offset = new Date(start).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((start - offset) / step) * step + offset; time < end; time += step)
    ticks.push(time);
  return ticks;
}
