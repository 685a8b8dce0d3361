// The page while the server or its database is away. Each test leaves things worse for the next.

import assert from "node:assert/strict";
import { follow, podberth, section, settled, shows, visit } from "./browser.js";

const [server, postgres] = [Number(process.env.SERVER_PID), Number(process.env.POSTGRES_PID)];
assert.ok(server > 1 && postgres > 1);
podberth(["example", "--days", "2"]);

visit("a frozen server is given up on", "/ui/", async (page) => {
  process.kill(server, "SIGSTOP");
  try {
    await page.getByRole("link", { name: "example-prod", exact: true }).click();
    await page.clock.fastForward(46_000);
    await shows(page.getByRole("alert"), "did not answer in 45 seconds");
  } finally {
    process.kill(server, "SIGCONT");
  }
  await follow(page, page.getByRole("button", { name: "Try again" }).first());
  await page.getByRole("grid").waitFor();
});

visit("with Postgres down a group still has its findings", "/ui/group?cluster=example-ml&name=gpu", async (page) => {
  process.kill(postgres, "SIGINT");
  while (!(await page.locator(".title").innerText()).includes("May be stale")) {
    await page.reload();
    await settled(page);
  }
  await shows(section(page, "Findings"), "asg-label-tag-missing");
});

visit("a server that has gone is told as that", "/ui/group?cluster=example-ml&name=gpu", async (page) => {
  process.kill(server, "SIGKILL");
  await page.clock.fastForward(16_000);
  await page.getByText("Cut off").waitFor();
  await follow(page, page.getByRole("link", { name: "History" }));
  await shows(page.getByRole("alert"), "the server is out of reach");
});
