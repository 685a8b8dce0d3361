// One workload: its verdict, its fixes, when and why it got worse, and each group's blockers.

/** @import { Placement, Regression } from "../v1.js" */

import { at, here, param, to } from "../address.js";
import { call } from "../api.js";
import { el, ifAny, joined, link } from "../dom.js";
import { timeline } from "../incident.js";
import * as parts from "../parts.js";
import { placementParts } from "../placement.js";
import { capitalised, fullName, moment, monthly, takenAt } from "../words.js";

/**
 * @param {string} cluster
 * @param {Regression} turn
 */
function regression(cluster, { restart, verdictBefore, verdictAfter, seenAt, recoveredAt, before }) {
  const links = [
    before && link(here({ at: takenAt(before) }), "See it just before"),
    before && link(to("history", { cluster, change: seenAt }), "All that changed then"),
  ];
  return el(
    "div",
    "row turn",
    el("time", "", moment(seenAt)),
    restart && el("span", "faint", "on a restart"),
    [parts.verdictBadge(verdictBefore), "→", parts.verdictBadge(verdictAfter)],
    recoveredAt && el("span", "faint", `until ${moment(recoveredAt)}`),
    el("span", "end", joined(links, " · ")),
  );
}

/** @param {Placement} placement */
async function past({ cluster, workload }) {
  const [history] = (await call("HistoryService/Why", { cluster, ...workload, at: at() })).histories ?? [];
  const turns = history?.regressions?.map((turn) => regression(cluster, turn));
  const incident = history?.incident && [
    timeline(history.incident),
    link(to("incidents", { cluster, ...workload }), "All its incidents"),
  ];
  return el("div", "card padded", el("p", "", history?.summary), incident, turns);
}

/** @param {Placement} placement */
async function capacity({ cluster, workload }) {
  const [most] = (await call("AdvisorService/Capacity", { cluster, ...workload, at: at() })).capacities ?? [];
  const ends = most?.limits?.flatMap(({ group, blockers = [] }) =>
    blockers.map(({ message }) => el("div", "", group?.name ? `In ${group.name}, ${message}` : capitalised(message))),
  );
  const figures = parts.facts([
    ["Ended by", ifAny(ends, (all) => all)],
    ["Cost", monthly(most?.cost)],
  ]);
  return el("div", "card padded", el("p", "", most?.summary), figures);
}

/** @param {Placement} placement */
function one(placement) {
  const { workload, cluster, snapshot, verdict } = placement;
  const group = param("group") ? { kind: param("group-kind"), name: param("group") } : undefined;
  const where = el("span", "faint", `${workload.kind} in `, link(to("cluster", { cluster }), cluster));
  const isScaled = ["Deployment", "StatefulSet", "Rollout"].includes(workload.kind ?? "");
  const room = isScaled && parts.section("Capacity", parts.later(capacity(placement)));
  return [
    parts.heading(fullName(workload), parts.verdictBadge(verdict), where, parts.provenance(snapshot)),
    placementParts(placement, { group, past: [parts.section("History", parts.later(past(placement))), room] }),
  ];
}

export async function show() {
  const target = Object.fromEntries(["cluster", "kind", "namespace", "name"].map((name) => [name, param(name)]));
  const answer = await call("AdvisorService/Explain", { ...target, at: at() });
  return [answer.placements?.map(one), parts.doubts(answer)];
}
