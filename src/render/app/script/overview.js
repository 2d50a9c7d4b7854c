// Money and counts: over time, by reason and by requester. Each count leads to its tickets.
import { app } from "./app.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { choices, heading, nothing, panel, table } from "./parts.js";
import { linkTo } from "./route.js";
import { tagParts } from "./tags.js";
import { amountsOf, counted, dayOf, grouped, isZero, sentence, titleOf } from "./words.js";

/** @type {[keyof Totals, string, string][]} */
const TOTALS = [
  ["paid", "Paid", "All the money that left"],
  ["paid_in_violation", "Paid against the rules", "The part that broke a rule"],
  ["pending", "Pending", "Sent, with no outcome yet"],
  ["allowed", "Allowed", "Payouts that the rules let through"],
  ["blocked_tickets", "Blocked", "Each ticket once"],
];

/** @type {(...names: string[]) => Parameters<typeof table>[1]} */
const figureColumns = (first, ...rest) => [{ name: first }, ...rest.map((name) => ({ name, look: "figure" }))];

/** @type {(count: number, query: Query) => Child} */
const countLink = (count, query) => (count ? h("a", { href: linkTo("tickets", query) }, grouped(count)) : "0");

/** @param {Money} money */
const moneyLines = (money) => amountsOf(money).map((amount) => h("div", {}, amount));

/** @param {Totals} totals */
function moneyTiles(totals) {
  const { currency } = totals;
  const tiles = TOTALS.map(([name, title, about]) => {
    const retries = name === "blocked_tickets" && `. With every retry, ${grouped(totals.blocked)}`;
    const isGrave = name === "paid_in_violation" && !isZero(totals[name]);
    const figure = h("dd.amount", {}, grouped(totals[name]), " ", h("small", {}, currency));
    return h(isGrave ? "div.bad" : "div", {}, h("dt", {}, title), figure, h("dd.faint", {}, about, retries));
  });
  return h("dl.tiles", {}, tiles);
}

/** @param {Totals[]} all */
function currencyTable(all) {
  const names = [...TOTALS.map(([name]) => name), /** @type {const} */ ("blocked")];
  const rows = all.map((totals) => ({
    key: totals.currency,
    cells: [totals.currency, ...names.map((name) => grouped(totals[name]))],
  }));
  return table("figures", figureColumns("Currency", ...TOTALS.map(([, title]) => title), "With every retry"), rows);
}

/**
 * @param {TagCount[]} tags
 * @param {string} family
 * @param {string} title
 */
function familyTable(tags, family, title) {
  const own = tags
    .filter(({ tag }) => tagParts(tag).family === family)
    .sort((one, other) => other.tickets - one.tickets);
  const rows = own.map(({ tag, tickets, money }) => {
    const name = h("a", { href: linkTo("tickets", { tag }) }, titleOf(tagParts(tag).name));
    return { key: tag, cells: [name, grouped(tickets), moneyLines(money)] };
  });
  return rows.length > 0 && table("figures.short", figureColumns(title, "Tickets", "Asked for"), rows);
}

/** @param {Overview["requesters"]} requesters */
function requesterTable(requesters) {
  const rows = requesters.map(({ requester, tickets, blocked, violating, asked, paid }) => {
    const counts = [
      countLink(blocked, { requester, tag: "is:blocked" }),
      countLink(violating, { requester, tag: "is:violating" }),
    ];
    const name = h("a", { href: linkTo("tickets", { requester }) }, requester);
    return { key: requester, cells: [name, grouped(tickets), ...counts, moneyLines(asked), moneyLines(paid)] };
  });
  return table(
    "figures",
    figureColumns("Requester", "Tickets", "Had a block", "Broke a rule", "Asked for", "Paid"),
    rows,
  );
}

/** @param {Overview} overview */
function breakdowns({ tags, shadow }) {
  const shadowed = `${counted(shadow.count, "payout")} went ahead despite a block: ${amountsOf(shadow.money).join(", ")}.`;
  const parts = [
    ["status", "By status", "Status", "Where each ticket stands now."],
    ["blocked", "Why payouts were blocked", "Reason", "A ticket counts once for each of its reasons."],
    ["waiting", "What holds tickets now", "Reason", "What would block a payout if it were asked for now."],
    ["violation", "Rules broken", "Rule", "These happened although the rules were against them."],
    ["watched", "What watch rules would have stopped", "Rule", "These rules only take note, and block nothing."],
    ["shadowed", "What shadow mode would have stopped", "Reason", shadowed],
  ];
  const panels = parts.map(([family, title, column, about]) => {
    const figures = familyTable(tags, family, column);
    return figures && panel(title, about, figures);
  });
  return h("div.columns.even", {}, panels);
}

/**
 * @param {Route} route
 * @returns {Promise<View>}
 */
export async function overviewScreen({ query }) {
  const overview = await app.source.overview();
  const { from, to, currencies, days, requesters } = overview;
  const activity = (/** @type {Totals} */ { currency }) =>
    days.reduce((sum, day) => sum + (day.currency === currency ? day.allowed.count + day.paid.count : 0), 0);
  const [busiest] = [...currencies].sort((one, other) => activity(other) - activity(one));
  const totals = currencies.find(({ currency }) => currency === query.currency) ?? busiest;
  const period = from && to && [...new Set([dayOf(from), dayOf(to)])].join(" to ");
  const about = [
    period,
    counted(overview.tickets, "ticket"),
    `policy ${overview.policy}`,
    `from ${app.session.source}`,
  ];
  const verdicts = `${counted(overview.allowed, "payout")} allowed and ${grouped(overview.blocked)} blocked in all, counting every retry.`;
  const money = totals && [
    currencies.length > 1 &&
      choices(
        "Currency",
        "currency",
        currencies.map(({ currency }) => [currency, currency]),
        totals.currency,
      ),
    moneyTiles(totals),
    panel(
      `Over time, in ${totals.currency}`,
      verdicts,
      choices("Measure", "measure", [
        [undefined, "Money"],
        ["count", "Payouts"],
      ]),
      chart(
        days.filter((day) => day.currency === totals.currency),
        query.measure === "count" ? "count" : "amount",
      ),
    ),
    currencies.length > 1 &&
      panel("Every currency", "Currencies are never converted or added together.", currencyTable(currencies)),
  ];
  const content = [
    heading("Overview", about.filter(Boolean).join(" · ")),
    overview.notices.map((notice) => h("p.notice", { role: "note" }, sentence(notice))),
    money ?? nothing("No payouts yet", `${counted(overview.observations, "event")} so far.`),
    breakdowns(overview),
    requesters.length > 0 &&
      panel("By requester", requesters.length >= 100 && "The 100 busiest.", requesterTable(requesters)),
  ];
  return { title: "Overview", content };
}
