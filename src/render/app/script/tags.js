// A ticket's status and tags, in words.
import { badge } from "./parts.js";
import { amountOf, amountsOf, titleOf } from "./words.js";

/** @type {Record<string, Tone>} */
const STATUS_TONES = {
  paid: "good",
  payable: "info",
  in_flight: "info",
  awaiting_approval: "caution",
  outcome_unknown: "caution",
  blocked: "bad",
  conflicted: "bad",
};

/** The `is:` tags. */
export const GROUPS = new Map([
  ["waiting", "Waiting"],
  ["blocked", "Had a block"],
  ["allowed", "Allowed"],
  ["violating", "Broke a rule"],
  ["alerted", "Alerts"],
  ["outside", "Made outside"],
  ["watched", "Watched"],
  ["shadowed", "Paid in shadow mode"],
]);

/** The other families of tags. */
export const FAMILIES = new Map([
  ["status", "Status"],
  ["awaits", "Waits for"],
  ["intent", "Next step"],
  ["waiting", "Held now by"],
  ["blocked", "Was blocked for"],
  ["violation", "Rule broken"],
  ["alert", "Alert"],
  ["watched", "Watch rule"],
  ["shadowed", "Paid in shadow mode despite"],
]);

/** @param {string} tag */
export function tagParts(tag) {
  const [family, ...name] = tag.split(":");
  return { family, name: name.join(":") };
}

/** @param {string} tag */
export function tagWords(tag) {
  const { family, name } = tagParts(tag);
  return (family === "is" && GROUPS.get(name)) || `${FAMILIES.get(family) ?? family}: ${titleOf(name)}`;
}

/**
 * @param {Row} row
 * @param {string} family
 */
export function namesIn(row, family) {
  return row.tags.map(tagParts).flatMap((tag) => (tag.family === family ? tag.name : []));
}

/** @param {Row} row */
export const statusBadge = ({ status }) => badge(STATUS_TONES[status] ?? "plain", titleOf(status));

/**
 * A status such as `resolved` does not say whether money left, or how much.
 * @param {Row} row
 */
export function paidBadge(row) {
  const paid = amountsOf(row.paid ?? {}).join(", ");
  if (paid && paid !== amountOf(row)) return badge("caution", `${paid} paid`);
  return paid && row.status !== "paid" && badge("good", "Paid");
}

/**
 * The status, and whatever else about the ticket someone should not miss.
 * @param {Row} row
 */
export function badgesOf(row) {
  const has = (/** @type {string} */ tag) => row.tags.includes(tag);
  return [
    statusBadge(row),
    paidBadge(row),
    namesIn(row, "violation").map((name) => badge("bad", titleOf(name))),
    namesIn(row, "alert").map((name) => badge("caution", titleOf(name))),
    has("intent:reconcile") && row.status !== "outcome_unknown" && badge("caution", "To reconcile"),
    has("intent:follow_up") && badge("caution", "Still owed"),
    has("is:outside") && badge("plain", "Made outside"),
    has("is:shadowed") && badge("plain", "Shadow mode"),
    has("is:watched") && badge("plain", "Watched"),
  ];
}
