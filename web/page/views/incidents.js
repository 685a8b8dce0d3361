// Incidents, the latest to begin first.

import { at, here, param, remember } from "../address.js";
import { call } from "../api.js";
import { button, el, fill, form, link } from "../dom.js";
import { incidentCard } from "../incident.js";
import * as parts from "../parts.js";
import { moment } from "../words.js";

const AT_ONCE = 25;
/** With more than this many, each is folded. */
const MOST_OPEN = 3;

async function list(pageToken = "") {
  const names = Object.fromEntries(["cluster", "kind", "name"].map((name) => [name, param(name)]));
  const [namespaces, causes] = ["namespace", "cause"].map((name) => param(name).split(/[ ,]+/).filter(Boolean));
  const times = { since: param("during") || undefined, until: param("during") || at()?.time };
  const request = { ...names, namespaces, causes, ...times, pageSize: AT_ONCE, pageToken };
  const { incidents = [], nextPageToken } = await call("HistoryService/ListIncidents", request);
  const cards = incidents.map((it) => incidentCard(it, !pageToken && incidents.length <= MOST_OPEN));
  const more = button("Show earlier ones", async (self) => {
    self.disabled = true;
    const holder = el("div", "later", await list(nextPageToken).catch(parts.failure));
    self.replaceWith(holder);
    holder.querySelector("summary")?.focus();
  });
  return cards.length ? [cards, nextPageToken && more] : parts.empty("There are no such incidents.");
}

export async function show() {
  const fields = Object.entries({ name: "Name", namespace: "Namespace", cause: "Cause, such as taint" }).map(
    ([name, label]) =>
      el("input", { type: "search", name, value: param(name), placeholder: label, "aria-label": label }),
  );
  const shown = el("section", { "aria-label": "Incidents" }, await list());
  const filter = () => {
    remember({ ...Object.fromEntries(fields.map((it) => [it.name, it.value.trim()])), kind: "" });
    fill(shown, parts.later(list()));
  };
  const during = param("during") && [
    `that lasted at ${moment(param("during"))} · `,
    link(here({ during: "" }), "Any time"),
  ];
  return [
    parts.heading(param("cluster") ? `Incidents in ${param("cluster")}` : "Incidents", el("span", "faint", during)),
    form("controls", filter, fields, el("button", "", "Filter")),
    shown,
  ];
}
