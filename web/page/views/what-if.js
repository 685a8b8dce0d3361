// Take a group or a zone away, add a group, and see what moves and what it costs.

/** @import { Impact } from "../v1.js" */

import { at, param, reload, remember } from "../address.js";
import { call } from "../api.js";
import { el, fill, form, ifAny, table } from "../dom.js";
import { clusterChoice } from "../editor.js";
import * as parts from "../parts.js";
import { capitalised, count, monthly, plain, some } from "../words.js";

/** @type {Record<string, [tone: string, text: string]>} */
const VERDICTS = {
  IMPACT_VERDICT_SAFE: ["good", "Safe"],
  IMPACT_VERDICT_CAUTION: ["doubtful", "Caution"],
  IMPACT_VERDICT_STRANDS: ["bad", "Strands pods"],
};

/** @type {Record<string, string>} */
const FATES = {
  FATE_STRANDED: "bad",
  FATE_LOST: "bad",
  FATE_UNKNOWN: "unknown",
  FATE_MOVES: "good",
  FATE_HELPED: "good",
};

/** Those that the address states. */
function changes() {
  const list = (/** @type {string} */ name) => param(name).split(/[ ,]+/).filter(Boolean);
  const group = {
    name: param("add") || "new",
    instanceTypes: list("types"),
    labels: list("labels"),
    taints: list("taints"),
  };
  const adds = ["add", "types", "labels", "taints", "max", "spot"].some(param);
  return [
    param("remove") && { removeGroup: param("remove") },
    param("zone") && { loseZone: param("zone") },
    param("lose-spot") && { loseSpot: true },
    adds && { addGroup: { ...group, maxSize: param("max") || undefined, spot: param("spot") !== "" } },
  ].filter(Boolean);
}

/** @param {Impact} impact */
function result(impact) {
  const { cluster, newNodes, budgets, workloads = [], fateCounts = [] } = impact;
  const [tone, text] = VERDICTS[impact.verdict] ?? ["unknown", "Unknown"];
  const added = newNodes?.map(({ count: nodes, group, instanceTypes = [] }) =>
    el("div", "", `${count(nodes, "node")} (${some(instanceTypes, 3)}) in ${group.name}`),
  );
  const rows = workloads.map(({ workload, fate = "", summary }) =>
    el(
      "tr",
      "",
      el("th", { scope: "row" }, parts.objectLink(cluster, workload), el("small", "", workload.kind)),
      el("td", "", parts.badge(FATES[fate] ?? "doubtful", capitalised(plain(fate, "FATE_")))),
      el("td", "wide", summary),
    ),
  );
  const total = fateCounts.reduce((sum, it) => sum + (it.count ?? 0), 0);
  const figures = parts.facts([
    ["Removes", impact.removedNodeCount && count(impact.removedNodeCount, "node")],
    ["Adds", added],
    ["Cost", monthly(impact.cost)],
    ["Budgets", budgets?.map(({ message }) => el("div", "", message))],
  ]);
  return [
    el("div", "row chosen", parts.badge(`marked ${tone}`, text), parts.provenance(impact.snapshot)),
    el("div", `card answer ${tone}`, el("p", "summary", impact.summary), figures),
    ifAny(rows, (all) => parts.section("Workloads", table(["Workload", "Fate", "Why"], all, "top"))),
    total > rows.length && parts.notice("doubtful", "Cut short", `${count(total, "workload")} are affected in all`),
    parts.doubts(impact),
  ];
}

/** @param {string} cluster */
async function ask(cluster) {
  if (changes().length === 0)
    return parts.empty("Choose what goes, or describe a new group. Nothing is changed for real.");
  const answer = await call("AdvisorService/WhatIf", { cluster, changes: changes(), at: at() });
  return [answer.impacts?.map(result), parts.doubts(answer)];
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} values
 */
function choice(label, name, values) {
  const options = [...new Set(values)]
    .sort()
    .map((value) => el("option", { value, selected: value === param(name) }, value));
  return el("label", "", label, el("select", { name }, el("option", { value: "" }, "None"), options));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 */
function field(label, name, placeholder, type = "text") {
  return el(
    "label",
    "",
    label,
    el("input", { name, type, placeholder, value: param(name), min: type === "number" && "0" }),
  );
}

/**
 * @param {string} label
 * @param {string} name
 */
function check(label, name) {
  return el("label", "", label, el("input", { name, type: "checkbox", checked: param(name) !== "" }));
}

export async function show() {
  const cluster = await clusterChoice(false);
  if (!cluster.value) return [parts.heading("What if"), parts.empty("There is no cluster to ask about.")];
  const { groups = [] } = await call("AdvisorService/ListGroups", { cluster: cluster.value, at: at() });
  const output = el("section", { "aria-label": "Answers", "aria-live": "polite" });
  const outdated = el("div");
  const submit = () => {
    fill(outdated);
    fill(output, outdated, parts.later(ask(cluster.value)));
  };
  const input = form(
    "suppose",
    submit,
    el("label", "", "Cluster", cluster),
    el("h2", "", "Take away"),
    choice(
      "Remove the group",
      "remove",
      groups.map(({ group }) => group.name ?? ""),
    ),
    choice(
      "Lose the zone",
      "zone",
      groups.flatMap((it) => it.zones ?? []),
    ),
    check("Lose all spot capacity", "lose-spot"),
    el("h2", "", "Add a group"),
    field("Name", "add", "new"),
    field("Instance types", "types", "m6i.xlarge"),
    field("Labels", "labels", "lane=batch"),
    field("Taints", "taints", "lane=batch:NoSchedule"),
    field("Max size", "max", "10", "number"),
    check("Spot", "spot"),
    el("div", "", el("button", "primary", "Try it")),
  );
  input.addEventListener("input", ({ target }) => {
    const typed = new FormData(input);
    const names = [...input.querySelectorAll("[name]")].map((it) => it.getAttribute("name") ?? "");
    remember({
      cluster: cluster.value,
      ...Object.fromEntries(names.map((name) => [name, String(typed.get(name) ?? "").trim()])),
    });
    if (output.querySelector(".answer"))
      fill(outdated, parts.notice("doubtful", "Out of date", "this is about what you had before."));
    if (target !== cluster) return;
    remember({ remove: "", zone: "" });
    reload();
  });
  submit();
  return [parts.heading("What if"), el("div", "split narrow", input, output)];
}
