// Calls the server's RPCs as JSON, with the visitor's token if there is one.

/** @import { Cluster, Responses } from "./v1.js" */

const TOKEN = "podberth-token";

export class Refusal extends Error {
  /** @param {{ code?: string, message?: string, reason?: string, metadata?: Record<string, string> }} body */
  constructor(body) {
    super(body.message);
    this.code = body.code ?? "";
    this.reason = body.reason ?? "";
    this.metadata = body.metadata ?? {};
  }
}

let visit = new AbortController();

/** Ends the calls of the view that is being left, which stops the server's work on them too. */
export function beginVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

/** Aborted when the visitor leaves the view. */
export function leaving() {
  return visit.signal;
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

/**
 * @template {keyof Responses} Method
 * @param {Method} method
 * @param {object} request
 * @returns {Promise<Responses[Method]>}
 */
export async function call(method, request) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const { signal } = visit;
  const options = { method: "POST", headers, body: JSON.stringify(request), signal };
  const response = await fetch(`../podberth.v1.${method}`, options).catch(() => undefined);
  // A proxy in between may answer with something else than JSON.
  const body = await response?.json().catch(() => undefined);
  signal.throwIfAborted();
  if (response?.ok && body) return body;
  const message = response ? `the server answered with HTTP status ${response.status}` : "the server is out of reach";
  throw new Refusal(body?.message ? body : { message });
}

export async function allClusters() {
  /** @type {Cluster[]} */
  const all = [];
  let pageToken = "";
  do {
    const page = await call("AdvisorService/ListClusters", { pageToken });
    all.push(...(page.clusters ?? []));
    pageToken = page.nextPageToken ?? "";
  } while (pageToken);
  return all;
}
