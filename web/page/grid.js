// Workloads against groups. It is one stop for the Tab key, and the arrow keys move within it.

/** @import { GroupFit, GroupSummary, Workload } from "./v1.js" */

import { toObject } from "./address.js";
import { el } from "./dom.js";
import { badge, objectLink, verdictBadge } from "./parts.js";
import { count, fullName, isGood, plain, verdict } from "./words.js";

/** @type {Record<string, string>} */
const CAUSES = {
  RULE_NODE_LABEL: "label",
  RULE_RESOURCE: "no room",
  RULE_GROWTH: "cannot grow",
  RULE_POD_ANTI_AFFINITY: "anti-affinity",
  RULE_REPELLED_BY: "anti-affinity",
  RULE_TOPOLOGY_SPREAD: "spread",
  RULE_TOPOLOGY_KEY_MISSING: "topology key",
};

/** @type {Record<string, [rows: number, columns: number]>} */
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

/** @param {Workload} row */
function isFragile({ verdict, restartVerdict }) {
  return isGood(verdict) && restartVerdict !== undefined && !isGood(restartVerdict);
}

/** @param {GroupFit} fit */
function word(fit) {
  if (fit.verdict !== "VERDICT_BLOCKED") return plain(verdict(fit.verdict).text, "Fits after ");
  if (fit.view === "VIEW_BELIEVED_NODE") return "autoscaler";
  return fit.rule ? (CAUSES[fit.rule] ?? plain(fit.rule, "RULE_")) : "blocked";
}

/**
 * @param {string} cluster
 * @param {Workload} row
 * @param {GroupFit | undefined} fit
 */
function cell(cluster, row, fit) {
  if (!fit) return el("td", "cell");
  const { text, tone } = verdict(fit.verdict);
  // Most workloads are kept off most groups on purpose. That is alarming only where it leaves one stuck.
  const isHarmless = tone === "bad" && isGood(row.verdict);
  const shade = isHarmless && (isFragile(row) && fit.podCount ? "at-risk" : "harmless");
  const cause = tone === "bad" ? ` (${word(fit)})` : "";
  const pods = fit.podCount ? `; ${count(fit.podCount, "pod")} here` : "";
  const label = `${fullName(row.workload)} on ${fit.group.name}: ${text}${cause}${pods}`;
  const href = toObject(cluster, row.workload, { group: fit.group.name, "group-kind": fit.group.kind });
  const attributes = {
    href,
    class: `marked ${tone} ${shade || ""}`,
    title: label,
    "aria-label": label,
  };
  return el("td", "cell", el("a", attributes, word(fit), fit.podCount ? el("span", "pods", fit.podCount) : ""));
}

/** @param {Workload} row */
function standing(row) {
  const text = row.restartVerdict === "VERDICT_UNKNOWN" ? "Restart unknown" : "Cannot restart";
  if (row.stuck && row.verdict === "VERDICT_UNKNOWN") return badge("marked bad", "Stuck, cause unknown");
  return isFragile(row) ? badge("marked doubtful", text) : verdictBadge(row.verdict);
}

/**
 * @param {HTMLTableSectionElement} body
 * @param {KeyboardEvent} event
 */
function move(body, event) {
  const step = MOVES[event.key];
  if (!step || event.altKey || event.metaKey || !(event.target instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  const [from, row] = [event.target.closest("td, th"), event.target.closest("tr")];
  if (!(from instanceof HTMLTableCellElement) || !row) return;
  const clamp = (/** @type {number} */ at, /** @type {number} */ size) => Math.max(0, Math.min(at, size - 1));
  const next = body.rows[clamp(row.sectionRowIndex + step[0], body.rows.length)];
  const stops = [...(next?.cells ?? [])].filter((it) => it.querySelector("a"));
  const at = stops.findLastIndex((it) => it.cellIndex <= from.cellIndex);
  stops[clamp(at + step[1], stops.length)]?.querySelector("a")?.focus();
}

/**
 * @param {string} cluster
 * @param {GroupSummary[]} groups
 */
export function grid(cluster, groups) {
  const column = (/** @type {GroupSummary} */ { group, nodeCount }) => {
    // The table of groups has the same link, for the keyboard.
    const name = Object.assign(objectLink(cluster, group), { tabIndex: -1, title: `${group.kind} ${group.name}` });
    return el("th", { scope: "col", class: "group" }, name, el("small", "", count(nodeCount, "node")));
  };
  const first = ["Workload", "Verdict", "Scheduled"].map((text) => el("th", { scope: "col" }, text));
  const body = el("tbody");
  /** @type {HTMLAnchorElement | null} */
  let stop = null;
  /** @param {HTMLAnchorElement | null} next */
  const setStop = (next) => {
    if (stop) stop.tabIndex = -1;
    stop = next;
    if (stop) stop.tabIndex = 0;
  };
  body.addEventListener("keydown", (event) => move(body, event));
  body.addEventListener("focusin", ({ target }) => target instanceof HTMLAnchorElement && setStop(target));

  /** @param {Workload} row */
  const line = (row) => {
    const fits = new Map(row.groups?.map((fit) => [`${fit.group.kind}/${fit.group.name}`, fit]));
    const kind = el("small", "", row.workload.kind, row.alikeCount ? ` and ${row.alikeCount} alike` : "");
    return el(
      "tr",
      "",
      el("th", { scope: "row" }, objectLink(cluster, row.workload), kind),
      el("td", { title: row.summary }, standing(row)),
      el("td", "number", `${row.replicas?.running ?? 0}/${row.replicas?.wanted ?? 0}`),
      groups.map(({ group }) => cell(cluster, row, fits.get(`${group.kind}/${group.name}`))),
    );
  };
  const head = el("thead", "", el("tr", "", first, groups.map(column)));
  const attributes = { class: "grid", role: "grid", "aria-label": "Workloads against groups" };
  return {
    element: el("div", "card scrolls", el("table", attributes, head, body)),
    /**
     * Gives the first of the new rows' links.
     * @param {Workload[]} rows
     */
    add(rows) {
      const lines = rows.map(line);
      for (const anchor of lines.flatMap((it) => [...it.querySelectorAll("a")])) anchor.tabIndex = -1;
      body.append(...lines);
      if (!stop) setStop(body.querySelector("a"));
      return lines[0]?.querySelector("a");
    },
  };
}
