// The list of tickets, with its search, filters and sorting.
import { app } from "./app.js";
import { h } from "./dom.js";
import { age, choices, entriesWanted, heading, listFoot, nothing, searchBox, table, ticketLink } from "./parts.js";
import { linkTo, linkWith } from "./route.js";
import { FAMILIES, GROUPS, badgesOf, namesIn, tagParts, tagWords } from "./tags.js";
import { amountOf, counted, momentOf, titleOf } from "./words.js";

const NEWEST_FIRST = "-age";
const TICKET_COLUMNS = ["ticket", "status", "amount", "customer", "order", "requester", "age"];
const SORTS = [
  [NEWEST_FIRST, "Newest first"],
  ["age", "Oldest first"],
  ["-amount", "Largest first"],
  ["amount", "Smallest first"],
  ...["ticket", "status", "customer", "order", "requester"].flatMap((name) => [
    [name, `By ${name}, A to Z`],
    [`-${name}`, `By ${name}, Z to A`],
  ]),
];

/**
 * @param {string} name
 * @param {string} sort
 */
function sortableColumn(name, sort) {
  const [first, second] = name === "amount" ? [`-${name}`, name] : [name, `-${name}`];
  // The server's `age` starts with the oldest, whose age is the greatest.
  const rising = name === "age" ? NEWEST_FIRST : name;
  const sorted = [first, second].includes(sort) ? (sort === rising ? "ascending" : "descending") : undefined;
  const title = name === "requester" ? "Asked by" : titleOf(name);
  const head = h("a", { href: linkWith({ sort: sort === first ? second : first }) }, title);
  return { name: title, look: name === "amount" || name === "age" ? `figure.${name}` : name, head, sorted };
}

/**
 * @param {Row} row
 * @param {string} now
 */
function ticketCells(row, now) {
  const { ticket, customer, order, requester, since, match } = row;
  const isUnseen = match && ![ticket, customer, order, requester].includes(match.text);
  const awaited = namesIn(row, "awaits").join(", ");
  const cause =
    row.status === "blocked" ? namesIn(row, "waiting").map(titleOf).join(", ") : awaited && `Needs ${awaited}`;
  return [
    [ticketLink(ticket), isUnseen && h("small.faint", {}, `${titleOf(match.field)} `, h("mark", {}, match.text))],
    [h("div.badges", {}, badgesOf(row)), cause && h("small.faint", {}, cause)],
    amountOf(row),
    customer,
    order,
    requester,
    since && age(since, now),
  ];
}

/**
 * A menu that sets one part of the query.
 * @param {string} label
 * @param {string} name
 * @param {Child} options
 */
function menu(label, name, options) {
  const onchange = (/** @type {any} */ { target }) => location.assign(linkWith({ [name]: target.value }));
  return h(`select.${name}-menu`, { "aria-label": label, onchange }, options);
}

/**
 * @param {TagCount[]} tags
 * @param {string | undefined} chosen
 */
function tagMenu(tags, chosen) {
  const groups = [["is", "Group"], ...FAMILIES].map(([family, label]) => {
    const own = tags.filter(({ tag }) => tagParts(tag).family === family);
    const options = own.map(({ tag }) =>
      h(
        "option",
        { value: tag, selected: tag === chosen },
        family === "is" ? tagWords(tag) : titleOf(tagParts(tag).name),
      ),
    );
    return own.length > 0 && h("optgroup", { label }, options);
  });
  return menu("Group, status or reason", "tag", [h("option", { value: "" }, "All tickets"), groups]);
}

/**
 * @param {Route} route
 * @returns {Promise<View>}
 */
export async function ticketsScreen({ query: { q, tag, requester, similar, sort = NEWEST_FIRST } }) {
  const [list, overview] = await Promise.all([
    app.source.tickets({ q: q?.trim(), tag, requester, similar, sort }, entriesWanted()),
    app.source.overview(),
  ]);
  /** @type {(count: number) => number | undefined} The counts are of all tickets, so a search hides them. */
  const unlessNarrowed = (count) => (q || requester ? undefined : count);
  /** @type {Parameters<typeof choices>[2]} */
  const groups = [...GROUPS].flatMap(([name, title]) => {
    const count = overview.tags.find((it) => it.tag === `is:${name}`)?.tickets;
    return count ? [[`is:${name}`, title, unlessNarrowed(count)]] : [];
  });
  const filters = [q && `“${q}”`, tag && tagWords(tag), requester && `Asked by ${requester}`].filter(Boolean);
  const found = [
    h("span", { role: "status" }, [counted(list.total, "ticket"), ...filters].join(" · ")),
    list.exact && !similar && h("a", { href: linkWith({ similar: "true" }) }, "Show similar ids too"),
    filters.length > 0 && h("a", { href: linkTo("tickets"), "data-key": "clear" }, "Clear"),
  ];
  const sorts = SORTS.map(([value, text]) => h("option", { value, selected: value === sort }, text));
  const rows = list.entries.map((row) => ({ key: row.ticket, cells: ticketCells(row, list.now) }));
  const columns = TICKET_COLUMNS.map((name) => sortableColumn(name, sort));
  const content = [
    heading("Tickets", `Each ticket is one refund. As of ${momentOf(list.now)}.`),
    h(
      "div.tools",
      {},
      searchBox("Ticket, order, person, receipt"),
      tagMenu(overview.tags, tag),
      menu("Sort", "sort", sorts),
    ),
    choices("Groups", "tag", [[undefined, "All", unlessNarrowed(overview.tickets)], ...groups]),
    h("p.found", {}, found),
    rows.length
      ? h("div.panel.flush", {}, table("tickets", columns, rows))
      : nothing("No ticket matches", "Try a part of an id, or clear the filters."),
    listFoot(list),
  ];
  return { title: "Tickets", content };
}
