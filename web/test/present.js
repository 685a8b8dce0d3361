// What the page says of the present.

import assert from "node:assert/strict";
import { follow, section, settled, shows, visit } from "./browser.js";
import { before, denied, deployment, ingest, node, withPods } from "./world.js";

const tainted = node("main", { taint: "lane" });
const tolerations = [{ key: "lane", operator: "Exists" }];
const refusal = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.";

ingest("changing", before(10), tainted, withPods(deployment("ledger")));
ingest("changing", "now", tainted, withPods(deployment("ledger", { memory: "20Gi", spec: { tolerations } })));

ingest(
  "deleted",
  before(10),
  tainted,
  withPods(deployment("gone")),
  withPods(deployment("other", { spec: { tolerations } }), "main"),
);
ingest(
  "deleted",
  "now",
  denied("PersistentVolume"),
  tainted,
  withPods(deployment("other", { spec: { tolerations } }), "main"),
);

const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
const { template } = deployment("nightly", { memory: "20Gi", spec: { restartPolicy: "Never" } }).spec;
const suspended = {
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name: "nightly", namespace: "shop" },
  spec: { schedule: "0 3 * * *", suspend: true, jobTemplate: { spec: { template } } },
};
ingest("claim", "now", node("main"), withPods(deployment("db", { spec: { volumes } }), "", refusal));
ingest("suspended", "now", node("main"), suspended);

const Tags = [{ Key: "kubernetes.io/cluster/aws", Value: "owned" }];
ingest("aws", "now", {
  AutoScalingGroups: [{ AutoScalingGroupName: "main", MinSize: 0, MaxSize: 1, DesiredCapacity: 0, Tags }],
});
ingest("fixed", before(1), tainted, deployment("web"));

visit("an open finding shows today's cause", "/ui/", async (page) => {
  const text = await page.getByRole("row", { name: /^shop\/ledger/ }).innerText();
  assert.match(text, /20Gi of memory/);
  assert.doesNotMatch(text, /taint/);
});

visit("what was deleted is gone, whatever else is denied", "/ui/", async (page) => {
  assert.doesNotMatch(await section(page, "Stuck workloads").innerText(), /shop\/gone/);
});

visit("the fleet and the grid count the same stuck workloads", "/ui/", async (page) => {
  for (const [cluster, isStuck] of Object.entries({ claim: true, suspended: false })) {
    const row = page.getByRole("row", { name: new RegExp(`^${cluster} `) });
    assert.equal((await row.innerText()).includes("1 workload"), isStuck);
    assert.equal((await section(page, "Stuck workloads").innerText()).includes(`in ${cluster}`), isStuck);
    await follow(page, row.getByRole("link", { name: cluster }));
    assert.equal((await page.getByRole("status").innerText()).includes("1 stuck"), isStuck);
    await follow(page, page.getByRole("link", { name: "Fleet" }));
  }
});

visit("a group with only AWS data is not called sound", "/ui/group?cluster=aws&name=main", async (page) => {
  await shows(section(page, "Findings"), "Not checked");
  assert.doesNotMatch(await section(page, "Findings").innerText(), /nothing wrong/);
});

visit("an open grid tells of newer data, and a search uses it", "/ui/cluster?cluster=fixed", async (page) => {
  await shows(page.getByRole("grid"), "Blocked");
  ingest("fixed", "now", node("main"), deployment("web"));
  await page.clock.fastForward(16_000);
  await page.getByText("newer data has come").waitFor();
  await page.getByLabel("Filter workloads").fill("we");
  await page.getByRole("grid").getByText("Fits", { exact: true }).waitFor();
});

visit("a rejected workload counts all its replicas", "/ui/place?cluster=claim", async (page) => {
  for (const wrong of [{ memory: "1GB" }, { spec: { restartPolicy: "Never" } }, { spec: { nodeSelectors: {} } }]) {
    await page
      .getByRole("textbox", { name: "Manifest" })
      .fill(JSON.stringify(deployment("new", { replicas: 5, ...wrong })));
    await page.keyboard.press("Control+Enter");
    await settled(page);
    await shows(section(page, "Answers"), "Rejected");
    await shows(section(page, "Answers"), "0 of 5 fit");
  }
});

visit(
  "the scheduler's sentence is a prediction unless it was said",
  "/ui/workload?cluster=suspended&name=nightly",
  async (page) => {
    await shows(page.locator("main"), "The scheduler would say");
    await page.goto(new URL("workload?cluster=claim&name=db", page.url()).href);
    await settled(page);
    await shows(page.locator("main"), `The scheduler said\n${refusal}`);
  },
);

visit("a group's amounts are in one unit", "/ui/group?cluster=claim&name=main", async (page) => {
  for (const amount of ["14.2 GiB", "71 GiB", "3.92"]) await shows(section(page, "Its nodes"), amount);
});
