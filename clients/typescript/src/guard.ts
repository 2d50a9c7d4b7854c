// The wrapper.

import { AsyncLocalStorage } from "node:async_hooks";

import { Failed, messageOf, OutcomeUnknown } from "./errors.js";
import type { Gate } from "./gate.js";
import { type Outcome, Paid, readOutcome } from "./outcome.js";
import { ask, type AskOptions, report } from "./payout.js";
import { checkNoAmount, type Payout, type Refund } from "./refund.js";

export interface GuardOptions<Input, Result> extends AskOptions {
  /** For a call that names none. Without it, the order's only currency. */
  currency?: string;
  /** Members of the input that go to the gate as extra payload fields. */
  fields?: (keyof Input & string)[];
  /** Reads the refund from the input. Without it, the input's members are named like `Refund`'s. */
  terms?: (input: Input) => Refund;
  /** Reads the function's result as `Paid`, `Failed`, or undefined for unknown. */
  outcome?: (result: Result) => Outcome;
}

const running = new AsyncLocalStorage<Payout | undefined>();

/** The payout that the running guarded function is to make. In shadow mode, undefined if the gate was not reached. */
export function currentPayout(): Payout | undefined {
  return running.getStore();
}

/**
 * Makes a function that pays a refund ask the gate first, and report the outcome.
 *
 * The guarded function resolves only if the refund was paid. Otherwise it rejects with `Blocked`, `Failed` or
 * `OutcomeUnknown`. In shadow mode it resolves and rejects as it would without the guard.
 */
export function guard<Input extends object, Rest extends unknown[], Result>(
  gate: Gate,
  pay: (input: Input, ...rest: Rest) => Result | PromiseLike<Result>,
  options: GuardOptions<Input, Result> = {},
): (input: Input, ...rest: Rest) => Promise<Result> {
  return async (given, ...rest) => {
    // The caller could change its object while the gate is asked.
    const input = options.terms || options.shadow ? given : { ...given };
    let payout: Payout;
    try {
      payout = await ask(gate, () => refundOf(input, options), options);
    } catch (error) {
      if (!options.shadow) throw error;
      gate.warn(`shadow mode runs a call that the gate has not recorded: ${messageOf(error)}`);
      return running.run(undefined, pay, input, ...rest);
    }
    if (input !== given) {
      // The provider may think that more is left than the gate allowed, so the function is told the terms.
      (input as Refund).amount ??= payout.amount;
      (input as Refund).currency ??= payout.currency;
    }

    let result: Result;
    try {
      result = await running.run({ ...payout }, pay, input, ...rest);
    } catch (error) {
      await report(gate, payout, error instanceof Failed ? error : undefined);
      if (options.shadow || error instanceof Failed) throw error;
      throw new OutcomeUnknown(payout.ticket, payout.attempt, error);
    }
    const outcome = outcomeOf(gate, result, options.outcome ?? readOutcome);
    await report(gate, payout, outcome);
    if (options.shadow || outcome instanceof Paid) return result;
    throw outcome ?? new OutcomeUnknown(payout.ticket, payout.attempt, result);
  };
}

function refundOf<Input extends object, Result>(input: Input, options: GuardOptions<Input, Result>): Refund {
  // A model writes the input, so it must not choose the payload's fields.
  const refund = options.terms?.(input) ?? { ...(input as Refund), fields: {} };
  const fields = Object.fromEntries((options.fields ?? []).map((name) => [name, input[name] ?? undefined]));
  if (refund.amount == null) {
    checkNoAmount(Object.fromEntries(Object.entries(input).filter(([name]) => !Object.hasOwn(fields, name))));
  }
  return { ...refund, currency: refund.currency ?? options.currency, fields: { ...fields, ...refund.fields } };
}

function outcomeOf<Result>(gate: Gate, result: Result, read: (result: Result) => Outcome): Outcome {
  try {
    const outcome = read(result);
    return outcome instanceof Paid || outcome instanceof Failed ? outcome : undefined;
  } catch (error) {
    if (error instanceof Failed) return error;
    gate.warn(`the result cannot be read, so the outcome is unknown: ${messageOf(error)}`);
    return undefined;
  }
}
