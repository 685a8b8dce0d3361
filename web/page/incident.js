// An incident as a timeline: each cause, the changes behind it, and the fix of that time.

/** @import { Incident, IncidentTurn } from "./v1.js" */

import { toObject } from "./address.js";
import { el, link } from "./dom.js";
import { badge, objectLink } from "./parts.js";
import { capitalised, count, length, moment, seconds } from "./words.js";

/** With more seconds than this between two snapshots, the later one's time is not that of the change. */
const PROMPT = 15 * 60;

/** @type {Record<string, string>} */
const ROLES = { CHANGE_ROLE_TRAP: "Set the trap", CHANGE_ROLE_TRIGGER: "Set it off", CHANGE_ROLE_MEND: "Mended it" };

/** @type {Record<string, string>} */
const UNEXPLAINED = {
  TURN_BASIS_COMPARED: "No change explains it.",
  TURN_BASIS_FIRST_SNAPSHOT: "It was already so in the first snapshot.",
  TURN_BASIS_NOT_KEPT: "No snapshot that shows why is still kept.",
};

/**
 * @param {IncidentTurn} turn
 * @param {number} index
 * @returns {[text: string, tone: string]}
 */
export function turnName({ cause, basis }, index) {
  if (!cause) return ["Ended", "good"];
  if (index > 0) return ["New cause", "doubtful"];
  return [basis === "TURN_BASIS_FIRST_SNAPSHOT" ? "Already so" : "Began", "bad"];
}

/**
 * @param {Incident} incident
 * @param {IncidentTurn} turn
 * @param {number} index
 */
function step({ cluster, subject }, turn, index) {
  const { time, cause, effect, fix, changes, basis } = turn;
  const [name, tone] = turnName(turn, index);
  const told = changes?.map(({ role, difference, after = "", by = "" }) => {
    const isVague = seconds(by) - seconds(after) > PROMPT;
    const when = isVague ? `between ${moment(after)} and ${moment(by)}` : by !== time && moment(by);
    const what = [capitalised(difference?.message ?? ""), when && [" ", el("small", "inline", when)]];
    return [el("dt", "", ROLES[role ?? ""]), el("dd", "", what)];
  });
  const then = cause && link(toObject(cluster, subject, { at: time }), "See it then, with the commands");
  return el(
    "li",
    tone,
    el("div", "row", el("time", "", moment(time)), badge(tone, name), cause && el("code", "", cause)),
    effect && el("p", "", effect),
    !told && el("p", "faint", UNEXPLAINED[basis ?? ""] ?? "Its changes are still being looked for."),
    (told || then) && el("dl", "facts", told, then && [el("dt", "", "Fix"), el("dd", "", fix && `${fix} `, then)]),
  );
}

/** @param {Incident} incident */
export function timeline(incident) {
  return el(
    "ol",
    "timeline",
    incident.turns?.map((turn, index) => step(incident, turn, index)),
  );
}

/**
 * @param {Incident} incident
 * @param {boolean} open
 */
export function incidentCard(incident, open) {
  const { cluster, subject, beganAt = "", endedAt, peakWaiting, turns = [] } = incident;
  const causes = [...new Set(turns.flatMap((turn) => turn.cause ?? []))].join(", then ");
  const lasted = endedAt ? `for ${length(seconds(endedAt) - seconds(beganAt))}` : "and lasts";
  const waited = peakWaiting ? `; up to ${count(peakWaiting, "pod")} waited` : "";
  const title = [
    endedAt ? badge("good", "Ended") : badge("marked bad", "Open"),
    objectLink(cluster, subject, endedAt ? { at: beganAt } : {}),
    el("span", "faint", `${subject.kind} in ${cluster}`),
    el("code", "", causes),
    el("span", "faint end", `${moment(beganAt)}, ${lasted}${waited}`),
  ];
  return el("details", { class: "card incident", open }, el("summary", "row", title), timeline(incident));
}
