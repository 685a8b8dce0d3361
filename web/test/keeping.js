// The page hides nothing that matters, and loses nothing that was typed.

/** @import { Locator, Page } from "playwright-core" */

import assert from "node:assert/strict";
import { follow, section, settled, shows, visit } from "./browser.js";
import { before, deployment, ingest, node, withPods } from "./world.js";

const LONG = "a-very-long-name-".repeat(6).slice(0, 99);
const GROUPS = ["eks-prod-workers-general-purpose-a", "eks-prod-workers-general-purpose-b"];

const many = Array.from({ length: 2000 }, (_, index) => deployment(`app-${String(index).padStart(4, "0")}`));
const named = [
  deployment(`${LONG}z`),
  withPods(deployment("ledger"), GROUPS[0]),
  GROUPS.map((name, index) => node(name, { labels: index ? {} : { "beta.kubernetes.io/os": "linux" } })),
];
ingest("large", before(10), many, node("main"));
ingest("named", before(10), ...named);
ingest("tainted", before(10), node("main", { taint: "lane" }));

/** @param {Page} page */
function box(page) {
  return page.getByRole("textbox", { name: "Manifest" });
}

/**
 * @param {Page} page
 * @param {string[]} documents
 */
async function place(page, documents) {
  await box(page).fill(documents.join("\n---\n"));
  await page.keyboard.press("Control+Enter");
  await settled(page);
}

/**
 * Whether all of it is on the screen, with nothing over its middle and no text cut off.
 * @param {Locator} element
 */
function isInSight(element) {
  return element.evaluate((it) => {
    const { left, right, top, bottom } = it.getBoundingClientRect();
    const isOnTop = it.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    return left >= 0 && right <= innerWidth && isOnTop && it.scrollWidth <= it.clientWidth + 1;
  });
}

visit("a blocked workload comes before good ones, with a count", "/ui/place?cluster=named", async (page) => {
  const good = [1, 2, 3, 4, 5].map((number) => deployment(`good-${number}`));
  const risky = deployment("risky", { spec: { nodeSelector: { "beta.kubernetes.io/os": "linux" } } });
  await place(
    page,
    [...good, risky, deployment("big", { memory: "99Gi" })].map((it) => JSON.stringify(it)),
  );
  await shows(page.getByRole("status"), "7 workloads: 1 blocked · 6 fits");
  const rows = await page.locator(".results button").allInnerTexts();
  assert.match(rows[0] ?? "", /Blocked\s+shop\/big\s+Deployment in named/);
  assert.match(rows[1] ?? "", /shop\/risky.*1 warning/s);
});

visit("one broken document leaves the others their verdicts", "/ui/place?cluster=named", async (page) => {
  await place(page, [JSON.stringify(deployment("first")), "kind: Pod\nspec: a: b", JSON.stringify(deployment("last"))]);
  await shows(page.getByRole("status"), "2 workloads");
  await shows(section(page, "Answers"), "lines 3 to 4 were left out");
  assert.equal(await page.locator(".numbered pre").innerText(), "1\n2\n3\n4\n5\n6");
  await page.getByRole("button", { name: "Go to line 4" }).click();
  assert.equal(await page.evaluate(() => getSelection()?.toString()), "spec: a: b");
});

visit("what was typed is kept, and no old answer passes for its own", "/ui/place?cluster=named", async (page) => {
  await place(page, [JSON.stringify(deployment("old"))]);
  const typed = JSON.stringify(deployment("new"));
  await box(page).fill(typed);
  await shows(section(page, "Answers"), "Out of date");
  assert.equal(await page.getByRole("button", { name: "Try a sample" }).count(), 0);
  await page.getByLabel("As of").fill(before(5).slice(0, 16));
  await follow(page, page.getByRole("button", { name: "Show", exact: true }));
  assert.equal(await box(page).inputValue(), typed);
  await shows(section(page, "Answers"), "shop/new");
  await page.getByLabel("Cluster").selectOption("tainted");
  await settled(page);
  await shows(section(page, "Answers"), "Blocked");
});

visit("a long name leaves the cells in sight", "/ui/cluster?cluster=named", async (page) => {
  assert.ok(await isInSight(page.getByRole("link", { name: `shop/${LONG}z`, exact: true })));
  assert.ok(await isInSight(page.locator(".cell a").nth(1)));
});

visit("groups with a common prefix are told apart", "/ui/cluster?cluster=named", async (page) => {
  for (const name of GROUPS) assert.ok(await isInSight(page.getByRole("columnheader", { name })));
});

visit(
  "on a phone the groups and their values are in sight",
  "/ui/cluster?cluster=named",
  async (page) => {
    const last = page.getByRole("columnheader", { name: GROUPS[1] });
    await last.evaluate((it) => it.scrollIntoView({ inline: "end", block: "center" }));
    assert.ok(await isInSight(last));
    await follow(page, last.getByRole("link"));
    const value = section(page, "Its nodes").getByRole("cell", { name: "14.2 GiB" });
    await value.evaluate((it) => it.scrollIntoView({ block: "center" }));
    assert.ok(await isInSight(value));
    for (const view of ["", "incidents", "history", "place", "check", "what-if", "workload"]) {
      await page.goto(new URL(`./${view}?cluster=named&name=${LONG}z`, page.url()).href);
      await settled(page);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), view);
    }
  },
  { phone: true },
);

visit("a search takes spaces, a kind and a pod's name", "/ui/cluster?cluster=named", async (page) => {
  for (const text of [" ledger", "deploy/ledger", "ledger-7d4b9c-x0"]) {
    await page.getByLabel("Filter workloads").fill("nothing");
    await page.getByText("No workload matches").waitFor();
    await page.getByLabel("Filter workloads").fill(text);
    await page
      .getByRole("status")
      .getByText(/^1 workload/)
      .waitFor();
    await shows(page.getByRole("grid"), "shop/ledger");
  }
});

visit("going back to now keeps the search", `/ui/cluster?cluster=large&at=${before(5)}`, async (page) => {
  await page.getByLabel("Filter workloads").fill("app-001");
  await page
    .getByRole("status")
    .getByText(/^10 workloads/)
    .waitFor();
  await follow(page, page.getByRole("link", { name: "Back to now" }));
  assert.equal(await page.getByLabel("Filter workloads").inputValue(), "app-001");
});

visit("going back from row 81 of 2,000 finds that row", "/ui/cluster?cluster=large", async (page) => {
  await shows(page.getByRole("status"), "2,000 workloads");
  await page.getByRole("button", { name: "Show more workloads" }).click();
  const row = page.getByRole("link", { name: "shop/app-0080", exact: true });
  await follow(page, row);
  await page.goBack();
  await row.waitFor();
  assert.ok(await isInSight(row));
  assert.equal(await page.locator(":focus").innerText(), "shop/app-0080");
});
