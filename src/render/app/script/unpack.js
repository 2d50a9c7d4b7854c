// Reads the data that a file carries. `pack.rs` says how it is stored.

const VALUES_IN_BLOCK = 1024;

/** @type {any[][]} */
const parsedBlocks = [];

/** @param {string} id */
export function dataBlock(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/**
 * @param {number} number
 * @returns {any}
 */
export function unpack(number) {
  const block = Math.floor(number / VALUES_IN_BLOCK);
  const stored = (parsedBlocks[block] ??= dataBlock(`values-${block}`))[number % VALUES_IN_BLOCK];
  if (!Array.isArray(stored)) return stored;
  const parts = stored.slice(1).map(unpack);
  if (stored[0] === null) return parts;
  return Object.fromEntries(/** @type {string[]} */ (unpack(stored[0])).map((key, place) => [key, parts[place]]));
}
