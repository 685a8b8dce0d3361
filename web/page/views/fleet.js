// The fleet: each cluster, the workloads that are stuck, and the other findings. As of now, it loads no snapshot.

/** @import { Cluster, FindingLife, Series } from "../v1.js" */

import { at, param, to } from "../address.js";
import { allClusters, call, Refusal } from "../api.js";
import { button, el, fill, ifAny, link, table } from "../dom.js";
import * as parts from "../parts.js";
import { count, length, moment, seconds, stamp } from "../words.js";

const STUCK = "workload-unschedulable";
const SEVERITIES = ["SEVERITY_ERROR", "SEVERITY_WARNING", "SEVERITY_NOTE"];
const OPTIONAL = ["OnDemandPrice", "SpotPrice", "ServiceQuota"];
const MOST_PAGES = 10;
const ROWS_AT_ONCE = 25;
const SPARK_STEP = 6 * 3600;
const SPARK_STEPS = 28;

/** @returns {Promise<{ lives: FindingLife[], isWhole: boolean, skippedClusters?: import("../v1.js").Skipped[] }>} */
async function findings() {
  // The record keeps only a finding's latest life, so the past is audited afresh.
  if (at()) {
    const { findings = [], skippedClusters } = await call("AdvisorService/Audit", { at: at() });
    return { lives: findings.map((finding) => ({ finding })), isWhole: true, skippedClusters };
  }
  const lives = [];
  let pageToken = "";
  for (let pages = 0; pages === 0 || (pageToken && pages < MOST_PAGES); pages++) {
    const page = await call("HistoryService/ListFindings", { pageSize: 1000, pageToken });
    lives.push(...(page.findings ?? []));
    pageToken = page.nextPageToken ?? "";
  }
  return { lives, isWhole: !pageToken };
}

/**
 * @param {Cluster} cluster
 * @returns {Promise<Cluster>} With no snapshot if it had none yet.
 */
async function asItWas({ name }) {
  const request = { cluster: name, until: param("at"), pageSize: 1 };
  return { name, ...(await call("HistoryService/ListSnapshots", request)).snapshots?.[0] };
}

/**
 * @param {Series} series
 * @param {number} until
 */
function sparkline({ points = [] }, until) {
  const highs = new Map(points.map((point) => [seconds(point.time), point.high ?? 0]));
  const most = Math.max(0, ...highs.values());
  const last = Math.floor((until - 1) / SPARK_STEP);
  const bars = Array.from({ length: SPARK_STEPS }, (_, index) => {
    const high = highs.get((last - SPARK_STEPS + 1 + index) * SPARK_STEP);
    const bar = el("span", high === undefined ? "none" : high ? "some" : "");
    if (high) bar.style.height = `${15 + (85 * high) / most}%`;
    return bar;
  });
  const label = `At most ${count(most, "pending pod")} in the week`;
  return el("span", { class: "spark", role: "img", "aria-label": label, title: label }, bars);
}

/**
 * @param {string} cluster
 * @param {HTMLElement} cell
 */
async function addPending(cluster, cell) {
  const until = at() ? seconds(param("at")) : Date.now() / 1000;
  const since = stamp(until - SPARK_STEPS * SPARK_STEP);
  const request = { cluster, metrics: ["METRIC_PENDING_PODS"], since, until: at()?.time, step: `${SPARK_STEP}s` };
  try {
    const whole = (await call("HistoryService/Trend", request)).series?.find((series) => !series.part);
    fill(cell, whole ? sparkline(whole, until) : "–");
  } catch (error) {
    fill(cell, el("span", { class: "faint", title: error instanceof Refusal && error.message }, "not known"));
  }
}

/** @param {FindingLife} life */
function isStuck({ finding }) {
  return finding.code === STUCK && finding.severity !== "SEVERITY_NOTE";
}

/**
 * @param {Cluster} cluster
 * @param {ReturnType<typeof findings>} found
 * @param {string} nothing What to say if no trouble was found.
 */
