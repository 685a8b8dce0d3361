// What a visitor does with the page, on the example fleet.

/** @import { Locator } from "playwright-core" */

import assert from "node:assert/strict";
import { follow, podberth, section, settled, shows, visit } from "./browser.js";

const MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)><!channel>";
const RUNNER = "/ui/workload?cluster=example-prod&kind=Deployment&namespace=ci&name=build-runner";

/** @param {string} name */
function deployment(name, nodeSelector = {}) {
  const labels = { app: "a" };
  const template = { metadata: { labels }, spec: { nodeSelector, containers: [{ name: "a", image: "a" }] } };
  const spec = { replicas: 1, selector: { matchLabels: labels }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, namespace: "shop" }, spec };
}

const node = {
  apiVersion: "v1",
  kind: "Node",
  metadata: { name: "a" },
  status: { allocatable: { cpu: 4, pods: 200 } },
};
const Tags = [
  { Key: MARKUP, Value: MARKUP },
  { Key: "kubernetes.io/cluster/odd", Value: "owned" },
];
const odd = [
  node,
  deployment(MARKUP, { lane: MARKUP }),
  ...Array.from({ length: 70 }, (_, index) => deployment(`app-${index}`)),
  { AutoScalingGroups: [{ AutoScalingGroupName: MARKUP, MinSize: 0, MaxSize: 1, DesiredCapacity: 0, Tags }] },
];
podberth(["example", "--days", "2"]);
const PriceList = Object.entries({ "m5.xlarge": "0.2", "m6g.xlarge": "0.1" }).map(([instanceType, USD]) => {
  const terms = { OnDemand: { a: { priceDimensions: { a: { pricePerUnit: { USD } } } } } };
  return JSON.stringify({ product: { attributes: { instanceType } }, terms });
});
const files = ["aws", "cluster"].map((name) => `../tests/fixtures/changes/snapshot/${name}.json`);
podberth(["ingest", ...files, "-", "--cluster", "priced", "--taken-at", "now"], JSON.stringify({ PriceList }));
podberth(["ingest", "-", "--cluster", "odd", "--taken-at", "3h ago"], odd.map((it) => JSON.stringify(it)).join("\n"));

visit("from the fleet to a stuck workload to its fix", "/", async (page) => {
  await shows(page.getByRole("row", { name: /^example-prod/ }), "Example data");
  await shows(page.getByRole("row", { name: /^odd/ }), "Stale");
  await follow(page, section(page, "Stuck workloads").getByRole("link", { name: "ci/build-runner" }));
  assert.ok(page.url().endsWith(RUNNER), page.url());
  await shows(page.locator(".title"), "Blocked");
  await shows(section(page, "History"), "group ci gained the taint lane=ci:NoSchedule");

  const request = { data: { cluster: "example-prod", name: "build-runner" } };
  const answer = await page.request.post(new URL("/podberth.v1.AdvisorService/Explain", page.url()).href, request);
  const { command } = (await answer.json()).placements[0].fixes[0].steps[0];
  assert.match(command, /^kubectl patch .*tolerations/);
  await section(page, "Fixes").getByRole("button", { name: "Copy" }).first().click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), command);

  await page.goBack();
  await section(page, "Stuck workloads").waitFor();
});

visit("a time that was picked holds in every view", RUNNER, async (page) => {
  await follow(page, page.getByRole("link", { name: "See it just before" }).first());
  await shows(page.locator(".title"), "Fits");
  await follow(page, page.getByRole("navigation").getByRole("link", { name: "example-prod" }));
  await shows(page.getByRole("row", { name: /^ci\/build-runner/ }), "Fits");
  await follow(page, page.getByRole("link", { name: "Fleet" }));
  assert.ok(!(await section(page, "Stuck workloads").innerText()).includes("build-runner"));
  await follow(page, page.getByRole("link", { name: "Back to now" }));
  await shows(section(page, "Stuck workloads"), "build-runner");

  await follow(page, page.getByRole("link", { name: "example-prod" }));
  await page.getByLabel("As of").fill("2020-01-01T00:00");
  await follow(page, page.getByRole("button", { name: "Show", exact: true }));
  await shows(page.getByRole("alert"), "is before the first snapshot of example-prod");
  await follow(page, page.getByRole("link", { name: "Go to that time" }));
  await page.getByRole("grid").waitFor();
});

