// The small things that several views show.

/** @import { Child, Children } from "./dom.js" */
/** @import { Finding, Gap, GroupSummary, Ref, Skipped, Snapshot } from "./v1.js" */

import { at, here, reload, toObject } from "./address.js";
import { Refusal } from "./api.js";
import { button, el, fill, ifAny, joined, link } from "./dom.js";
import * as words from "./words.js";

/** Data that is older than this, in seconds, is called stale. */
const STALE = 3600;

/**
 * @param {string} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return el("span", `badge ${tone}`, text);
}

/** @param {string | undefined} verdict */
export function verdictBadge(verdict) {
  const { text, tone } = words.verdict(verdict);
  return badge(`marked ${tone}`, text);
}

/** @param {Finding} finding */
export function severityBadge({ severity }) {
  /** @type {Record<string, string>} */
  const tones = { SEVERITY_ERROR: "bad", SEVERITY_WARNING: "doubtful" };
  const tone = tones[severity] ?? "quiet";
  return badge(tone, words.capitalised(words.plain(severity, "SEVERITY_")));
}

/**
 * @param {string} cluster
 * @param {Ref} object
 * @param {import("./address.js").Query} more
 */
export function objectLink(cluster, object, more = {}) {
  // What a token may not see has no kind.
  if (!object.kind) return el("span", "", object.name);
  const name = [object.namespace && el("span", "faint", `${object.namespace}/`), object.name];
  return el("a", { href: toObject(cluster, object, more), class: "name", title: object.kind }, name);
}

/**
 * @param {Child} title
 * @param {Children} beside
 */
export function heading(title, ...beside) {
  return el("div", "title", el("h1", "", title), beside);
}

/**
 * @param {string} title
 * @param {Children} content
 */
export function section(title, ...content) {
  return el("section", { "aria-label": title }, el("h2", "", title), content);
}

/** @param {Children} content */
export function empty(...content) {
  return el("p", "card empty", content);
}

/**
 * A row with no value is left out.
 * @param {[string, Child][]} rows
 */
export function facts(rows) {
  const shown = rows.filter(([, value]) => value !== undefined && value !== false && value !== "");
  const pairs = shown.map(([name, value]) => [el("dt", "", name), el("dd", "", value)]);
  return ifAny(pairs, () => el("dl", "facts", pairs));
}

/**
 * How old the data is: now, or at the picked time.
 * @param {Snapshot} snapshot
 */
export function age(snapshot) {
  const half = snapshot.kubernetes ?? snapshot.aws;
  if (!half) return undefined;
  const picked = at()?.time;
  const old = picked ? words.seconds(picked) - words.seconds(half.takenAt) : Number.parseFloat(half.age ?? "0");
  const text = picked ? (old < 2 ? "at that time" : `${words.length(old)} earlier`) : words.ago(old);
  // By the server's clock, which the visitor's may not agree with.
  const since = !picked && String(Date.now() - 1000 * old);
  const time = { datetime: half.takenAt, title: words.moment(half.takenAt), "data-since": since };
  return { text: el("time", time, text), old };
}

/**
 * All that should make a reader trust a snapshot less.
 * @param {Snapshot} snapshot
 */
export function caveats(snapshot) {
  return [
    snapshot.example && badge("quiet", "Example data"),
    !at() && (age(snapshot)?.old ?? 0) > STALE && badge("doubtful", "Stale"),
    snapshot.mayBeStale && badge("doubtful", "May be stale: the database is out of reach"),
    !snapshot.kubernetes && badge("doubtful", "AWS data only"),
  ];
}

/** @param {Snapshot} snapshot */
export function provenance(snapshot) {
  const { id, kubernetes, aws } = snapshot;
  const apart = kubernetes && aws && aws.takenAt !== kubernetes.takenAt && [", AWS ", age({ aws })?.text];
  const text = el("span", "", `Snapshot ${id}, taken `, age(snapshot)?.text, apart);
  return el("div", { class: "provenance", "data-snapshot": id }, caveats(snapshot), text);
}

/** @param {{ gaps?: Gap[], assumptions?: string[], skippedClusters?: Skipped[] }} answer */
export function doubts({ gaps, assumptions, skippedClusters }) {
  const items = (/** @type {string[]} */ all) => all.map((text) => el("li", "", text));
  return [
    gaps?.map((gap) => notice("doubtful", gap.decisive ? "Not known, and decisive" : "Not known", gap.message)),
    skippedClusters?.map(({ cluster, message }) => notice("doubtful", `${cluster} was not judged`, message)),
    ifAny(assumptions, (all) =>
      el("details", "assumptions", el("summary", "", words.count(all.length, "assumption")), el("ul", "", items(all))),
    ),
  ];
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {Children} content
 */
export function notice(tone, title, ...content) {
  return el("p", `notice ${tone}`, el("strong", "", `${title}: `), content);
}

/** @param {unknown} error */
export function failure(error) {
  const earliest = error instanceof Refusal && error.metadata.earliest;
  const message = error instanceof Error ? error.message : String(error);
  const isPassing = error instanceof Refusal && ["", "UNAVAILABLE", "DEADLINE_EXCEEDED"].includes(error.code);
  const way = earliest
    ? [". ", link(here({ at: earliest }), "Go to that time")]
    : isPassing && [". ", button("Try again", reload)];
  const element = notice("bad", "No answer", message, way);
  element.role = "alert";
  return element;
}

/**
 * A part of a view that arrives by itself, so that a slow or refused call holds up nothing else.
 * @param {Promise<Child>} content
 */
export function later(content) {
  const holder = el("div", { "aria-busy": "true" }, el("p", "card empty", "Loading…"));
  content.catch(failure).then((child) => {
    fill(holder, child);
    holder.removeAttribute("aria-busy");
  });
  return holder;
}

/**
 * What is requested of a resource, as a share of what the group's nodes offer.
 * @param {GroupSummary} group
 * @param {string} resource
 */
export function usage(group, resource) {
  const use = group.resources?.find((it) => it.resource === resource);
  if (!use) return undefined;
  const share = Math.round((100 * (use.requested ?? 0)) / use.allocatable);
  const bar = el("span");
  bar.style.width = `${Math.min(share, 100)}%`;
  const title = `${words.amount(resource, use.requested ?? 0)} of ${words.amount(resource, use.allocatable)}`;
  return el("span", { class: "usage", title }, el("span", "bar", bar), `${share}%`);
}

/** @param {GroupSummary} group */
export function growth({ blockers, sizes, declaredOnly }) {
  const room = sizes && !blockers && `May grow by ${(sizes.max ?? 0) - (sizes.desired ?? 0)}`;
  const stops = blockers?.map(({ message }) => el("span", "tinted doubtful", words.capitalised(message)));
  return joined([declaredOnly && "Only in an eksctl file", room, ...(stops ?? [])], ". ");
}
