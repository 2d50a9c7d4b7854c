// Keeps a session with the server, and the screen up to date.
import { app } from "./app.js";
import { announce, messages } from "./dialog.js";
import { offlineBanner } from "./frame.js";
import { showSite } from "./screens.js";
import { RequestError, request, serverSource } from "./server.js";
import { signIn } from "./signin.js";
import { payoutsSite } from "./sites.js";

const POLL_MS = 2000;
/** Ages grow and approvals expire although the log stays the same. */
const REDRAW_MS = 60_000;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

/** @returns {Promise<Session | undefined>} */
async function existingSession() {
  for (;;) {
    try {
      /** @type {Session} */
      const session = await request("session");
      return session.csrf && !session.reviewer && session.acts_for.length ? undefined : session;
    } catch (error) {
      if (error instanceof RequestError && [401, 403].includes(error.status)) return undefined;
      offlineBanner.hidden = false;
      await pause();
    }
  }
}

/** @param {AbortSignal} ended */
async function followChanges(ended) {
  let seen = { version: "", at: 0 };
  addEventListener("stale", () => (seen.at = 0), { signal: ended });
  for (await pause(); !ended.aborted; await pause()) {
    if (document.hidden || app.isPrinting) continue;
    const changes = await request("changes").catch(() => undefined);
    if (changes && (changes.version !== seen.version || Date.now() - seen.at > REDRAW_MS)) {
      seen = { version: changes.version, at: Date.now() };
      await app.redraw();
    }
    offlineBanner.hidden = ended.aborted || Boolean(changes && seen.at);
  }
}

/**
 * Shows the app until the session ends.
 * @returns {Promise<string>} what to say on the sign-in screen
 */
function runSession() {
  const running = new AbortController();
  return new Promise((resolve) => {
    /** @param {string} notice */
    const end = (notice) => {
      running.abort();
      document.querySelector("dialog")?.close();
      messages.replaceChildren();
      showSite(undefined);
      resolve(notice);
    };
    /** @param {RequestError} error */
    const failed = ({ status, message }) =>
      status === 401 ? end("") : announce(`You are still signed in. ${message}`, "bad");
    const signOut = () => request("session", "DELETE").then(() => end(""), failed);
    addEventListener("sessionend", () => end("Your session has ended. Sign in again."), { signal: running.signal });
    showSite({ ...payoutsSite(), signOut: app.session.csrf ? signOut : undefined });
    followChanges(running.signal);
  });
}

export async function runLive() {
  app.source = serverSource;
  let [session, notice] = [await existingSession(), ""];
  for (;;) {
    offlineBanner.hidden = true;
    app.session = session ?? (await signIn(notice));
    [session, notice] = [undefined, await runSession()];
    // The next person starts on their own first screen. After an expiry, the same person goes on where they were.
    if (!notice) history.replaceState(null, "", "#/");
  }
}
