// What a reviewer can do with a request. Each action is bound to the version and the fields that were on the screen.
import { app, may, preference } from "./app.js";
import { announce, confirmAction, field, picker } from "./dialog.js";
import { h } from "./dom.js";
import { button, facts } from "./parts.js";
import { changesOf, reductionOf } from "./request.js";
import { request, ticketPath } from "./server.js";
import { amountOf, isZero, sentence, unitsOf } from "./words.js";

const TYPING_MS = 250;

/**
 * @param {Review} review
 * @param {"approve" | "reject" | "revoke"} action
 * @param {{title: string, about: string, verb: string, look?: string, first?: Child}} question
 */
function askReviewer(review, action, { about, first, ...question }) {
  const { ticket, version, customer, order, roles, fields_digest } = review;
  const nameBox = h("input", { name: "reviewer", required: true, value: preference("reviewer") });
  const noteBox = h("textarea", { name: "note", rows: 2, required: action === "reject" });
  const content = [
    h("p.faint", {}, about),
    facts([
      ["Ticket", ticket],
      [review.reduction ? "Reduced to" : "Asked for", amountOf(review)],
      ...reductionOf(review),
      ["Customer", customer],
      ["Order", order],
    ]),
    changesOf(review),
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
      fields_digest,
      amount,
      reviewer,
      note: note || undefined,
      role: action === "revoke" ? undefined : role,
    };
    const { message, status } = await request(`${ticketPath(ticket)}/reviews`, "POST", body);
    if (action !== "revoke" || status === "awaiting_approval") return announce(message);
    // The ticket leaves this person's lists, and they may still want to stop it.
    announce(message, "caution", h("a", { href: `#/${ticketPath(ticket)}` }, "Open the ticket"));
  });
}

/**
 * What the gate's engine says would follow from an answer. Nothing is recorded.
 * @param {Review} review
 * @param {{action: string, amount?: string, role?: string}} answer
 * @returns {Promise<string>}
 */
async function foresee({ ticket, version }, answer) {
  const reviewer = app.session.kinds === null ? preference("reviewer") || "you" : undefined;
  return (await request(`${ticketPath(ticket)}/reviews`, "POST", { ...answer, version, reviewer, dry_run: true }))
    .message;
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
  const about =
    "Your approval holds for this request only. If its amount, order, customer or method changes, it needs a new one.";
  askReviewer(review, "approve", { title: `Approve ${amountOf(review)}?`, about, verb: "Approve" });
}

/** @param {Review} review */
function approveLess(review) {
  const box = h("input", { name: "amount", inputmode: "decimal", required: true, autocomplete: "off" });
  const givers = review.approvals.filter(({ state }) => state === "given").map(({ role }) => role);
  const restart = `The approval by ${[...new Set(givers)].join(" and ")} will no longer count. Each role that the lower amount needs must approve it in turn, which can mean you again.`;
  const about = `The lower amount takes the place of the request, with your approval. ${givers.length ? restart : ""}`;
  const outlook = h("p.outlook", { role: "status" });
  box.oninput = async () => {
    const typed = () => /** @type {HTMLInputElement} */ (box).value.trim();
    const amount = typed();
    outlook.replaceChildren();
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    if (amount !== typed() || !box.isConnected) return;
    // A fault in the amount is told when the form is sent.
    const told = await foresee(review, { action: "approve", amount, role: review.roles[0] }).catch(() => "");
    if (amount === typed()) outlook.replaceChildren(told);
  };
  const first = [field(`Amount to approve, in ${review.currency}`, box), outlook];
  askReviewer(review, "approve", { title: "Approve a lower amount", about, first, verb: "Approve this amount" });
}

/** @param {Review} review */
function reject(review) {
  const about =
    "This request can then never be paid. To ask again, the requester must change it or give it a new version.";
  askReviewer(review, "reject", { title: `Reject ${amountOf(review)}?`, about, verb: "Reject", look: "danger" });
}

/** @param {Review} review */
async function takeBack(review) {
  const unknown = "It is not known whether it could still be paid. To be sure to stop the refund, reject it.";
  const first = h("p.notice", {}, await foresee(review, { action: "revoke" }).catch(() => unknown));
  if (document.querySelector("dialog")) return;
  const about = `Your approval will no longer count.${review.reduction ? " The amount stays reduced." : ""}`;
  askReviewer(review, "revoke", {
    title: "Take back your approval?",
    about,
    first,
    verb: "Take it back",
    look: "danger",
  });
}

/** @param {Review} review */
export function reviewButtons(review) {
  const isTheirTurn = review.roles.length > 0;
  const buttons = [
    isTheirTurn && may("approval.granted") && button("Approve", () => approve(review), "primary"),
    isTheirTurn && may("approval.reduced") && button("Approve less", () => approveLess(review)),
    (isTheirTurn || review.can_reject) && may("approval.rejected") && button("Reject", () => reject(review)),
    review.can_take_back && may("approval.revoked") && button("Take back", () => takeBack(review)),
  ];
  const obstacle = review.obstacle && app.session.roles.length > 0 && h("p.faint", {}, sentence(review.obstacle));
  const group = { role: "group", "aria-label": `Review ${review.ticket}` };
  return (buttons.some(Boolean) || obstacle) && h("div.buttons.review", group, buttons, obstacle);
}
