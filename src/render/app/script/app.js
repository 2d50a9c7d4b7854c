// What every screen shares.

export const app = {
  /** @type {Source} Set on start. */
  source: /** @type {any} */ (undefined),
  /** @type {Session} Empty until someone has signed in. */
  session: { acts_for: [], roles: [], kinds: [], read: false, read_only: true, source: "", titles: {} },
  /** Whether lists are drawn whole. */
  isPrinting: false,
  /** Draws the screen again, with fresh data. */
  redraw: async () => {},
};

/**
 * Whether this person may state observations of a kind.
 * @param {string} kind
 */
export function may(kind) {
  return !app.session.read_only && (app.session.kinds?.includes(kind) ?? true);
}

/**
 * A choice that is kept in this browser, where it allows that.
 * @param {string} name
 * @param {string} [value] the new choice
 */
export function preference(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`countersign-${name}`, value);
    return localStorage.getItem(`countersign-${name}`) ?? undefined;
  } catch {
    return value;
  }
}
