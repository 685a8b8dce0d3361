// One group: its next node as it would be, beside what Cluster Autoscaler believes, with the differences marked.

/** @import { Fact, Responses } from "../v1.js" */

import { at, param, to } from "../address.js";
import { call } from "../api.js";
import { el, ifAny, link, table } from "../dom.js";
import { finding } from "../fix.js";
import * as parts from "../parts.js";
import { capitalised, count, isSame, plain, quantity } from "../words.js";

/** @typedef {Responses["AdvisorService/GetGroup"]} Detail */
/** @typedef {{ topic: string, name: string, facts: (Fact[] | undefined)[] }} Line One thing, in each view. */

/** @type {Record<string, string>} */
const SOURCES = {
  FACT_SOURCE_AUTO_SCALING_GROUP: "ASG",
  FACT_SOURCE_NODE_GROUP: "EKS node group",
  FACT_SOURCE_DAEMON_SET: "",
  FACT_SOURCE_DEFAULT: "built in",
};
const TOPICS = ["FACT_TOPIC_LABEL", "FACT_TOPIC_TAINT", "FACT_TOPIC_ALLOCATABLE", "FACT_TOPIC_DAEMON"];

/** @param {Fact[][]} views */
function lines(views) {
  /** @type {Map<string, Line>} */
  const all = new Map();
  views.forEach((view, column) => {
    for (const fact of view) {
      const { topic, name } = fact;
      const line = all.get(topic + name) ?? { topic, name, facts: views.map(() => undefined) };
      // Several taints may share a key.
      line.facts[column] = [...(line.facts[column] ?? []), fact];
      all.set(topic + name, line);
    }
  });
  const order = (/** @type {Line} */ line) => TOPICS.indexOf(line.topic);
  return [...all.values()].sort((a, b) => order(a) - order(b) || a.name.localeCompare(b.name));
}

/** @param {Fact[] | undefined} facts */
function value(facts) {
  const values = facts?.map(({ topic, name, value = "" }) =>
    topic === "FACT_TOPIC_ALLOCATABLE" ? quantity(name, value) : value,
  );
  return values?.sort().join(", ");
}

/** @param {Line} line */
function differs({ facts }) {
  return facts.some((view) => value(view) !== value(facts[0]));
}

/**
 * @param {Line} line
 * @param {string[]} selected
 */
function isSelected({ topic, name }, selected) {
  return topic === "FACT_TOPIC_LABEL" && selected.includes(name);
}

/**
 * @param {Line} line
 * @param {string[]} selected
 */
function row(line, selected) {
  const { topic, name, facts } = line;
  const [real] = facts;
  // A label that nothing selects by, or a figure that is a little off, seldom stops a pod.
  const lacksResource = topic === "FACT_TOPIC_ALLOCATABLE" && name.includes("/") && facts.includes(undefined);
  const isGrave = isSelected(line, selected) || topic === "FACT_TOPIC_TAINT" || lacksResource;
  const cell = (/** @type {Fact[] | undefined} */ view) => {
    const source = view?.[0]?.source ?? "";
    const mark = value(view) !== value(real) && (view ? (real ? "Differs" : "Extra") : "Missing");
    return el(
      "td",
      { class: mark && isGrave && "grave" },
      mark && parts.badge(isGrave ? "marked bad" : "doubtful", mark),
      view ? el("code", "", value(view) || '""') : !mark && el("span", "faint", "–"),
      el("small", "inline", SOURCES[source] ?? plain(source, "FACT_SOURCE_")),
    );
  };
  return el(
    "tr",
    "",
    el("td", "faint", capitalised(plain(topic, "FACT_TOPIC_"))),
    el(
      "th",
      { scope: "row" },
      el("code", "", name),
      isSelected(line, selected) && el("small", "inline", "selected by a workload"),
    ),
    facts.map(cell),
  );
}

