// Keeps ages running, and says when the view is out of date or the server is out of reach. The view itself never changes
// under its reader.

import { at, reload } from "./address.js";
import { allClusters, leaving } from "./api.js";
import { button, el, fill } from "./dom.js";
import { notice } from "./parts.js";
import { ago } from "./words.js";

const EVERY = 15_000;

async function news() {
  const again = (/** @type {string} */ label) => [" ", button(label, reload)];
  try {
    const newest = new Set((await allClusters()).clusters.map((it) => it.snapshot?.id));
    const shown = [...document.querySelectorAll("[data-snapshot]")].map((it) => it.getAttribute("data-snapshot") ?? "");
    return (
      shown.some((id) => !newest.has(id)) && notice("growing", "Out of date", "newer data has come.", again("Show it"))
    );
  } catch (error) {
    return notice(
      "bad",
      "Cut off",
      error instanceof Error && error.message,
      ", so this may be out of date.",
      again("Try again"),
    );
  }
}

export function freshness() {
  const holder = el("div", { class: "freshness", "aria-live": "polite" });
  const timer = setInterval(async () => {
    if (at() || document.hidden) return;
    for (const time of document.querySelectorAll("[data-since]")) {
      fill(time, ago((Date.now() - Number(time.getAttribute("data-since"))) / 1000));
    }
    const told = await news();
    if (holder.textContent !== (told ? told.textContent : "")) fill(holder, told);
  }, EVERY);
  leaving().addEventListener("abort", () => clearInterval(timer));
  return holder;
}
