// A box for pasted YAML, beside the answer about it.

/** @import { Child } from "./dom.js" */

import { param, remember } from "./address.js";
import { allClusters, Refusal } from "./api.js";
import { button, el, fill, form } from "./dom.js";
import * as parts from "./parts.js";

/**
 * What was typed. It may hold secrets, so it is kept out of the address and the browser's storage.
 * @typedef {{ text: string, namespace: string, wasAsked: boolean }} Draft
 */

/**
 * @typedef {object} Editor
 * @property {Draft} draft
 * @property {string} verb
 * @property {string} hint
 * @property {string} sample
 * @property {boolean} takesAllClusters
 * @property {Child} [more] Further controls.
 * @property {(text: string, cluster: string) => Promise<Child>} ask
 */

/** @param {boolean} takesAll */
export async function clusterChoice(takesAll) {
  const names = new Set([...(await allClusters()).clusters.map(({ name }) => name), param("cluster")].filter(Boolean));
  const options = [...names].map((name) => el("option", { value: name, selected: name === param("cluster") }, name));
  return el("select", "", takesAll && el("option", { value: "" }, "All clusters"), options);
}

/**
 * A document that cannot be read is named and left out, so that the others still get their answers.
 * @param {string[]} lines
 * @param {(text: string) => Promise<Child>} ask
 * @param {(line: number) => void} point
 * @returns {Promise<Child>}
 */
async function answer(lines, ask, point) {
  try {
    return await ask(lines.join("\n"));
  } catch (error) {
    const isInvalid = error instanceof Refusal && error.code === "INVALID_ARGUMENT";
    const at = Math.min(Number(isInvalid ? /^\S+?:(\d+)/.exec(error.message)?.[1] : undefined), lines.length) - 1;
    if (!(at >= 0)) throw error;
    const isMark = (/** @type {string} */ line) => /^---(\s|$)/.test(line);
    const start = lines.findLastIndex((line, index) => index < at && isMark(line)) + 1;
    const next = lines.findIndex((line, index) => index >= at && index > start && isMark(line));
    const rest = lines.map((line, index) => (index >= start && (next < 0 || index < next) ? "" : line));
    const failure = parts.failure(error);
    failure.append(
      ". ",
      button(`Go to line ${at + 1}`, () => point(at)),
    );
    if (rest.every((line, index) => line === lines[index]) || rest.every((line) => isMark(line) || !line.trim()))
      return failure;
    const range = `lines ${start + 1} to ${next < 0 ? lines.length : next} were left out of what follows.`;
    return [
      failure,
      parts.notice("doubtful", "Not judged", range),
      await answer(rest, ask, point).catch(parts.failure),
    ];
  }
}

/** @param {Editor} editor */
export async function editor({ draft, verb, hint, sample, takesAllClusters, more, ask }) {
  const cluster = await clusterChoice(takesAllClusters);
  const box = el("textarea", {
    "aria-label": "Manifest",
    placeholder: hint,
    required: true,
    spellcheck: "false",
    wrap: "off",
  });
  box.value = draft.text;
  const numbers = el("pre", { "aria-hidden": "true" });
  const namespace = el("input", { placeholder: "default", value: draft.namespace });
  const outdated = el("div");
  const output = el(
    "section",
    { "aria-label": "Answers", "aria-live": "polite" },
    parts.empty("The answer will appear here."),
  );

  const point = (/** @type {number} */ line) => {
    const lines = box.value.split("\n");
    const start = lines.slice(0, line).reduce((sum, it) => sum + it.length + 1, 0);
    box.focus();
    box.setSelectionRange(start, start + (lines[line]?.length ?? 0));
    box.scrollTop = (box.scrollHeight * (line - 3)) / lines.length;
  };
  const submit = () => {
    remember({ cluster: cluster.value });
    draft.wasAsked = true;
    fill(outdated);
    fill(output, outdated, parts.later(answer(box.value.split("\n"), (text) => ask(text, cluster.value), point)));
  };
  const trySample = button("Try a sample", () => {
    box.value = sample;
    keep();
    submit();
  });
  function keep() {
    Object.assign(draft, { text: box.value, namespace: namespace.value.trim() });
    numbers.textContent = box.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n");
    // It would replace what was typed.
    trySample.hidden = box.value.trim() !== "";
  }
  const input = form(
    "manifest",
    submit,
    el("div", "numbered", numbers, box),
    el("div", "row", el("label", "", "Cluster", cluster), el("label", "", "Namespace", namespace)),
    more,
    el("div", "row", el("button", "primary", verb), trySample, el("span", "faint end", "Ctrl+Enter")),
  );
  input.addEventListener("input", ({ target }) => {
    keep();
    if (target === cluster && draft.wasAsked && box.value.trim()) submit();
    else
      fill(
        outdated,
        parts.notice("doubtful", "Out of date", `this is about what you had before. Press ${verb} again.`),
      );
  });
  box.addEventListener("scroll", () => numbers.scrollTo(0, box.scrollTop));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) input.requestSubmit();
  });
  keep();
  if (draft.wasAsked && box.value.trim()) submit();
  return el("div", "split", input, output);
}
