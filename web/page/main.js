// Shows the view that the address names, and follows links without loading the page again.

/** @import { Child } from "./dom.js" */

import { go, param, view } from "./address.js";
import { beginVisit, Refusal } from "./api.js";
import { fill } from "./dom.js";
import { header, tokenForm } from "./frame.js";
import { failure } from "./parts.js";

/** @type {Record<string, () => Promise<{ show: () => Promise<Child> }>>} */
const VIEWS = {
  cluster: () => import("./views/cluster.js"),
  workload: () => import("./views/workload.js"),
  group: () => import("./views/group.js"),
  place: () => import("./views/place.js"),
  history: () => import("./views/history.js"),
};

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const top = /** @type {HTMLElement} */ (document.querySelector("header"));

async function content() {
  try {
    const { show } = await (VIEWS[view()]?.() ?? import("./views/fleet.js"));
    return await show();
  } catch (error) {
    return error instanceof Refusal && error.code === "UNAUTHENTICATED" ? tokenForm(error.message) : failure(error);
  }
}

async function render() {
  const left = beginVisit();
  main.ariaBusy = "true";
  const shown = await content();
  if (left.aborted) return;
  document.title = [param("name"), param("cluster"), view() || "fleet", "podberth"].filter(Boolean).join(" · ");
  fill(top, header());
  fill(main, shown);
  main.ariaBusy = null;
  scrollTo(0, 0);
  const first = main.querySelector("[autofocus]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

addEventListener("click", (event) => {
  const anchor = event.target instanceof Element && event.target.closest("a");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("popstate", render);
fill(top, header());
render();
