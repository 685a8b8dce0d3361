// The moments at which a cluster's trouble changed, and what differed between two of its snapshots.

/** @import { Difference, Incident, Ref, Trend } from "./v1.js" */

import { isGroup, to } from "./address.js";
import { call, Refusal } from "./api.js";
import { el, ifAny, link } from "./dom.js";
import { turnName } from "./incident.js";
import { notice, objectLink } from "./parts.js";
import { capitalised, count, moment, plain, seconds, stamp, takenAt } from "./words.js";

/**
 * @typedef {object} Moment
 * @property {string} time
 * @property {string} tone
 * @property {Map<string, Ref[]>} subjects By what happened to them.
 */

const TONES = ["good", "doubtful", "bad"];
const MOST_INCIDENTS = 200;
const DAY = 86400;
const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Rollout"];

/**
 * The turns of incidents, and the times at which warnings came and went. The latest first.
 * @param {Trend} trend
 */
export async function moments({ cluster, since, until, firstCollection }) {
  const [{ incidents = [], nextPageToken: moreIncidents }, { findings = [], nextPageToken: moreFindings }] =
    await Promise.all([
      call("HistoryService/ListIncidents", { cluster, since, until, pageSize: MOST_INCIDENTS }),
      call("HistoryService/ListFindings", {
        cluster,
        resolvedSince: since,
        minSeverity: "SEVERITY_WARNING",
        pageSize: 1000,
      }),
    ]);
  /** @type {Map<string, Moment>} */
  const byTime = new Map();
  /** @type {(time: string | undefined, subject: Ref, name: [string, string]) => void} */
  const add = (time, subject, [what, tone]) => {
    if (!time || seconds(time) < seconds(since) || seconds(time) > seconds(until)) return;
    const found = byTime.get(time) ?? { time, tone, subjects: new Map() };
    if (TONES.indexOf(tone) > TONES.indexOf(found.tone)) found.tone = tone;
    found.subjects.set(what, [...(found.subjects.get(what) ?? []), subject]);
    byTime.set(time, found);
  };
  for (const { subject, turns = [] } of incidents) {
    for (const [index, turn] of turns.entries()) add(turn.time, subject, turnName(turn, index));
  }
  for (const { finding, firstSeen, openedAt, resolvedAt } of findings) {
    if (finding.severity === "SEVERITY_ERROR" || finding.code === "workload-unschedulable") continue;
    for (const time of new Set([firstSeen, openedAt])) {
      add(time, finding.subject, [time === firstCollection ? "Already at risk" : "At risk", "doubtful"]);
    }
    add(resolvedAt, finding.subject, ["Warning gone", "good"]);
  }
  const all = [...byTime.values()].sort((a, b) => seconds(b.time) - seconds(a.time));
  return { all, incidents, isWhole: !moreIncidents && !moreFindings };
}

/**
 * Those that began, changed or ended between two times, both included.
 * @param {Incident[]} all
 * @param {string} since
 * @param {string} until
 */
export function turningIn(all, since, until) {
  const isIn = (/** @type {string} */ time) => seconds(since) <= seconds(time) && seconds(time) <= seconds(until);
  return all.filter(({ turns = [] }) => turns.some(({ time }) => isIn(time)));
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
 * The time of the first snapshot that is kept from a time on, if one is within two days.
 * @param {string} cluster
 * @param {string} since
 */
async function firstKept(cluster, since) {
  const until = stamp(Math.min(seconds(since) + 2 * DAY, Date.now() / 1000));
  let first;
  for (let pageToken = ""; first === undefined || pageToken; ) {
    const page = await call("HistoryService/ListSnapshots", { cluster, since, until, pageSize: 1000, pageToken });
    const last = page.snapshots?.at(-1);
    [first, pageToken] = [last ? takenAt(last.snapshot) : "", page.nextPageToken ?? ""];
  }
  return first;
}

/**
 * What the snapshots between two times brought, both included.
 * @param {Trend} trend
 * @param {string} since
 * @param {string} until
 */
export async function difference({ cluster, firstCollection = "" }, since, until) {
  const plainly = (/** @type {string} */ text) => el("p", "card empty", text);
  if (seconds(until) < seconds(firstCollection)) return plainly("This is before the first snapshot.");
  const first = await firstKept(cluster, since);
  if (!first) return plainly("No snapshot is kept from this time.");
  const isThinned = seconds(first) > seconds(until);
  const after = { time: isThinned ? first : until };
  const from = (/** @type {string} */ time) => call("HistoryService/Diff", { cluster, before: { time }, after });
  const answer = await from(stamp(seconds(since) - 0.001)).catch((error) => {
    // History may begin later than the stretch that was asked for.
    if (error instanceof Refusal && error.metadata.earliest) return from(error.metadata.earliest);
    throw error;
  });
  const { before, changes = [], changeCount = 0, churn = {} } = answer;
  if (before.id === answer.after.id) return plainly("There is no earlier snapshot to compare with: it was already so.");
  const side = (/** @type {string} */ time) => link(to("cluster", { cluster, at: time }), moment(time));
  const { addedCount = 0, removedCount = 0, pendingBefore = 0, pendingAfter = 0 } = churn;
  const pods = `${count(addedCount, "pod")} came and ${removedCount} went. Pending: ${pendingBefore}, then ${pendingAfter}.`;
  const lines = changes.map((change) => line(cluster, change));
  return el(
    "div",
    "card padded",
    el("p", "", "All that changed from ", side(takenAt(before)), " to ", side(takenAt(answer.after))),
    isThinned &&
      notice("doubtful", "A longer time", "no snapshot of that very time is kept, so these are the nearest."),
    ifAny(lines, () => el("ul", "changes", lines)) ?? el("p", "", "The two differ in nothing that bears on placement."),
    changeCount > changes.length && notice("doubtful", "Cut short", `there are ${count(changeCount, "change")} in all`),
    el("p", "faint", pods),
  );
}
