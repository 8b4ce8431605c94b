import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { button, expect, expectUsable, figure, openRun, openTab, region, test } from "./support/fixtures";
import { crash, printed, runWith, untilExecutor } from "./support/runs";

const dialog = (page: Page) => page.getByRole("dialog");
const listed = (page: Page, name: string) =>
  dialog(page).getByRole("region", { name, exact: true }).getByRole("listitem");
const confirm = (page: Page, name: string) => dialog(page).getByRole("button", { name, exact: true }).click();
const EDITS = "Your own edits are undone too";

test("a rollback marks the user's edits, previews again when files change, and is undone", async ({
  page,
  bench,
}) => {
  bench.write("notes.txt", "Before.\n");
  const id = await bench.start({ task: "Please write one.txt and write two.txt" });
  await bench.until(id, { status: "complete", live: false });
  bench.write("notes.txt", "Mine.\n");
  await openRun(page, bench, id);
  await button(page, "Roll back").click();
  await expect(listed(page, EDITS)).toHaveText(["notes.txt"]);
  await expect(listed(page, "Removed")).toHaveText(["two.txt"]);

  bench.write("two.txt", "Mine too.\n");
  await confirm(page, "Roll back");
  await expect(dialog(page).getByRole("alert")).toContainText("changed since the preview");
  await expect(listed(page, EDITS)).toHaveText(["notes.txt", "two.txt"]);
  expect(bench.read("notes.txt")).toBe("Mine.\n");
  await expectUsable(page);
  await confirm(page, "Roll back");
  await expect(region(page, "The last rollback")).toContainText("It changed 2 files");
  await expect(dialog(page)).toHaveCount(0);
  expect([bench.read("notes.txt"), existsSync(join(bench.workspace, "two.txt"))]).toEqual([
    "Before.\n",
    false,
  ]);

  await button(page, "Undo").click();
  await expect(listed(page, "Put back")).toHaveText(["notes.txt", "two.txt"]);
  await expect(listed(page, EDITS)).toHaveCount(0);
  await confirm(page, "Undo");
  await expect(dialog(page)).toHaveCount(0);
  await expect(figure(page, "Verified")).toContainText("2 of 2");
  expect([bench.read("notes.txt"), bench.read("two.txt")]).toEqual(["Mine.\n", "Mine too.\n"]);

  const { out } = await printed(bench, "rollback", id, "--round", "0");
  expect(out).toContain("Your own edits were undone in:\n  notes.txt\n  two.txt\n");
});

test("what a rollback cannot restore is listed before it and after it", async ({ page, bench }) => {
  // The files of a database stay as they are while its server seems to run.
  mkdirSync(join(bench.workspace, "data"));
  bench.write(".gitignore", "data/\n");
  bench.write("data/postmaster.pid", "");
  bench.write("data/rows", "Before.\n");
  const id = await runWith(bench, { task: "Please write one.txt" }, () =>
    bench.write("data/rows", "Afterwards.\n"),
  );
  await openRun(page, bench, id);
  await button(page, "Roll back").click();
  await expect(listed(page, "Left as they are, since no checkpoint holds them")).toHaveText(["data/rows"]);
  await confirm(page, "Roll back");
  await expect(region(page, "The last rollback").getByRole("listitem")).toHaveText(["data/rows"]);
});

test("after a rollback, undone rounds, passes and fixes no longer count", async ({ page, bench }) => {
  const id = await bench.startStory();
  await bench.until(id, { needs_you: true });
  await bench.call(`/api/runs/${id}/stop`, {});
  await bench.until(id, { live: false });
  await openRun(page, bench, id);
  await bench.call(`/api/runs/${id}/rollback`, { round: 2 });
  await expect(region(page, "Latest rounds").getByRole("link")).toHaveText([
    /Round 3 Rolled back/,
    /Round 4 Undone/,
    /Round 5 Undone/,
    /Round 6 Undone/,
  ]);
  const since = region(page, "Requirements").getByRole("listitem").filter({ hasText: "leaves out earlier" });
  await since.getByText("leaves out earlier").click();
  await expect(since).toContainText(/Open.*There is no evidence yet/s);

  await openTab(page, "Issues");
  const issue = region(page, "Issues").getByRole("listitem").filter({ hasText: "The README has no example" });
  await expect(issue.locator(".badge")).toHaveText("Open");
  await expect(issue).toContainText("A rollback undid its fix");
  expect((await printed(bench, "status", id)).out).toMatch(/I1\W+The README has no example/);
  expect((await printed(bench, "diff", id, "--round", "4")).err).toContain("A later rollback undid round 4");

  await button(page, "Undo").click();
  await confirm(page, "Undo");
  await expect(issue.locator(".badge")).toHaveText("Closed");
  await openTab(page, "Rounds");
  await expect(region(page, "Round 6")).toContainText("Accepted");
});

test("after a crash, the executor's files are not taken for the user's", async ({ page, bench }) => {
  bench.cue("hold-1");
  const id = await bench.start({ task: "Please write one.txt" });
  await untilExecutor(bench, id, 1);
  bench.write("half.txt", "Half done.\n");
  await crash(bench, id);
  await openRun(page, bench, id);
  await button(page, "Roll back").click();
  await expect(listed(page, "Removed")).toHaveText(["half.txt"]);
  await expect(listed(page, EDITS)).toHaveCount(0);
  await confirm(page, "Roll back");
  await expect(dialog(page)).toHaveCount(0);
  await openTab(page, "Rounds");
  await expect(region(page, "Round 1")).toContainText("Rolled back");
  await expect(region(page, "Changes")).toContainText("Half done.");
});
