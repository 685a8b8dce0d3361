// Paste a manifest, and see where it can run.

/** @import { Placement, Placements } from "../v1.js" */

import { at } from "../address.js";
import { call } from "../api.js";
import { el, fill, joined } from "../dom.js";
import { editor } from "../editor.js";
import * as parts from "../parts.js";
import { placementParts } from "../placement.js";
import { count, fullName, isGood, verdict } from "../words.js";

const SAMPLE = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 3
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: nginx
          resources:
            requests: { cpu: "2", memory: 4Gi }
`;

const draft = { text: "", namespace: "", wasAsked: false, together: false };

/** @param {Placement} placement */
function warnings({ findings = [] }) {
  return findings.filter((it) => it.severity !== "SEVERITY_NOTE").length;
}

/** @param {Placement} placement */
function title(placement) {
  const { workload, cluster } = placement;
  return [
    parts.verdictBadge(placement.verdict),
    el("strong", "", fullName(workload)),
    el("span", "faint", `${workload.kind} in ${cluster}`),
    isGood(placement.verdict) &&
      warnings(placement) > 0 &&
      parts.badge("doubtful", count(warnings(placement), "warning")),
  ];
}

/**
 * A workload's placements stay together, best cluster first. The workload whose best is worst comes first.
 * @param {Placement[]} all
 */
function worstFirst(all) {
  /** @type {Map<string, Placement[]>} */
  const byWorkload = new Map();
  for (const it of all) {
    const key = JSON.stringify([it.workload, it.source]);
    byWorkload.set(key, [...(byWorkload.get(key) ?? []), it]);
  }
  const rank = (/** @type {Placement[]} */ [best]) => (!best || !isGood(best.verdict) ? 0 : warnings(best) ? 1 : 2);
  return [...byWorkload.values()].sort((a, b) => rank(a) - rank(b));
}

/** @param {Placement[][]} workloads */
function tally(workloads) {
  const verdicts = workloads.map(([best]) => verdict(best?.verdict));
  const kinds = [...new Map(verdicts.map((it) => [it.text, it.tone]))];
  const each = kinds.map(([text, tone]) =>
    el("span", `tinted ${tone}`, `${verdicts.filter((it) => it.text === text).length} ${text.toLowerCase()}`),
  );
  return el("p", { class: "legend", role: "status" }, `${count(workloads.length, "workload")}: `, joined(each, " · "));
}

/** @param {Placements} answer */
function results(answer) {
  const [detail, workloads] = [el("div"), worstFirst(answer.placements ?? [])];
  const choices = workloads.flat().map((placement) => {
    const choice = el("button", { type: "button" }, title(placement), el("span", "gist", placement.summary));
    choice.addEventListener("click", () => {
      for (const other of choices) other.ariaPressed = String(other === choice);
      const head = el("div", "row chosen", title(placement), parts.provenance(placement.snapshot));
      fill(detail, head, placementParts(placement));
    });
    return choice;
  });
  choices[0]?.click();
  const list = choices.length > 1 && [tally(workloads), el("div", "card results", choices)];
  return [list, choices.length ? detail : parts.empty("The manifest holds no workload."), parts.doubts(answer)];
}

/**
 * @param {string} manifest
 * @param {string} cluster
 */
async function ask(manifest, cluster) {
  const request = { manifest, defaultNamespace: draft.namespace, together: draft.together, cluster, at: at() };
  return results(await call("AdvisorService/Place", request));
}

export async function show() {
  const together = el("input", { type: "checkbox", checked: draft.together });
  together.addEventListener("input", () => Object.assign(draft, { together: together.checked }));
  const more = el("label", "", together, "As one release, each workload taking room from the next");
  const hint = "Paste YAML or JSON: one object, a List, or the output of helm template. Nothing is stored.";
  const box = await editor({ draft, verb: "Place", hint, sample: SAMPLE, takesAllClusters: true, more, ask });
  return [parts.heading("Place a manifest"), box];
}
