// What the page says of the past.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { follow, podberth, section, settled, shows, visit } from "./browser.js";
import { before, deployment, ingest, node, withPods } from "./world.js";

const DAY = 24 * 60;
const well = withPods(deployment("web"), "main");

ingest("mended", before(130), node("main", { taint: "lane" }), withPods(deployment("web")));
ingest("mended", before(125), node("main", { taint: "lane" }), withPods(deployment("web")));
ingest("mended", before(120).replace(":00Z", ":30Z"), node("main"), well);

const read = (/** @type {string} */ name) => readFileSync(`../tests/fixtures/changes/snapshot/${name}.json`, "utf8");
for (const [minutes = 0, cpu, replicas] of [
  [50, 12, 2],
  [45, 4, 2],
  [10, 4, 2],
  [5, 4, 6],
]) {
  const cluster = read("cluster")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  for (const { kind, metadata, spec } of cluster) {
    if (kind === "NodePool") spec.limits = { cpu };
    if (kind !== "Pod" && metadata.name.startsWith("checkout")) spec.replicas = replicas;
  }
  podberth(
    ["ingest", "-", "--cluster", "trap", "--taken-at", before(minutes)],
    `${JSON.stringify(cluster)}\n${read("aws")}`,
  );
}

// Within one hour, a harmless label comes and then a selector is mistyped.
for (let minutes = 0; minutes <= 65; minutes += 5) {
  const broken = withPods(deployment("web", { spec: { nodeSelector: { agentpool: "mian" } } }));
  const labels = minutes >= 10 ? { team: "a" } : {};
  ingest("thinned", before(9 * DAY - minutes), node("main", { labels }), minutes >= 30 ? broken : well);
}
ingest("thinned", before(0), node("main"), well);

for (const [index, name] of ["first", "second", "third"].entries()) {
  const burst = withPods(deployment(name, { replicas: 40, memory: "20Gi" }));
  for (const minutes of [5, 0, -5])
    ingest("bursts", before(1080 - 360 * index + minutes), node("main"), well, minutes ? [] : burst);
}
ingest("bursts", before(0), node("main", { labels: { team: "a" } }), well);

/**
 * Clicks the chart of pending pods, in a view of so many days.
 * @param {Page} page
 * @param {string} time
 * @param {number} days
 */
async function clickAt(page, time, days) {
  const plot = page.locator(".u-over").first();
  const { width = 0 } = (await plot.boundingBox()) ?? {};
  await plot.click({ position: { x: width * (1 - (Date.now() - Date.parse(time)) / (days * DAY * 60_000)), y: 40 } });
  await settled(page);
}

visit(
  "a workload that was blocked at first says until when, and why",
  "/ui/workload?cluster=mended&name=web",
  async (page) => {
    await shows(section(page, "History"), "stuck (taint) already in the first snapshot");
    await shows(section(page, "History"), `${before(120).slice(11, 16)} UTC, when group main lost the taint`);
  },
);

visit("both the trap and what sprang it are named", "/ui/workload?cluster=trap&name=checkout", async (page) => {
  await shows(section(page, "History"), "Set the trap\nNodePool apps changed its limit from cpu=12 to cpu=4");
  await shows(section(page, "History"), "Set it off\nDeployment shop/checkout changed its replicas from 2 to 6");
  await follow(page, page.getByRole("link", { name: "All its incidents" }));
  await follow(page, section(page, "Incidents").getByRole("link", { name: "See it then" }));
  await shows(section(page, "Fixes"), "kubectl patch nodepool/apps");
});

visit("a mark in thinned history opens the change that did it", "/ui/history?cluster=thinned", async (page) => {
  const kept = () =>
    JSON.parse(podberth(["history", "snapshots", "--cluster", "thinned", "-o", "json"])).snapshots.length;
  while (kept() > 3) await page.waitForTimeout(200);
  await page.reload();
  await follow(page, page.getByRole("link", { name: /Began: shop\/web/ }));
  const incident = page.locator(".incident");
  await shows(incident, "Set it off\nDeployment shop/web gained the node selector agentpool=mian");
  assert.doesNotMatch(await incident.innerText(), /team/);
  await shows(section(page, "What changed"), "A longer time");
});

visit("a short burst keeps its peak, and a click opens it", "/ui/history?cluster=bursts&days=1", async (page) => {
  await page.getByRole("img", { name: /^Pending pods by cause: resources at most 40/ }).waitFor();
  await clickAt(page, before(720), 1);
  await shows(page.locator(".incident"), "up to 40 pods waited");
  await shows(page.locator(".incident"), "Deployment shop/second was added");
});

const step = `/ui/history?cluster=mended&from=${before(120).replace(":00Z", ":30Z")}&change=${before(105)}`;
visit("a step that begins with a snapshot has that snapshot's changes", step, async (page) => {
  await shows(page.locator(".changes"), "lost the taint lane");
});

visit("the first snapshot's mark says that it was already so", "/ui/history?cluster=mended&days=1", async (page) => {
  await follow(page, page.getByRole("link", { name: /Already so: shop\/web/ }));
  await shows(section(page, "What changed"), "no earlier snapshot to compare with");
  assert.equal(await page.getByRole("alert").count(), 0);
});

visit("the time before the first snapshot is shaded", "/ui/history?cluster=mended&days=1", async (page) => {
  const canvas = page.getByRole("img", { name: /^Pending pods by cause: .*No data before/ });
  const opacity = (/** @type {HTMLCanvasElement} */ it) =>
    it.getContext("2d")?.getImageData(it.width / 3, 25, 1, 1).data[3];
  while (!(await canvas.evaluate(opacity))) await page.waitForTimeout(100);
  await clickAt(page, before(720), 1);
  await shows(section(page, "What changed"), "before the first snapshot");
});

visit("the minute that is printed for a snapshot finds it", "/ui/workload?cluster=mended&name=web", async (page) => {
  const printed = (await page.locator(".provenance time").getAttribute("title")) ?? "";
  await page.getByLabel("As of").fill(printed.slice(0, 16).replace(" ", "T"));
  await follow(page, page.getByRole("button", { name: "Show", exact: true }));
  await shows(page.locator(".title"), "Fits");
  await shows(page.locator(".past"), printed);
});

visit("a date, an offset and a time to come are understood", "/ui/", async (page) => {
  const open = async (/** @type {string} */ time) => {
    await page.goto(new URL(`workload?cluster=thinned&name=web&at=${time}`, page.url()).href);
    await settled(page);
    return page.locator("body");
  };
  await shows(await open(before(5 * DAY).slice(0, 10)), "Blocked");
  await shows(await open(before(5 * DAY).replace("Z", "+02:00")), "Blocked");
  await shows(await open("2999-01-01"), "is not over yet, so this is now");
  await shows(page.locator(".title"), "Fits");
  await shows(await open("soon"), "at=soon is not a time");
});

visit("incidents are filtered by their cause", "/ui/incidents", async (page) => {
  await page.getByLabel("Cause").fill("taint");
  await follow(page, page.getByRole("button", { name: "Filter" }));
  assert.equal(await page.locator(".incident").count(), 1);
  await shows(page.locator(".incident"), "in mended");
});
