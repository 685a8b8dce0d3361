// One cluster over time: its trends, what changed, and when each group will reach its max size.

/** @import { Moment } from "../changes.js" */
/** @import { Axis, Line } from "../chart.js" */
/** @import { Forecast, Series, Trend } from "../v1.js" */

import { at, here, param, remember } from "../address.js";
import { call } from "../api.js";
import { difference, moments, turningIn } from "../changes.js";
import { chart } from "../chart.js";
import { el, fill, ifAny, table } from "../dom.js";
import { incidentCard } from "../incident.js";
import * as parts from "../parts.js";
import { capitalised, count, fullName, moment, seconds, some, stamp } from "../words.js";

const STRETCHES = [1, 7, 14, 30, 90];
const USUAL_DAYS = 14;
const MOST_LINES = 8;
/** With more incidents than this in the picked time, each is folded. */
const MOST_OPEN = 3;
const DAY = 86400;

/** @type {Record<string, string>} */
const SEVERITY_COLOURS = { error: "series-3", warning: "series-1", note: "series-7" };

/** @type {Record<string, [tone: string, text: string]>} */
const OUTCOMES = {
  FORECAST_OUTCOME_AT_MAX: ["bad", "At max size"],
  FORECAST_OUTCOME_REACHES_MAX: ["doubtful", "Growing"],
  FORECAST_OUTCOME_NOT_GROWING: ["quiet", "Not growing"],
};

/**
 * @param {Series} series
 * @param {"value" | "high"} figure
 */
function values({ points = [] }, figure = "value") {
  return new Map(points.map((point) => [seconds(point.time), point[figure] ?? 0]));
}

/**
 * @param {string} label
 * @param {Series} series
 * @returns {Line}
 */
function lineOf(label, series) {
  return { label, values: values(series), highs: values(series, "high"), colour: SEVERITY_COLOURS[series.part ?? ""] };
}

/**
 * @param {Trend} trend
 * @param {string} metric
 */
function of(trend, metric) {
  return trend.series?.filter((series) => series.metric === `METRIC_${metric}`) ?? [];
}

/**
 * One line for each part, or the whole if it has none.
 * @param {Series[]} all
 */
function byPart(all) {
  const shown = all.some((series) => series.part) ? all.filter((series) => series.part) : all;
  return shown.map((it) => lineOf(it.part ?? "all", it));
}

/** @param {Series[]} all */
function peakOfWhole(all) {
  const whole = all.find((series) => !series.part);
  return whole && values(whole, "high");
}

/**
 * Requested as a share of allocatable, for each resource.
 * @param {Trend} trend
 * @returns {Line[]}
 */
function shares(trend) {
  return of(trend, "REQUESTED").flatMap((requested) => {
    const offered = of(trend, "ALLOCATABLE").find((series) => series.part === requested.part);
    const whole = offered && values(offered);
    const known = [...values(requested)].filter(([time]) => whole?.get(time));
    const share = new Map(known.map(([time, part]) => [time, (100 * part) / (whole?.get(time) ?? 1)]));
    const highs = values(requested, "high");
    const peaks = new Map(known.map(([time]) => [time, (100 * (highs.get(time) ?? 0)) / (whole?.get(time) ?? 1)]));
    return share.size ? { label: requested.part ?? "", values: share, highs: peaks } : [];
  });
}

/**
 * @param {Trend} whole
 * @param {Trend} byGroup
 * @param {Axis} axis
 */
function charts(whole, byGroup, axis) {
  const groups = of(byGroup, "NODES").map((series) => lineOf(series.subject.name ?? "", series));
  const peak = (/** @type {Line} */ line) => Math.max(...line.values.values());
  const largest = groups.toSorted((a, b) => peak(b) - peak(a)).slice(0, MOST_LINES);
  const nodes =
    groups.length > MOST_LINES ? `Nodes in the ${MOST_LINES} largest of ${groups.length} groups` : "Nodes by group";
  const [pending, findings] = [of(whole, "PENDING_PODS"), of(whole, "OPEN_FINDINGS")];
  return [
    chart("Pending pods by cause", byPart(pending), axis, { peak: peakOfWhole(pending) }),
    chart(nodes, largest, axis, {
      peak: largest.length === groups.length ? peakOfWhole(of(whole, "NODES")) : undefined,
    }),
    chart("Requested, of what nodes offer", shares(whole), axis, { unit: "%" }),
    chart("Open findings", byPart(findings).reverse(), axis, { peak: peakOfWhole(findings) }),
  ];
}

/**
 * @param {Moment} change
 * @param {() => void} pick
 */
