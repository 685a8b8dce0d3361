// Each view's address. It holds all of the view's state, and links keep the time that was picked.

/** @import { Ref } from "./v1.js" */

/** @typedef {Record<string, string | undefined>} Query */

const GROUP_KINDS = ["NodeGroup", "AutoScalingGroup", "NodePool", "FargateProfile", "LabelledPool", "Ungrouped"];

/** Empty for the fleet. */
export function view() {
  return location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
}

/** @param {string} name */
export function param(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** The picked time, as a request's `at`. */
export function at() {
  return param("at") ? { time: param("at") } : undefined;
}

/**
 * @param {string} name
 * @param {Query} query
 */
export function to(name, query = {}) {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...query, at: query.at ?? param("at") })) {
    if (value) search.set(key, value);
  }
  return `./${name}${search.size ? "?" : ""}${search.toString().replaceAll("%3A", ":")}`;
}

/**
 * This view, with some of its state changed.
 * @param {Query} changes
 */
export function here(changes) {
  return to(view(), { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
}

/** @param {Ref} object */
export function isGroup(object) {
  return !object.namespace && GROUP_KINDS.includes(object.kind ?? "");
}

/**
 * The view of a group or a workload.
 * @param {string} cluster
 * @param {Ref} object
 * @param {Query} more
 */
export function toObject(cluster, object, more = {}) {
  const { kind, namespace, name } = object;
  return to(isGroup(object) ? "group" : "workload", { cluster, kind, namespace, name, ...more });
}

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
