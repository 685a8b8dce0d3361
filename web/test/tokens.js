// The page on a server that has tokens.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { podberth, server, settled, shows, visit } from "./browser.js";

const authFile = process.env.AUTH_FILE ?? "";
const token = process.env.PODBERTH_TOKEN ?? "";
podberth(["ingest", "../examples/clusters/prod.yaml", "--cluster", "prod", "--taken-at", "now"]);

/**
 * @param {Page} page
 * @param {string} secret
 */
async function enter(page, secret) {
  await page.getByLabel("Token").fill(secret);
  await page.keyboard.press("Enter");
  await settled(page);
}

/**
 * Gives its secret, once the server knows it.
 * @param {Page} page
 * @param {string} words Its name, and flags.
 */
async function created(page, words) {
  const secret = podberth(["token", "create", ...words.split(" "), "--auth-file", authFile]).trim();
  while (!(await isKnown(page, secret))) await page.waitForTimeout(200);
  return secret;
}

/**
 * @param {Page} page
 * @param {string} secret
 */
async function isKnown(page, secret) {
  const request = { data: {}, headers: { authorization: `Bearer ${secret}` } };
  return (await page.request.post(`${server}/podberth.v1.AdvisorService/ListClusters`, request)).status() !== 401;
}

visit("a token may be pasted with the word Bearer", "/ui/", async (page) => {
  await enter(page, ` Bearer ${token}`);
  await shows(page.locator("main"), "data/reports");
});

visit("a token that may not read gets the reason and the form", "/ui/", async (page) => {
  await enter(page, await created(page, "collector --role ingest"));
  await shows(page.locator("form.token"), "may not see this");
  await enter(page, token);
  await shows(page.locator("main"), "data/reports");
});

visit("a token that is revoked brings the form back", "/ui/cluster?cluster=prod", async (page) => {
  const without = readFileSync(authFile);
  const secret = await created(page, "brief --role read");
  await enter(page, secret);
  writeFileSync(authFile, without);
  while (await isKnown(page, secret)) await page.waitForTimeout(200);
  await page.getByLabel("Filter workloads").fill("a");
  await shows(page.locator("form.token"), "Refused");
});

visit("a token for a cluster that does not exist is told that its view is limited", "/ui/", async (page) => {
  await enter(page, await created(page, "elsewhere --role read --cluster staging"));
  await shows(page.locator("main"), "may see only some clusters");
  assert.doesNotMatch(await page.locator("main").innerText(), /no cluster yet/);
});

visit("a token for one namespace is told that its view is limited", "/ui/", async (page) => {
  await enter(page, await created(page, "tenant --role read --namespace shop"));
  await shows(page.locator("main"), "may see only workloads in shop");
  await shows(page.getByRole("row", { name: /^prod/ }), "None of yours");
});

visit("the token is asked for, kept in the tab, and forgotten", "/ui/cluster?cluster=prod", async (page) => {
  assert.equal(await page.getByRole("heading").innerText(), "This server needs a token");
  await enter(page, "wrong");
  await page.getByText("the token is not valid").waitFor();
  await enter(page, token);
  await page.getByRole("link", { name: "data/reports", exact: true }).waitFor();

  await page.reload();
  await page.getByRole("grid").waitFor();
  assert.deepEqual(await page.evaluate(() => Object.values(sessionStorage)), [token]);
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
  assert.ok(!page.url().includes(token));

  await page.getByRole("button", { name: "Forget token" }).click();
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});
