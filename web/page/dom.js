// Builds elements. A string is always added as text, so nothing from a cluster can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Children} Child */
/** @typedef {Child[]} Children */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [typeof child === "number" ? child.toLocaleString("en") : child];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | boolean | undefined>} attributes Or just the class.
 * @param {Children} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Element} parent
 * @param {Children} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/**
 * @param {string} href
 * @param {Children} children
 */
export function link(href, ...children) {
  return el("a", { href }, children);
}

/**
 * @param {string} label
 * @param {(button: HTMLButtonElement) => unknown} action
 */
export function button(label, action) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", () => action(element));
  return element;
}

/**
 * @param {string} className
 * @param {() => unknown} submit
 * @param {Children} children
 */
export function form(className, submit, ...children) {
  const element = el("form", className, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/**
 * @param {string[]} headings One that starts with ">" is of a column of numbers.
 * @param {HTMLTableRowElement[]} rows
 * @param {string} className
 */
export function table(headings, rows, className = "") {
  const heading = (/** @type {string} */ text) =>
    el("th", { scope: "col", class: text.startsWith(">") && "number" }, text.replace(/^>/, ""));
  // On a phone a row may become a card, in which each cell has its own heading.
  for (const cell of rows.flatMap((row) => [...row.cells]))
    cell.dataset.label = headings[cell.cellIndex]?.replace(/^>/, "");
  const head = el("thead", "", el("tr", "", headings.map(heading)));
  return el("div", "card scrolls", el("table", className, head, el("tbody", "", rows)));
}

/**
 * @param {Child[]} items
 * @param {string} separator
 * @returns {Children}
 */
export function joined(items, separator = ", ") {
  return items.filter((item) => nodes(item).length > 0).map((item, at) => [at > 0 && separator, item]);
}

/**
 * @template T, Out
 * @param {T[] | undefined} items
 * @param {(items: T[]) => Out} show
 */
export function ifAny(items, show) {
  return items?.length ? show(items) : undefined;
}
