// Draws a proof: the conclusion on top, and under it one layered graph for each thing that it rests on.
/* exported drawProof */
"use strict";

/** @typedef {{kind: string, label: string, detail: string, tone: string, premises: ProofNode[]}} ProofNode */
/** @typedef {{node: ProofNode, box: HTMLElement, x: number, y: number, width: number, height: number, below: Placed[]}} Placed */

const GAP_X = 12;
const GAP_Y = 22;
const INDENT = 28;
const PADDING = 12;
const NARROWEST_BOX = 120;
const WIDEST_BOX = 260;
/** A proof that is still too wide at this size scrolls. */
const LEAST_ZOOM = 0.75;

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} [text]
 */
function make(tag, className, text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  return element;
}

/**
 * The rows of boxes from `top` down. A node that a higher row has already is repeated without its
 * premises, so that every line joins one row to the next.
 * @param {ProofNode} top
 * @param {(node: ProofNode) => Placed} place
 */
function descend(top, place) {
  const rows = [[place(top)]];
  const opened = new Set();
  for (const row of rows) {
    /** @type {Map<ProofNode, Placed>} */
    const next = new Map();
    for (const above of row) {
      if (opened.has(above.node) && above.node.premises.length) above.box.classList.add("repeat");
      for (const premise of opened.has(above.node) ? [] : above.node.premises) {
        const below = next.get(premise) ?? place(premise);
        next.set(premise, below);
        above.below.push(below);
      }
      opened.add(above.node);
    }
    if (next.size) rows.push([...next.values()]);
  }
  return rows;
}

/**
 * Moves the boxes of a row apart, and then as far back into the pane as they fit.
 * @param {Placed[]} row
 * @param {number} width
 */
function spread(row, width) {
  const pushRight = () =>
    row.reduce((free, placed) => (placed.x = Math.max(placed.x, free)) + placed.width + GAP_X, INDENT);
  pushRight();
  row.reduceRight((free, placed) => (placed.x = Math.min(placed.x, free - placed.width)) - GAP_X, width);
  pushRight();
}

/**
 * Centres premises under what they support, from `top` down, and returns where the rows end.
 * @param {Placed[][]} rows
 * @param {number} top
 * @param {number} width
 */
function arrange(rows, top, width) {
  let y = top;
  for (const row of rows) {
    spread(row, width);
    for (const above of [...row].reverse()) {
      above.y = y;
      const span = above.below.reduce((sum, placed) => sum + placed.width + GAP_X, -GAP_X);
      above.below.reduce((x, placed) => (placed.x = x) + placed.width + GAP_X, above.x + (above.width - span) / 2);
    }
    y += row.reduce((tallest, placed) => Math.max(tallest, placed.height), 0) + GAP_Y;
  }
  return y;
}

/**
 * @param {Placed} above
 * @param {Placed} below
 */
function curve(above, below) {
  const [x1, y1] = [above.x + above.width / 2, above.y + above.height];
  const [x2, y2] = [below.x + below.width / 2, below.y];
  return `M${x1},${y1}V${y2 - GAP_Y}C${x1},${y2 - GAP_Y / 3} ${x2},${y2 - GAP_Y * 0.8} ${x2},${y2}`;
}

/**
 * @param {HTMLElement} pane
 * @param {ProofNode} conclusion
 * @param {(node: ProofNode) => void} show called with the node that is chosen
 */
function drawProof(pane, conclusion, show) {
  const canvas = make("div", "canvas");
  const lines = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  lines.setAttribute("aria-hidden", "true");
  canvas.append(lines);
  /** @type {Placed[]} */
  const all = [];
  /** @param {ProofNode} node */
  const place = (node) => {
    const box = make("button", `node ${node.tone}`);
    box.dataset.kind = node.kind;
    box.tabIndex = -1;
    box.append(make("small", "", node.kind.replaceAll("_", " ")), make("span", "", node.label));
    /** @type {Placed} */
    const placed = { node, box, x: 0, y: 0, width: 0, height: 0, below: [] };
    box.addEventListener("focus", () => choose(placed));
    box.addEventListener("click", () => choose(placed));
    canvas.append(box);
    all.push(placed);
    return placed;
  };
  /** @type {{path: Element, ends: Placed[]}[]} */
  const edges = [];
  /** @type {(shape: string, ...ends: Placed[]) => void} */
  const connect = (shape, ...ends) => {
    const path = document.createElementNS(lines.namespaceURI, "path");
    path.setAttribute("d", shape);
    lines.append(path);
    edges.push({ path, ends });
  };
  /** @param {Placed} chosen */
  const choose = (chosen) => {
    for (const placed of all) {
      placed.box.setAttribute("aria-pressed", String(placed === chosen));
      placed.box.tabIndex = placed === chosen ? 0 : -1;
    }
    for (const { path, ends } of edges) path.classList.toggle("lit", ends.includes(chosen));
    show(chosen.node);
  };

  const root = place(conclusion);
  root.box.classList.add("conclusion");
  const branches = conclusion.premises.map((top) => descend(top, place));
  for (const [[head]] of branches) head.box.classList.add("head");
  pane.replaceChildren(canvas);
  const room = pane.clientWidth - PADDING;
  for (const row of branches.flat()) {
    const share = Math.min(WIDEST_BOX, Math.max(NARROWEST_BOX, (room - INDENT) / row.length - GAP_X));
    for (const { box } of row) box.style.setProperty("--share", `${Math.floor(share)}px`);
  }
  for (const placed of all) [placed.width, placed.height] = [placed.box.offsetWidth, placed.box.offsetHeight];

  let bottom = root.height + GAP_Y;
  for (const rows of branches) {
    bottom = arrange(rows, bottom, room);
    const [[head]] = rows;
    connect(`M${INDENT / 2},${root.height}V${head.y + head.height / 2}H${head.x}`, root, head);
    for (const above of rows.flat()) above.below.forEach((below) => connect(curve(above, below), above, below));
  }
  for (const { box, x, y } of all) [box.style.left, box.style.top] = [`${x}px`, `${y}px`];
  const width = all.reduce((widest, placed) => Math.max(widest, placed.x + placed.width), 0);
  canvas.style.zoom = String(Math.max(LEAST_ZOOM, Math.min(1, room / width)));
  canvas.style.width = `${width}px`;
  canvas.style.height = `${bottom - GAP_Y}px`;
  canvas.addEventListener("keydown", (event) => {
    const from = all.findIndex((placed) => placed.box === event.target);
    const steps = { ArrowDown: from + 1, ArrowRight: from + 1, ArrowUp: from - 1, ArrowLeft: from - 1 };
    const to = new Map(Object.entries({ ...steps, Home: 0, End: all.length - 1 })).get(event.key);
    if (to === undefined) return;
    event.preventDefault();
    all[to]?.box.focus();
  });
  pane.scrollTo(0, 0);
  choose(root);
}
