import { readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import type { RunView } from "../src/api/generated";
import { button, expect, figure, openRun, openTab, region, test } from "./support/fixtures";
import { findOnPath } from "./support/programs";
import { crash, printed, runWith, untilExecutor } from "./support/runs";

test("a regression of the user's check is in the grid, the issues and the filter of rounds", async ({
  page,
  bench,
}) => {
  bench.write("keep.txt", "Needed.\n");
  const id = await runWith(bench, { task: "Please write one.txt", checks: ["cat keep.txt"] }, () =>
    rmSync(join(bench.workspace, "keep.txt")),
  );
  await openRun(page, bench, id);
  await page.getByRole("button", { name: "check-1, round 1: Regressed" }).click();
  await expect(page.getByRole("dialog")).toContainText("No such file");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("img", { name: "check-1, round 2: Passed" })).toBeVisible();

  await openTab(page, "Issues");
  await expect(region(page, "Issues").getByRole("listitem")).toHaveText([/check-1 passed before.*Closed/]);

  await openTab(page, "Rounds");
  const rounds = page
    .getByRole("navigation", { name: "Rounds", exact: true })
    .getByRole("link", { name: /^Round/ });
  await expect(rounds).toHaveCount(2);
  await page.getByLabel("Filter by outcome").selectOption("regressed");
  await expect(rounds).toHaveText([/Round 1 Rolled back/]);
  await page.getByLabel("Filter by outcome").selectOption("accepted");
  await expect(rounds).toHaveText([/Round 2 Accepted/]);
  await page.getByLabel("Search rounds").fill("check-1");
  await expect(page.getByText("No round matches.")).toBeVisible();
});

test("a test that failed before the run is not the run's failure", async ({ page, bench }) => {
  for (const tool of ["node", "npm"]) symlinkSync(findOnPath(tool), join(bench.dir, "bin", tool));
  bench.write("package.json", JSON.stringify({ scripts: { test: "node --test" } }));
  bench.write(
    "old.test.js",
    `const test = require("node:test");\ntest("works", () => {});\ntest("never did", () => { throw 1; });\n`,
  );
  const id = await bench.start({ task: "Please write one.txt" });
  await bench.until(id, { status: "complete", live: false });
  await openRun(page, bench, id);
  await expect(figure(page, "Failing")).toHaveText("01 suite red as before the run");
  await expect(region(page, "Checks").locator(".badge")).toHaveText("Red before the run");
  await expect(page.getByLabel("guard, round 1: Red before the run")).toBeVisible();
  expect((await printed(bench, "status", id)).out).toContain("red only for what failed before the run");
});

test("a crashed run's cost is a floor, and its time runs to its last sign of life", async ({
  page,
  bench,
}) => {
  bench.cue("hold-1");
  const id = await bench.startStory();
  await untilExecutor(bench, id, 1);
  const before = await bench.call<RunView>(`/api/runs/${id}/summary`);
  const status = async () =>
    JSON.parse((await printed(bench, "status", id, "--json")).out) as {
      records: string;
      elapsed_seconds: number;
    };
  const heartbeat = join((await status()).records, "heartbeat");
  await expect.poll(() => statSync(heartbeat).mtimeMs - before.updated_at).toBeGreaterThan(1000);
  await crash(bench, id);

  await openRun(page, bench, id);
  await expect(figure(page, "Cost")).toContainText(/≥ \$0\.\d\d.*cut off/);
  const { elapsed } = await bench.call<RunView>(`/api/runs/${id}/summary`);
  expect(elapsed).toBeGreaterThanOrEqual(before.elapsed + 1000);
  expect((await printed(bench, "status", id)).out).toContain("at least $0.");
  // A preview is no sign of life.
  await bench.call(`/api/runs/${id}/rollback/preview`, { round: 0 });
  expect((await status()).elapsed_seconds).toBeCloseTo(elapsed / 1000);
});

test("a large export keeps its diffs and the regression, holds an output once, and says what it lacks", async ({
  page,
  bench,
}) => {
  bench.write("keep.txt", "Needed.\n");
  // Each noisy check prints something new every time. JSON takes six bytes for each of these characters.
  const noise = (n: number) =>
    `awk -v n=${n}-$$ 'BEGIN { print n; for (i = 0; i < 60000; i++) printf "\\001" }'; cat *.txt`;
  const steady = `awk 'BEGIN { print "always " "the same" }'`;
  const checks = ["cat keep.txt", steady, ...Array.from({ length: 30 }, (_, n) => noise(n))];
  const id = await runWith(bench, { task: "Please write one.txt and write two.txt", checks }, () =>
    rmSync(join(bench.workspace, "keep.txt")),
  );
  await openRun(page, bench, id);
  await button(page, "Export").click();
  const downloading = page.waitForEvent("download");
  await button(page, "Download").click();
  const file = join(bench.dir, (await downloading).suggestedFilename());
  await (await downloading).saveAs(file);
  const lack = /leaves out .*: \d+ outputs of checks and audits/;
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(lack);
  expect(readFileSync(file, "utf8").split('"output":"always the same')).toHaveLength(2);
  const other = join(bench.dir, "other.html");
  expect((await printed(bench, "export", id, "--format", "html", "--output", other)).err).toMatch(lack);

  await page.goto(pathToFileURL(file).href);
  await expect(page.getByText(lack)).toBeVisible();
  await expect(button(page, "Export")).toHaveCount(0);
  await page.getByRole("button", { name: "check-1, round 1: Regressed" }).click();
  await expect(page.getByRole("dialog")).toContainText("No such file");
  await page.keyboard.press("Escape");
  await region(page, "Checks").getByText("check-2", { exact: true }).click();
  await expect(region(page, "Checks")).toContainText("always the same");
  await page.getByRole("link", { name: "Round 1", exact: true }).click();
  await expect(region(page, "Changes").locator(".removed")).toContainText("Needed.");
});
