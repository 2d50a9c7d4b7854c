// The data of a gate, or of `countersign studio`, over HTTP.
import { app } from "./app.js";
import { queryText } from "./route.js";

const LARGEST_PAGE = 200;
const PATIENCE_MS = 30_000;

export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no answer
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path under `/v1/`. It is relative, so that a proxy may serve the app under a prefix.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(path, method = "GET", body) {
  // A browser prints as soon as `beforeprint` is handled, so a whole list must then be fetched by blocking.
  const isBlocking = app.isPrinting;
  const exchange = new XMLHttpRequest();
  exchange.open(method, `v1/${path}`, !isBlocking);
  if (!isBlocking) exchange.timeout = PATIENCE_MS;
  if (method !== "GET") exchange.setRequestHeader("Content-Type", "application/json");
  if (method !== "GET" && app.session.csrf) exchange.setRequestHeader("X-CSRF-Token", app.session.csrf);
  await new Promise((resolve) => {
    exchange.onloadend = exchange.onerror = resolve;
    exchange.send(body && JSON.stringify(body));
  }).catch(() => {});
  const { status } = exchange;
  const answer = parsed(exchange.responseText);
  if (status === 204 || (status === 200 && answer)) return answer;
  if (status === 401 && !path.startsWith("session")) dispatchEvent(new Event("sessionend"));
  const fallback = status ? `The server's answer (${status}) cannot be read.` : "The server does not answer.";
  throw new RequestError(answer?.error?.replace(/^field `(\w+)`: /, "Check the $1: ") ?? fallback, status);
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * The first `most` entries of a list, from as many pages as that takes.
 * @param {string} path
 * @param {Query} query
 * @param {number} most
 */
async function firstOf(path, query, most, member = "tickets") {
  const entries = [];
  for (let after; ;) {
    const limit = String(Math.min(LARGEST_PAGE, most - entries.length));
    const page = await request(path + queryText({ ...query, limit, after }));
    entries.push(...page[member]);
    after = page.next;
    if (!after || entries.length >= most) return { ...page, entries };
  }
}

/** @param {string} ticket */
export const ticketPath = (ticket) => `tickets/${encodeURIComponent(ticket)}`;

/** @type {Source} */
export const serverSource = {
  overview: () => request("overview"),
  tickets: (query, most) => firstOf("tickets", query, most),
  inbox: (list, most) => firstOf("inbox", { list }, most),
  async attention(kind, most) {
    const list = await firstOf("attention", { kind }, most, "items");
    return { ...list, total: list.counts[kind] ?? 0 };
  },
  story: (ticket) => request(`${ticketPath(ticket)}/story`),
  async proof(story, step) {
    const subject = step ? `observations/${encodeURIComponent(step.observation)}` : ticketPath(story.ticket);
    /** @type {{graph: {nodes: (ProofNode & {id: string})[], edges: {from: string, to: string}[]}, abridged?: string}} */
    const { graph, abridged } = await request(`${subject}/explanation`);
    const places = new Map(graph.nodes.map(({ id }, place) => [id, place]));
    const placeOf = (/** @type {string} */ id) => places.get(id) ?? -1;
    return { nodes: graph.nodes, edges: graph.edges.map(({ from, to }) => [placeOf(from), placeOf(to)]), abridged };
  },
};
