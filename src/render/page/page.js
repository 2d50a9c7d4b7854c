// The list, its search and filters, and the chosen entry. Text is only ever set as text.
/* global make, drawProof */

/** Items in one block of data. `pack.rs` has the same number. */
const BLOCK = 256;
/** Rows that the list grows by, and events shown on each side of an entry's own. */
const BATCH = 100;
const TONES = ["plain", "good", "caution", "bad", "grave"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Map<string, any[]>} */
const parsed = new Map();

/**
 * @param {string} shelf
 * @param {number} number
 */
function unpack(shelf, number) {
  const id = `${shelf}-${Math.floor(number / BLOCK)}`;
  if (!parsed.has(id)) parsed.set(id, JSON.parse(byId(id).textContent ?? ""));
  return parsed.get(id)?.[number % BLOCK];
}

/** @type {(number: number) => string} */
const text = (number) => unpack("texts", number);

/** @type {[[string, string][], [number, string, string, string, string][]]} */
const [categories, rows] = JSON.parse(byId("rows").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("list");
/** @type {string[] | undefined} */
let haystacks;
/** @type {number[]} */
let matches = [];
let category = -1;

/** @param {number} index */
function badge(index) {
  return make("span", `badge ${categories[index][1]}`, categories[index][0]);
}

function showMore() {
  for (const number of matches.slice(list.children.length, list.children.length + BATCH)) {
    const [kind, title, figure, summary] = rows[number];
    const row = make("div", "row");
    row.setAttribute("role", "option");
    row.setAttribute("aria-selected", "false");
    row.tabIndex = -1;
    row.append(make("b", "", title), make("span", "figure", figure), make("span", "faint", summary), badge(kind));
    row.addEventListener("focus", () => openEntry(row, number));
    list.append(row);
  }
  byId("more").hidden = list.children.length === matches.length;
}

/** @param {number} [wanted] the entry to open, if it is listed */
function filter(wanted = -1) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) haystacks ??= rows.map(([kind, ...rest]) => [categories[kind][0], ...rest].join(" ").toLowerCase());
  matches = [...rows.keys()].filter(
    (number) =>
      (category < 0 || rows[number][0] === category) && words.every((word) => haystacks?.[number].includes(word)),
  );
  byId("count").textContent = matches.length ? `${matches.length} of ${rows.length}` : "Nothing to show.";
  [...byId("categories").children].forEach((chip, at) => chip.setAttribute("aria-pressed", `${at - 1 === category}`));
  list.replaceChildren();
  list.scrollTo(0, 0);
  showMore();
  byId("entry").hidden = matches.length === 0;
  const place = Math.max(0, matches.slice(0, BATCH).indexOf(wanted));
  if (matches.length) openEntry(/** @type {HTMLElement} */ (list.children[place]), matches[place]);
}

/**
 * @param {HTMLElement} row
 * @param {number} number
 */
function openEntry(row, number) {
  const before = list.querySelector('[aria-selected="true"]');
  if (before === row) return;
  before?.setAttribute("aria-selected", "false");
  before?.setAttribute("tabindex", "-1");
  row.setAttribute("aria-selected", "true");
  row.tabIndex = 0;

  const [kind, title, figure] = rows[number];
  /** @type {[number[], number | null, number, number[][], number[]]} */
  const [notes, timeline, event, packed, edges] = unpack("details", number);
  byId("entry-title").replaceChildren(badge(kind), make("span", "", title), make("span", "figure", figure));
  byId("notes").replaceChildren(...notes.map((note) => make("li", "", text(note))));
  byId("history").hidden = timeline === null;
  if (timeline !== null) showTimeline(unpack("timelines", timeline), event, BATCH);
  /** @type {ProofNode[]} */
  const nodes = packed.map(([nodeKind, label, detail, tone]) => ({
    kind: text(nodeKind),
    label: text(label),
    detail: text(detail),
    tone: TONES[tone],
    premises: [],
  }));
  for (let at = 0; at < edges.length; at += 2) nodes[edges[at + 1]].premises.push(nodes[edges[at]]);
  byId("node").hidden = nodes.length === 0;
  if (nodes.length) drawProof(byId("proof"), nodes[0], showNode);
  else byId("proof").replaceChildren();
}

/** @param {ProofNode} node */
function showNode(node) {
  byId("node-kind").textContent = node.kind.replaceAll("_", " ");
  byId("node-label").textContent = node.label;
  byId("node-detail").textContent = node.detail;
}

/**
 * @param {number[][]} events
 * @param {number} own the id of the entry's own event
 * @param {number} reach
 */
function showTimeline(events, own, reach) {
  const found = events.findIndex(([id]) => id === own);
  const middle = found < 0 ? events.length : found;
  const shown = events.slice(Math.max(0, middle - reach), middle + reach);
  const items = shown.map(([id, time, label, tone]) => {
    const item = make("li", TONES[tone]);
    if (id === own) item.setAttribute("aria-current", "step");
    item.append(make("small", "faint", [text(id), text(time)].filter(Boolean).join(" · ")), text(label));
    return item;
  });
  if (shown.length < events.length) {
    const [item, more] = [make("li", ""), make("button", "", `Show more of the ${events.length} events`)];
    more.addEventListener("click", () => showTimeline(events, own, reach * 4));
    item.append(more);
    items.push(item);
  }
  byId("timeline").replaceChildren(...items);
}

for (const [at, [name, tone]] of [["All", "plain"], ...categories].entries()) {
  const chip = make("button", `chip ${tone}`, `${name} `);
  chip.append(make("b", "", String(rows.filter((row) => at === 0 || row[0] === at - 1).length)));
  chip.addEventListener("click", () => {
    category = at - 1;
    filter();
  });
  byId("categories").append(chip);
}

for (const button of document.querySelectorAll(".find")) {
  button.addEventListener("click", () => {
    [search.value, category] = [button.textContent ?? "", -1];
    filter();
  });
}

list.addEventListener("keydown", (event) => {
  if (event.key === "Enter") {
    event.preventDefault();
    /** @type {HTMLElement | null} */ (document.querySelector('.node[tabindex="0"]'))?.focus();
  }
  const from = [...list.children].findIndex((row) => row === event.target);
  const steps = { ArrowDown: from + 1, ArrowUp: from - 1, Home: 0, End: list.children.length - 1 };
  const to = new Map(Object.entries(steps)).get(event.key);
  if (to === undefined) return;
  event.preventDefault();
  if (to === list.children.length) showMore();
  /** @type {HTMLElement | undefined} */ (list.children[to])?.focus();
});

document.addEventListener("keydown", (event) => {
  const inSearch = event.target === search;
  if (event.key === "/" && !inSearch) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (inSearch ? event.key === "ArrowDown" || event.key === "Enter" : event.key === "Escape") {
    event.preventDefault();
    /** @type {HTMLElement | null} */ (list.querySelector('[aria-selected="true"]'))?.focus();
  }
});

search.addEventListener("input", () => filter());
byId("more").addEventListener("click", showMore);
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

// What went wrong matters most, so the page opens on it.
filter(rows.findIndex(([kind]) => ["bad", "grave"].includes(categories[kind][1])));
