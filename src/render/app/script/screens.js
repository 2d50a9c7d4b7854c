// Draws the screen that the address names, and keeps the reader's place in it.
import { app } from "./app.js";
import { h, visible } from "./dom.js";
import { drawFrame, mainArea } from "./frame.js";
import { heading, nothing } from "./parts.js";
import { patch } from "./patch.js";
import { currentRoute, linkTo } from "./route.js";
import { RequestError } from "./server.js";
import { sentence } from "./words.js";

/**
 * @typedef {object} Site
 * @property {string} home the first screen
 * @property {string} [search] the screen that `/` leads to
 * @property {(route: Route) => View | Promise<View> | undefined} view
 * @property {() => Promise<{tabs: import("./frame.js").Tab[], freezes?: Item[]}>} frame
 * @property {() => unknown} [signOut]
 */

/** @type {Site | undefined} */
let shownSite;
/** The screen and the address that were drawn last. */
let drawn = { place: "", hash: "" };
/** Counts the drawings, so that a slow one cannot cover a later one. */
let drawings = 0;
let wantsSearch = false;

/** @param {Site | undefined} site none while nobody is signed in */
export async function showSite(site) {
  [shownSite, drawn] = [site, { place: "", hash: "" }];
  drawings++;
  mainArea.replaceChildren();
  if (!site) drawFrame([], "", { print });
  await draw();
}

/** @param {string} cause */
function failedView(cause) {
  const home = h("a", { href: "#/" }, "Go to the first screen");
  return {
    title: "Cannot be shown",
    content: [heading("This cannot be shown", ""), nothing(sentence(cause), home, "caution")],
  };
}

async function draw() {
  const site = shownSite;
  if (!site) return;
  if (!currentRoute().screen) history.replaceState(null, "", linkTo(site.home));
  const [route, hash, drawing] = [currentRoute(), location.hash, ++drawings];
  const viewed = async () =>
    (await site.view(route)) ?? failedView("There is no such screen, or your token may not see it.");
  const [view, frame] = await Promise.allSettled([viewed(), site.frame()]);
  if (drawing !== drawings) return;
  if (frame.status === "fulfilled") {
    drawFrame(frame.value.tabs, route.screen, { ...frame.value, print: printWhole, signOut: site.signOut });
  }
  // An update that fails leaves the screen as it was. The next poll says so, and tries again.
  const isPassing = view.status === "rejected" && view.reason instanceof RequestError && view.reason.status % 500 < 100;
  if (isPassing) dispatchEvent(new Event("stale"));
  if (isPassing && hash === drawn.hash) return;
  const { title, content } = view.status === "fulfilled" ? view.value : failedView(view.reason.message);
  const [place, focused, before] = [linkTo(route.screen, {}, route.id), document.activeElement, drawn];
  drawn = { place, hash };
  document.title = `${visible(title)} · Countersign`;
  if (place !== before.place) mainArea.replaceChildren();
  patch(mainArea, content);
  mainArea.ariaBusy = null;
  if (place !== before.place) scrollTo(0, history.state?.top ?? 0);
  const chosen = hash !== before.hash && mainArea.querySelector("[data-chosen]");
  const kept = place === before.place && focused?.isConnected ? focused : mainArea.querySelector("h1");
  const target = (wantsSearch && mainArea.querySelector("[type=search]")) || chosen || kept;
  wantsSearch = false;
  if (target instanceof HTMLElement && target !== document.activeElement) target.focus({ preventScroll: true });
  if (chosen) chosen.querySelector("details")?.setAttribute("open", "");
  if (chosen) chosen.scrollIntoView({ block: "start" });
}

/** @param {boolean} isPrinting */
async function setPrinting(isPrinting) {
  if (app.isPrinting === isPrinting) return;
  app.isPrinting = isPrinting;
  await draw();
}

async function printWhole() {
  await setPrinting(true);
  print();
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const isBusy = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isBusy || !shownSite?.search) return;
  event.preventDefault();
  const box = mainArea.querySelector("input");
  if (box) return box.select();
  wantsSearch = true;
  location.assign(linkTo(shownSite.search));
}

export function followAddress() {
  app.redraw = draw;
  history.scrollRestoration = "manual";
  const keepPlace = () => location.hash === drawn.hash && history.replaceState({ top: scrollY }, "");
  addEventListener("scrollend", keepPlace);
  addEventListener("click", keepPlace);
  addEventListener("keydown", searchOnSlash);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  addEventListener("hashchange", () => {
    const box = mainArea.querySelector("input[type=search]");
    if (box instanceof HTMLInputElement) box.value = currentRoute().query.q ?? "";
    // Not every browser says when printing has ended.
    app.isPrinting = false;
    if (shownSite) mainArea.ariaBusy = "true";
    draw();
  });
}
