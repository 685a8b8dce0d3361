// Calls the server's RPCs as JSON, with the visitor's token if there is one.

/** @import { Cluster, Responses } from "./v1.js" */

const TOKEN = "podberth-token";
/** In seconds. The server is told to give up a little sooner, so this runs out only if it has frozen. */
const PATIENCE = 45;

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
  const [{ signal }, late] = [visit, new AbortController()];
  const timer = setTimeout(() => late.abort(), 1000 * PATIENCE);
  const response = await fetch(`../podberth.v1.${method}`, {
    method: "POST",
    headers: { ...headers, "grpc-timeout": `${PATIENCE - 5}S` },
    body: JSON.stringify(request),
    signal: AbortSignal.any([signal, late.signal]),
  }).catch(() => undefined);
  // A proxy in between may answer with something else than JSON.
  const body = await response?.json().catch(() => undefined);
  clearTimeout(timer);
  signal.throwIfAborted();
  if (response?.ok && body) return body;
  if (body?.code === "UNAUTHENTICATED") dispatchEvent(new CustomEvent("tokenrefused", { detail: body.message }));
  if (body?.message) throw new Refusal(body);
  if (late.signal.aborted) throw new Refusal({ message: `the server did not answer in ${PATIENCE} seconds` });
  throw new Refusal({
    message: response ? `the server answered with HTTP status ${response.status}` : "the server is out of reach",
  });
}

/** With what the visitor's token limits them to. */
export async function allClusters() {
  /** @type {Cluster[]} */
  const clusters = [];
  for (let pageToken = ""; ; ) {
    const page = await call("AdvisorService/ListClusters", { pageToken });
    clusters.push(...(page.clusters ?? []));
    if (!page.nextPageToken) return { ...page, clusters };
    pageToken = page.nextPageToken;
  }
}
