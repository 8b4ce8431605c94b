import type { Locator, Page } from "@playwright/test";

import type { RunView } from "../src/api/generated";
import type { Bench } from "./support/bench";
import { button, expect, figure, openRun, region, state, test } from "./support/fixtures";

/** Opens a run with the page's timers held, so that however slow the machine is, no time passes between clicks. */
async function openWithTimeHeld(page: Page, bench: Bench, id: string): Promise<void> {
  await page.clock.install({ time: Date.now() - 3_600_000 });
  await page.clock.pauseAt(Date.now());
  await page.goto(bench.link);
  await page.goto(`${bench.origin}/#/runs/${id}`);
}

async function clickOnceArmed(page: Page, control: Locator): Promise<void> {
  await expect(async () => {
    await page.clock.runFor(1000);
    expect(await control.isEnabled()).toBe(true);
  }).toPass();
  await control.click();
}

/** Checks that `control` does nothing for the second click of a slow double click, however that is counted. */
async function expectDeafToSecondClick(page: Page, control: Locator): Promise<void> {
  await page.clock.runFor(450);
  await expect(control).toBeDisabled();
  await page.clock.resume();
  await expect(control).toBeEnabled();
  await control.hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

function orders(page: Page): string[] {
  const sent: string[] = [];
  page.on("request", (request) => {
    if (request.method() === "POST") sent.push(request.url().replace(/.*\//, ""));
  });
  return sent;
}

test("a double click on Stop does not resume", async ({ page, bench }) => {
  bench.cue("hold-1");
  const sent = orders(page);
  await openWithTimeHeld(page, bench, await bench.start({ task: "Please write one.txt" }));
  await expect(state(page)).toContainText("The executor is working");
  await clickOnceArmed(page, button(page, "Stop"));
  await expect(button(page, "Resume")).toBeVisible();
  await expectDeafToSecondClick(page, button(page, "Resume"));

  await page.reload();
  await expect(state(page)).toContainText("Stopped before it finished");
  expect(sent).toEqual(["stop"]);
});

test("a double click on Approve does not approve the next gate", async ({ page, bench }) => {
  const sent = orders(page);
  const settings = { approve_contract: true, approve_steps: true };
  await openWithTimeHeld(page, bench, await bench.start({ task: "Please write one.txt", settings }));
  await clickOnceArmed(page, button(page, "Approve"));
  await expect(state(page)).toContainText("approve the next step");
  await expectDeafToSecondClick(page, button(page, "Approve"));

  await page.reload();
  await expect(state(page)).toContainText("approve the next step");
  expect(sent).toEqual(["resolve"]);
});

test("Object never approves, and a stopped run shows the gate that it was at", async ({ page, bench }) => {
  await openRun(page, bench, await bench.start({ task: "Please write one.txt", approve_contract: true }));
  const objection = page.getByLabel("Or say what should change");
  await objection.fill("OK");
  await button(page, "Object").click();
  await expect(page.getByRole("alert")).toContainText("object to nothing");
  await objection.clear();

  await button(page, "Stop").click();
  await expect(state(page)).toContainText(/approve the requirements.*was stopped while it waited/);
  await expect(figure(page, "Rounds")).toContainText("0 of 25");
  await expect(region(page, "Your words").getByRole("textbox")).toHaveCount(0);
  await button(page, "Approve").click();
  await expect(state(page)).toContainText("Complete");
});

test("a run that was stopped at its round limit goes on only with a new total", async ({ page, bench }) => {
  const id = await bench.start({ task: "Please write one.txt and write two.txt", max_rounds: 1 });
  await openRun(page, bench, id);
  await expect(state(page)).toContainText("The rounds are used up");
  await button(page, "Stop").click();
  await expect(state(page)).toContainText("was stopped while it waited");
  await expect(button(page, "Resume")).toHaveCount(0);
  await expect(page.getByLabel("New total: Rounds")).toHaveValue("2");
  await button(page, "Raise and carry on").click();
  await expect(state(page)).toContainText("Complete");
});

test("neither Resume nor a follow-up raises the round limit", async ({ page, bench }) => {
  const id = await bench.start({ task: "Please write one.txt", max_rounds: 1 });
  await bench.until(id, { status: "complete", live: false });
  await bench.call(`/api/runs/${id}/rollback`, { round: 0 });
  await openRun(page, bench, id);
  await button(page, "Resume").click();
  await expect(state(page)).toContainText("The rounds are used up");
  await expect(figure(page, "Rounds")).toContainText("1 of 1");
  await button(page, "Raise and carry on").click();
  await expect(state(page)).toContainText("Complete");

  await page.getByLabel("Follow up").fill("Now write two.txt");
  await button(page, "Send and resume").click();
  await expect(state(page)).toContainText("The rounds are used up");
  await expect(figure(page, "Rounds")).toContainText("2 of 2");
});

test("the total that is proposed for a used-up budget is above what is spent", async ({ page, bench }) => {
  const id = await bench.start({ task: "Add a CSV export", agent: "claude_code", max_cost_usd: 0.001 });
  await openRun(page, bench, id);
  const total = page.getByLabel("New total: Cost");
  await expect(total).toHaveValue("0.08");
  expect((await bench.call<RunView>(`/api/runs/${id}/summary`)).usage.cost_usd).toBe(0.04);
  await total.fill("0.03");
  await expect(total).toHaveJSProperty("validity.rangeUnderflow", true);
});
