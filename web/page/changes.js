// The moments at which a cluster's findings changed, and what differed between two of its snapshots.

/** @import { Difference, Finding, Trend } from "./v1.js" */

import { isGroup, to } from "./address.js";
import { call, Refusal } from "./api.js";
import { el, ifAny, link } from "./dom.js";
import { notice, objectLink } from "./parts.js";
import { capitalised, count, moment, plain, seconds, stamp, takenAt } from "./words.js";

/**
 * @typedef {object} Moment
 * @property {string} time
 * @property {string} from Empty if `time` is exact. Otherwise it was some time after this.
 * @property {string} tone
 * @property {Finding[]} opened
 * @property {Finding[]} resolved
 */

const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Rollout"];

/**
 * @param {Trend} trend
 * @returns {Promise<Moment[]>}
 */
async function recorded({ cluster, since, until }) {
  const request = { cluster, resolvedSince: since, minSeverity: "SEVERITY_WARNING", pageSize: 1000 };
  const { findings = [] } = await call("HistoryService/ListFindings", request);
  /** @type {Map<string, Moment>} */
  const byTime = new Map();
  const on = (/** @type {string} */ time) => {
    const found = byTime.get(time) ?? { time, from: "", tone: "good", opened: [], resolved: [] };
    if (seconds(time) >= seconds(since) && seconds(time) <= seconds(until)) byTime.set(time, found);
    return found;
  };
  for (const { finding, firstSeen, openedAt, resolvedAt } of findings) {
    for (const time of new Set([firstSeen ?? [], openedAt ?? []].flat())) {
      const found = on(time);
      found.opened.push(finding);
      if (found.tone !== "bad") found.tone = finding.severity === "SEVERITY_ERROR" ? "bad" : "doubtful";
    }
    if (resolvedAt) on(resolvedAt).resolved.push(finding);
  }
  return [...byTime.values()];
}

/**
 * The latest first. Of a finding that comes and goes the record has the first and last times only, so the others are
 * read from the count of open findings.
 * @param {Trend} trend
 */
export async function moments(trend) {
  const [all, step] = [await recorded(trend), Number.parseFloat(trend.step)];
  for (const [part, tone] of Object.entries({ error: "bad", warning: "doubtful" })) {
    const { points = [] } = trend.series?.find((it) => it.metric === "METRIC_OPEN_FINDINGS" && it.part === part) ?? {};
    points.forEach(({ time, last, high = 0 }, index) => {
      const [was, start] = [points[index - 1]?.last, seconds(time)];
      const isMarked = all.some((it) =>
        it.from ? it.from === stamp(start - 1) : Math.floor(seconds(it.time) / step) * step === start,
      );
      if (was === undefined || (high <= was && (last ?? was) === was) || isMarked) return;
      const end = stamp(Math.min(start + step - 1, seconds(trend.until)));
      all.push({ time: end, from: stamp(start - 1), tone: high > was ? tone : "good", opened: [], resolved: [] });
    });
  }
  return all.sort((a, b) => seconds(b.time) - seconds(a.time));
}

/**
 * @param {string} cluster
 * @param {Difference} change
 */
function line(cluster, { subject, aspect, message }) {
  const hasView = (isGroup(subject) || WORKLOAD_KINDS.includes(subject.kind ?? "")) && aspect !== "ASPECT_REMOVED";
  return el(
    "li",
    "",
    el("span", "faint", capitalised(plain(aspect, "ASPECT_"))),
    el("span", "", capitalised(message)),
    el("span", "", hasView && objectLink(cluster, subject)),
  );
}

/**
 * @param {string} cluster
 * @param {string} since Empty for the snapshot before that of `until`.
 * @param {string} until Empty for the newest.
 */
export async function difference(cluster, since, until) {
  const point = (/** @type {string} */ time) => (time ? { time } : undefined);
  const from = (/** @type {string} */ time) =>
    call("HistoryService/Diff", { cluster, before: point(time), after: point(until) });
  const {
    before,
    after,
    changes = [],
    changeCount = 0,
    churn = {},
  } = await from(since).catch((error) => {
    // History may begin later than the stretch that was asked for.
    if (error instanceof Refusal && error.metadata.earliest) return from(error.metadata.earliest);
    throw error;
  });
  const side = (/** @type {string} */ time) => link(to("cluster", { cluster, at: time }), moment(time));
  const { addedCount = 0, removedCount = 0, pendingBefore = 0, pendingAfter = 0 } = churn;
  const pods = `${count(addedCount, "pod")} came and ${removedCount} went. Pending: ${pendingBefore}, then ${pendingAfter}.`;
  const none =
    before.id === after.id ? "No new snapshot came in this time." : "Nothing changed that bears on placement.";
  return el(
    "div",
    "card padded",
    el("p", "", "From ", side(takenAt(before)), " to ", side(takenAt(after))),
    ifAny(changes, () =>
      el(
        "ul",
        "changes",
        changes.map((change) => line(cluster, change)),
      ),
    ) ?? el("p", "", none),
    changeCount > changes.length && notice("doubtful", "Cut short", `there are ${count(changeCount, "change")} in all`),
    el("p", "faint", pods),
  );
}
