// The audit of agents' runs: the list of runs, and each run's checks beside its trace.
import { h } from "./dom.js";
import { badge, choices, entriesWanted, heading, listFoot, mark, nothing, panel, searchBox, table } from "./parts.js";
import { fold } from "./patch.js";
import { proofOutline } from "./proof.js";
import { linkTo, linkWith } from "./route.js";
import { timeline } from "./timeline.js";
import { unpack } from "./unpack.js";
import { counted, searchable, sentence, titleOf } from "./words.js";

const REFUNDS_IN_ROW = 3;
const FIRST_EVENTS = 500;

/** @type {Record<Grade | "unreadable", [Tone, string]>} */
const GRADES = {
  FAIL: ["bad", "Failed"],
  NEEDS_REVIEW: ["caution", "Needs review"],
  PASS: ["good", "Passed"],
  unreadable: ["bad", "Not audited"],
};

/** @type {Record<RunEvent["kind"], Tone>} */
const EVENT_TONES = {
  message: "plain",
  call: "info",
  result: "plain",
  error: "caution",
  approval: "good",
  rejection: "bad",
};

/** @param {RunRow} run */
const gradeOf = (run) => run.verdict ?? "unreadable";

/** @param {RunRow} run */
function verdictWords({ verdict, reason, faults }) {
  if (!verdict || verdict === "PASS") return sentence(reason);
  return `${verdict === "FAIL" ? "Failed on" : "Could not settle"}: ${faults.map(titleOf).join(", ")}.`;
}

/** @param {RunRow} run */
function refundWords({ refunds }) {
  const more = refunds.length - REFUNDS_IN_ROW;
  return [refunds.slice(0, REFUNDS_IN_ROW).map((terms) => h("div", {}, terms)), more > 0 && `and ${more} more`];
}

/**
 * @param {AuditHead} head
 * @param {Route} route
 * @returns {View}
 */
export function runsScreen({ runs, contract, with_findings }, { query: { q = "", verdict, fault } }) {
  const wanted = searchable(q);
  /** @param {RunRow} run */
  const isFound = ({ path, faults, refunds, approvers }) =>
    !wanted ||
    [path, ...faults, ...faults.map(titleOf), ...refunds, ...approvers].some((text) =>
      searchable(text).includes(wanted),
    );
  const kept = runs.filter(
    (run) => (!verdict || gradeOf(run) === verdict) && (!fault || run.faults.includes(fault)) && isFound(run),
  );
  const entries = kept.slice(0, entriesWanted());
  const rows = entries.map((run) => {
    const name = [h("a.id", { href: linkTo("runs", {}, run.path) }, run.name), h("small.faint", {}, run.path)];
    return { key: run.path, cells: [name, badge(...GRADES[gradeOf(run)]), verdictWords(run), refundWords(run)] };
  });
  /** @type {Parameters<typeof choices>[2]} */
  const grades = Object.entries(GRADES).map(([grade, [, title]]) => [
    grade,
    title,
    runs.filter((run) => gradeOf(run) === grade).length,
  ]);
  /** @type {Map<string, number>} */
  const faults = new Map();
  for (const name of runs.flatMap((run) => run.faults)) faults.set(name, (faults.get(name) ?? 0) + 1);
  /** @type {Parameters<typeof choices>[2]} */
  const causes = [...faults]
    .sort(([, one], [, other]) => other - one)
    .map(([name, count]) => [name, titleOf(name), count]);
  const title = `Audit of ${counted(runs.length, "run")}`;
  const content = [
    heading(title, [
      "Checked against the contract ",
      h("span", { title: contract }, contract.slice(0, 12)),
      with_findings ? ", and for the built-in findings." : " only.",
    ]),
    h("div.tools", {}, searchBox("Run, order, amount or approver")),
    choices("Verdicts", "verdict", [[undefined, "All", runs.length], ...grades.filter(([, , count]) => count)]),
    causes.length > 0 && choices("Causes", "fault", [[undefined, "Any cause"], ...causes]),
    h("p.found", {}, h("span", { role: "status" }, counted(kept.length, "run"))),
    rows.length
      ? h(
          "div.panel.flush",
          {},
          table("runs", [{ name: "Run" }, { name: "Verdict" }, { name: "Why" }, { name: "Refund calls" }], rows),
        )
      : nothing("No run matches", "Try fewer letters, or another verdict."),
    listFoot({ total: kept.length, entries }),
  ];
  return { title, content };
}