function clusterRow({ name, snapshot, kinds = [] }, found, nothing) {
  const title = el("th", { scope: "row" }, el("a", { href: to("cluster", { cluster: name }), class: "name" }, name));
  if (!snapshot) return el("tr", "", title, el("td", { class: "faint", colspan: "7" }, "No snapshot from then"));
  const number = (/** @type {string} */ kind) => {
    const summary = kinds.find((it) => it.kind === kind && it.state === "COVERAGE_STATE_COLLECTED");
    return el("td", "number", summary ? (summary.objectCount ?? 0) : "–");
  };
  const missing = kinds.filter((it) => it.state !== "COVERAGE_STATE_COLLECTED" && !OPTIONAL.includes(it.kind ?? ""));
  const [stuck, others, week] = [el("td"), el("td"), el("td")];
  addPending(name, week);
  found.then(
    ({ lives, isWhole, skippedClusters }) => {
      if (skippedClusters?.some((it) => it.cluster === name)) return;
      const own = lives.filter(({ finding }) => finding.cluster === name && finding.severity !== "SEVERITY_NOTE");
      const stopped = own.filter(isStuck).length;
      const isChecked =
        isWhole && snapshot.kubernetes && !missing.length && !snapshot.kubernetes?.tooOld && !snapshot.aws?.tooOld;
      const [rest, none] = [own.length - stopped, el("span", "faint", isChecked ? nothing : "Not known")];
      fill(stuck, stopped ? parts.badge("marked bad", count(stopped, "workload")) : none.cloneNode(true));
      fill(others, rest ? parts.badge("doubtful", count(rest, "finding")) : none);
    },
    // The lists below tell why.
    () => {},
  );
  const incomplete = ifAny(missing, (all) => parts.badge("doubtful", `${count(all.length, "kind")} not collected`));
  const data = el("td", "", el("div", "row", parts.age(snapshot)?.text, parts.caveats(snapshot), incomplete));
  const history = el("td", "", el("a", { href: to("history", { cluster: name }) }, "History"));
  return el(
    "tr",
    { "data-snapshot": snapshot.id },
    title,
    stuck,
    others,
    number("Node"),
    number("Pod"),
    week,
    data,
    history,
  );
}

/** @param {FindingLife} life */
function findingRow({ finding, openedAt }) {
  const { cluster, subject, message, code } = finding;
  const time = openedAt && el("time", { title: moment(openedAt) }, length(Date.now() / 1000 - seconds(openedAt)));
  const open = time && isStuck({ finding }) ? link(to("incidents", { cluster, ...subject }), time) : time;
  return el(
    "tr",
    "",
    el("th", { scope: "row" }, parts.objectLink(cluster, subject), el("small", "", `${subject.kind} in ${cluster}`)),
    el("td", "", parts.severityBadge(finding)),
    el("td", "wide", message, code !== STUCK && el("small", "", el("code", "", code))),
    el("td", "number", open),
  );
}

/**
 * @param {string} subject
 * @param {FindingLife[]} lives
 */
function findingTable(subject, lives) {
  const rank = (/** @type {FindingLife} */ life) => SEVERITIES.indexOf(life.finding.severity);
  const rest = lives.toSorted((a, b) => rank(a) - rank(b));
  const rows = () => rest.splice(0, ROWS_AT_ONCE).map(findingRow);
  const shown = table([subject, "Severity", "Why", at() ? "" : ">For"], rows(), "top findings");
  const more = button(`Show more of ${lives.length.toLocaleString("en")}`, (self) => {
    const added = rows();
    shown.querySelector("tbody")?.append(...added);
    added[0]?.querySelector("a")?.focus();
    self.hidden = rest.length === 0;
  });
  return [shown, rest.length > 0 && more];
}

/** @param {Awaited<ReturnType<typeof findings>>} found */
function trouble({ lives, isWhole, skippedClusters }) {
  const list = (/** @type {boolean} */ wanted, /** @type {string} */ subject) =>
    ifAny(
      lives.filter((life) => isStuck(life) === wanted),
      (all) => findingTable(subject, all),
    );
  return [
    parts.doubts({ skippedClusters }),
    !isWhole &&
      parts.notice("doubtful", "Cut short", `these are the ${count(lives.length, "finding")} that opened last`),
    parts.section("Stuck workloads", list(true, "Workload") ?? parts.empty("No workload is known to be stuck.")),
    parts.section("Other findings", list(false, "Subject") ?? parts.empty("The audit found nothing else.")),
  ];
}

export async function show() {
  const { clusters: newest, onlySomeClusters, onlyNamespaces } = await allClusters();
  const limits = [onlySomeClusters && "some clusters", onlyNamespaces && `workloads in ${onlyNamespaces.join(", ")}`];
  const limited = ifAny(limits.filter(Boolean), (all) =>
    parts.notice("doubtful", "A limited view", `your token may see only ${all.join(", and only ")}.`),
  );
  if (newest.length === 0 && onlySomeClusters) {
    return [parts.heading("Fleet"), limited, parts.empty("None of the clusters that it may see has a snapshot.")];
  }
  if (newest.length === 0) {
    const command = (/** @type {string} */ text) => el("code", "", `podberth ${text}`);
    const ways = [command("collect"), " or ", command("ingest"), ", or load made-up ones with ", command("example")];
    return [parts.heading("Fleet"), parts.empty("There is no cluster yet. Add one with ", ways, ".")];
  }
  const clusters = at() ? await Promise.all(newest.map(asItWas)) : newest;
  const found = findings();
  const headings = ["Cluster", "Stuck", "Other trouble", ">Nodes", ">Pods", "Pending pods, 7 days", "Data taken", ""];
  return [
    parts.heading("Fleet", el("span", "faint", count(clusters.length, "cluster"))),
    limited,
    table(
      headings,
      clusters.map((cluster) => clusterRow(cluster, found, onlyNamespaces ? "None of yours" : "None")),
      "clusters stacks",
    ),
    parts.later(found.then(trouble)),
  ];
}
