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

/** The picked time, as a request's `at`. One that is still to come stands for now. */
export function at() {
  return Date.parse(param("at")) <= Date.now() ? { time: param("at") } : undefined;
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

/**
 * Changes some of this view's state in the address, without showing the view anew.
 * @param {Query} changes
 */
export function remember(changes) {
  history.replaceState(history.state, "", here(changes));
  dispatchEvent(new Event("addresschange"));
}

/**
 * Puts the times in the address into the form that the server takes. With no zone a time is in UTC, and a "+" that was not
 * escaped has arrived as a space. Gives what is wrong with one that is no time.
 */
export function mendTimes() {
  for (const name of ["at", "during", "change", "from"].filter(param)) {
    const parts = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?(?:\s*(?:Z|UTC)|([-+ ])(\d\d):?(\d\d))?$/i;
    const [, day, clock = "00:00", rest = ":00", sign, hours, minutes] = parts.exec(param(name).trim()) ?? [];
    const time = `${day}T${clock}${rest}${sign ? `${sign.trim() || "+"}${hours}:${minutes}` : "Z"}`;
    if (Number.isNaN(Date.parse(time)) || Date.parse(time) < 0)
      return `${name}=${param(name)} is not a time, such as 2026-03-01T09:00:00Z`;
    if (time !== param(name)) remember({ [name]: time });
  }
  return undefined;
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
  const timeless = (/** @type {string} */ text) => {
    const url = new URL(text, location.href);
    url.searchParams.delete("at");
    return url.href;
  };
  const place = { top: scrollY, inner: document.querySelector(".scrolls:has(.grid)")?.scrollTop ?? 0 };
  history.replaceState({ ...place, focus: document.activeElement?.getAttribute("href") }, "");
  history.pushState(timeless(address) === timeless(location.href) ? place : null, "", address);
  reload();
}

export function reload() {
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Goes back to where the visitor was when they left this view. Says whether they had been here.
 * @param {HTMLElement} main
 */
export function restorePlace(main) {
  const { top = 0, inner = 0, focus } = history.state ?? {};
  main.querySelector(".scrolls:has(.grid)")?.scrollTo(0, inner);
  scrollTo(0, top);
  const anchor = [...main.querySelectorAll("a")].find((it) => it.getAttribute("href") === focus);
  anchor?.focus({ preventScroll: true });
  return anchor !== undefined;
}
