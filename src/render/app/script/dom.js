// Builds elements. Every string becomes a text node, so users' text cannot become markup.

/** Characters that are unseen, or that reorder the text around them. */
const STEERING = /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]/gu;

/**
 * The text with its control and direction characters spelt out.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(STEERING, (found) => (found === "\n" ? "\\n" : `\\u{${found.charCodeAt(0).toString(16)}}`));
}

/**
 * Text whose line breaks are meant.
 * @param {string} text
 */
export function lines(text) {
  return new Text(text.replaceAll("\t", "    ").split(/\r?\n/).map(visible).join("\n"));
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [new Text(visible(String(child)))] : [];
}

/**
 * An element. A handler must find its element through the event, since `patch` may move it to an older one.
 * @param {string} selector the tag and its classes, as in `p.faint`
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) setAttribute(element, name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
export function setAttribute(element, name, value) {
  // The Content-Security-Policy refuses a style attribute, but not this.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, name === "title" || name === "aria-label" ? visible(value) : value);
}

const ICONS = {
  good: "m5 12.5 4.5 4.5L19 7.5",
  bad: "M6.5 6.5l11 11m0-11-11 11",
  caution: "M12 5.5v8m0 4.5v.5",
  info: "M5 12h13m-5-5.5 5.5 5.5-5.5 5.5",
  plain: "M12 11a1 1 0 1 0 0 2 1 1 0 0 0 0-2",
  absence: "M7 12h10",
  record: "M6 3h8l4 4v14H6zM9.5 12h5m-5 4h5",
  policy: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6z",
  inbox: "M3 13l3-8h12l3 8v6H3zm0 0h5l1.5 3h5l1.5-3h5",
  attention: "M12 4 2.5 20h19zm0 6v4m0 3v.1",
  tickets: "M4 6h16M4 12h16M4 18h10",
  overview: "M5 20v-8m7 8V4m7 16V9",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M20 20l-4.8-4.8",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  print: "M7 8V3h10v5M7 17H4V8h16v9h-3M7 13h10v8H7z",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  path.setAttribute("d", ICONS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.setAttribute("data-key", name);
  svg.append(path);
  return svg;
}
