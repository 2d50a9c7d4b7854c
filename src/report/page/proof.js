// Draws a proof: the conclusion on top, and under it one layered graph for each thing that it rests on.
"use strict";

/** @typedef {{kind: string, label: string, detail: string, tone: string, premises: ProofNode[]}} ProofNode */
/** @typedef {{node: ProofNode, box: HTMLElement, rank: number, x: number, y: number, width: number, height: number, below: Placed[]}} Placed */

const GAP_X = 12;
const GAP_Y = 22;
const INDENT = 28;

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
 * The nodes under `top`, each after all that it supports.
 * @param {ProofNode} top
 */
function descend(top) {
  /** @type {Set<ProofNode>} */
  const seen = new Set();
  /** @type {ProofNode[]} */
  const order = [];
  /** @param {ProofNode} node */
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    [...node.premises].reverse().forEach(visit);
    order.push(node);
  };
  visit(top);
  return order.reverse();
}

/**
 * Puts each node one rank under the lowest node that it supports.
 * @param {Map<ProofNode, Placed>} branch
 */
function rank(branch) {
  /** @type {Map<Placed, Placed>} */
  const parents = new Map();
  for (const above of branch.values()) {
    for (const premise of above.node.premises) {
      const placed = branch.get(premise);
      if (placed && placed.rank <= above.rank) {
        placed.rank = above.rank + 1;
        parents.set(placed, above);
      }
    }
  }
  for (const placed of branch.values()) parents.get(placed)?.below.push(placed);
}

/**
 * Centres each node over its premises, as far left as its rank allows.
 * @param {Placed} placed
 * @param {number[]} free the first free x of each rank
 */
function spread(placed, free) {
  placed.below.forEach((premise) => spread(premise, free));
  const [first, last] = [placed.below[0], placed.below[placed.below.length - 1]];
  const least = free[placed.rank] ?? 0;
  placed.x = first ? (first.x + first.width / 2 + last.x + last.width / 2 - placed.width) / 2 : least;
  /** @type {(moved: Placed, by: number) => void} */
  const shift = (moved, by) => {
    moved.x += by;
    free[moved.rank] = Math.max(free[moved.rank] ?? 0, moved.x + moved.width + GAP_X);
    if (by > 0) moved.below.forEach((premise) => shift(premise, by));
  };
  shift(placed, Math.max(0, least - placed.x));
}

/**
 * Lays a branch out from `top` down, and returns where it ends.
 * @param {Map<ProofNode, Placed>} branch
 * @param {number} top
 */
function arrange(branch, top) {
  const all = [...branch.values()];
  rank(branch);
  spread(all[0], []);
  /** @type {Placed[][]} */
  const ranks = [];
  for (const placed of all) (ranks[placed.rank] ??= []).push(placed);
  let y = top;
  for (const row of ranks) {
    for (const placed of row) [placed.x, placed.y] = [placed.x + INDENT, y];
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
  const middle = Math.max(y2 - GAP_Y * 1.5, (y1 + y2) / 2);
  return `M${x1},${y1}C${x1},${middle} ${x2},${y2 - GAP_Y} ${x2},${y2}`;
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
    const placed = { node, box, rank: 0, x: 0, y: 0, width: 0, height: 0, below: [] };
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
  const branches = conclusion.premises.map((top) => new Map(descend(top).map((node) => [node, place(node)])));
  for (const branch of branches) branch.values().next().value?.box.classList.add("head");
  pane.replaceChildren(canvas);
  for (const placed of all) [placed.width, placed.height] = [placed.box.offsetWidth, placed.box.offsetHeight];

  let bottom = root.height + GAP_Y;
  for (const branch of branches) {
    bottom = arrange(branch, bottom);
    const [head] = branch.values();
    connect(`M${INDENT / 2},${root.height}V${head.y + head.height / 2}H${head.x}`, root, head);
    for (const above of branch.values()) {
      for (const premise of above.node.premises) {
        const below = branch.get(premise);
        if (below) connect(curve(above, below), above, below);
      }
    }
  }
  for (const { box, x, y } of all) [box.style.left, box.style.top] = [`${x}px`, `${y}px`];
  canvas.style.width = `${all.reduce((widest, placed) => Math.max(widest, placed.x + placed.width), 0)}px`;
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
