// What an operator can do: each action states one observation.
import { may } from "./app.js";
import { announce, confirmAction, field } from "./dialog.js";
import { h } from "./dom.js";
import { button } from "./parts.js";
import { request } from "./server.js";
import { sentence, titleOf } from "./words.js";

/**
 * @param {Action} action
 * @param {Child} [fields] inputs that add to the payload
 */
function askOperator({ label, kind, payload, confirm, done }, fields, look = "primary") {
  // A second try after a lost answer has the same id, so it cannot count twice.
  const id = `studio-${crypto.getRandomValues(new BigUint64Array(2)).reduce((hex, part) => hex + part.toString(16), "")}`;
  const note = field("Note (optional)", h("textarea", { name: "note", rows: 2 }));
  const content = [h("p", {}, sentence(confirm)), fields, note];
  confirmAction({ title: label, content, verb: "Confirm", look }, async (values) => {
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    /** @type {{warnings?: string[], records: {type: string, reason: string, message?: string}[]}} */
    const { warnings = [], records } = await request("observations", "POST", {
      id,
      kind,
      payload: { ...payload, ...given },
    });
    announce(`Recorded: ${done}${given.requester ? ` for ${given.requester}` : ""}`);
    for (const warning of warnings) announce(warning, "caution");
    for (const { type, reason, message } of records) {
      if (type === "violation") announce(`This shows that a rule was broken: ${message ?? titleOf(reason)}`, "bad");
    }
  });
}

/** @param {Action[]} actions */
export function actionButtons(actions) {
  const allowed = actions.filter(({ kind }) => may(kind));
  return (
    allowed.length > 0 &&
    h(
      "div.buttons",
      {},
      allowed.map((action) => button(action.label, () => askOperator(action))),
    )
  );
}

export function freezeButton() {
  const confirm = "No payout will be allowed until someone resumes them. Those already allowed are not stopped.";
  const action = { label: "Freeze payouts", kind: "payouts.frozen", payload: {}, confirm, done: "payouts are frozen" };
  const whose = () =>
    field("Only this requester's (optional)", h("input", { name: "requester" }), "Leave it blank to freeze all.");
  return may(action.kind) && button(action.label, () => askOperator(action, whose(), "danger"));
}
