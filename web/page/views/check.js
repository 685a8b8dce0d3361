// Paste a change, see what it would make worse, and copy the diff that mends it.

/** @import { Responses } from "../v1.js" */

import { at } from "../address.js";
import { call } from "../api.js";
import { el, ifAny, table } from "../dom.js";
import { editor } from "../editor.js";
import { copyable, finding } from "../fix.js";
import * as parts from "../parts.js";
import { capitalised, fullName, plain } from "../words.js";

/** @typedef {Responses["AdvisorService/Check"]} Report */

const SAMPLE = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  selector:
    matchLabels: { app: indexer }
  template:
    metadata:
      labels: { app: indexer }
    spec:
      nodeSelector:
        kubernetes.io/os: Linux
      containers:
        - name: indexer
          image: indexer
`;

/** @type {Record<string, string>} */
const TONES = { CHECK_RESULT_FINE: "good", CHECK_RESULT_NOT_JUDGED: "unknown", CHECK_RESULT_WORSE: "bad" };

const draft = { text: "", namespace: "", wasAsked: false };

/** @param {Report} report */
function standing({ findings = [], gaps = [] }) {
  const errors = findings.filter((it) => it.severity === "SEVERITY_ERROR");
  if (errors.some((it) => it.code !== "change-not-judged")) return parts.badge("marked bad", "Harmful");
  if (errors.length || gaps.some((it) => it.decisive)) return parts.badge("marked unknown", "Unknown");
  const isRisky = findings.some((it) => it.severity === "SEVERITY_WARNING");
  return isRisky ? parts.badge("marked doubtful", "Risky") : parts.badge("marked good", "Harmless");
}

/** @param {Report} report */
function results(report) {
  const rows = report.objects?.map(({ subject, result = "", summary }) =>
    el(
      "tr",
      "",
      el("th", { scope: "row" }, fullName(subject), el("small", "", subject.kind)),
      el("td", "", parts.badge(TONES[result] ?? "quiet", capitalised(plain(result, "CHECK_RESULT_")))),
      el("td", "wide", summary),
    ),
  );
  return [
    el(
      "div",
      "row chosen",
      standing(report),
      el("strong", "", `The change to ${report.cluster}`),
      parts.provenance(report.snapshot),
    ),
    parts.doubts({ gaps: report.gaps }),
    report.findings?.map((it) => finding(it, !report.diff)),
    report.diff && parts.section("The diff that mends it", copyable(report.diff)),
    ifAny(rows, (all) => parts.section("What was judged", table(["Object", "Result", "Why"], all, "top"))),
    parts.doubts({ assumptions: report.assumptions }),
  ];
}

/**
 * @param {string} manifest
 * @param {string} cluster
 */
async function ask(manifest, cluster) {
  const files = [{ manifest, fileName: "change.yaml" }];
  return results(
    await call("AdvisorService/Check", { files, defaultNamespace: draft.namespace, cluster, withDiff: true, at: at() }),
  );
}

export async function show() {
  const hint = "Paste the files of a change: manifests, NodePools or an eksctl file. Nothing is stored.";
  const box = await editor({ draft, verb: "Check", hint, sample: SAMPLE, takesAllClusters: false, ask });
  return [parts.heading("Check a change"), box];
}
