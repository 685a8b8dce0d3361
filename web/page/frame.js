// What is around every view: the links between them, the choice of a time, and the request for a token.

import { go, here, param, to, view } from "./address.js";
import { hasToken, setToken } from "./api.js";
import { button, el, form, link } from "./dom.js";
import { notice } from "./parts.js";
import { moment, seconds, stamp } from "./words.js";

function reload() {
  dispatchEvent(new PopStateEvent("popstate"));
}

function timePicker() {
  const picked = seconds(param("at"));
  const value = Number.isNaN(picked) ? "" : stamp(picked).slice(0, 16);
  const input = el("input", { type: "datetime-local", value, required: true });
  const label = el("label", "", el("span", "faint", "As of (UTC)"), input);
  return form("time", () => go(here({ at: `${input.value}:00Z` })), label, el("button", "", "Show"));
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
    tab("place", "Place a manifest"),
  ];
  const forget = () => {
    setToken(null);
    reload();
  };
  return [
    el(
      "div",
      "masthead",
      el("span", "brand", el("img", { src: "assets/icon.svg", alt: "" }), "podberth"),
      el("nav", { "aria-label": "Views" }, tabs),
      timePicker(),
      hasToken() && button("Forget token", forget),
    ),
    param("at") && el("p", "past", `As it was at ${moment(param("at"))}. `, link(here({ at: "" }), "Back to now")),
  ];
}

/** @param {string} why The server's words. */
export function tokenForm(why) {
  const input = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
  });
  const submit = () => {
    setToken(input.value.trim());
    reload();
  };
  const wasRefused = hasToken();
  setToken(null);
  return form(
    "card token",
    submit,
    el("h1", "", "This server needs a token"),
    el("p", "faint", "A read token is enough. It is kept in this tab only, until you close it."),
    wasRefused && notice("bad", "Refused", why),
    el("label", "", "Token", input),
    el("button", "primary", "Continue"),
  );
}
