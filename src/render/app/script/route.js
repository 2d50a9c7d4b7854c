// The place in the app, kept after the `#` of the address: `#/SCREEN/ID?QUERY`.

/** @returns {Route} */
export function currentRoute() {
  const [, screen = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { screen, id: decoded(id), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * With its `?`, and without the blank values.
 * @param {Query} query
 */
export function queryText(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? `${name}=${encodeURIComponent(value)}` : []));
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/**
 * @param {string} screen
 * @param {Query} query
 */
export function linkTo(screen, query = {}, id = "") {
  return `#/${screen}${id && `/${encodeURIComponent(id)}`}${queryText(query)}`;
}

/**
 * The link to this screen with other choices. A list starts again from its first page.
 * @param {Query} changes
 */
export function linkWith(changes) {
  const { screen, id, query } = currentRoute();
  return linkTo(screen, { ...query, show: undefined, ...changes }, id);
}
