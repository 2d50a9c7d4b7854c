// Amounts, times and names as people read them. An amount is never a float.
import { app } from "./app.js";

const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
/** The product's own first words. Any other may be someone's name or an id, whose case must stay. */
const OPENING_WORD = new RegExp(
  "^(an?|the|no|not|it|its|this|that|with|what|all|every|payouts?|attempt|order|version|ticket|approval|budget|" +
    "refunds?|ask|wait|call|result|failed|could|someone|receipt|fraud|dispute|customer|capture|there|rejection|assertion) ",
);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const phrase = (text) => (OPENING_WORD.test(text) ? capitalised(text) : text);

/** @param {string} text */
export const sentence = (text) => phrase(/[.!?]$/.test(text) ? text : `${text}.`);

/**
 * Plain words for the name of a reason, status, intent, alert or rule.
 * @param {string} name
 */
export function titleOf(name) {
  return capitalised(Object.hasOwn(app.session.titles, name) ? app.session.titles[name] : name.replace(/[_-]+/g, " "));
}

/** @param {string | number} figure */
export const grouped = (figure) => String(figure).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {{amount?: string, currency?: string}} of */
export const amountOf = ({ amount, currency }) => (amount ? `${grouped(amount)} ${currency}` : "");

/** @param {Money} money */
export const amountsOf = (money) => Object.entries(money).map(([currency, amount]) => amountOf({ amount, currency }));

/** @param {string} amount */
export const isZero = (amount) => !/[1-9]/.test(amount);

/** @param {string} amount */
const decimalsOf = (amount) => amount.split(".")[1]?.length ?? 0;

/** An amount as a whole number, in a unit that is smaller than any currency's. */
export function unitsOf(amount = "0", decimals = 8) {
  return BigInt(amount.replace(".", "") + "0".repeat(decimals - decimalsOf(amount)));
}

/**
 * @param {string} one
 * @param {string} other
 */
export function added(one, other) {
  const decimals = Math.max(decimalsOf(one), decimalsOf(other));
  const digits = String(unitsOf(one, decimals) + unitsOf(other, decimals)).padStart(decimals + 1, "0");
  return decimals ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
}

/** @param {string} time */
export const dayOf = (time) => (Number.isNaN(Date.parse(time)) ? time : DAY.format(new Date(time)));

/** @param {string} time */
export const clockOf = (time) => /T(\d\d:\d\d:\d\d)/.exec(time)?.[1] ?? "";

/** @param {string} time */
export const momentOf = (time) => `${dayOf(time)}, ${clockOf(time).slice(0, 5)} UTC`;

/**
 * @param {string} since
 * @param {string} now
 */
export function ageOf(since, now) {
  const minutes = Math.floor((Date.parse(now) - Date.parse(since)) / 60_000);
  if (!(minutes >= 1)) return "under 1 min";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : counted(Math.floor(minutes / (24 * 60)), "day");
}

/**
 * As a search compares it: without case or accents.
 * @param {string} text
 */
export function searchable(text) {
  if (/^[ -~]*$/.test(text)) return text.trim().toLowerCase();
  return text.trim().toLowerCase().toUpperCase().toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
}
