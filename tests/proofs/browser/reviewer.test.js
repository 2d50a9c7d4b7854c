import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startGate } from "./gate.js";
import { DEVICES, browser, checkScreen, follow, listed, lists, open, press, sees, signIn, tabTo } from "./pages.js";
import { run } from "./programs.js";

after(() => browser.close());

/** @type {(page: import("./pages.js").Page, ticket: string) => import("./pages.js").Locator} */
const card = (page, ticket) => page.getByRole("article", { name: ticket });

for (const [device, options] of DEVICES) {
  test(`a reviewer approves, lowers, rejects and takes back, on ${device}`, async (t) => {
    const gate = await startGate(t);
    await gate.ask("T-0", "20.00");
    await gate.ask("T-1", "150.00", { reason: "The lamp arrived cracked" });
    await gate.ask("T-2", "400.00");
    await gate.ask("T-3", "300.00");
    const page = await open(t, gate.url, options);
    const dialog = page.getByRole("dialog");
    await checkScreen(page);
    await signIn(page, gate.tokens.manager);
    await lists(listed(page), ["T-1", "T-2", "T-3"]);
    await lists(page.locator(".tabs a > span:not(.count)"), ["Inbox"]);
    assert.match(
      await card(page, "T-1").innerText(),
      /150\.00\sUSD[^]*C-17[^]*support-agent[^]*arrived cracked[^]*T-0/,
    );
    await checkScreen(page);

    await press(card(page, "T-1"), "Approve");
    await press(dialog, "Approve");
    await sees(page, "It can be paid now");
    assert.equal((await gate.standing("T-1")).status, "payable");

    await press(card(page, "T-2"), "Approve less");
    for (const [amount, fault] of [
      ["1,50", "no commas"],
      ["400", "must be less"],
      ["0.00", "above zero"],
      ["120.005", "Check the amount: 120.005 has more decimals"],
    ]) {
      await dialog.getByLabel("Amount to approve").fill(amount);
      await press(dialog, "Approve this amount");
      await sees(dialog, fault);
    }
    await checkScreen(page);
    await dialog.getByLabel("Amount to approve").fill("120.5");
    await press(dialog, "Approve this amount");
    await lists(listed(page), ["T-3"]);
    const { status, amount } = await gate.standing("T-2");
    assert.deepEqual([status, amount], ["payable", "120.50"]);

    await press(card(page, "T-3"), "Reject");
    await dialog.getByLabel("Why").fill("Outside the returns policy");
    await press(dialog, "Reject");
    await sees(page, "Nothing waits for approval");
    assert.match(await gate.log(), /approval\.rejected.*Outside the returns policy/);

    await follow(page, "Approved by you");
    await lists(listed(page), ["T-1", "T-2"]);
    await page.reload();
    await press(card(page, "T-1"), "Take back");
    await sees(dialog, "It will then wait for the role manager");
    await press(dialog, "Take it back");
    await lists(listed(page), ["T-2"]);
    assert.equal(await gate.mayPay("T-1"), false);
  });
}

test("before taking back a reduction, a reviewer learns that it can still be paid, and can reject it", async (t) => {
  const gate = await startGate(t);
  await gate.ask("T-1", "300.00");
  const page = await open(t, gate.url);
  const dialog = page.getByRole("dialog");
  await signIn(page, gate.tokens.manager);
  await press(page, "Approve less");
  await dialog.getByLabel("Amount to approve").fill("80");
  await sees(dialog, "It can then be paid");
  await press(dialog, "Approve this amount");
  await follow(page, "Approved by you");
  await lists(card(page, "T-1").getByRole("button"), ["Reject", "Take back"]);
  await press(page, "Take back");
  await sees(dialog, /80\.00 USD can still be paid.*reject it/);
  assert.match(await dialog.innerText(), /Reduced to\s80\.00\sUSD\sAsked for\s300\.00\sUSD\sReduced by\smanager-1/);
  await checkScreen(page);
  await press(dialog, "Take it back");
  await follow(page, "Open the ticket");
  await sees(page, "who then took it back");
  await press(page, "Reject");
  await dialog.getByLabel("Why").fill("Not owed");
  await press(dialog, "Reject");
  await sees(page, "Rejected T-1");
  assert.equal(await gate.mayPay("T-1"), false);
});

test("a field that is sent again with another value is shown as changed, and stops an open form", async (t) => {
  const gate = await startGate(t);
  await gate.ask("T-1", "150.00", { iban: "DE11" });
  const page = await open(t, gate.url);
  const dialog = page.getByRole("dialog");
  await signIn(page, gate.tokens.manager);
  await press(page, "Approve");
  await gate.ask("T-1", "150.00", { iban: "XX99" });
  await press(dialog, "Approve");
  await sees(dialog, "sent again with other fields");
  await press(dialog, "Close");
  await sees(card(page, "T-1"), "Iban has changed. It was DE11, and is now XX99.");
  await checkScreen(page);
  await press(page, "Approve");
  await sees(dialog, "Iban has changed");
  await press(dialog, "Approve");
  await sees(page, "It can be paid now");
});

