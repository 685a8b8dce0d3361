// What is around every view: the links between them, the choice of a time, and the request for a token.

import { at, go, here, param, reload, to, view } from "./address.js";
import { hasToken, setToken } from "./api.js";
import { button, el, form, link } from "./dom.js";
import { notice } from "./parts.js";
import { moment, seconds, stamp } from "./words.js";

function timePicker() {
  const picked = seconds(param("at"));
  const value = Number.isNaN(picked) ? "" : stamp(Math.floor(picked)).slice(0, 16);
  const input = el("input", { type: "datetime-local", value, required: true });
  const label = el("label", "", el("span", "faint", "As of (UTC)"), input);
  // The end of the minute, so that a snapshot is found by the time that is printed for it.
  return form(
    "time",
    () => go(here({ at: `${input.value.slice(0, 16)}:59.999999Z` })),
    label,
    el("button", "", "Show"),
  );
}

export function header() {
  const cluster = param("cluster");
  /**
   * @param {string} name
   * @param {string} text
   */
  const tab = (name, text) => {
    const href = to(name, { cluster: name && cluster });
    return el("a", { href, "aria-current": view() === name && "page" }, text);
  };
  const tabs = [
    tab("", "Fleet"),
    cluster && [tab("cluster", cluster), tab("history", "History")],
    tab("incidents", "Incidents"),
    tab("place", "Place"),
    tab("check", "Check"),
    tab("what-if", "What if"),
  ];
  const forget = () => {
    setToken(null);
    reload();
  };
  const when = at()
    ? `As it was at ${moment(param("at"))}. `
    : `${moment(param("at"))} is not over yet, so this is now. `;
  return [
    el(
      "div",
      "masthead",
      el("span", "brand", el("img", { src: "assets/icon.svg", alt: "" }), "podberth"),
      el("nav", { "aria-label": "Views" }, tabs),
      timePicker(),
      hasToken() && button("Forget token", forget),
    ),
    seconds(param("at")) >= 0 && el("p", "past", when, link(here({ at: "" }), "Back to now")),
  ];
}

/**
 * @param {string} title
 * @param {string} why The server's words about the token that it was given.
 */
export function tokenForm(title, why) {
  const input = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "[ -~]*[!-~][ -~]*",
  });
  const submit = () => {
    setToken(input.value.trim().replace(/^(authorization:\s*)?(bearer\s+)?/i, ""));
    reload();
  };
  return form(
    "card token",
    submit,
    el("h1", "", title),
    el("p", "faint", "A read token is enough. It is kept in this tab only, until you close it."),
    why && notice("bad", "Refused", why),
    el("label", "", "Token", input),
    el("button", "primary", "Continue"),
  );
}
