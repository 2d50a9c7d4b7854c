// Brings what is shown up to date in place, so that the focus, typed text and open folds stay as they are.
import { h, nodesOf, setAttribute } from "./dom.js";

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/** @type {WeakMap<Element, () => Child | Promise<Child>>} */
const foldBodies = new WeakMap();

/**
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = spare.get(identity(node)) ?? [];
    spare.set(identity(node), alike);
    alike.push(node);
  }
  const nodes = nodesOf(content).map((fresh) => update(spare.get(identity(fresh))?.pop(), fresh));
  for (const unused of [...spare.values()].flat()) parent.removeChild(unused);
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * An old node stands in for a fresh one only if this is the same. `data-key` tells one entry from another.
 * @param {Node} node
 */
function identity(node) {
  return node instanceof Element ? `${node.tagName} ${node.classList} ${node.getAttribute("data-key")}` : "text";
}

/**
 * @param {Node | undefined} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old instanceof Text && old.data !== fresh.nodeValue) old.data = fresh.nodeValue ?? "";
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) return old ?? fresh;
  const value = Reflect.get(fresh, "value");
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const wanted = fresh.getAttribute(name);
    if (name === "open" || wanted === old.getAttribute(name)) continue;
    if (wanted === null) old.removeAttribute(name);
    else setAttribute(old, name, wanted);
  }
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
  const body = foldBodies.get(fresh);
  if (body) {
    foldBodies.set(old, body);
    update(old.children[0], fresh.children[0]);
    fillFold(old);
  } else {
    patch(old, [...fresh.childNodes]);
  }
  if (old.matches("select, input:not(:focus)")) Reflect.set(old, "value", value);
  return old;
}

/**
 * A part that can be unfolded. Its body is made only then.
 * @param {Child} summary
 * @param {() => Child | Promise<Child>} body
 * @param {{open?: boolean, key?: string, look?: string}} options
 */
export function fold(summary, body, { open = false, key, look = "plain" } = {}) {
  const details = h(`details.${look}`, { open, "data-key": key }, h("summary", {}, summary), h("div.body"));
  details.addEventListener("toggle", () => fillFold(details));
  foldBodies.set(details, body);
  return details;
}

/** @param {Element} details */
async function fillFold(details) {
  const body = foldBodies.get(details);
  if (!body || !details.hasAttribute("open")) return;
  let content;
  try {
    content = await body();
  } catch (error) {
    content = h("p.notice.bad", { role: "alert" }, /** @type {Error} */ (error).message);
  }
  if (foldBodies.get(details) === body) patch(details.children[1], content);
}
