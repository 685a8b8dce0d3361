// A trend chart, with changes marked on its time axis and times without data shaded.

/** @import { Trend } from "./v1.js" */

import { leaving } from "./api.js";
import { el } from "./dom.js";
import uPlot from "./vendor/uplot.js";
import { moment, seconds, stamp } from "./words.js";

/** @typedef {Map<number, number>} Figures By the start of their step. */
/** @typedef {{ label: string, values: Figures, highs: Figures, colour?: string }} Line The means, and the peaks. */
/** @typedef {{ time: number, tone: string, pick: () => void }} Mark */
/**
 * What all the charts of a view share.
 * @typedef {object} Axis
 * @property {Trend} trend
 * @property {Mark[]} marks
 * @property {number | undefined} picked
 * @property {(since: number, until: number) => void} pick Called with the step that was clicked.
 */

const HEIGHT = 190;
const COLOURS = 8;
/** A click this near to a mark, in pixels, means the mark. */
const REACH = 8;

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * @param {uPlot} plot
 * @param {Axis} axis
 */
function decorate({ ctx, bbox, valToPos }, { trend, marks, picked }) {
  const x = (/** @type {number} */ time) => Math.round(valToPos(time, "x", true));
  const [bottom, unit] = [bbox.top + bbox.height, devicePixelRatio];
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - 5 * unit, bbox.top, bbox.width + 10 * unit, bbox.height + 10 * unit);
  ctx.clip();
  ctx.fillStyle = colour("shade");
  const before = { start: trend.since, end: trend.firstCollection, aws: false };
  for (const { start, end, aws } of [before, ...(trend.gaps ?? [])]) {
    const [from, to] = [x(seconds(start)), x(seconds(end ?? trend.until))];
    if (!aws && to > from) ctx.fillRect(from, bbox.top, to - from, bbox.height);
  }
  for (const { time, tone } of marks) {
    ctx.fillStyle = colour(tone);
    ctx.beginPath();
    // Trouble points up and its end points down, so that colour is not all that tells them apart.
    const [tip, base] = tone === "good" ? [9, 2] : [2, 9];
    ctx.moveTo(x(time), bottom + tip * unit);
    ctx.lineTo(x(time) - 4 * unit, bottom + base * unit);
    ctx.lineTo(x(time) + 4 * unit, bottom + base * unit);
    ctx.fill();
  }
  ctx.fillStyle = colour("text");
  if (picked !== undefined) ctx.fillRect(x(picked), bbox.top, unit, bbox.height);
  ctx.restore();
}

/**
 * @param {Line[]} lines
 * @param {Axis} axis
 * @param {string} unit
 * @param {boolean} hasPeak
 * @returns {uPlot.Options}
 */
function options(lines, axis, unit, hasPeak) {
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  const common = { font, stroke: () => colour("faint"), ticks: { show: false } };
  const show = (/** @type {number} */ value) => value.toLocaleString("en", { maximumFractionDigits: 1 }) + unit;
  const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
  const tick = (/** @type {number} */ time) => (time % 86400 ? stamp(time).slice(11, 16) : day.format(time * 1000));
  const whole = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
  const isStacked = !unit;
  const paint = (/** @type {number} */ index) => colour(lines[index]?.colour ?? `series-${index % COLOURS}`);
  /** @type {(line: Line, index: number) => uPlot.Series} */
  const series = (line, index) => {
    /** @type {uPlot.Series.Value} */
    const value = (plot, top, _series, at) => {
      const below = isStacked && index > 0 && at !== null ? plot.data[index]?.[at] : 0;
      return top === null ? "" : show(top - (below ?? 0));
    };
    const paths = uPlot.paths.stepped?.({ align: 1 });
    const look = isStacked ? { width: 0, fill: () => paint(index) } : { width: 1.6 };
    return { label: line.label, stroke: () => paint(index), paths, points: { show: false }, value, ...look };
  };
  const stepped = uPlot.paths.stepped?.({ align: 1 });
  /** @type {uPlot.Series} */
  const peak = {
    label: "peak",
    stroke: () => colour("text"),
    width: 1,
    paths: stepped,
    points: { show: false },
    value: (_plot, most) => (most === null ? "" : show(most)),
  };
  return {
    width: 400,
    height: HEIGHT,
    padding: [10, 16, 0, 0],
    legend: { markers: { width: 0, fill: (_plot, at) => (at > lines.length ? colour("text") : paint(at - 1)) } },
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    cursor: { y: false, sync: { key: "history" }, drag: { x: false, y: false }, points: { show: false } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max(unit ? 100 : 1, (most ?? 0) * 1.08)] } },
    axes: [
      { ...common, grid: { show: false }, gap: 12, size: 32, space: 70, values: (_plot, ticks) => ticks.map(tick) },
      {
        ...common,
        grid: { stroke: () => colour("line"), width: 1 },
        size: 46,
        incrs: whole,
        values: (_plot, ticks) => ticks.map(show),
      },
    ],
    series: [
      { label: "", value: (_plot, time) => (time === null ? "" : moment(stamp(time))) },
      ...lines.map(series),
      ...(hasPeak ? [peak] : []),
    ],
    bands: isStacked ? lines.slice(1).map((_, index) => ({ series: [index + 2, index + 1] })) : [],
    hooks: { draw: [(plot) => decorate(plot, axis)] },
  };
}

