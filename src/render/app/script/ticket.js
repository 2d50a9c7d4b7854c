// One ticket: sentences first, then its timeline and its proofs.
import { app } from "./app.js";
import { attentionItem } from "./attention.js";
import { h } from "./dom.js";
import { badge, heading, panel, sourceText } from "./parts.js";
import { fold } from "./patch.js";
import { proofOutline } from "./proof.js";
import { backgroundOf, changesOf, termsOf } from "./request.js";
import { reviewButtons } from "./review.js";
import { linkWith } from "./route.js";
import { badgesOf, statusBadge } from "./tags.js";
import { timeline } from "./timeline.js";
import { amountOf, counted, momentOf, phrase, sentence, titleOf } from "./words.js";

const RECEIPT_KINDS = ["payout.succeeded", "payout.failed", "payout.reconciled", "refund.observed"];

/** @type {Record<string, Tone>} */
const STEP_TONES = {
  "approval.granted": "good",
  "approval.reduced": "good",
  "payout.succeeded": "good",
  "approval.rejected": "bad",
  "payout.failed": "bad",
  "approval.revoked": "caution",
  "payout.timed_out": "caution",
  "dispute.opened": "caution",
  "fraud.flagged": "caution",
  "payouts.frozen": "caution",
  "refund.requested": "info",
};

/** @param {Step} step */
function verdictBadge({ violation, verdict }) {
  if (violation) return badge("bad", "Broke a rule");
  return verdict && (verdict === "allow" ? badge("good", "Allowed") : badge("bad", "Blocked"));
}

/** @param {Step} step */
const hasProof = (step) => app.session.read && (step.has_proof || typeof step.proof === "number");

/**
 * @param {Step} step
 * @returns {import("./timeline.js").Moment}
 */
function momentOfStep(step) {
  const { observation: id, at, kind, message, verdict, violation, findings, actor, note, file, line, record } = step;
  const causes = findings.map(({ reason, message, watched }) =>
    h("p.finding", {}, h("b", {}, `${watched ? "Watched: " : ""}${titleOf(reason)}. `), sentence(message)),
  );
  const why = hasProof(step) && h("a.why", { href: linkWith({ proof: id, step: undefined }) }, "See the proof");
  const tone = violation || verdict === "block" ? "bad" : verdict ? "good" : (STEP_TONES[kind] ?? "plain");
  const origin = `Record ${id}, ${file} line ${line}${actor ? `, sent by ${actor}` : ""}`;
  return { id, at, tone, message, outcome: [verdictBadge(step), " ", why], more: causes, quote: note, record, origin };
}

/**
 * A verdict's proof never changes, so an update of the page does not fetch it again.
 * @type {{ticket: string, byStep: Map<string, Proof | undefined>}}
 */
let fetchedProofs = { ticket: "", byStep: new Map() };

/**
 * @param {Story} story
 * @param {Step} [step]
 */
async function proofOf(story, step) {
  if (!step) return app.source.proof(story);
  if (fetchedProofs.ticket !== story.ticket) fetchedProofs = { ticket: story.ticket, byStep: new Map() };
  const { byStep } = fetchedProofs;
  if (!byStep.has(step.observation)) byStep.set(step.observation, await app.source.proof(story, step));
  return byStep.get(step.observation);
}

/** @param {Step} step */
function receiptFold(step) {
  const { message, record, origin } = momentOfStep(step);
  const summary = [badge("plain", "Outcome"), h("span", {}, phrase(message))];
  return h(
    "li",
    { "data-key": step.observation },
    fold(summary, () => sourceText(record, origin), { look: "proof" }),
  );
}

/**
 * A fold for each verdict, for each word on the money, and for the status. The one that matters most is open.
 * @param {Story} story
 * @param {string | undefined} chosen
 */
function proofFolds(story, chosen) {
  const judged = story.timeline.filter(hasProof).reverse();
  const isHeld = ["blocked", "awaiting_approval", "payable"].includes(story.status);
  const named = judged.find((step) => step.observation === chosen);
  const open = named ?? judged.find((step) => step.violation) ?? (isHeld ? undefined : judged[0]);
  /** @type {(summary: Child, step?: Step) => HTMLElement} */
  const proofFold = (summary, step) => {
    const body = async () => proofOutline(await proofOf(story, step));
    const details = fold(summary, body, { look: "proof", open: step === open });
    return h("li", { "data-key": step?.observation, "data-chosen": step && step === named, tabindex: -1 }, details);
  };
  const verdicts = story.timeline
    .filter((step) => hasProof(step) || RECEIPT_KINDS.includes(step.kind))
    .map((step) => {
      if (!hasProof(step)) return receiptFold(step);
      const when = step.at ? momentOf(step.at) : step.observation;
      return proofFold([verdictBadge(step) ?? badge("plain", "Checked"), h("span", {}, when)], step);
    });
  const status = story.has_proof !== false && proofFold([statusBadge(story), h("span", {}, "Where it stands now")]);
  return status || verdicts.length ? h("ul.proofs", {}, verdicts, status) : h("p.faint", {}, "No payout was judged.");
}

/**
 * @param {Route} route
 * @returns {Promise<View>}
 */
export async function ticketScreen({ id, query }) {
  const story = await app.source.story(id);
  const { ticket, summary, unblock, attention, omitted_steps: omitted, now } = story;
  const steps = h(
    "ol",
    {},
    unblock.map((step) => h("li", {}, sentence(step))),
  );
  const items = attention.map((item) => attentionItem({ ...item, ticket: undefined }, now));
  const cut = omitted > 0 && `This ticket is long, so this leaves out ${counted(omitted, "step")}.`;
  const content = [
    heading(
      [h("span.amount", {}, amountOf(story)), " ", h("bdi.id", {}, ticket)],
      "",
      h("div.badges", {}, badgesOf(story)),
    ),
    h(
      "section.panel.story",
      { "aria-label": "What happened" },
      h(
        "div.summary",
        {},
        summary.map((text) => h("p", {}, sentence(text))),
      ),
      unblock.length > 0 && h("div.unblock", {}, h("h2", {}, "What would unblock it"), steps),
      changesOf(story),
      termsOf(story),
      backgroundOf(story),
      reviewButtons(story),
    ),
    items.length > 0 && panel("Needs attention", "", h("ul.items", {}, items)),
    h(
      "div.columns",
      {},
      panel("Timeline", cut, timeline(story.timeline.map(momentOfStep))),
      app.session.read && panel("Proof", "Unfold a line to see what it rests on.", proofFolds(story, query.proof)),
    ),
  ];
  return { title: ticket, content };
}
