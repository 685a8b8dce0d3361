// Fixes and findings. Each command and snippet is copied with one click.

/** @import { Finding, Fix, Ref } from "./v1.js" */

import { button, el, ifAny, joined } from "./dom.js";
import { badge, facts, notice, objectLink, severityBadge, verdictBadge } from "./parts.js";
import { fullName, isSame, monthly } from "./words.js";

/** @type {Record<string, string>} */
const FORMATS = {
  SNIPPET_FORMAT_PATCH: "As a patch to the manifest",
  SNIPPET_FORMAT_EKSCTL: "For eksctl",
  SNIPPET_FORMAT_TERRAFORM: "For Terraform",
};

/**
 * @param {HTMLElement} code
 * @returns {Promise<boolean>}
 */
async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    return true;
  } catch {
    // A page on plain HTTP has no clipboard interface. If the old way fails too, the text is at least selected.
    getSelection()?.selectAllChildren(code);
    return document.execCommand("copy");
  }
}

/** @param {string} text */
export function copyable(text) {
  const code = el("code", "", text);
  const control = button("Copy", async (self) => {
    self.textContent = (await copy(code)) ? "Copied" : "Selected";
    setTimeout(() => self.replaceChildren("Copy"), 2000);
  });
  control.ariaLive = "polite";
  return el("div", "copyable", el("pre", "", code), control);
}

/**
 * @param {string} cluster
 * @param {Fix} fix
 * @param {boolean} open
 */
function one(cluster, fix, open) {
  const links = (/** @type {Ref[]} */ all) => joined(all.map((object) => objectLink(cluster, object)));
  const outcome = fix.tried
    ? [el("span", "faint", "Tried"), fix.verdictAfter && verdictBadge(fix.verdictAfter)]
    : badge("quiet", "Advice, not tried");
  const steps = fix.steps?.map(({ description, command }) => el("li", "", description, command && copyable(command)));
  const snippets = fix.snippets?.map(({ format, target, text }) => {
    const title = [FORMATS[format] ?? "As a snippet", target && el("span", "faint", ` ${fullName(target)}`)];
    return el("details", { open: !steps }, el("summary", "", title), copyable(text));
  });
  return el(
    "details",
    { class: "card fix", open },
    el("summary", "", el("strong", "", fix.summary), el("span", "outcome", outcome)),
    el(
      "div",
      "body",
      ifAny(fix.strands, (all) => notice("bad", "Strands", links(all))),
      fix.consequences?.map(({ message }) => notice("doubtful", "Side effect", `It ${message}.`)),
      fix.owners?.map(({ message }) => notice("doubtful", "Managed elsewhere", message)),
      ifAny(steps, (all) => el("ol", { class: all.length === 1 && "single" }, all)),
      snippets,
      facts([
        ["Cost", monthly(fix.cost)],
        ["Opens", ifAny(fix.opens, links)],
        ["Also frees", ifAny(fix.frees, links)],
      ]),
    ),
  );
}

/**
 * The best is open, or the best that opens `group` if one does.
 * @param {string} cluster
 * @param {Fix[]} all
 * @param {Ref} [group]
 */
export function fixes(cluster, all, group) {
  const best = all.find((fix) => group && fix.opens?.some((opened) => isSame(opened, group))) ?? all[0];
  return all.map((fix) => one(cluster, fix, fix === best));
}

/**
 * @param {Finding} found
 * @param {boolean} withFixes
 */
export function finding(found, withFixes) {
  const cures =
    withFixes &&
    found.fixes?.map((fix, at) => one(found.cluster, fix, at === 0 && found.severity === "SEVERITY_ERROR"));
  const head = el("div", "head", severityBadge(found), el("code", "faint", found.code));
  return el("div", "card finding", head, el("p", "", found.message), cures);
}
