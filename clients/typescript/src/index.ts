export type { Answer, Order, Reason, Ticket } from "./answers.js";
export { approvalOf } from "./approval.js";
export { Blocked, CountersignError, Failed, GateError, OutcomeUnknown } from "./errors.js";
export { Gate, type GateOptions } from "./gate.js";
export { currentPayout, guard, type GuardOptions } from "./guard.js";
export { Paid } from "./outcome.js";
export type { Payout, Refund } from "./refund.js";
