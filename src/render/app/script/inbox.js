// The requests that wait for this person's roles, oldest first.
import { app, may } from "./app.js";
import { h } from "./dom.js";
import { age, badge, choices, entriesWanted, heading, listFoot, nothing, ticketLink } from "./parts.js";
import { backgroundOf, changesOf, termsOf } from "./request.js";
import { reviewButtons } from "./review.js";
import { statusBadge } from "./tags.js";
import { amountOf, counted, sentence } from "./words.js";

const FIRST_CARDS = 20;

/**
 * @param {Review} review
 * @param {string} now
 */
function requestCard(review, now) {
  const { ticket, since, awaits, why } = review;
  const title = h("h2", {}, h("span.amount", {}, amountOf(review)), " ", ticketLink(ticket));
  const state = awaits.length ? badge("caution", `Needs ${awaits.join(", ")}`) : statusBadge(review);
  return h(
    "article.panel.request",
    { "data-key": ticket, "aria-label": ticket },
    h("header", {}, title, h("p.state", {}, state, since && h("span.faint", {}, "asked ", age(since, now, " ago")))),
    why.length > 0 && h("p.why", {}, why.map(sentence).join(" ")),
    changesOf(review),
    termsOf(review),
    backgroundOf(review),
    reviewButtons(review),
  );
}

/**
 * @param {Route} route
 * @returns {Promise<View>}
 */
export async function inboxScreen({ query }) {
  const list = await app.source.inbox(query.list, entriesWanted(FIRST_CARDS));
  const { roles } = app.session;
  const waits = `${list.total === 1 ? "waits" : "wait"} for ${roles.length ? `you as ${roles.join(" or ")}` : "approval"}`;
  const [about, empty] = query.list
    ? [`${counted(list.total, "unpaid refund")} with your approval.`, "No approval to take back"]
    : [`${counted(list.total, "request")} ${waits}, oldest first.`, "Nothing waits for approval"];
  const canTakeBack = may("approval.revoked") && app.session.reviewer;
  const content = [
    heading("Inbox", list.total > 0 && about),
    canTakeBack &&
      choices("Lists", "list", [
        [undefined, "To review"],
        ["approved", "Approved by you"],
      ]),
    list.entries.map((review) => requestCard(review, list.now)),
    list.total === 0 && nothing(empty, !app.session.read_only && "This list updates by itself.", "good"),
    listFoot(list),
  ];
  return { title: "Inbox", content };
}
