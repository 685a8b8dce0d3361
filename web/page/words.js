// Verdicts, names, times and amounts in words. Times are in UTC, as in the server's own messages.

/** @import { Cost, Ref, Snapshot } from "./v1.js" */

/** @type {Record<string, [text: string, tone: string]>} */
const VERDICTS = {
  VERDICT_FITS: ["Fits", "good"],
  VERDICT_FITS_AFTER_PREEMPTION: ["Fits after preemption", "doubtful"],
  VERDICT_FITS_AFTER_SCALE_UP: ["Fits after scale-up", "growing"],
  VERDICT_BLOCKED: ["Blocked", "bad"],
  VERDICT_REJECTED: ["Rejected", "bad"],
};

/** @param {string | undefined} name */
export function verdict(name) {
  const [text, tone] = VERDICTS[name ?? ""] ?? ["Unknown", "unknown"];
  return { text, tone };
}

/** @param {string | undefined} name */
export function isGood(name) {
  return name?.startsWith("VERDICT_FITS") ?? false;
}

/**
 * "host port" for `RULE_HOST_PORT`.
 * @param {string} name
 * @param {string} prefix
 */
export function plain(name, prefix) {
  return name.replace(prefix, "").toLowerCase().replaceAll("_", " ");
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Ref} object */
export function fullName({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : (name ?? "");
}

/**
 * @param {Ref} one
 * @param {Ref} other
 */
export function isSame(one, other) {
  return one.kind === other.kind && fullName(one) === fullName(other);
}

/**
 * @param {number | undefined} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${(number ?? 0).toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {string[]} items
 * @param {number} shown
 * @param {number} total
 */
export function some(items, shown, total = items.length) {
  return items.slice(0, shown).join(", ") + (total > shown ? ` and ${total - shown} more` : "");
}

/** @param {number} seconds */
export function length(seconds) {
  if (seconds < 120) return count(Math.max(0, Math.round(seconds)), "second");
  if (seconds < 2 * 3600) return count(Math.floor(seconds / 60), "minute");
  if (seconds < 2 * 86400) return count(Math.floor(seconds / 3600), "hour");
  return count(Math.floor(seconds / 86400), "day");
}

/** @param {number} seconds */
export function ago(seconds) {
  return seconds < 2 ? "just now" : `${length(seconds)} ago`;
}

/**
 * Since 1970.
 * @param {string} time
 */
export function seconds(time) {
  return Date.parse(time) / 1000;
}

/** @param {number} seconds */
export function stamp(seconds) {
  return new Date(Math.round(seconds * 1000)).toISOString().replace(".000Z", "Z");
}

/**
 * "2026-03-01 09:00 UTC".
 * @param {string} time
 */
export function moment(time) {
  const parsed = seconds(time);
  return Number.isNaN(parsed) ? time : `${stamp(Math.floor(parsed)).slice(0, 16).replace("T", " ")} UTC`;
}

/**
 * The time of its later half, which as `at` picks this snapshot.
 * @param {Snapshot} snapshot
 */
export function takenAt({ kubernetes, aws }) {
  const times = [kubernetes, aws].flatMap((half) => half?.takenAt ?? []);
  return times.sort((a, b) => seconds(b) - seconds(a))[0] ?? "";
}

/**
 * @param {string} resource
 * @param {number} value In cores, bytes or devices.
 */
export function amount(resource, value) {
  const [scaled, unit] = /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)
    ? [value / 2 ** 30, " GiB"]
    : [value, ""];
  return scaled.toLocaleString("en", { maximumFractionDigits: scaled < 100 ? 1 : 0 }) + unit;
}

/**
 * "14.2 GiB" for the memory `14902224Ki`, and "3.92" for the cpu `3920m`.
 * @param {string} resource
 * @param {string} text As Kubernetes writes it.
 */
export function quantity(resource, text) {
  const [, digits, prefix = "", binary] = /^([\d.]+)([mkKMGTP]?)(i?)$/.exec(text) ?? [];
  if (digits === undefined) return text;
  const power = prefix === "m" ? -1 : prefix ? "KMGTP".indexOf(prefix.toUpperCase()) + 1 : 0;
  const value = Number(digits) * (binary ? 1024 : 1000) ** power;
  return resource === "cpu" ? value.toLocaleString("en") : amount(resource, value);
}

/** @param {Cost | undefined} cost */
export function monthly(cost) {
  if (!cost) return undefined;
  const sum = new Intl.NumberFormat("en", { style: "currency", currency: cost.currency, signDisplay: "exceptZero" });
  return `${sum.format(cost.monthly ?? 0)} a month, at the list prices of ${cost.pricedAt?.slice(0, 10)}`;
}
