// Money or counts over time, as bars and as a table.
import { app } from "./app.js";
import { h } from "./dom.js";
import { table } from "./parts.js";
import { fold } from "./patch.js";
import { added, counted, dayOf, grouped } from "./words.js";

/** @type {[Series, string][]} */
const SERIES = [
  ["paid", "Paid"],
  ["allowed", "Allowed"],
  ["blocked", "Blocked"],
];
const DAY_MS = 86_400_000;
const MOST_DATES_ON_AXIS = 6;

/** The longest span in days for each size of period, how much of a date names one, and its words. */
const PERIODS = [
  { days: 45, letters: 10, name: "Day", words: dayOf },
  { days: 1200, letters: 7, name: "Month", words: (/** @type {string} */ day) => dayOf(day).replace(/^\d+ /, "") },
  { days: Infinity, letters: 4, name: "Year", words: (/** @type {string} */ day) => day.slice(0, 4) },
];

/**
 * The sums of each period from the first day to the last, the empty ones too.
 * @param {Overview["days"]} days
 */
function byPeriod(days) {
  const times = days.map(({ day }) => Date.parse(day)).sort((one, other) => one - other);
  const [first, last] = [times[0], times[times.length - 1]];
  const period = PERIODS.find((it) => (last - first) / DAY_MS <= it.days) ?? PERIODS[2];
  /** @type {Map<string, Sums & {label: string}>} */
  const sums = new Map();
  const none = { count: 0, amount: "0" };
  for (let time = first; time <= last; time += DAY_MS) {
    const day = new Date(time).toISOString();
    const key = day.slice(0, period.letters);
    if (!sums.has(key)) sums.set(key, { label: period.words(day), paid: none, allowed: none, blocked: none });
  }
  for (const day of days) {
    const sum = sums.get(day.day.slice(0, period.letters));
    for (const [name] of SERIES) {
      if (sum)
        sum[name] = { count: sum[name].count + day[name].count, amount: added(sum[name].amount, day[name].amount) };
    }
  }
  return { name: period.name, periods: [...sums.values()] };
}

/**
 * A round, even figure for the top of the scale.
 * @param {number} greatest
 */
function scaleTop(greatest) {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(greatest || 1)) - 1);
  return unit * ([2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80].find((top) => top * unit >= greatest) ?? 100);
}

/**
 * @param {Overview["days"]} days of one currency
 * @param {"amount" | "count"} measure
 */
export function chart(days, measure) {
  if (!days.length) return h("p.faint", {}, "No payout has a date yet.");
  const { name, periods } = byPeriod(days);
  const top = scaleTop(Math.max(...periods.flatMap((sums) => SERIES.map(([series]) => Number(sums[series][measure])))));
  const dateEvery = Math.ceil(periods.length / MOST_DATES_ON_AXIS);
  const bars = periods.map((sums, place) => {
    const figures = SERIES.map(([series, title]) => `${title} ${grouped(sums[series][measure])}`);
    const date =
      place % dateEvery === 0 && h("span", {}, name === "Day" ? sums.label.replace(/ \d+$/, "") : sums.label);
    const own = SERIES.map(([series]) =>
      h(`i.${series}`, { style: `height: ${(100 * Number(sums[series][measure])) / top}%` }),
    );
    return h("div.period", { title: `${sums.label}: ${figures.join(", ")}` }, own, date);
  });
  const scale = h(
    "div.scale",
    {},
    [top, top / 2, 0].map((figure) => h("span", {}, grouped(figure))),
  );
  /** @param {Sums[Series]} sum */
  const cell = ({ amount, count }) => count > 0 && [grouped(amount), h("small.faint", {}, counted(count, "payout"))];
  const rows = periods.map((sums) => ({
    key: sums.label,
    cells: [sums.label, ...SERIES.map(([series]) => cell(sums[series]))],
  }));
  const figures = () => table("figures", [{ name }, ...SERIES.map(([, name]) => ({ name, look: "figure" }))], rows);
  return [
    h(
      "p.legend",
      {},
      SERIES.map(([series, title]) => h("span", {}, h(`i.${series}`), title)),
    ),
    h("div.chart", { role: "img", "aria-label": "A bar chart of the figures below" }, scale, h("div.bars", {}, bars)),
    app.isPrinting ? figures() : fold("Show the figures", figures, { look: "aside" }),
  ];
}
