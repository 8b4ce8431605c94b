import { join } from "node:path";
import { pathToFileURL } from "node:url";

import type { Page } from "@playwright/test";

import {
  button,
  expect,
  expectUsable,
  figure,
  openRun,
  openTab,
  region,
  state,
  test,
} from "./support/fixtures";

const requirement = (page: Page, id: string) =>
  region(page, "Requirements")
    .getByRole("listitem")
    .filter({ has: page.locator(".tag", { hasText: id }) });

/** What must read the same on the workbench and in an export. */
async function review(page: Page): Promise<void> {
  await openTab(page, "Overview");
  await expect(figure(page, "Verified")).toContainText("5 of 5");
  await expect(figure(page, "Verified")).toContainText("1 not proved by a check");
  await expect(figure(page, "Cost")).toContainText(/\$\d\.\d\d of \$10\.00/);

  await expect(requirement(page, "R4")).toContainText("Judged");
  await requirement(page, "R2").getByText("Commas and quotes").click();
  await expect(requirement(page, "R2")).toContainText('actual:   2024-02-14,"Smith, Jones & Co"');

  const grid = region(page, "Requirements by round");
  await expect(grid.getByLabel("R2, round 1: Open")).toBeVisible();
  await expect(grid.getByLabel("R2, round 3: Regressed")).toBeVisible();
  // By role, since the dialog has the same label and stays in the page for a moment after it closes.
  const cell = grid.getByRole("button", { name: "R4, round 5: Failed" });
  await cell.click();
  await expect(page.getByRole("dialog")).toContainText("one sentence, with no example");
  await page.keyboard.press("Escape");
  await expect(cell).toBeFocused();

  await grid.getByRole("link", { name: "Round 3" }).click();
  await expect(region(page, "Round 3")).toContainText(/Rolled back.*Why:.*R2/s);
  await expect(region(page, "Changes").locator(".removed")).toContainText("gsub");
  await expect(region(page, "What happened")).toContainText(/lh-harness rollback \S+ --snapshot \w{12}/);
  await page.getByText("Check failed: R2").first().click();
  await expect(region(page, "What happened")).toContainText("actual:   2024-02-14,Smith, Jones & Co");

  await page.getByRole("link", { name: "Round 1" }).click();
  await expect(region(page, "Screenshots").getByRole("img")).toHaveJSProperty("naturalWidth", 1280);
  await expect(region(page, "Screenshots")).toContainText("Captured after the step · Desktop executor");
  await page.getByText("executor: working").click();
  await page.getByText("cat ledger.tsv").click();
  await expect(region(page, "What happened")).toContainText("Harbour Books");

  await openTab(page, "Issues");
  await expect(
    region(page, "Issues").getByRole("listitem").filter({ hasText: "The README has no example" }),
  ).toContainText("Closed");

  await openTab(page, "Charts");
  await region(page, "Spent so far, by role").getByRole("img").press("Home");
  await page.keyboard.press("ArrowRight");
  await expect(region(page, "Spent so far, by role")).toContainText(/Round [12].*Executor \$/);
  await expect(region(page, "Totals by role").getByRole("row", { name: "Reply writer" })).toContainText(
    "$0.02",
  );
}

test("a long run is watched live, reviewed, and read the same in an export", async ({ page, bench }) => {
  bench.cue("hold-1");
  bench.useVirtualScreen();
  const id = await bench.startStory();
  await openRun(page, bench, id);
  const calls = region(page, "Live").getByRole("listitem");
  await expect(calls).toHaveText([/cat export\.sh.*Passed/, /cat ledger\.tsv.*In progress/]);
  await expectUsable(page);
  bench.withdraw("hold-1");

  await bench.until(id, { needs_you: true });
  await button(page, "EUR").click();
  await expect(state(page)).toContainText("Complete");
  await review(page);

  const file = join(bench.dir, "run.html");
  await bench.command("export", id, "--format", "html", "--output", file);
  await bench.killServer();
  await page.goto(pathToFileURL(file).href);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await expect(state(page)).toContainText("Complete");
  await expect(page.getByRole("textbox")).toHaveCount(0);
  await expect(page.getByRole("button", { name: /Roll back|Restart|Resume/ })).toHaveCount(0);
  await review(page);
  expect(requests.filter((url) => !url.startsWith("data:"))).toEqual([]);
});

test("every part is usable in light English on a desktop, and in dark Chinese on a phone", async ({
  page,
  bench,
}) => {
  const id = await bench.startStory();
  await bench.until(id, { needs_you: true });
  await openRun(page, bench, id);
  const visitAll = async (tabs: string[]) => {
    for (const tab of tabs) {
      await openTab(page, tab);
      await expectUsable(page);
    }
  };
  await visitAll(["Rounds", "Changes", "Issues", "Charts", "Setup"]);

  await page.setViewportSize({ width: 375, height: 700 });
  await button(page, "中文").click();
  await button(page, "切换到深色主题").click();
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(region(page, "状态")).toContainText("等你处理");
  await visitAll(["概览", "轮次", "改动", "图表"]);
  await page.goto(page.url().replace(/#.*/, `#/runs/${id}/rounds/3`));
  await expect(region(page, "第 3 轮")).toContainText("它破坏了原本通过的检查");
  await expect(region(page, "经过")).toContainText(/检查失败：R2.*已回滚：回到第 2 轮结束时/s);
  await expectUsable(page);
  await page.getByRole("link", { name: "全部运行" }).click();
  await expectUsable(page);
  await page.getByRole("link", { name: "新建运行" }).click();
  await expectUsable(page);
});