/** @param {Detail} detail */
function nodes(detail) {
  const { realNode, believedNode, believedNodeAtZero, existingNode, selectedLabels = [] } = detail;
  /** @type {[string, Fact[] | undefined][]} */
  const all = [
    ["It would really be", realNode],
    ["One of its nodes has", existingNode],
    ["The autoscaler believes", believedNode],
    ["At zero nodes, it would believe", believedNodeAtZero],
  ];
  const views = all.filter(([, facts]) => facts);
  const compared = lines(views.map(([, facts]) => facts ?? []));
  const headings = ["", "Name", ...views.map(([title]) => title)];
  const show = (/** @type {Line[]} */ some) =>
    table(
      headings,
      some.map((it) => row(it, selectedLabels)),
      "compare stacks",
    );
  if (views.length < 2)
    return ifAny(compared, () => parts.section(existingNode ? "Its nodes" : "Its next node", show(compared)));

  const isTelling = (/** @type {Line} */ it) =>
    isSelected(it, selectedLabels) ||
    it.topic === "FACT_TOPIC_TAINT" ||
    (differs(it) && it.topic !== "FACT_TOPIC_LABEL");
  const rest = compared.filter((it) => !isTelling(it));
  const [unlike, alike] = [rest.filter(differs), rest.filter((it) => !differs(it))];
  const folded = (/** @type {Line[]} */ some, /** @type {string} */ title) =>
    ifAny(some, () => el("details", "fold", el("summary", "", title), show(some)));
  return parts.section(
    "Its next node",
    el(
      "p",
      "legend",
      "The autoscaler adds a node only for a pod that fits what it believes, which may not be what comes.",
    ),
    ifAny(compared.filter(isTelling), show),
    folded(unlike, `Differences in ${count(unlike.length, "label")} that no workload selects`),
    folded(alike, `Agreement on ${count(alike.length, "other fact")}`),
  );
}

/** @param {Detail} detail */
function overview({ summary, requirements, limits = {} }) {
  const { nodeCount = 0, sizes, instanceTypes, zones } = summary;
  const range = sizes && `min ${sizes.min ?? 0}, desired ${sizes.desired ?? 0}, max ${sizes.max ?? 0}`;
  const rules = requirements?.map(({ key, operator, values = [] }) => `${key} ${operator} ${values.join(", ")}`);
  const listed = (/** @type {string[]} */ all) => all.map((text) => el("div", "", el("code", "", text)));
  return el(
    "div",
    "card padded halves",
    parts.facts([
      ["Nodes", [nodeCount, range && el("small", "inline", range, sizes?.weighted && ", in weights")]],
      ["Instance types", instanceTypes?.join(", ")],
      ["Zones", zones?.join(", ")],
      ["Requirements", ifAny(rules, listed)],
    ]),
    parts.facts([
      ["Growth", ifAny(parts.growth(summary), (it) => it)],
      ["CPU requested", parts.usage(summary, "cpu")],
      ["Memory requested", parts.usage(summary, "memory")],
      ["GPUs requested", parts.usage(summary, "nvidia.com/gpu")],
      [
        "Limits",
        ifAny(Object.entries(limits), (all) => listed(all.map(([name, most]) => `${name}: ${quantity(name, most)}`))),
      ],
    ]),
  );
}

/**
 * An audit gives the fixes, but takes a while in a large cluster, so the record first says whether there is need.
 * @param {Detail} detail
 */
async function findings({ cluster, snapshot, summary: { group }, gaps }) {
  const request = { cluster, pageSize: 1000 };
  // With the database down there is no record, and an audit still answers.
  const recorded = at() ? undefined : await call("HistoryService/ListFindings", request).catch(() => undefined);
  const isClean =
    recorded && !recorded.nextPageToken && !recorded.findings?.some((it) => isSame(it.finding.subject, group));
  const { findings = [] } = isClean ? {} : await call("AdvisorService/Audit", { cluster, at: at() });
  const own = findings.filter((it) => isSame(it.subject, group)).map((it) => finding(it, true));
  if (!snapshot.kubernetes) {
    return [parts.notice("doubtful", "Not checked", "with only AWS data, its nodes and workloads are not known."), own];
  }
  const none = gaps?.length
    ? "The audit found nothing wrong in what it could see."
    : "The audit found nothing wrong with it.";
  return own.length ? own : parts.empty(none);
}

/** @param {[string, string][]} all */
function tags(all) {
  const row = (/** @type {[string, string]} */ [key, text]) =>
    el("tr", "", el("th", { scope: "row" }, el("code", "", key)), el("td", "wide", el("code", "", text)));
  return parts.section("Tags of its ASG", table(["Key", "Value"], all.map(row), "tags top"));
}

export async function show() {
  const request = { cluster: param("cluster"), kind: param("kind"), name: param("name"), at: at() };
  const detail = await call("AdvisorService/GetGroup", request);
  const { cluster, snapshot } = detail;
  const { group } = detail.summary;
  const where = el("span", "faint", `${group.kind} in `, link(to("cluster", { cluster }), cluster));
  return [
    parts.heading(group.name, where, parts.provenance(snapshot)),
    overview(detail),
    parts.doubts(detail),
    nodes(detail),
    parts.section("Findings", parts.later(findings(detail))),
    ifAny(Object.entries(detail.tags ?? {}).sort(), tags),
  ];
}