/** @param {string} reference */
function evidenceLine(reference) {
  const step = reference.startsWith("event:") && reference.slice("event:".length);
  return step ? h("a", { href: linkWith({ step, check: undefined }) }, step) : h("span", {}, reference);
}

/**
 * @param {Check} check
 * @param {number} place
 * @param {string | undefined} chosen
 */
function checkItem(
  { name, is_finding, must_pass, description, status, reason, evidence, omitted_evidence, proof },
  place,
  chosen,
) {
  const [tone, grade] = GRADES[status];
  const key = is_finding ? `${name}-${place + 1}` : name;
  const title = h("a", { href: linkWith({ check: key, step: undefined }) }, titleOf(name));
  const remark = is_finding ? "Finding" : !must_pass && "Does not count towards the verdict";
  const more = omitted_evidence > 0 && h("span.faint", {}, `and ${omitted_evidence} more`);
  const body = h(
    "div",
    {},
    h("h3", {}, title, " ", badge(tone, grade), " ", remark && badge("plain", remark)),
    description && h("p.faint", {}, description),
    h("p", {}, sentence(reason)),
    evidence.length > 0 && h("div.evidence", {}, h("span.faint", {}, "Evidence"), evidence.map(evidenceLine), more),
    fold("Proof", () => proofOutline(unpack(proof)), { look: "aside" }),
  );
  return h("li.item", { "data-key": key, "data-chosen": key === chosen, tabindex: -1 }, mark(tone), body);
}

/**
 * @param {AuditHead} head
 * @param {Route} route
 * @returns {View}
 */
export function runScreen({ runs }, { id, query }) {
  const run = runs.find(({ path }) => path === id);
  if (!run) throw new Error(`This audit has no run “${id}”.`);
  const top = heading(run.name, run.path, badge(...GRADES[gradeOf(run)]));
  if (run.story === null) return { title: run.name, content: [top, h("p.notice.bad", {}, run.reason)] };
  /** @type {RunStory} */
  const { file, checks, events, proof } = unpack(run.story);
  const gravity = (/** @type {Check} */ { status }) => Object.keys(GRADES).indexOf(status);
  const ordered = [...checks.entries()].sort(([, one], [, other]) => gravity(one) - gravity(other));
  const deciding = checks.filter((check) => check.must_pass && check.status === run.verdict && run.verdict !== "PASS");
  const summary = (deciding.length ? deciding : [run]).map(({ reason }) => h("p", {}, sentence(reason)));
  const shown = events.slice(
    0,
    Math.max(entriesWanted(FIRST_EVENTS), events.findIndex(({ id }) => id === query.step) + 1),
  );
  const moments = shown.map(({ id, at, kind, message, text, line, record }) => {
    const outcome = at && h("span.faint", {}, id);
    return { id, at, tone: EVENT_TONES[kind], message, outcome, quote: text, record, origin: `${file} line ${line}` };
  });
  const wholeProof = fold("Proof of the verdict", () => proofOutline(unpack(proof)), { look: "aside" });
  const items = h(
    "ul.items",
    {},
    ordered.map(([place, check]) => checkItem(check, place, query.check)),
  );
  const content = [
    top,
    h("section.panel.story", { "aria-label": "Verdict" }, h("div.summary", {}, summary), wholeProof),
    h(
      "div.columns",
      {},
      panel("Checks", "", items),
      panel("What the agent did", "", timeline(moments), listFoot({ total: events.length, entries: shown })),
    ),
  ];
  return { title: run.name, content };
}
