import { join } from "node:path";

import { button, expect, expectUsable, openRun, region, state, test } from "./support/fixtures";

test("a wait is a named state, and the score's curve follows the run", async ({ page, bench }) => {
  const agent = JSON.stringify(`sh '${join(bench.dir, "agents/tuning.sh")}'`);
  bench.write(".lh-harness/config.toml", `[run]\nagent = "command"\nagent_command = ${agent}\n`);
  bench.write("latency", "200\n");
  bench.cue("values", "170\n600\n140\nnan\n95\n");
  bench.cue("busy");
  await page.goto(bench.link);
  await page.getByRole("link", { name: "New run" }).click();
  await page.getByRole("textbox", { name: "Task" }).fill("Make it faster");
  await page.getByText("A number to improve").click();
  await page.getByLabel("Command, to lower it").fill("cat latency");
  await page.getByLabel("Target").fill("100");
  await button(page, "Start the run").click();
  await expect(state(page)).toBeVisible();
  const id = page.url().replace(/.*\//, "");
  await bench.until(id, { status: "waiting", reason_code: "check", needs_you: false });
  await page.goto(bench.link);
  await expect(page.getByRole("main").getByRole("listitem")).toContainText("Waiting until this passes");

  await openRun(page, bench, id);
  await expect(state(page)).toContainText("Waiting for a check");
  await expect(state(page)).toContainText("busy # <b>CI</b>");
  await expect(region(page, "Live")).toHaveCount(0);
  const score = region(page, "Score");
  await expect(score).toContainText("200, as at the start, short of the target of 100");

  bench.withdraw("busy");
  await bench.until(id, { status: "complete", live: false });
  await expect(score).toContainText("95 after round 5, from 200 (-52.5%), which meets the target of 100");
  await expect(score.locator("svg.curve circle")).toHaveCount(4);
  await expect(score.locator("svg.curve .cross")).toHaveCount(1);
  await expect(score.locator("svg.curve .unknown")).toHaveCount(1);
  await expect(region(page, "Latest rounds").getByRole("link")).toHaveText([
    /Rolled back · 600/,
    /Accepted · 140/,
    /Rolled back · unknown/,
    /Accepted · 95/,
  ]);
  await score.getByText("All measurements").click();
  await expect(score.getByRole("listitem")).toHaveText([
    /Start.*200/,
    /170: better · accepted/,
    /600: worse · not accepted/,
    /140/,
    /unknown.*not accepted/,
    /95: better · the best/,
  ]);
  await expectUsable(page);
});
