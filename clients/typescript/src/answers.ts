// What the gate answers. Amounts are decimal strings.

/** Why a payout is blocked. Match on `reason`, since the wording of `message` may change. */
export interface Reason {
  reason: string;
  message: string;
}

/** The answer to an observation. Pay only if `proceed` is true. */
export interface Answer {
  proceed: boolean;
  replayed: boolean;
  records: (
    | { type: "decision"; ticket: string; attempt: string; verdict: "allow" | "block"; reasons: Reason[] }
    | { type: "violation"; ticket: string; invariant: string; reason: string; message?: string }
  )[];
  warnings?: string[];
}

/** Where a refund stands. The last four fields are absent until a refund is requested on it. */
export interface Ticket {
  ticket: string;
  status: string;
  intents: string[];
  reasons?: Reason[];
  alerts?: { alert: string; message: string }[];
  unsettled_attempts: { attempt: string; state: "open" | "unknown" | "paid" }[];
  version?: string;
  order?: string;
  amount?: string;
  currency?: string;
}

/** Who paid for an order and how, and what is left to refund in each currency. */
export interface Order {
  balances: { currency: string; total: string; left: string }[];
  payer: string | null;
  methods: string[];
  /** Those of the order's ids that payouts were asked under. */
  ids: string[];
  /** Its unresolved tickets with their current terms, and the higher amounts that a reviewer has reduced. */
  tickets: { ticket: string; order: string; amount: string; currency: string; reduced_from: string[] }[];
  more_tickets: boolean;
}
