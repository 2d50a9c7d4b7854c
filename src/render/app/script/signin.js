// Trades a token for a session. The token is kept nowhere in the browser.
import { field, form, picker } from "./dialog.js";
import { h } from "./dom.js";
import { brand, mainArea } from "./frame.js";
import { request } from "./server.js";

/**
 * @param {string} notice why the person must sign in again, if so
 * @returns {Promise<Session>}
 */
export async function signIn(notice) {
  /** @type {{people: {name: string, about: string, token: string}[]}} */
  const { people } = await request("demo").catch(() => ({ people: [] }));
  return new Promise((resolve) => {
    /** @param {Child[]} content */
    const show = (...content) => {
      mainArea.replaceChildren(
        h("div.panel.sign-in", {}, brand(), h("h1", { tabindex: -1 }, "Sign in to Studio"), content),
      );
      /** @type {HTMLElement | null} */ (mainArea.querySelector("button.person, input, select"))?.focus();
    };
    /** @type {(token: string, reviewer?: string) => Promise<void>} */
    const enter = async (token, reviewer) => {
      /** @type {Session} */
      const session = await request("session", "POST", { token, reviewer });
      if (session.reviewer || !session.acts_for.length) return resolve(session);
      const whom = field(
        "Who is reviewing?",
        picker("reviewer", session.acts_for),
        "The log records this name and the token's.",
      );
      show(form(whom, h("button.primary", {}, "Continue"), (values) => enter(token, values.reviewer)));
    };
    const demo = people.map(({ name, about, token }) =>
      form([], h("button.person", {}, h("b", {}, name), h("span.faint", {}, about)), () => enter(token)),
    );
    const box = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
    const token = field("Token", box, "Whoever runs the gate can give you one.");
    document.title = "Sign in · Countersign";
    show(
      notice && h("p.notice", { role: "alert" }, notice),
      demo.length > 0 && h("div.demo", {}, h("p.faint", {}, "This is a demo shop. Choose who to be."), demo),
      form(token, h("button.primary", {}, "Sign in"), (values) => enter(values.token)),
    );
  });
}
