// Which screens there are: for payouts, from a server or a file, and for an audit.
import { app, may } from "./app.js";
import { attentionScreen } from "./attention.js";
import { runScreen, runsScreen } from "./audit.js";
import { inboxScreen } from "./inbox.js";
import { overviewScreen } from "./overview.js";
import { ticketScreen } from "./ticket.js";
import { ticketsScreen } from "./tickets.js";

const MOST_FREEZE_BANNERS = 3;

/** @type {import("./screens.js").Site["frame"]} */
async function payoutsFrame() {
  const [inbox, freezes] = await Promise.all([
    app.source.inbox(undefined, 1),
    app.session.read ? app.source.attention("freeze", MOST_FREEZE_BANNERS) : undefined,
  ]);
  /** @type {import("./frame.js").Tab[]} */
  const tabs = [{ screen: "inbox", title: "Inbox", icon: "inbox", count: inbox.total }];
  if (!freezes) return { tabs };
  const count = Object.values(freezes.counts).reduce((sum, count) => sum + count, 0);
  tabs.push(
    { screen: "attention", title: "Attention", icon: "attention", count },
    { screen: "tickets", title: "Tickets", icon: "tickets" },
    { screen: "overview", title: "Overview", icon: "overview" },
  );
  return { tabs, freezes: freezes.entries };
}

/** @returns {import("./screens.js").Site} */
export function payoutsSite() {
  const { read } = app.session;
  const wholeLog = new Map([
    ["attention", attentionScreen],
    ["tickets", ticketsScreen],
    ["overview", overviewScreen],
  ]);
  return {
    home: !read || may("approval.granted") ? "inbox" : may("payout.reconciled") ? "attention" : "overview",
    search: read ? "tickets" : undefined,
    frame: payoutsFrame,
    view(route) {
      if (route.screen === "inbox") return inboxScreen(route);
      if (route.screen === "tickets" && route.id) return ticketScreen(route);
      return read ? wholeLog.get(route.screen)?.(route) : undefined;
    },
  };
}

/**
 * @param {AuditHead} head
 * @returns {import("./screens.js").Site}
 */
export function auditSite(head) {
  return {
    home: "runs",
    search: "runs",
    frame: async () => ({ tabs: [{ screen: "runs", title: "Runs", icon: "tickets", count: head.runs.length }] }),
    view: (route) => (route.screen === "runs" ? (route.id ? runScreen : runsScreen)(head, route) : undefined),
  };
}
