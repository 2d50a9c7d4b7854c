// Events in order, each with its source record.
import { h, lines } from "./dom.js";
import { mark, sourceText } from "./parts.js";
import { fold } from "./patch.js";
import { currentRoute, linkWith } from "./route.js";
import { clockOf, dayOf, phrase } from "./words.js";

/**
 * @typedef {object} Moment
 * @property {string} id
 * @property {string} [at]
 * @property {Tone} tone
 * @property {string} message
 * @property {Child} [outcome] shown after the message
 * @property {Child} [more] shown under it
 * @property {string} [quote] someone's own words
 * @property {string} record
 * @property {string} origin where the record is
 */

/** @param {Moment[]} moments */
export function timeline(moments) {
  const chosen = currentRoute().query.step;
  let day = "";
  const entries = moments.map(({ id, at, tone, message, outcome, more, quote, record, origin }) => {
    const isNewDay = at && dayOf(at) !== day;
    if (at) day = dayOf(at);
    const link = h(
      "a.when",
      { href: linkWith({ step: id, proof: undefined, check: undefined }) },
      at ? clockOf(at) : id,
    );
    const words = h("p", {}, phrase(message), " ", outcome);
    const source = fold("Source record", () => sourceText(record, origin), { look: "aside" });
    const body = h("div", {}, words, quote && h("blockquote", {}, lines(quote)), more, source);
    return [
      isNewDay && h("li.day", { "data-key": id }, `${day} (UTC)`),
      h("li.step", { "data-key": id, "data-chosen": id === chosen, tabindex: -1 }, link, mark(tone), body),
    ];
  });
  return h("ol.timeline", {}, entries);
}
