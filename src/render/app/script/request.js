// What a reviewer needs to know of a request: its terms, its approvals, earlier refunds and the agent's fields.
import { h, lines } from "./dom.js";
import { facts, searchLink, ticketLink } from "./parts.js";
import { paidBadge, statusBadge } from "./tags.js";
import { amountOf, amountsOf, dayOf, momentOf, titleOf } from "./words.js";

const TERMS = ["ticket", "customer", "order", "amount", "currency", "version"];
const APPROVAL_STATES = { given: "", expired: "expired", taken_back: "taken back", other_version: "for other terms" };

/**
 * @param {Review} review
 * @returns {[string, Child][]}
 */
export function reductionOf({ reduction, currency }) {
  if (!reduction) return [];
  return [
    ["Asked for", amountOf({ amount: reduction.asked, currency })],
    ["Reduced by", [h("bdi", {}, reduction.reviewer), ` as ${reduction.role}`]],
  ];
}

/** @param {Review} review */
export function changesOf({ changed_fields, fields }) {
  const changes = changed_fields.map(([name, was]) => {
    const now = fields.find((field) => field[0] === name)?.[1];
    const [earlier, latest] = [was, now].map((text) =>
      typeof text === "string" ? h("q", {}, lines(text)) : "not sent",
    );
    return h(
      "p",
      {},
      h("b", {}, h("bdi", {}, titleOf(name)), " has changed."),
      " It was ",
      earlier,
      ", and is now ",
      latest,
      ".",
    );
  });
  return changes.length > 0 && h("div.notice.changes", {}, changes);
}

/** @param {Review} review */
export function termsOf(review) {
  const { customer, order, requester, order_paid, version } = review;
  return facts([
    ...reductionOf(review),
    ["Customer", customer && searchLink(customer)],
    ["Order", order && searchLink(order)],
    ["Paid for the order", order && (amountsOf(order_paid).join(", ") || h("span.faint", {}, "Not known"))],
    ["Asked by", requester],
    ["Version", version !== "1" && version],
  ]);
}

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const part = (title, ...content) => h("div.part", { "data-key": title }, h("h3", {}, title), content);

/** @param {Approval} approval */
function approvalLine({ reviewer, role, at, state, reduced }) {
  const remarks = [`as ${role}`, reduced && "for less", at && momentOf(at)].filter(Boolean).join(", ");
  const lapse = APPROVAL_STATES[state];
  return h("li", {}, h("bdi", {}, reviewer), h("span.faint", {}, remarks), lapse && h("span.badge.caution", {}, lapse));
}

/**
 * @param {Row} row
 * @param {string} relation
 */
function earlierLine(row, relation) {
  const where = h("span.faint", {}, [relation, row.since && dayOf(row.since)].filter(Boolean).join(", "));
  return h(
    "li",
    { "data-key": row.ticket },
    ticketLink(row.ticket),
    h("b", {}, amountOf(row)),
    paidBadge(row) || statusBadge(row),
    where,
  );
}

/** @param {Review} review */
export function backgroundOf(review) {
  const { approvals, earlier, customer, order } = review;
  const isShownElsewhere = (/** @type {[string, string]} */ [name, text]) =>
    TERMS.includes(name) || (name === "requester" && text === review.requester);
  const fields = review.fields.filter((field) => !isShownElsewhere(field));
  const isLater = (/** @type {Row} */ row) => Date.parse(row.since ?? "") > Date.parse(review.since ?? "");
  const hasLater = [...earlier.order, ...earlier.customer].some(isLater);
  const onOrder = new Set(earlier.order.map((row) => row.ticket));
  const others = [
    ...earlier.order.map((row) => earlierLine(row, "same order")),
    ...earlier.customer.filter((row) => !onOrder.has(row.ticket)).map((row) => earlierLine(row, "same customer")),
  ];
  const more = earlier.more && h("p.faint", {}, "There are more. See ", searchLink(customer ?? order ?? ""), ".");
  const none = h("p.faint", {}, customer ? "None for this order or customer." : "None for this order.");
  const sent = facts(fields.map(([name, text]) => [titleOf(name), lines(text)]));
  return h(
    "div.background",
    {},
    fields.length > 0 && part("Sent with the request", sent),
    order &&
      part(hasLater ? "Other refunds" : "Earlier refunds", others.length ? h("ul.lines", {}, others) : none, more),
    approvals.length > 0 && part("Approvals", h("ul.lines", {}, approvals.map(approvalLine))),
  );
}
