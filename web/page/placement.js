// One workload's answer in one cluster: the verdict and its cause, what to do, and then the evidence.

/** @import { Child } from "./dom.js" */
/** @import { Group, Placement, Ref } from "./v1.js" */

import { button, el, ifAny, table } from "./dom.js";
import { finding, fixes } from "./fix.js";
import { doubts, facts, objectLink, section, verdictBadge } from "./parts.js";
import { capitalised, count, fullName, isGood, isSame, monthly, some, verdict } from "./words.js";

const GROUPS_AT_FIRST = 12;

/** @type {Record<string, string>} */
const VIEWS = { VIEW_REAL_NODE: "new node", VIEW_BELIEVED_NODE: "autoscaler", VIEW_GROWTH: "growth" };

/** @param {Placement} placement */
function replicas({ replicas: { wanted = 0, running = 0, fitMin = 0, fitMax = 0, onNewNodes = 0 } = {}, verdict }) {
  if (wanted === 0 && !isGood(verdict)) return undefined;
  if (running >= wanted) return `${running} of ${wanted} scheduled`;
  const range = fitMin === fitMax ? fitMin : `${fitMin} to ${fitMax}`;
  const more = [running && `${running} already scheduled`, onNewNodes && `${onNewNodes} more on new nodes`];
  return [`${range} of ${wanted} fit${onNewNodes ? " now" : ""}`, ...more].filter(Boolean).join("; ");
}

/** @param {Placement} placement */
function lead({ verdict: found, cause, summary, chain = [] }) {
  const links = chain.map(({ message }, at) => el("li", "", at === 0 ? capitalised(message) : `because ${message}`));
  // The cause holds both ends of the chain.
  const hasMore = links.length > (cause ? 2 : 0);
  return el(
    "div",
    `card answer ${verdict(found).tone}`,
    el("p", "summary", cause ?? summary),
    hasMore && el("ol", "chain", links),
  );
}

/** @param {Placement} placement */
function overview(placement) {
  const { restartVerdict, cause, summary, daemonCoverage: coverage, fittingNodes, fittingNodeCount } = placement;
  // The summary is about a lone blocker that decides the verdict.
  const isTold = placement.blockers?.length === 1 && placement.verdict !== "VERDICT_UNKNOWN";
  const blockers = isTold ? [] : placement.blockers;
  const victims = placement.victims?.map(
    ({ pod, node, breaksBudget }) => `${fullName(pod)} from ${node}${breaksBudget ? " (breaks its budget)" : ""}`,
  );
  const isPredicted = !(placement.schedulerSaid ?? "").startsWith(placement.schedulerMessage ?? "");
  const { coveredNodeCount = 0, stuckNodeCount = 0, skippedNodeCount = 0 } = coverage ?? {};
  const room = (/** @type {string[]} */ names) =>
    `${fittingNodeCount} of ${count(placement.nodeCount, "node")}: ${some(names, 2, fittingNodeCount)}`;
  return el(
    "div",
    "card padded overview",
    facts([
      ["Blocker", cause && summary],
      ["Replicas", replicas(placement)],
      ["On a restart", restartVerdict && restartVerdict !== placement.verdict && verdictBadge(restartVerdict)],
      ["Stopped by", ifAny(blockers, (all) => all.map(({ message }) => el("div", "", capitalised(message))))],
      ["Evicts", ifAny(victims, (all) => some(all, 10))],
      ["Nodes", coverage && `${coveredNodeCount} covered, ${stuckNodeCount} stuck, ${skippedNodeCount} skipped`],
      ["Room on", !coverage && placement.verdict === "VERDICT_FITS" && ifAny(fittingNodes, room)],
      ["Cost", monthly(placement.cost)],
      ["The scheduler said", placement.schedulerSaid && el("code", "", placement.schedulerSaid)],
      ["The scheduler would say", isPredicted && el("code", "", placement.schedulerMessage)],
    ]),
  );
}

/** @param {Group} group */
function reasons({ verdict, blockers = [], nodeCount = 0, fittingNodeCount, scaleUp }) {
  const share = (/** @type {number} */ nodes) => `${nodes} of ${nodeCount}`;
  /** @type {[string, string][]} */
  const all = blockers.map((it) => [it.nodeCount ? share(it.nodeCount) : (VIEWS[it.view ?? ""] ?? ""), it.message]);
  if (fittingNodeCount) all.unshift([share(fittingNodeCount), "can take the pod"]);
  if (scaleUp && verdict !== "VERDICT_BLOCKED") {
    const nodes = count(scaleUp.nodesNeeded || 1, "new node");
    const types = ifAny(scaleUp.instanceTypes, (types) => ` (${some(types, 3)})`) ?? "";
    const coming = scaleUp.nodesArriving ? `; ${scaleUp.nodesArriving} on the way` : "";
    all.push(["new node", `${nodes} ${isGood(verdict) ? "would" : "might"} do${types}${coming}`]);
  }
  return el(
    "div",
    "reasons",
    all.map(([nodes, why]) => [el("span", "faint", nodes), el("span", "", why)]),
  );
}

/**
 * @param {string} cluster
 * @param {Group[]} all
 * @param {Ref} [chosen]
 */
function groups(cluster, all, chosen) {
  const isChosen = (/** @type {Group} */ group) => chosen !== undefined && isSame(group, chosen);
  const row = (/** @type {Group} */ group) =>
    el(
      "tr",
      { "aria-current": isChosen(group) && "true" },
      el("th", { scope: "row" }, objectLink(cluster, group)),
      el("td", "", verdictBadge(group.verdict)),
      el("td", "wide", reasons(group)),
    );
  const ordered = [...all.filter(isChosen), ...all.filter((group) => !isChosen(group))];
  const shown = table(["Group", "Verdict", "Why"], ordered.slice(0, GROUPS_AT_FIRST).map(row), "top");
  const rest = ordered.slice(GROUPS_AT_FIRST);
  const showRest = (/** @type {HTMLElement} */ self) => {
    const rows = rest.map(row);
    shown.querySelector("tbody")?.append(...rows);
    rows[0]?.querySelector("a")?.focus();
    self.remove();
  };
  return [shown, rest.length > 0 && button(`Show ${count(rest.length, "more group")}`, showRest)];
}

/**
 * @param {Placement} placement
 * @param {{ group?: Ref, past?: Child }} extras The group that the visitor asked about, and the workload's history.
 */
export function placementParts(placement, { group, past } = {}) {
  const { cluster } = placement;
  const byGroup = ifAny(placement.groups, (all) => section("Where it can run", groups(cluster, all, group)));
  return [
    lead(placement),
    doubts(placement),
    group && byGroup,
    ifAny(placement.fixes, (all) => section("Fixes, best first", fixes(cluster, all, group))),
    overview(placement),
    past,
    !group && byGroup,
    // Where the workload has fixes, they are what to do.
    ifAny(placement.findings, (all) =>
      section(
        "Findings",
        all.map((it) => finding(it, !placement.fixes)),
      ),
    ),
  ];
}
