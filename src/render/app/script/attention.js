// All that needs someone's attention, each with its actions.
import { actionButtons, freezeButton } from "./actions.js";
import { app } from "./app.js";
import { h } from "./dom.js";
import {
  age,
  choices,
  entriesWanted,
  heading,
  listFoot,
  mark,
  nothing,
  panel,
  searchLink,
  sourceText,
  ticketLink,
} from "./parts.js";
import { fold } from "./patch.js";
import { linkTo } from "./route.js";
import { amountOf, grouped, sentence } from "./words.js";

const FIRST_OF_EACH = 5;

/** @type {Map<string, {title: string, tone: Tone}>} */
const ATTENTION_KINDS = new Map([
  ["freeze", { title: "Freezes", tone: "bad" }],
  ["reconcile", { title: "To reconcile", tone: "caution" }],
  ["owed", { title: "Still owed", tone: "caution" }],
  ["violation", { title: "Rules broken", tone: "bad" }],
  ["alert", { title: "Alerts", tone: "caution" }],
  ["hold", { title: "Holds", tone: "plain" }],
  ["webhook", { title: "Unread webhooks", tone: "caution" }],
]);

/**
 * @param {Item} item
 * @param {string} now
 */
export function attentionItem({ kind, message, at, ticket, search, record, actions }, now) {
  const details = [
    ticket && [ticketLink(ticket.ticket), ticket.amount && h("b", {}, amountOf(ticket))],
    ticket && [ticket.customer, ticket.order].map((id) => id && h("bdi", {}, id)),
    !ticket && search && h("span", {}, searchLink(search)),
    at && age(at, now, " ago"),
  ];
  const source = record && fold("Source record", () => sourceText(record), { look: "aside" });
  const words = h("div", {}, h("p", {}, sentence(message)), h("p.details", {}, details), source);
  const tone = ATTENTION_KINDS.get(kind)?.tone ?? "plain";
  const key = JSON.stringify([ticket?.ticket, search, message]);
  return h("li.item", { "data-key": key }, mark(tone, "caution"), words, actionButtons(actions));
}

/**
 * @param {Route} route
 * @returns {Promise<View>}
 */
export async function attentionScreen({ query }) {
  const { counts } = await app.source.attention("freeze", 1);
  const kinds = [...ATTENTION_KINDS].filter(([kind]) => counts[kind] || kind === query.kind);
  const shown = kinds.filter(([kind]) => counts[kind] && (!query.kind || kind === query.kind));
  const panels = shown.map(async ([kind, { title }]) => {
    const list = await app.source.attention(kind, entriesWanted(query.kind ? undefined : FIRST_OF_EACH));
    const all = h("a", { href: linkTo("attention", { kind }) }, `Show all ${grouped(list.total)}`);
    const foot = query.kind ? listFoot(list) : list.total > list.entries.length && h("p.list-foot", {}, all);
    return panel(
      title,
      "",
      h(
        "ul.items",
        {},
        list.entries.map((item) => attentionItem(item, list.now)),
      ),
      foot,
    );
  });
  /** @type {Parameters<typeof choices>[2]} */
  const options = kinds.map(([kind, { title }]) => [kind, title, counts[kind] ?? 0]);
  const content = [
    heading("Attention", "What someone should look into or put right, newest first.", freezeButton()),
    kinds.length > 0 && choices("Kinds", "kind", [[undefined, "All"], ...options]),
    await Promise.all(panels),
    shown.length === 0 && nothing("Nothing here needs attention", "", "good"),
  ];
  return { title: "Attention", content };
}
