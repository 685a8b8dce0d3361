// Shows the view that the address names, and follows links without loading the page again.

/** @import { Child } from "./dom.js" */

import { go, here, mendTimes, param, restorePlace, view } from "./address.js";
import { beginVisit, hasToken, Refusal, setToken } from "./api.js";
import { fill, link } from "./dom.js";
import { header, tokenForm } from "./frame.js";
import { freshness } from "./freshness.js";
import { failure, notice } from "./parts.js";
import { show as check } from "./views/check.js";
import { show as cluster } from "./views/cluster.js";
import { show as fleet } from "./views/fleet.js";
import { show as group } from "./views/group.js";
import { show as history } from "./views/history.js";
import { show as incidents } from "./views/incidents.js";
import { show as place } from "./views/place.js";
import { show as whatIf } from "./views/what-if.js";
import { show as workload } from "./views/workload.js";

/**
 * All are loaded at the start, so that a server that has gone is told as that.
 * @type {Record<string, () => Promise<Child>>}
 */
const VIEWS = { check, cluster, group, history, incidents, place, "what-if": whatIf, workload };

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const top = /** @type {HTMLElement} */ (document.querySelector("header"));

async function content() {
  const fault = mendTimes();
  if (fault)
    return notice(
      "bad",
      "No answer",
      fault,
      ". ",
      link(here({ at: "", during: "", change: "", from: "" }), "Show now"),
    );
  try {
    return await (VIEWS[view()] ?? fleet)();
  } catch (error) {
    return error instanceof Refusal && error.code === "PERMISSION_DENIED"
      ? tokenForm("This token may not see this", error.message)
      : failure(error);
  }
}

/** @param {Child} shown */
function present(shown) {
  fill(top, header());
  fill(main, shown);
  main.ariaBusy = null;
  const first = main.querySelector("[autofocus]");
  if (!restorePlace(main)) (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

async function render() {
  const left = beginVisit();
  main.ariaBusy = "true";
  const shown = await content();
  if (left.aborted) return;
  document.title = [param("name"), param("cluster"), view() || "fleet", "podberth"].filter(Boolean).join(" · ");
  present([freshness(), shown]);
}

addEventListener("tokenrefused", (event) => {
  beginVisit();
  const why = hasToken() && event instanceof CustomEvent ? event.detail : "";
  setToken(null);
  present(tokenForm("This server needs a token", why));
});
addEventListener("addresschange", () => fill(top, header()));
addEventListener("click", (event) => {
  const anchor = event.target instanceof Element && event.target.closest("a");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("popstate", render);
window.history.scrollRestoration = "manual";
fill(top, header());
render();
