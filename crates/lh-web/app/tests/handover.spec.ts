import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";

import { button, expect, expectUsable, openRun, region, state, test } from "./support/fixtures";
import { findOnPath } from "./support/programs";

test("a finished run shows what to review and its pull request, and makes the branch", async ({
  page,
  bench,
}) => {
  const git = (...args: string[]) =>
    execFileSync(findOnPath("git"), ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: bench.workspace,
      env: { HOME: join(bench.dir, "home") },
      encoding: "utf8",
    });
  git("init", "-q", "-b", "main");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  bench.write("notes.txt", "Mine.\n");
  bench.cue("name", "notes.txt");
  appendFileSync(join(bench.workspace, ".lh-harness/config.toml"), 'assume_after = "1s"\n');
  const id = await bench.start({ task: "Please write pears.txt. Guess if you must." });
  await bench.until(id, { status: "complete", live: false });

  await openRun(page, bench, id);
  await expect(region(page, "To review").getByRole("listitem")).toContainText([
    "Assumed: Say <b>ahoy</b>. (nobody answered: Which greeting?)",
    "nothing guards the project",
  ]);
  const card = region(page, "Pull request");
  await expect(card.getByRole("heading", { name: "Write pears.txt" })).toBeVisible();
  await expect(card).toContainText("cat pears.txt failed before, and passes now");
  await expect(card.getByLabel("Branch", { exact: true })).toHaveValue("write-pears-txt");

  await button(page, "Make the branch").click();
  await expect(card.getByRole("alert")).toContainText("your uncommitted changes in notes.txt");
  await card.getByRole("checkbox").check();
  await button(page, "Make the branch").click();
  await expect(card.getByRole("status")).toContainText("write-pears-txt");
  await expect(button(page, "Update the branch")).toBeVisible();
  expect(git("show", "--format=%s", "--name-only", "write-pears-txt")).toBe(
    "Write pears.txt\n\nnotes.txt\npears.txt\n",
  );
  await expectUsable(page);
});

test("a question says what the run will assume", async ({ page, bench }) => {
  const id = await bench.start({ task: "Please write pears.txt. Guess if you must." });
  await bench.until(id, { needs_you: true });
  await openRun(page, bench, id);
  await expect(state(page)).toContainText("With no answer in 10m 00s, the run assumes: Say <b>ahoy</b>.");
  await expect(region(page, "To review")).toHaveCount(0);
});
