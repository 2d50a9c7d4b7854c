// The data of a report file. It searches, filters and sorts as the server does.
import { unpack } from "./unpack.js";
import { searchable, unitsOf } from "./words.js";

/** How well a search matches an id. */
const [EQUALS, STARTS, CONTAINS] = [0, 1, 2];

/** So that `T-9` comes before `T-10`. */
function numbered(id = "") {
  const start = id.replace(/\d+$/, "");
  return [start, BigInt(id.slice(start.length))];
}

/** @type {Record<string, (row: Row) => (string | number | bigint)[]>} */
const SORT_KEYS = {
  age: (row) => [row.since ? Date.parse(row.since) : -Infinity],
  amount: (row) => [row.currency ?? "", unitsOf(row.amount)],
  ticket: (row) => numbered(row.ticket),
  customer: (row) => numbered(row.customer),
  order: (row) => numbered(row.order),
  requester: (row) => numbered(row.requester),
  status: (row) => [row.status],
};

/**
 * @param {FileRow} row
 * @param {string} wanted
 */
function bestMatch(row, wanted) {
  let best;
  for (const [field, text] of row.terms) {
    const term = searchable(text);
    if (!term.includes(wanted)) continue;
    const rank = term === wanted ? EQUALS : term.startsWith(wanted) ? STARTS : CONTAINS;
    if (!best || rank < best.rank) best = { rank, row: { ...row, match: { field, text, exact: rank === EQUALS } } };
  }
  return best ?? [];
}

/**
 * @param {{rank: number, row: FileRow}[]} found
 * @param {string} sort
 */
function sortedRows(found, sort) {
  const [name, direction] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  if (!Object.hasOwn(SORT_KEYS, name)) throw new Error(`Tickets cannot be sorted by “${name}”.`);
  const keyed = found.map(({ rank, row }, place) => ({ rank, row, key: [...SORT_KEYS[name](row), place] }));
  keyed.sort((one, other) => {
    const at = one.key.findIndex((part, place) => part !== other.key[place]);
    return one.rank - other.rank || (at < 0 ? 0 : one.key[at] < other.key[at] ? -direction : direction);
  });
  return keyed.map(({ row }) => row);
}

/**
 * @param {PayoutsHead} head
 * @returns {Source}
 */
export function fileSource({ overview, attention, tickets }) {
  const { now } = overview;
  /** @type {<T>(all: T[], most: number) => Paged<T>} */
  const first = (all, most) => ({ now, total: all.length, entries: all.slice(0, most) });
  /** @type {(row: FileRow) => Story} */
  const storyOf = (row) => {
    const story = unpack(row.story);
    return { ...story, has_proof: typeof story.proof === "number" };
  };
  /** @param {Query} query */
  const find = ({ q = "", tag, requester, sort = "-age", similar }) => {
    const wanted = searchable(q);
    const kept = tickets.filter(
      (row) =>
        (!tag || row.tags.includes(tag)) && (!requester || searchable(row.requester ?? "") === searchable(requester)),
    );
    const found = kept.flatMap((row) => (wanted ? bestMatch(row, wanted) : { rank: CONTAINS, row }));
    const exact = !similar && found.some(({ rank }) => rank === EQUALS);
    return { exact, rows: sortedRows(exact ? found.filter(({ rank }) => rank === EQUALS) : found, sort) };
  };
  /** @type {Record<string, number>} */
  const counts = {};
  for (const { kind } of attention) counts[kind] = (counts[kind] ?? 0) + 1;
  const awaiting = find({ tag: "status:awaiting_approval", sort: "age" }).rows;
  return {
    overview: async () => overview,
    async tickets(query, most) {
      const { exact, rows } = find(query);
      return { ...first(rows, most), exact };
    },
    inbox: async (_, most) => ({ now, total: awaiting.length, entries: awaiting.slice(0, most).map(storyOf) }),
    attention: async (kind, most) => ({
      ...first(
        attention.filter((item) => item.kind === kind),
        most,
      ),
      counts,
    }),
    async story(ticket) {
      const row = tickets.find((row) => row.ticket === ticket);
      if (!row) throw new Error(`This report has no ticket “${ticket}”.`);
      return storyOf(row);
    },
    async proof(story, step) {
      const number = (step ?? story).proof;
      return typeof number === "number" ? unpack(number) : undefined;
    },
  };
}
