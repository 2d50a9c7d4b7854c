// What a reviewer can do with a request. Each action is bound to the version that was on the screen.
import { app, may, preference } from "./app.js";
import { announce, confirmAction, field, picker } from "./dialog.js";
import { h } from "./dom.js";
import { button, facts } from "./parts.js";
import { request, ticketPath } from "./server.js";
import { amountOf, isZero, sentence, unitsOf } from "./words.js";

/**
 * @param {Review} review
 * @param {"approve" | "reject" | "revoke"} action
 * @param {{title: string, about: string, verb: string, look?: string, first?: Child}} question
 */
function askReviewer(review, action, { about, first, ...question }) {
  const { ticket, version, customer, order, roles } = review;
  const nameBox = h("input", { name: "reviewer", required: true, value: preference("reviewer") });
  const noteBox = h("textarea", { name: "note", rows: 2, required: action === "reject" });
  const content = [
    h("p.faint", {}, about),
    facts([
      ["Ticket", ticket],
      ["Asked for", amountOf(review)],
      ["Customer", customer],
      ["Order", order],
    ]),
    first,
    app.session.kinds === null && field("Your name", nameBox),
    action !== "revoke" && roles.length > 1 && field("Your role", picker("role", roles)),
    field(action === "reject" ? "Why are you rejecting it?" : "Note (optional)", noteBox),
  ];
  confirmAction({ ...question, content }, async ({ amount, note, reviewer, role = roles[0] }) => {
    if (amount !== undefined) checkLowerAmount(amount, review);
    if (action === "reject" && !note) throw new Error("Give a reason for the rejection.");
    if (reviewer) preference("reviewer", reviewer);
    const body = {
      action,
      version,
      amount,
      reviewer,
      note: note || undefined,
      role: action === "revoke" ? undefined : role,
    };
    announce((await request(`${ticketPath(ticket)}/reviews`, "POST", body)).message);
  });
}

/**
 * @param {string} amount
 * @param {Review} review
 */
function checkLowerAmount(amount, review) {
  if (!/^\d+(\.\d{1,8})?$/.test(amount)) throw new Error("Write the amount in digits, with a point and no commas.");
  if (isZero(amount)) throw new Error("The amount must be above zero. To pay nothing, reject the request.");
  if (unitsOf(amount) >= unitsOf(review.amount)) throw new Error(`The amount must be less than ${amountOf(review)}.`);
}

/** @param {Review} review */
function approve(review) {
  const about = "Your approval holds for this request only. If its terms change, it needs a new one.";
  askReviewer(review, "approve", { title: `Approve ${amountOf(review)}?`, about, verb: "Approve" });
}

/** @param {Review} review */
function approveLess(review) {
  const box = h("input", { name: "amount", inputmode: "decimal", required: true, autocomplete: "off" });
  const about = "The lower amount takes the place of the request, with your approval.";
  const first = field(`Amount to approve, in ${review.currency}`, box);
  askReviewer(review, "approve", { title: "Approve a lower amount", about, first, verb: "Approve this amount" });
}

/** @param {Review} review */
function reject(review) {
  const about = "This request can then never be paid. The requester may make a new one.";
  askReviewer(review, "reject", { title: `Reject ${amountOf(review)}?`, about, verb: "Reject", look: "danger" });
}

/** @param {Review} review */
function takeBack(review) {
  const about = "The refund will wait for approval again. A payout that was already allowed is not stopped.";
  askReviewer(review, "revoke", { title: "Take back your approval?", about, verb: "Take it back", look: "danger" });
}

/** @param {Review} review */
export function reviewButtons(review) {
  const isTheirTurn = review.roles.length > 0;
  const buttons = [
    isTheirTurn && may("approval.granted") && button("Approve", () => approve(review), "primary"),
    isTheirTurn && may("approval.reduced") && button("Approve less", () => approveLess(review)),
    isTheirTurn && may("approval.rejected") && button("Reject", () => reject(review)),
    review.can_take_back && may("approval.revoked") && button("Take back", () => takeBack(review)),
  ];
  const obstacle = review.obstacle && app.session.roles.length > 0 && h("p.faint", {}, sentence(review.obstacle));
  const group = { role: "group", "aria-label": `Review ${review.ticket}` };
  return (buttons.some(Boolean) || obstacle) && h("div.buttons.review", group, buttons, obstacle);
}