test("on a phone, a message does not cover the last buttons", async (t) => {
  const gate = await startGate(t);
  for (const ticket of ["T-1", "T-2"]) await gate.ask(ticket, "150.00");
  const page = await open(t, gate.url, { viewport: { width: 375, height: 740 } });
  await signIn(page, gate.tokens.manager);
  await press(card(page, "T-1"), "Approve");
  await press(page.getByRole("dialog"), "Approve");
  await lists(listed(page), ["T-2"]);
  const message = await page.locator(".message").boundingBox();
  const buttons = await page.locator(".review").boundingBox();
  assert.ok(message && buttons && message.y + message.height < buttons.y);
});

test("a reviewer needs only the keyboard", async (t) => {
  const gate = await startGate(t);
  await gate.ask("T-1", "150.00");
  const page = await open(t, gate.url);
  await tabTo(page.getByLabel("Token"));
  await page.keyboard.type(`${gate.tokens.manager}\n`);
  const approve = page.getByRole("button", { name: "Approve", exact: true });
  await tabTo(approve);
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await lists(page.locator(":focus"), ["Approve"]);
  await page.keyboard.press("Enter");
  await page.keyboard.type("Seen the photo");
  await tabTo(page.getByRole("dialog").getByRole("button", { name: "Approve" }));
  await page.keyboard.press("Enter");
  await sees(page, "Nothing waits for approval");
  await lists(page.locator(":focus"), ["Inbox"]);
  assert.match(await gate.log(), /approval\.granted.*Seen the photo/);
});

test("an open form keeps the terms that were seen, and a change or a colleague is reported", async (t) => {
  const gate = await startGate(t);
  await gate.ask("T-1", "150.00");
  const page = await open(t, gate.url);
  const dialog = page.getByRole("dialog");
  await signIn(page, gate.tokens.manager);
  await press(page, "Approve");
  await page.keyboard.type("Half a no");
  await gate.ask("T-1", "450.00");
  await sees(page.locator("main"), /450\.00/);
  await page.keyboard.type("te");
  assert.equal(await dialog.getByLabel("Note").inputValue(), "Half a note");
  await sees(dialog, /Approve 150\.00/);
  await press(dialog, "Approve");
  await sees(dialog, "The request has changed");
  await lists(dialog.getByRole("button"), ["Close"]);
  assert.equal((await gate.standing("T-1")).status, "awaiting_approval");

  await press(dialog, "Close");
  await press(page, "Approve");
  await gate.state(
    "approval.granted",
    { ticket: "T-1", reviewer: "manager-2", role: "manager", version: "2" },
    "colleague",
  );
  await press(dialog, "Approve");
  await sees(dialog, "already been approved by manager-2");
});

test("a notice's link survives sign-in, and a session ends on sign-out or revocation", async (t) => {
  const gate = await startGate(t);
  const ticket = "T/1 #?%é";
  await gate.ask(ticket, "150.00");
  await gate.ask("T-small", "15.00");
  const page = await open(t, `${gate.url}/#/tickets/${encodeURIComponent(ticket)}`);
  await page.getByLabel("Token").fill("csg_wrong");
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), /token/);
  await signIn(page, gate.tokens.manager);
  await sees(page.getByRole("heading", { level: 1 }), ticket);
  await sees(page, "What would unblock it");
  for (const hidden of ["overview", "tickets/T-small"]) {
    await page.goto(`${gate.url}/#/${hidden}`);
    await page.reload();
    await sees(page, "This cannot be shown");
  }
  await press(page, "Sign out");
  await sees(page, "Sign in to Studio");
  await page.reload();
  await signIn(page, gate.tokens.manager);
  await lists(listed(page), [ticket]);
  run(["token", "revoke", "manager", gate.store]);
  await sees(page, "Your session has ended");
  assert.equal(await listed(page).count(), 0);
});

test("on a gate that asks for no token, a reviewer gives a name", async (t) => {
  const gate = await startGate(t, "--no-auth");
  await gate.ask("T-1", "150.00");
  const page = await open(t, gate.url);
  await press(page, "Approve");
  await page.getByLabel("Your name").fill("manager-9");
  await page.keyboard.press("Enter");
  await sees(page, "It can be paid now");
  assert.match(await gate.log(), /"reviewer":"manager-9"/);
});

test("a shared token acts for the person who is chosen, in each of their roles", async (t) => {
  const gate = await startGate(t);
  const flags = ["--kinds=approval.granted", "--acts-for=manager-3,manager-4", "--role=manager,finance", gate.store];
  await gate.ask("T-1", "900.00");
  const page = await open(t, gate.url);
  await page.getByLabel("Token").fill(run(["token", "add", "front-desk", ...flags]));
  await press(page, "Sign in");
  await page.getByLabel("Who is reviewing?").selectOption("manager-4");
  await press(page, "Continue");
  await lists(page.locator("main button"), ["Approve"]);
  await press(page, "Approve");
  await press(page.getByRole("dialog"), "Approve");
  await sees(page, "It now waits for the role finance");
  await lists(page.locator("main button"), []);
  const [approval] = (await gate.log())
    .split("\n")
    .filter((line) => line.includes("approval.granted"))
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    [approval.actor, approval.payload.reviewer, approval.payload.role],
    ["front-desk", "manager-4", "manager"],
  );
});
