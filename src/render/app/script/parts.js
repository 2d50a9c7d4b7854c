// The small parts that several screens are made of.
import { app } from "./app.js";
import { h, icon, lines } from "./dom.js";
import { currentRoute, linkTo, linkWith } from "./route.js";
import { ageOf, grouped, momentOf } from "./words.js";

const PAGE_ENTRIES = 50;
/** More than this would freeze the browser. The foot of the list says that it was cut. */
const MOST_ENTRIES = 10_000;
const TYPING_PAUSE_MS = 150;

/**
 * @param {Child} title
 * @param {Child} about
 * @param {Child} [beside]
 */
export function heading(title, about, beside) {
  const words = h("div", {}, h("h1", { tabindex: -1 }, title), about && h("p.faint", {}, about));
  return h("div.heading", {}, words, beside && h("div.buttons", {}, beside));
}

/**
 * @param {string} title
 * @param {Child} about
 * @param {Child[]} content
 */
export function panel(title, about, ...content) {
  const top = h("header", {}, h("h2", {}, title), about && h("p.faint", {}, about));
  return h("section.panel", { "data-key": title, "aria-label": title }, top, content);
}

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/** @type {(tone: Tone, name?: Parameters<typeof icon>[0]) => HTMLElement} */
export const mark = (tone, name = tone) => h(`span.mark.${tone}`, {}, icon(name));

/** @type {(label: string, onclick: () => unknown, look?: string) => HTMLElement} */
export const button = (label, onclick, look = "quiet") =>
  h(`button.${look}`, { type: "button", onclick, "data-key": label }, label);

/** @type {(title: string, about: Child, tone?: Tone) => HTMLElement} */
export const nothing = (title, about, tone = "plain") =>
  h("div.nothing", {}, mark(tone, tone === "plain" ? "search" : tone), h("h2", {}, title), h("p.faint", {}, about));

/** @type {(since: string, now: string, after?: string) => HTMLElement} */
export const age = (since, now, after = "") =>
  h("time", { datetime: since, title: momentOf(since) }, ageOf(since, now) + after);

/** @type {(ticket: string) => HTMLElement} */
export const ticketLink = (ticket) => h("a.id", { href: linkTo("tickets", {}, ticket) }, ticket);

/**
 * An id, which leads to its tickets for those who may search.
 * @param {string} id
 */
export const searchLink = (id) => (app.session.read ? h("a", { href: linkTo("tickets", { q: id }) }, id) : id);

/**
 * Names with their values. A pair with no value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  return h(
    "dl.facts",
    {},
    pairs.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @type {(text: string, ...notes: Child[]) => Child} */
export const sourceText = (text, ...notes) => [
  text && h("pre", {}, lines(text)),
  notes.map((note) => note && h("p.origin", {}, note)),
];

/**
 * Links that each set one part of the query.
 * @param {string} label
 * @param {string} name
 * @param {[value: string | undefined, text: string, count?: number][]} options
 */
export function choices(label, name, options, chosen = currentRoute().query[name]) {
  const links = options.map(([value, text, count]) => {
    const attributes = {
      href: linkWith({ [name]: value }),
      "aria-current": value === chosen && "true",
      "data-key": text,
    };
    return h("a", attributes, text, count !== undefined && [" ", h("span.count", {}, grouped(count))]);
  });
  return h("nav.choices", { "aria-label": label, "data-key": name }, links);
}

/** @param {string} label */
export function searchBox(label) {
  /** @param {HTMLInputElement} box */
  const search = (box) => {
    if (!box.isConnected || box.value === (currentRoute().query.q ?? "")) return;
    history.replaceState(null, "", linkWith({ q: box.value, similar: undefined }));
    app.redraw();
  };
  const oninput = (/** @type {any} */ { target }) => setTimeout(search, TYPING_PAUSE_MS, target);
  const attributes = { type: "search", name: "q", value: currentRoute().query.q ?? "", autocomplete: "off", oninput };
  return h(
    "label.search",
    {},
    icon("search"),
    h("input", { ...attributes, "aria-label": "Search", placeholder: label }),
  );
}

/** How many entries of the screen's list to draw. */
export function entriesWanted(first = PAGE_ENTRIES) {
  const asked = Math.floor(Number(currentRoute().query.show));
  return Math.min(MOST_ENTRIES, app.isPrinting ? Infinity : asked > 0 ? asked : first);
}

/** @param {{total: number, entries: unknown[]}} list */
export function listFoot({ total, entries: { length } }) {
  if (length >= total) return undefined;
  const more = h("a.button", { href: linkWith({ show: String(length + PAGE_ENTRIES) }) }, "Show more");
  const shown = h("span.faint", {}, `Showing ${grouped(length)} of ${grouped(total)}`);
  return h("p.list-foot", {}, shown, length < MOST_ENTRIES && more);
}

/**
 * On a phone each row becomes a block, whose cells carry their columns' names.
 * @param {string} look
 * @param {{name: string, look?: string, head?: Child, sorted?: string}[]} columns
 * @param {{key: string, cells: Child[]}[]} rows
 */
export function table(look, columns, rows) {
  const heads = columns.map(({ name, look = "text", head = name, sorted }) =>
    h(`th.${look}`, { scope: "col", role: "columnheader", "aria-sort": sorted }, head),
  );
  /** @type {(content: Child, at: number) => HTMLElement} */
  const cell = (content, at) => {
    const { name, look = "text" } = columns[at];
    if (at === 0) return h(`th.${look}`, { scope: "row", role: "rowheader" }, content);
    return h(`td.${look}`, { role: "cell", "data-name": name }, content);
  };
  const body = rows.map(({ key, cells }) => h("tr", { role: "row", "data-key": key }, cells.map(cell)));
  return h(`table.${look}`, { role: "table" }, h("thead", {}, h("tr", { role: "row" }, heads)), h("tbody", {}, body));
}
