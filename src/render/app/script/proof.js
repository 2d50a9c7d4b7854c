// A proof as an outline: what decided the matter and the records behind it, with the reasoning folded away.
import { h } from "./dom.js";
import { mark, sourceText } from "./parts.js";
import { fold } from "./patch.js";
import { phrase, titleOf } from "./words.js";

/** @typedef {ProofNode & {premises: Claim[]}} Claim */

/** What it means that each guard is satisfied. */
const GUARD_WORDS = new Map([
  ["requires_approval", "It had every approval that it needed"],
  ["no_payout_after_dispute", "No dispute or fraud flag held it"],
  ["no_payout_while_frozen", "Payouts were not frozen"],
  ["no_duplicate_payout", "It would not be paid twice"],
  ["single_terminal_state", "The ticket was still open"],
  ["payload_binding", "The payout was the one that was asked for"],
  ["within_order_total", "It fitted what was known of the order"],
  ["within_budget", "It was within every budget"],
  ["own_rules", "None of the shop's own rules was against it"],
]);

/** @type {Record<string, Parameters<typeof mark>>} */
const CLAIM_MARKS = {
  reason: ["bad"],
  violation: ["bad"],
  guard: ["good"],
  near_miss: ["caution"],
  watched: ["caution"],
  absence: ["plain", "absence"],
  observation: ["info", "record"],
  policy: ["plain", "policy"],
};

/** @param {Claim} claim */
function claimWords({ kind, name, label }) {
  if (kind === "guard") return GUARD_WORDS.get(name) ?? `${titleOf(name)} did not stand against it`;
  if (kind === "near_miss") return `Does not count: ${label}`;
  if (kind === "watched") return `Watched by “${titleOf(name)}”: ${label}`;
  if (kind === "absence")
    return phrase(label.replace(/ in the \d+ observations? (before this one|of the log)$/, " in the log"));
  if (kind === "policy") return `Policy: ${label}`;
  return phrase(kind === "observation" && label.startsWith(`${name}: `) ? label.slice(name.length + 2) : label);
}

/** @param {Claim} claim */
function claimSource({ kind, name, text = "", source }) {
  const place = source && `${kind === "rule" ? "Rule" : "Record"} ${name}, ${source.file} line ${source.line}`;
  const mapping = source?.mapped_by && `Mapped by ${source.mapped_by.join(", ")}`;
  return sourceText(text, place, mapping, source?.sha256 && `SHA-256 ${source.sha256}`);
}

/**
 * A rule is no level of its own: it is named above the premises that it joins.
 * @param {Claim} claim
 * @returns {Child}
 */
function reasoning(claim) {
  const lines = claim.premises.map((premise) => {
    if (premise.kind !== "rule") return claimLine(premise);
    const rule = fold(`Rule: ${premise.label}`, () => claimSource(premise), { look: "aside" });
    return [h("li", {}, rule), premise.premises.map((it) => claimLine(it))];
  });
  return [claimSource(claim), lines.length > 0 && h("ul.claims", {}, lines)];
}

/**
 * @param {Claim} claim
 * @param {(claim: Claim) => Child} body
 * @returns {HTMLElement}
 */
function claimLine(claim, body = reasoning, open = false) {
  const words = [mark(...(CLAIM_MARKS[claim.kind] ?? ["plain"])), h("span", {}, claimWords(claim))];
  const isLeaf = !claim.premises.length && !claim.text && !claim.source;
  return h(
    "li",
    { "data-key": claim.label },
    isLeaf ? h("p.claim", {}, words) : fold(words, () => body(claim), { look: "claim", open }),
  );
}

/**
 * The records and the clauses of the policy that a claim rests on, and then the way from them to it.
 * @param {Claim} claim
 */
function grounds(claim) {
  const beneath = new Set([claim]);
  for (const { premises } of beneath) premises.forEach((premise) => beneath.add(premise));
  const records = [...beneath].filter(({ kind }) => kind === "observation");
  records.sort((one, other) => (one.source?.line ?? 0) - (other.source?.line ?? 0));
  const cited = [...records, ...[...beneath].filter(({ kind }) => kind === "policy")];
  if (!cited.length) return reasoning(claim);
  const steps = fold("The reasoning, step by step", () => reasoning(claim), { look: "aside" });
  return [
    h(
      "ul.claims",
      {},
      cited.map((it) => claimLine(it)),
    ),
    steps,
  ];
}

/** @param {Proof | undefined} proof */
export function proofOutline(proof) {
  if (!proof?.nodes.length) return h("p.faint", {}, "This report holds no proof of this.");
  /** @type {Claim[]} */
  const claims = proof.nodes.map((node) => ({ ...node, premises: [] }));
  for (const [from, to] of proof.edges) claims[to].premises.push(claims[from]);
  const conclusion = claims.find(({ kind }) => kind === "status") ?? claims[0];
  const abridged = proof.abridged && h("p.notice", {}, proof.abridged);
  if (conclusion.premises.some(({ kind }) => kind === "rule")) return [abridged, reasoning(conclusion)];
  const hasVerdict = conclusion.premises.some(({ kind }) => kind === "reason" || kind === "guard");
  const lines = conclusion.premises.map((claim, place) => {
    const decides = claim.kind === "reason" || (!hasVerdict && place === 0);
    const citesRecords = decides || claim.kind === "watched" || claim.name === "requires_approval";
    return claimLine(claim, citesRecords ? grounds : reasoning, decides);
  });
  return [abridged, lines.length ? h("ul.claims", {}, lines) : h("p", {}, claimWords(conclusion))];
}
