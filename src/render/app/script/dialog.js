// The form that confirms an action, and the message that follows it.
// A form lies outside the screen, so no update changes the terms that it shows or the text typed in it.
import { app } from "./app.js";
import { h } from "./dom.js";
import { button, mark } from "./parts.js";
import { RequestError } from "./server.js";
import { sentence } from "./words.js";

const MESSAGE_MS = 10_000;

export const messages = h("div.messages", { role: "status" });

/**
 * Good news goes by itself. Anything else stays until it is dismissed.
 * @param {string} text
 * @param {Tone} tone
 * @param {Child} [link]
 */
export function announce(text, tone = "good", link) {
  const message = h(`div.message.${tone}`, {}, mark(tone), h("p", {}, sentence(text), link && [" ", link]));
  message.append(button("Dismiss", () => message.remove(), "bare"));
  if (tone === "good") messages.querySelector(".message.good")?.remove();
  if (tone === "good") setTimeout(() => message.remove(), MESSAGE_MS);
  messages.append(message);
}

/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small.faint", {}, hint));

/** @type {(name: string, options: string[]) => HTMLElement} */
export const picker = (name, options) =>
  h(
    "select",
    { name },
    options.map((value) => h("option", { value }, value)),
  );

/**
 * A form whose `submit` gets the trimmed values. What that throws is shown in the form.
 * @param {Child} content
 * @param {Child} buttons
 * @param {(values: Record<string, string>) => Promise<void>} submit
 */
export function form(content, buttons, submit) {
  const fault = h("div.fault", { role: "alert" });
  const element = /** @type {HTMLFormElement} */ (h("form", {}, content, fault, h("div.buttons", {}, buttons)));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fault.replaceChildren();
    try {
      await submit(Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()])));
    } catch (error) {
      fault.append(h("p.notice.bad", {}, sentence(/** @type {Error} */ (error).message)));
    }
    element.ariaBusy = null;
  };
  return element;
}

/**
 * @param {{title: string, content: Child, verb: string, look?: string}} question
 * @param {(values: Record<string, string>) => Promise<void>} act
 */
export function confirmAction({ title, content, verb, look = "primary" }, act) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-labelledby": "question" }));
  const [cancel, proceed] = [button("Cancel", () => dialog.close()), h(`button.${look}`, {}, verb)];
  /** @param {Record<string, string>} values */
  const submit = async (values) => {
    try {
      await act(values);
      dialog.close();
    } catch (error) {
      if (!dialog.open) announce(/** @type {Error} */ (error).message, "bad");
      // What was shown is out of date, so the same answer must not be offered again.
      if (error instanceof RequestError && error.status === 409) {
        proceed.remove();
        cancel.textContent = "Close";
        cancel.focus();
      }
      throw error;
    } finally {
      app.redraw();
    }
  };
  dialog.append(h("h2", { id: "question" }, title), form(content, [cancel, proceed], submit));
  dialog.onclose = () => {
    dialog.remove();
    if (document.activeElement === document.body) document.querySelector("h1")?.focus({ preventScroll: true });
  };
  document.body.append(dialog);
  dialog.showModal();
}
