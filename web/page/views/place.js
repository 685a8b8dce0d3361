// Paste a manifest, and see where it can run.

/** @import { Placement, Placements } from "../v1.js" */

import { at, here, param } from "../address.js";
import { allClusters, call } from "../api.js";
import { button, el, fill, form } from "../dom.js";
import * as parts from "../parts.js";
import { placementParts } from "../placement.js";
import { fullName } from "../words.js";

const SAMPLE = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 3
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: nginx
          resources:
            requests: { cpu: "2", memory: 4Gi }
`;

/** A manifest may hold secrets, so it is kept out of the address and the browser's storage. */
const draft = { manifest: "", namespace: "", together: false };

/** @param {Placement} placement */
function title({ verdict, workload, cluster }) {
  return [parts.verdictBadge(verdict), el("strong", "", fullName(workload)), el("span", "faint", `in ${cluster}`)];
}

/** @param {Placements} answer */
function results(answer) {
  const detail = el("div");
  const choices = (answer.placements ?? []).map((placement) => {
    const choice = el("button", { type: "button" }, title(placement), el("span", "gist", placement.summary));
    choice.addEventListener("click", () => {
      for (const other of choices) other.ariaPressed = String(other === choice);
      const head = el("div", "row chosen", title(placement), parts.provenance(placement.snapshot));
      fill(detail, head, placementParts(placement));
    });
    return choice;
  });
  choices[0]?.click();
  const list = choices.length > 1 && el("div", "card results", choices);
  return [list, choices.length ? detail : parts.empty("The manifest holds no workload."), parts.doubts(answer)];
}

export async function show() {
  const clusters = await allClusters();
  const manifest = el("textarea", { "aria-label": "Manifest", required: true, spellcheck: "false", wrap: "off" });
  manifest.placeholder = "Paste YAML or JSON: one object, a List, or the output of helm template. Nothing is stored.";
  manifest.value = draft.manifest;
  const names = new Set([...clusters.map(({ name }) => name), param("cluster")].filter(Boolean));
  const options = [...names].map((name) => el("option", { value: name, selected: name === param("cluster") }, name));
  const cluster = el("select", "", el("option", { value: "" }, "All clusters"), options);
  const namespace = el("input", { placeholder: "default", value: draft.namespace });
  const together = el("input", { type: "checkbox", checked: draft.together });
  const waiting = parts.empty("The verdict for each workload in each cluster will appear here, best cluster first.");
  const output = el("section", { "aria-label": "Answers", "aria-live": "polite" }, waiting);

  const place = () => {
    history.replaceState(null, "", here({ cluster: cluster.value }));
    Object.assign(draft, { manifest: manifest.value, namespace: namespace.value.trim(), together: together.checked });
    const request = { manifest: draft.manifest, defaultNamespace: draft.namespace, together: draft.together };
    const answer = call("AdvisorService/Place", { ...request, cluster: cluster.value, at: at() });
    fill(output, parts.later(answer.then(results)));
  };
  const sample = button("Try a sample", () => {
    manifest.value = SAMPLE;
    place();
  });
  const input = form(
    "manifest",
    place,
    manifest,
    el("div", "row", el("label", "", "Cluster", cluster), el("label", "", "Namespace", namespace)),
    el("label", "", together, "As one release, each workload taking room from the next"),
    el("div", "row", el("button", "primary", "Place"), sample, el("span", "faint end", "Ctrl+Enter")),
  );
  manifest.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) input.requestSubmit();
  });
  if (draft.manifest) place();
  return [parts.heading("Place a manifest"), el("div", "split", input, output)];
}
