// One cluster: its workloads against its groups, the worst first, and the groups themselves.

/** @import { GroupSummary, Responses } from "../v1.js" */

import { at, param, remember } from "../address.js";
import { call } from "../api.js";
import { button, el, fill, ifAny, joined, table } from "../dom.js";
import { grid } from "../grid.js";
import * as parts from "../parts.js";
import { count, some } from "../words.js";

/** @typedef {Responses["AdvisorService/ListWorkloads"]} Page */

/** A browser is slow to lay out many thousands of cells. */
const MOST_COLUMNS = 60;
const ROWS_AT_ONCE = 50;
const TYPING_PAUSE = 200;

/** @param {object} more */
function workloads(more) {
  const filters = { nameContains: param("search"), onlyTroubled: param("only") === "trouble" };
  return call("AdvisorService/ListWorkloads", { cluster: param("cluster"), ...filters, ...more });
}

/**
 * Keeps an ingest between two calls from mixing snapshots. Finding one by its id needs the database, though, and
 * would have old data judged as if it had been chosen.
 * @param {Page} page
 */
function pinned({ snapshot }) {
  const isTooOld = snapshot.kubernetes?.tooOld || snapshot.aws?.tooOld;
  return snapshot.mayBeStale || isTooOld ? undefined : { snapshotId: snapshot.id };
}

/**
 * @param {Page} first
 * @param {GroupSummary[]} groups
 */
function results(first, groups) {
  const wanted = groups.filter(({ group }) => group.name?.toLowerCase().includes(param("groups").trim().toLowerCase()));
  const { element, add } = grid(first.cluster, wanted.slice(0, MOST_COLUMNS));
  add(first.workloads ?? []);
  let pageToken = first.nextPageToken;
  const more = button("Show more workloads", async (self) => {
    self.disabled = true;
    try {
      const page = await workloads({ pageToken, pageSize: ROWS_AT_ONCE });
      add(page.workloads ?? [])?.focus();
      pageToken = page.nextPageToken;
      self.hidden = !pageToken;
      remember({ rows: String(element.querySelectorAll("tbody tr").length) });
    } catch (error) {
      self.before(parts.failure(error));
    }
    self.disabled = false;
  });
  const hidden =
    wanted.length > MOST_COLUMNS && ` These are ${MOST_COLUMNS} of ${wanted.length} groups; filter for others.`;
  const legend =
    "A cell tells whether the group could take the next pod, or why not. Its number is the pods there now.";
  return first.workloads
    ? [element, el("p", "legend", legend, hidden), pageToken && more]
    : parts.empty("No workload matches.");
}

/** @param {Page} page */
function tally({ workloadCount, stuckCount, fragileCount }) {
  const stuck = stuckCount ? el("span", "tinted bad", stuckCount, " stuck") : "";
  const fragile = fragileCount ? el("span", "tinted doubtful", fragileCount, " could not restart") : "";
  return joined([count(workloadCount, "workload"), stuck, fragile], " · ");
}

/**
 * @param {Page} first
 * @param {GroupSummary[]} groups
 * @param {HTMLElement} source Tells which snapshot is shown.
 */
function filterable(first, groups, source) {
  const holder = el("div", "", results(first, groups));
  const total = el("span", { class: "tally", role: "status" }, tally(first));
  const field = (/** @type {string} */ name, /** @type {string} */ label) =>
    el("input", { type: "search", value: param(name), placeholder: label, "aria-label": label });
  const [search, columns] = [field("search", "Filter workloads"), field("groups", "Filter groups")];
  const troubled = el("input", { type: "checkbox", checked: param("only") === "trouble" });
  const controls = el("div", "controls", search, columns, el("label", "", troubled, "Only in trouble"), total);

  let edits = 0;
  controls.addEventListener("input", async () => {
    const own = ++edits;
    const only = troubled.checked ? "trouble" : "";
    remember({ search: search.value, groups: columns.value, only, rows: "" });
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
    if (own !== edits || !holder.isConnected) return;
    const page = await workloads({ at: at() }).catch(parts.failure);
    if (own !== edits) return;
    fill(holder, page instanceof Element ? page : results(page, groups));
    if (!(page instanceof Element)) fill(source, parts.provenance(page.snapshot));
    fill(total, !(page instanceof Element) && tally(page));
  });
  return [controls, holder];
}

/**
 * @param {string} cluster
 * @param {GroupSummary} summary
 */
function groupRow(cluster, summary) {
  const { group, nodeCount, sizes, instanceTypes = [] } = summary;
  return el(
    "tr",
    "",
    el("th", { scope: "row" }, parts.objectLink(cluster, group), el("small", "inline", group.kind)),
    el("td", "number", nodeCount ?? 0),
    el("td", "number", sizes && `${sizes.min ?? 0} to ${sizes.max ?? 0}`),
    el("td", "", some(instanceTypes, 2)),
    el("td", "", parts.usage(summary, "cpu")),
    el("td", "", parts.usage(summary, "memory")),
    el("td", "", parts.growth(summary)),
  );
}

/** As many as the visitor had on the screen. */
async function firstRows() {
  const wanted = Math.max(Number.parseInt(param("rows"), 10) || 0, ROWS_AT_ONCE);
  const first = await workloads({ at: at(), pageSize: Math.min(wanted, 1000) });
  while (first.nextPageToken && first.workloads && first.workloads.length < wanted) {
    const page = await workloads({ pageToken: first.nextPageToken, pageSize: wanted - first.workloads.length });
    first.workloads.push(...(page.workloads ?? []));
    first.nextPageToken = page.nextPageToken;
  }
  return first;
}

export async function show() {
  const first = await firstRows();
  const { cluster, snapshot } = first;
  const { groups = [], nextPageToken } = await call("AdvisorService/ListGroups", { cluster, at: pinned(first) });
  const headings = ["Group", ">Nodes", ">Size", "Instance types", "CPU requested", "Memory requested", "Growth"];
  const rows = groups.map((group) => groupRow(cluster, group));
  const source = el("div", "end", parts.provenance(snapshot));
  return [
    parts.heading(cluster, source),
    parts.doubts({ gaps: first.gaps }),
    filterable(first, groups, source),
    parts.section(
      "Groups",
      ifAny(rows, () => table(headings, rows, "stacks")) ?? parts.empty("The snapshot has no group."),
    ),
    nextPageToken && parts.notice("doubtful", "Cut short", `these are the first ${count(groups.length, "group")}`),
    parts.doubts({ assumptions: first.assumptions }),
  ];
}