/**
 * Counts are stacked, under a line for the peak of their sum. Figures that have a unit are lines of their peaks.
 * @param {string} title
 * @param {Line[]} lines
 * @param {Axis} axis
 * @param {{ unit?: string, peak?: Figures }} more
 */
export function chart(title, lines, axis, { unit = "", peak }) {
  const figure = el("figure", "card chart", el("figcaption", "", title));
  if (lines.length === 0) {
    figure.append(el("p", "empty", "Nothing was recorded in this time."));
    return { figure, redraw() {} };
  }
  const [since, until, step] = [
    seconds(axis.trend.since),
    seconds(axis.trend.until),
    Number.parseFloat(axis.trend.step),
  ];
  const starts = Array.from({ length: Math.ceil((until - since) / step) }, (_, index) => since + index * step);
  // The last step is drawn to its end, like the others.
  const times = [...starts, starts.at(-1) ?? since];
  /** @type {(time: number, some: Line[]) => number | null} */
  const sum = (time, some) =>
    lines.some(({ values }) => values.has(time)) ? some.reduce((all, it) => all + (it.values.get(time) ?? 0), 0) : null;
  const columns = lines.map(({ highs }, index) =>
    times.map((time) => (unit ? (highs.get(time) ?? null) : sum(time, lines.slice(0, index + 1)))),
  );
  if (peak) columns.push(times.map((time) => peak.get(time) ?? null));
  const first = seconds(axis.trend.firstCollection ?? "") > since ? axis.trend.firstCollection : undefined;
  const holder = el("div", "plot");
  figure.append(holder);
  const plot = new uPlot(options(lines, axis, unit, peak !== undefined), [[...starts, until], ...columns], holder);
  const peaks = lines.map(
    ({ label, highs }) => `${label} at most ${Math.round(Math.max(0, ...highs.values()))}${unit}`,
  );
  Object.assign(plot.ctx.canvas, {
    role: "img",
    ariaLabel: `${title}: ${peaks.join(", ")}${first ? `. No data before ${moment(first)}` : ""}`,
  });

  const onClick = (/** @type {MouseEvent} */ { clientX }) => {
    const left = clientX - plot.over.getBoundingClientRect().left;
    const distance = (/** @type {Mark} */ mark) => Math.abs(plot.valToPos(mark.time, "x") - left);
    const [near] = axis.marks.filter((mark) => distance(mark) <= REACH).sort((a, b) => distance(a) - distance(b));
    const start = starts.findLast((time) => time <= plot.posToVal(left, "x")) ?? since;
    if (near) near.pick();
    else axis.pick(start, Math.min(start + step, until));
  };
  plot.root
    .querySelector(".u-wrap")
    ?.addEventListener("click", (event) => event instanceof MouseEvent && onClick(event));
  const redraw = () => plot.redraw(false, true);
  const sizes = new ResizeObserver(
    () => holder.clientWidth && plot.setSize({ width: holder.clientWidth, height: HEIGHT }),
  );
  sizes.observe(holder);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal: leaving() });
  leaving().addEventListener("abort", () => {
    sizes.disconnect();
    // It stays on the screen until the next view is ready.
    const shown = [...holder.childNodes];
    plot.destroy();
    holder.append(...shown);
  });
  return { figure, redraw };
}
