// Small clusters for the tests to ingest.

import { podberth } from "./browser.js";

const LOADED = Math.floor(Date.now() / 3_600_000) * 3_600_000;

/**
 * A time before this hour began.
 * @param {number} minutes
 */
export function before(minutes) {
  return new Date(LOADED - 60_000 * minutes).toISOString().replace(".000", "");
}

/**
 * @param {string} cluster
 * @param {string} time
 * @param {(object | object[])[]} objects
 */
export function ingest(cluster, time, ...objects) {
  const text = objects.flat().map((it) => JSON.stringify(it));
  podberth(["ingest", "-", "--cluster", cluster, "--taken-at", time], text.join("\n"));
}

/**
 * The only one of its group.
 * @param {string} group
 */
export function node(group, { taint = "", labels = {} } = {}) {
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: group, labels: { agentpool: group, ...labels } },
    spec: { taints: taint ? [{ key: taint, effect: "NoSchedule" }] : [] },
    status: { allocatable: { cpu: "3920m", memory: "14902224Ki", "ephemeral-storage": "76224326324", pods: 2500 } },
  };
}

/**
 * In the namespace shop.
 * @param {string} name
 */
export function deployment(name, { replicas = 1, memory = "1Mi", spec = {} } = {}) {
  const labels = { app: name.slice(0, 63) };
  const containers = [{ name: "a", image: "a", resources: { requests: { memory } } }];
  const template = { metadata: { labels }, spec: { containers, ...spec } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace: "shop" },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

/**
 * With its ReplicaSet and its pods, which wait unless they are given a node.
 * @param {ReturnType<typeof deployment>} head
 */
export function withPods(head, nodeName = "", message = "") {
  /** @type {(name: string, kind: string, owner: string) => object} */
  const owned = (name, kind, owner) => ({
    ...head.spec.template.metadata,
    name,
    namespace: "shop",
    ownerReferences: [{ apiVersion: "apps/v1", kind, name: owner, controller: true }],
  });
  const set = `${head.metadata.name}-7d4b9c`;
  const refused = { type: "PodScheduled", status: "False", reason: "Unschedulable", message };
  const pods = Array.from({ length: head.spec.replicas }, (_, index) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: owned(`${set}-x${index}`, "ReplicaSet", set),
    spec: { ...head.spec.template.spec, nodeName },
    status: nodeName ? { phase: "Running" } : { phase: "Pending", conditions: message ? [refused] : [] },
  }));
  return [head, { ...head, kind: "ReplicaSet", metadata: owned(set, "Deployment", head.metadata.name) }, ...pods];
}

/** @param {string} kind */
export function denied(kind) {
  return {
    apiVersion: "podberth.io/v1",
    kind: "Collection",
    half: "kubernetes",
    takenAt: new Date(),
    denied: { [kind]: "" },
  };
}