visit("the grid works by keyboard, and a cell opens its blockers", "/ui/cluster?cluster=example-prod", async (page) => {
  await page.getByLabel("Filter workloads").fill("runner");
  await page
    .getByRole("status")
    .getByText(/^1 workload/)
    .waitFor();
  for (const key of ["Tab", "Tab", "Tab", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "ci/build-runner on ci: Blocked (taint)");
  await page.keyboard.press("Enter");
  await shows(section(page, "Where it can run").locator("tr[aria-current]"), "lane=ci:NoSchedule is not tolerated");
  await page.goBack();
  assert.equal(await page.getByLabel("Filter workloads").inputValue(), "runner");
});

visit("a long list comes a page at a time", "/ui/cluster?cluster=odd", async (page) => {
  const rows = page.getByRole("grid").locator("tbody tr");
  assert.equal(await rows.count(), 50);
  await page.getByRole("button", { name: "Show more workloads" }).click();
  await rows.nth(70).waitFor();
  assert.equal(new Set(await rows.locator("th").allInnerTexts()).size, 71);
});

visit("a group shows what the autoscaler does not know", "/ui/group?cluster=example-ml&name=gpu", async (page) => {
  await shows(section(page, "Its next node").getByRole("row", { name: /^Label lane/ }), "Missing");
  await shows(section(page, "Findings"), "asg-label-tag-missing");
});

visit("a pasted manifest is placed, and a broken one explained", "/ui/place?cluster=example-prod", async (page) => {
  const place = async (/** @type {string} */ manifest) => {
    await page.getByRole("textbox", { name: "Manifest" }).fill(manifest);
    await page.keyboard.press("Control+Enter");
    await settled(page);
  };
  await place(JSON.stringify(deployment("new", { lane: "genral" })));
  await shows(section(page, "Answers"), "Blocked");
  await shows(section(page, "Fixes"), "general");
  await place("kind: [");
  await shows(page.getByRole("alert"), "manifest:");
});

visit("trends are drawn in light and dark, with their changes", "/ui/history?cluster=example-prod", async (page) => {
  const canvas = page.getByRole("img", { name: /^Pending pods by cause: .*taint at most [1-9]/ });
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    for (const colour of ["--series-0", "--bad"]) {
      const isPainted = (/** @type {[SVGElement | HTMLElement | null, string]} */ [element, name]) => {
        if (!(element instanceof HTMLCanvasElement)) return false;
        const wanted = Number.parseInt(getComputedStyle(element).getPropertyValue(name).slice(1), 16) * 256 + 255;
        const { buffer } = element.getContext("2d")?.getImageData(0, 0, element.width, element.height).data ?? {};
        const pixels = new DataView(buffer ?? new ArrayBuffer(0));
        return Array.from({ length: pixels.byteLength / 4 }).some((_, at) => pixels.getUint32(4 * at) === wanted);
      };
      const handle = await canvas.elementHandle();
      await page.waitForFunction(isPainted, /** @type {[typeof handle, string]} */ ([handle, colour]));
    }
  }
  await follow(page, page.getByRole("link", { name: /At risk: .*ci\/build-/ }).first());
  await page.reload();
  await settled(page);
  await shows(section(page, "What changed"), "gained the taint lane=ci:NoSchedule");
  await shows(section(page, "Forecasts"), "search");
});

visit("names and tags that hold markup stay text", "/ui/", async (page) => {
  const staysText = async (/** @type {Locator} */ place) => {
    await shows(place, MARKUP);
    assert.equal(await page.locator("main script, main img").count(), 0);
  };
  await staysText(section(page, "Stuck workloads"));
  await follow(page, page.getByRole("link", { name: "odd", exact: true }));
  await staysText(page.getByRole("grid"));
  await follow(page, section(page, "Groups").getByRole("link", { name: MARKUP }));
  await staysText(section(page, "Tags of its ASG"));
  await page.goBack();
  await follow(page, page.getByRole("link", { name: `shop/${MARKUP}`, exact: true }));
  await staysText(page.getByRole("heading", { level: 1 }));
  await page.goto(new URL(`cluster?cluster=${encodeURIComponent(MARKUP)}`, page.url()).href);
  await staysText(page.getByRole("alert"));
});

visit(
  "a workload shows how many more replicas fit",
  "/ui/workload?cluster=example-prod&name=checkout",
  async (page) => {
    await shows(section(page, "Capacity"), "replicas could run");
    await shows(section(page, "Capacity"), "Ended by");
  },
);

visit("a pasted change is checked, and comes back with its diff", "/ui/check?cluster=example-prod", async (page) => {
  await follow(page, page.getByRole("button", { name: "Try a sample" }));
  await shows(section(page, "Answers"), "Harmful");
  await shows(
    section(page, "The diff that mends it"),
    "-        kubernetes.io/os: Linux\n+        kubernetes.io/os: linux",
  );
});

visit("a new group is tried, with its cost", "/ui/what-if?cluster=priced", async (page) => {
  await page.getByLabel("Remove the group").selectOption("web");
  await follow(page, page.getByRole("button", { name: "Try it" }));
  await shows(section(page, "Answers"), "Strands pods");
  await page.getByLabel("Instance types").fill("m6g.xlarge");
  await page.getByLabel("Labels").fill("lane=web");
  await follow(page, page.getByRole("button", { name: "Try it" }));
  await page.reload();
  await settled(page);
  await shows(section(page, "Answers"), "1 node (m6g.xlarge) in new");
  await shows(section(page, "Answers"), "-$73.00 a month");
});
