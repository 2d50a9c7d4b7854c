// The gate's HTTP interface.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { Answer, Order, Ticket } from "./answers.js";
import { GateError, messageOf } from "./errors.js";

const POLL_MS = 500;
const FIRST_PAUSE_MS = 100;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface GateOptions {
  /** The default is COUNTERSIGN_URL, else http://127.0.0.1:8640. */
  url?: string;
  /** The default is COUNTERSIGN_TOKEN. */
  token?: string;
  /** It counts only if the token has none. The default is `agent`. */
  requester?: string;
  timeoutMs?: number;
  retries?: number;
  /** Allows plain HTTP to another machine. */
  allowHttp?: boolean;
  /** Gets the gate's warnings, violations, and outcomes that could not be reported. The default is `console.warn`. */
  warn?: (message: string) => void;
}

/** A client of one gate, with one token. */
export class Gate {
  readonly url: string;
  readonly warn: (message: string) => void;
  readonly #token: string;
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #defaultRequester: string;
  #requester?: string;

  constructor(options: GateOptions = {}) {
    this.url = (options.url || process.env.COUNTERSIGN_URL || "http://127.0.0.1:8640").replace(/\/+$/, "");
    this.#defaultRequester = options.requester ?? "agent";
    this.warn = options.warn ?? ((message) => console.warn(`countersign: ${message}`));
    this.#token = (options.token ?? process.env.COUNTERSIGN_TOKEN ?? "").trim();
    this.#timeoutMs = options.timeoutMs ?? 20_000;
    this.#retries = options.retries ?? 3;
    if (!/^https?:\/\//.test(this.url)) throw new TypeError("the gate's URL must look like https://gate.example.com");
    const { protocol, hostname } = new URL(this.url);
    if (protocol === "http:" && !options.allowHttp && !LOOPBACK.test(hostname)) {
      throw new TypeError("plain HTTP would show the token to the network; use https, or pass allowHttp");
    }
    if (!/^[ -~]*$/.test(this.#token)) throw new TypeError("the token has characters that no token has");
  }

  /** States one observation of any kind, a policy's own included. A retry sends the same id. */
  async observe(kind: string, payload: object, envelope: { id?: string; at?: string } = {}): Promise<Answer> {
    const body = JSON.stringify({ id: envelope.id ?? randomUUID(), at: envelope.at, kind, payload }, exactOnly);
    const answer = await this.#request<Answer>("/v1/observations", "records", body);
    for (const warning of answer.warnings ?? []) this.warn(`${kind}: ${warning}`);
    return answer;
  }

  /** Where the ticket stands, or undefined if there is no such ticket. */
  ticket(ticket: string): Promise<Ticket | undefined> {
    return unlessMissing(this.#ticket(ticket));
  }

  /** What is left to refund, or undefined if the gate has not heard of the order. */
  order(order: string): Promise<Order | undefined> {
    return unlessMissing(this.#request<Order>(`/v1/orders/${encodeURIComponent(order)}`, "balances"));
  }

  /** The name under which this client asks for refunds. */
  async requester(): Promise<string> {
    type Caller = { requester: string | null; currencies: string[] };
    this.#requester ??= (await this.#request<Caller>("/v1/caller", "currencies")).requester ?? this.#defaultRequester;
    return this.#requester;
  }

  /** The ticket once it no longer awaits approval, or as it stands after `timeoutMs`. */
  async waitForApproval(ticket: string, timeoutMs: number): Promise<Ticket> {
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      const standing = await this.#ticket(ticket);
      if (standing.status !== "awaiting_approval" || performance.now() >= deadline) return standing;
      await sleep(POLL_MS);
    }
  }

  #ticket(ticket: string): Promise<Ticket> {
    return this.#request<Ticket>(`/v1/tickets/${encodeURIComponent(ticket)}`, "intents");
  }

  /** `list` is a member that the answer must have, which tells it from some other server's. */
  async #request<T>(path: string, list: keyof T, body?: string): Promise<T> {
    for (let retry = 0; ; retry++) {
      try {
        const answer = (await this.#requestOnce(path, body)) as T | null;
        if (!answer || !Array.isArray(answer[list])) throw new GateError("the gate's answer cannot be read");
        return answer;
      } catch (error) {
        if (!(error instanceof GateError && error.isPassing) || retry >= this.#retries) throw error;
      }
      await sleep(FIRST_PAUSE_MS * 2 ** retry);
    }
  }

  async #requestOnce(path: string, body?: string): Promise<unknown> {
    const headers: Record<string, string> = { "Content-Type": "application/json" };
    if (this.#token) headers.Authorization = `Bearer ${this.#token}`;
    const signal = AbortSignal.timeout(this.#timeoutMs);
    let status: number, text: string;
    try {
      const method = body ? "POST" : "GET";
      const response = await fetch(this.url + path, { method, body, headers, signal, redirect: "manual" });
      status = response.status;
      text = await response.text();
    } catch (error) {
      throw new GateError(`no answer from the gate: ${messageOf((error as Error).cause ?? error)}`);
    }
    const answer = parse(text);
    if (status === 200) return answer;
    throw new GateError(`the gate answered ${status}: ${answer?.error ?? text.slice(0, 200)}`, status);
  }
}

function parse(text: string): { error?: string } | null {
  try {
    return JSON.parse(text) as { error?: string } | null;
  } catch {
    return null;
  }
}

async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof GateError && error.status === 404) return undefined;
    throw error;
  }
}

function exactOnly(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw new TypeError(`\`${key}\` is a float, which is not exact; give a string`);
  }
  return value;
}