function momentLink(change, pick) {
  const about = (/** @type {[string, import("../v1.js").Ref[]]} */ [what, subjects]) =>
    el("span", "", `${what}: ${some([...new Set(subjects.map(fullName))], 2)}`);
  const anchor = el(
    "a",
    { href: here({ change: change.time, from: "" }), class: change.tone, "data-time": change.time },
    el("time", "", moment(change.time)),
    [...change.subjects].map(about),
  );
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    pick();
  });
  return anchor;
}

/**
 * @param {string} cluster
 * @param {Forecast} forecast
 */
function forecastRow(cluster, { group, outcome, headroom, message }) {
  const [shade, text] = OUTCOMES[outcome] ?? ["quiet", "Cannot tell"];
  return el(
    "tr",
    "",
    el("th", { scope: "row" }, parts.objectLink(cluster, group)),
    el("td", "", parts.badge(shade, text)),
    el("td", "number", headroom ?? 0),
    el("td", "wide", outcome !== "FORECAST_OUTCOME_NOT_GROWING" && capitalised(message)),
  );
}

/** @param {number} days */
function stretches(days) {
  const choice = (/** @type {number} */ length) => {
    const href = here({ days: String(length), change: "", from: "" });
    return el("a", { href, "aria-current": length === days && "true" }, count(length, "day"));
  };
  return el("nav", { class: "choices", "aria-label": "Length of time" }, STRETCHES.map(choice));
}

export async function show() {
  const days = Number(param("days")) > 0 ? Number(param("days")) : USUAL_DAYS;
  const end = at() ? seconds(param("at")) : Date.now() / 1000;
  const since = stamp(Math.max(0, Math.floor(end - days * DAY)));
  const step = days > 1 ? `${Math.ceil(days / 14) * 3600}s` : undefined;
  const trend = (/** @type {string} */ by, /** @type {string[]} */ ...names) => {
    const metrics = names.map((name) => `METRIC_${name}`);
    return call("HistoryService/Trend", { cluster: param("cluster"), since, until: at()?.time, step, by, metrics });
  };
  const [whole, byGroup] = await Promise.all([
    trend("TREND_SUBJECT_CLUSTER", "PENDING_PODS", "REQUESTED", "ALLOCATABLE", "OPEN_FINDINGS", "HEADROOM", "NODES"),
    trend("TREND_SUBJECT_GROUP", "NODES"),
  ]);
  const { cluster } = whole;
  const { all: changes, incidents, isWhole } = await moments(whole);

  /** @param {string} from @param {string} change */
  const pick = (from, change) => {
    remember({ from, change });
    showPicked();
  };
  /** @type {Axis} */
  const axis = {
    trend: whole,
    marks: changes.map(({ time, tone }) => ({ time: seconds(time), tone, pick: () => pick("", time) })),
    picked: undefined,
    pick: (from, to) => pick(stamp(from), stamp(to - 0.001)),
  };
  const drawn = charts(whole, byGroup, axis);
  const links = changes.map((change) => momentLink(change, () => pick("", change.time)));
  const detail = el("div", { class: "picked", "aria-live": "polite" });
  function showPicked() {
    const change = param("change");
    axis.picked = change ? seconds(change) : undefined;
    for (const { redraw } of drawn) redraw();
    for (const anchor of links) anchor.ariaCurrent = anchor.dataset.time === change ? "true" : null;
    const [from, until] = change ? [param("from") || change, change] : [stamp(Math.floor(end - DAY)), whole.until];
    const turning = turningIn(incidents, from, until);
    const cards = turning.map((it) => incidentCard(it, turning.length <= MOST_OPEN));
    fill(detail, cards, parts.later(difference(whole, from, until)));
  }
  showPicked();

  const legend =
    "Areas are means, and lines over them are peaks. ▲ Trouble began, ▼ it ended. Nothing was collected in a shaded time. Click a chart to see what changed.";
  const rows = whole.forecasts?.map((forecast) => forecastRow(cluster, forecast));
  const list = ifAny(links, () => el("nav", { class: "card moments", "aria-label": "Marked changes" }, links));
  return [
    parts.heading(
      `History of ${cluster}`,
      stretches(days),
      at() ? parts.caveats(whole.snapshot) : parts.provenance(whole.snapshot),
    ),
    el(
      "div",
      "charts",
      drawn.map(({ figure }) => figure),
    ),
    el("p", "legend", legend),
    !isWhole && parts.notice("doubtful", "Cut short", "only the latest trouble is marked. Pick a shorter time."),
    parts.section("What changed", el("div", list ? "split narrow" : "", list, detail)),
    ifAny(rows, (all) => parts.section("Forecasts", table(["Group", "Forecast", ">Headroom", "Why"], all, "stacks"))),
  ];
}
