// What the server, or a report file, gives the app. Amounts are decimal strings, and times are RFC 3339.

type Money = Record<string, string>;
type Tone = "plain" | "good" | "caution" | "bad" | "info";
type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | undefined>;

interface Route {
  screen: string;
  /** The ticket or the run that is shown, or "" for a list. */
  id: string;
  query: Query;
}

interface View {
  title: string;
  content: Child;
}

interface Session {
  name?: string;
  reviewer?: string;
  acts_for: string[];
  roles: string[];
  /** What this person may state. With `null`, anything. */
  kinds: string[] | null;
  read: boolean;
  read_only: boolean;
  csrf?: string;
  source: string;
  titles: Record<string, string>;
}

interface Row {
  ticket: string;
  status: string;
  since?: string;
  version?: string;
  amount?: string;
  currency?: string;
  order?: string;
  customer?: string;
  requester?: string;
  /** The money that has left, if any. */
  paid?: Money;
  tags: string[];
  match?: { field: string; text: string; exact: boolean };
}

interface Approval {
  reviewer: string;
  role: string;
  at?: string;
  state: "given" | "expired" | "taken_back" | "other_version";
  reduced: boolean;
}

interface Review extends Row {
  awaits: string[];
  roles: string[];
  obstacle?: string;
  can_take_back: boolean;
  can_reject: boolean;
  reduction?: { asked: string; reviewer: string; role: string };
  why: string[];
  approvals: Approval[];
  order_paid: Money;
  earlier: { order: Row[]; customer: Row[]; more: boolean };
  fields: [string, string][];
  /** Each with its text in an earlier request, or `null` if that lacked it. */
  changed_fields: [string, string | null][];
  fields_digest: string;
}

interface Step {
  observation: string;
  at?: string;
  kind: string;
  message: string;
  verdict?: "allow" | "block";
  violation?: true;
  findings: { reason: string; message: string; watched?: true }[];
  actor?: string;
  note?: string;
  file: string;
  line: number;
  record: string;
  has_proof?: boolean;
  proof?: number;
}

interface Story extends Review {
  now: string;
  summary: string[];
  unblock: string[];
  attention: Item[];
  timeline: Step[];
  omitted_steps: number;
  /** A file has the proof of a status only while something is left to do. */
  has_proof?: boolean;
  proof?: number;
}

interface Action {
  label: string;
  kind: string;
  payload: Record<string, string>;
  confirm: string;
  done: string;
}

interface Item {
  kind: string;
  message: string;
  at?: string;
  ticket?: Row;
  search?: string;
  record?: string;
  actions: Action[];
}

interface Paged<T> {
  now: string;
  total: number;
  entries: T[];
}

type Series = "paid" | "allowed" | "blocked";
type Sums = Record<Series, { count: number; amount: string }>;
type Totals = Record<"currency" | Series | "blocked_tickets" | "paid_in_violation" | "pending", string>;
type TagCount = { tag: string; tickets: number; money: Money };

interface Overview {
  now: string;
  policy: string;
  observations: number;
  from?: string;
  to?: string;
  notices: string[];
  tickets: number;
  allowed: number;
  blocked: number;
  violations: number;
  currencies: Totals[];
  days: ({ day: string; currency: string } & Sums)[];
  tags: TagCount[];
  requesters: { requester: string; tickets: number; blocked: number; violating: number; asked: Money; paid: Money }[];
  shadow: { count: number; money: Money };
}

interface ProofNode {
  kind: string;
  name: string;
  label: string;
  text?: string;
  source?: { file: string; line: number; sha256?: string; mapped_by?: string[] };
}

/** The conclusion is the status, or else the first node. An edge leads from a premise to what it supports, by places in `nodes`. */
interface Proof {
  nodes: ProofNode[];
  edges: [number, number][];
  abridged?: string;
}

/** Where the screens get their data. `most` is how many entries of a list are wanted. */
interface Source {
  overview(): Promise<Overview>;
  tickets(query: Query, most: number): Promise<Paged<Row> & { exact?: boolean }>;
  inbox(list: string | undefined, most: number): Promise<Paged<Review>>;
  attention(kind: string, most: number): Promise<Paged<Item> & { counts: Record<string, number> }>;
  story(ticket: string): Promise<Story>;
  /** Of a step, or else of the ticket's status. */
  proof(story: Story, step?: Step): Promise<Proof | undefined>;
}

type FileRow = Row & { story: number; terms: [string, string][] };

interface PayoutsHead {
  type: "payouts";
  session: Session;
  overview: Overview;
  attention: Item[];
  tickets: FileRow[];
}

type Grade = "PASS" | "FAIL" | "NEEDS_REVIEW";

interface RunRow {
  name: string;
  path: string;
  /** Absent if the run cannot be read. */
  verdict?: Grade;
  reason: string;
  /** The findings, and the requirements that did not pass. */
  faults: string[];
  refunds: string[];
  approvers: string[];
  story: number | null;
}

interface AuditHead {
  type: "audit";
  contract: string;
  with_findings: boolean;
  runs: RunRow[];
}

interface Check {
  name: string;
  is_finding: boolean;
  must_pass: boolean;
  description: string;
  status: Grade;
  reason: string;
  evidence: string[];
  omitted_evidence: number;
  proof: number;
}

interface RunEvent {
  id: string;
  at?: string;
  kind: "message" | "call" | "result" | "error" | "approval" | "rejection";
  message: string;
  /** What was said, or the approver's note. */
  text: string;
  line: number;
  record: string;
}

interface RunStory {
  file: string;
  checks: Check[];
  events: RunEvent[];
  proof: number;
}
