import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { TOKEN, printedOrigin } from "./support/bench";
import { button, expect, openRun, openTab, region, state, test } from "./support/fixtures";

test("the page catches up after the server is restarted in mid-run", async ({ page, bench }) => {
  bench.cue("hold-1");
  bench.cue("hold-2");
  await openRun(page, bench, await bench.start({ task: "Please write one.txt and write two.txt" }));
  await expect(state(page)).toContainText("The executor is working in round 1");
  await openTab(page, "Rounds");
  await page.getByRole("link", { name: "Round 1" }).click();
  await expect(region(page, "Round 1")).toContainText("In progress");

  await bench.killServer();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await expect(state(page)).toContainText("Out of touch");
  bench.withdraw("hold-1");
  await expect.poll(() => existsSync(join(bench.workspace, "one.txt"))).toBe(true);

  const reconnection = page.waitForResponse(/stream\?after=/);
  await bench.serve();
  expect((await reconnection).url()).toMatch(/after=[1-9]/);
  await expect(state(page)).toContainText("The executor is working in round 2");
  await expect(region(page, "Round 1")).toContainText("Accepted");
  await expect(page.getByRole("alert")).toHaveCount(0);
  bench.withdraw("hold-2");
  await expect(state(page)).toContainText("Complete");
});

test("a run from a terminal appears, and is not shown as working once it is dead", async ({
  page,
  bench,
}) => {
  bench.cue("hold-1");
  await page.goto(bench.link);
  const run = bench.spawn("run", "--task", "Please write one.txt", "--no-dashboard");
  await page.getByRole("link", { name: "Please write one.txt" }).click();
  await expect(state(page)).toContainText("The executor is working");

  run.kill("SIGKILL");
  await once(run, "exit");
  await expect(state(page)).toContainText("Dead: its process is gone");
  await expect(page.locator(".spin")).toHaveCount(0);
  await openTab(page, "Rounds");
  await expect(region(page, "Round 1")).toContainText("Unfinished");

  bench.withdraw("hold-1");
  await button(page, "Resume").click();
  await expect(state(page)).toContainText("Complete");
});

test("a hidden tab lets go of its stream, and catches up when it is shown", async ({ page, bench }) => {
  bench.cue("hold-1");
  const id = await bench.start({ task: "Please write one.txt" });
  await page.addInitScript(() =>
    Object.defineProperty(document, "hidden", { value: true, configurable: true }),
  );
  const released = page.waitForEvent("requestfailed", (request) => request.url().includes("/stream"));
  await openRun(page, bench, id);
  await released;
  await expect(page.getByRole("alert")).toHaveCount(0);

  bench.withdraw("hold-1");
  await bench.until(id, { status: "complete" });
  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: false });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await expect(state(page)).toContainText("Complete");
});

test("a run's own dashboard opens on that run, and answers its question", async ({ page, bench }) => {
  bench.cue("hold-plan");
  const run = bench.spawn(
    "run",
    "--task",
    "Please write one.txt, but ask me first",
    "--dashboard",
    "--dashboard-port",
    "0",
    "--dashboard-no-open",
  );
  const ended = once(run, "exit");
  const connected = page.waitForResponse(/stream\?after=/);
  await page.goto(`${await printedOrigin(run)}/#token=${TOKEN}`);
  await connected;
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Please write one.txt");
  bench.withdraw("hold-plan");
  await page.getByLabel("Your answer").fill("Good morning");
  await button(page, "Answer").click();
  expect(await ended).toEqual([0, null]);
  await expect(state(page)).toContainText("Complete");
  await expect(region(page, "Reply")).toContainText("The files are written.");
  await expect(page.getByRole("status")).toContainText("its dashboard has closed");
});
