// A real Chromium on the server that tests/integration/page.rs has started.

/** @import { Locator, Page } from "playwright-core" */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** Without these, Chromium calls its maker's servers. */
const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
/** It is only there to end a test that would hang. */
const PATIENCE = 120_000;

export const server = process.env.PODBERTH_SERVER ?? assert.fail("run this by way of cargo test");

/**
 * @param {string[]} args
 * @param {string} input
 */
export function podberth(args, input = "") {
  return execFileSync(process.env.PODBERTH ?? "podberth", args, { input, encoding: "utf8", stdio: "pipe" });
}

function findChromium() {
  const paths = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  return process.env.CHROMIUM ?? paths.find((path) => existsSync(path)) ?? assert.fail("Chromium is not on PATH");
}

/** @type {import("playwright-core").Browser} */
let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", ...QUIET] });
});
after(() => browser?.close());

/**
 * A test in a fresh tab. It also fails on a request to another origin, a dialog, an exception or a breach of the policy.
 * @param {string} title
 * @param {string} path
 * @param {(page: Page) => Promise<void>} steps
 * @param {{ phone?: boolean }} options
 */
export function visit(title, path, steps, { phone = false } = {}) {
  test(title, async () => {
    const viewport = phone ? { width: 390, height: 844 } : { width: 1280, height: 720 };
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], viewport });
    // Time runs as usual, and a test can make it jump.
    await context.clock.install();
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    await context.route(
      (url) => url.origin !== server,
      (route) => {
        faults.push(`a request to ${route.request().url()}`);
        return route.abort();
      },
    );
    page.on("dialog", (dialog) => {
      faults.push(`a dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    page.on("pageerror", (error) => faults.push(error.message));
    // The browser logs each refused or failed call, which some tests mean to get.
    page.on(
      "console",
      (line) => line.type() === "error" && !/^Failed to load resource/.test(line.text()) && faults.push(line.text()),
    );
    try {
      await page.goto(server + path);
      await settled(page);
      await steps(page);
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

/**
 * Waits until the view and all its parts have come.
 * @param {Page} page
 */
export async function settled(page) {
  await page.locator("body:has(main > :not(noscript)):not(:has([aria-busy]))").waitFor();
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function section(page, name) {
  return page.getByRole("region", { name });
}

/**
 * @param {Locator} place
 * @param {string} words
 */
export async function shows(place, words) {
  const text = await place.innerText();
  assert.ok(text.includes(words), `no ${JSON.stringify(words)} in:\n${text}`);
}

/**
 * @param {Page} page
 * @param {Locator} link
 */
export async function follow(page, link) {
  await link.click();
  await settled(page);
}
