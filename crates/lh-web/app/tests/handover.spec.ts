import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { button, expect, expectUsable, openRun, region, state, test } from "./support/fixtures";
import { findOnPath } from "./support/programs";
import { runWith } from "./support/runs";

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
  // This git stops, with the run's lock taken, for as long as it has the cue.
  const cues = join(bench.dir, "cues");
  const pause = `case $* in *gpgsign*) while [ -e '${cues}/hold-git' ]; do : >'${cues}/held'; sleep 0.1; done ;; esac`;
  writeFileSync(join(bench.dir, "bin/git"), `#!/bin/sh\n${pause}\nexec '${findOnPath("git")}' "$@"\n`, {
    mode: 0o755,
  });
  bench.write("notes.txt", "Mine.\n");
  appendFileSync(join(bench.workspace, ".lh-harness/config.toml"), 'assume_after = "1s"\n');
  const id = await runWith(bench, { task: "Please write pears.txt. Guess if you must." }, () => {
    bench.write("notes.txt", "Rewritten.\n");
    bench.write("secrets.txt", "Not for a branch.\n");
  });

  await openRun(page, bench, id);
  await expect(region(page, "To review").getByRole("listitem")).toContainText([
    "Assumed: Say <b>ahoy</b>. (nobody answered: Which greeting?)",
    "nothing guards the project",
  ]);
  await expect(state(page)).toContainText("2 things for you to review");
  const card = region(page, "Pull request");
  await expect(card.getByRole("heading", { name: "Write pears.txt" })).toBeVisible();
  await expect(card).toContainText("cat pears.txt failed before, and passes now");
  await expect(card.getByLabel("Branch", { exact: true })).toHaveValue("write-pears-txt");

  bench.cue("hold-git");
  await button(page, "Make the branch").click();
  await expect.poll(() => existsSync(join(cues, "held"))).toBe(true);
  expect(await bench.call(`/api/runs/${id}/summary`)).toMatchObject({ live: false });
  bench.withdraw("hold-git");
  await expect(card.getByRole("alert")).toContainText("your uncommitted changes in notes.txt");
  await card.getByRole("checkbox").check();
  await button(page, "Make the branch").click();
  await expect(card.getByRole("status")).toContainText(/write-pears-txt.*Left out.*secrets\.txt/);
  await expect(button(page, "Update the branch")).toBeVisible();
  await expect(card.locator(".command")).toContainText(
    `pr ${id} --branch write-pears-txt --with-mine --push`,
  );
  expect(git("show", "--format=%s", "--name-only", "write-pears-txt")).toBe(
    "Write pears.txt\n\nnotes.txt\npears.txt\n",
  );
  await expectUsable(page);
});

test("a run at work shows what it assumes, until that is answered", async ({ page, bench }) => {
  bench.cue("hold-1");
  const settings = { assume_after: "1s" };
  await openRun(
    page,
    bench,
    await bench.start({ task: "Please write pears.txt. Guess if you must.", settings }),
  );
  const assumed = region(page, "Assumed, since nobody answered");
  await expect(assumed.getByRole("listitem")).toHaveText(["Which greeting?Say <b>ahoy</b>."]);
  await expectUsable(page);
  await page.getByLabel("Message the run").fill("Say hello");
  await button(page, "Send").click();
  await expect(region(page, "Your words").getByRole("listitem").last()).toContainText("Say hello");
  bench.withdraw("hold-1");
  await expect(state(page)).toContainText(/Complete.*1 thing for you to review/);
  await expect(assumed).toHaveCount(0);
  await expect(region(page, "To review")).not.toContainText("ahoy");
});

test("a question says what the run will assume", async ({ page, bench }) => {
  const id = await bench.start({ task: "Please write pears.txt. Guess if you must." });
  await bench.until(id, { needs_you: true });
  await openRun(page, bench, id);
  await expect(state(page)).toContainText("With no answer in 10m 00s, the run assumes: Say <b>ahoy</b>.");
  await expect(region(page, "To review")).toHaveCount(0);
});
