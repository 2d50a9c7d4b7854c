// What surrounds every screen: the tabs, the person, and the banners.
import { actionButtons } from "./actions.js";
import { app, preference } from "./app.js";
import { messages } from "./dialog.js";
import { h, icon } from "./dom.js";
import { button } from "./parts.js";
import { patch } from "./patch.js";
import { linkTo } from "./route.js";
import { grouped, sentence } from "./words.js";

/** @typedef {{screen: string, title: string, icon: Parameters<typeof icon>[0], count?: number}} Tab */

export const mainArea = h("main");
const topBar = h("header.top");
const banners = h("div.banners");
export const offlineBanner = h(
  "p.banner.caution",
  { role: "alert", hidden: true },
  "The server does not answer, so this may be out of date. Trying again.",
);

export const brand = () => h("span.brand", {}, h("span.logo", {}, icon("good")), h("span", {}, "Countersign"));

export function showFrame() {
  const skip = button("Skip to the content", () => document.querySelector("h1")?.focus(), "skip");
  document.body.append(skip, topBar, offlineBanner, banners, mainArea, messages);
  document.documentElement.dataset.theme = preference("theme") ?? "";
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = preference("theme", isDark ? "light" : "dark");
}

/**
 * @param {Tab[]} tabs none on the sign-in screen, which has no frame
 * @param {string} current
 * @param {{print: () => unknown, signOut?: () => unknown, freezes?: Item[]}} extras
 */
export function drawFrame(tabs, current, { print, signOut, freezes = [] }) {
  const links = tabs.map(({ screen, title, icon: name, count }) => {
    const attributes = { href: linkTo(screen), "aria-current": screen === current && "page", "data-key": screen };
    return h(
      "a",
      attributes,
      icon(name),
      h("span", {}, title),
      count ? [" ", h("span.count", {}, grouped(count))] : "",
    );
  });
  const { reviewer, name, roles, read_only } = app.session;
  const person = h(
    "p.person",
    {},
    h("bdi", {}, reviewer ?? name),
    h("small.faint", {}, read_only ? "Read only" : roles.join(", ")),
  );
  /** @type {(label: string, name: Tab["icon"], onclick: () => unknown) => HTMLElement} */
  const tool = (label, name, onclick) =>
    h(`button.bare.${name}`, { "aria-label": label, title: label, onclick }, icon(name));
  const tools = [
    tool("Print", "print", print),
    tool("Light or dark", "theme", switchTheme),
    signOut && button("Sign out", signOut, "bare"),
  ];
  topBar.hidden = tabs.length === 0;
  patch(topBar, tabs.length > 0 && [brand(), h("nav.tabs", { "aria-label": "Screens" }, links), person, tools]);
  patch(
    banners,
    (current === "attention" ? [] : freezes).map(({ message, actions }) =>
      h(
        "div.banner.bad",
        { role: "status", "data-key": message },
        h("p", {}, sentence(message)),
        actionButtons(actions),
      ),
    ),
  );
}
