import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

import type { RunView } from "../src/api/generated";
import { button, expect, expectUsable, openTab, region, state, test } from "./support/fixtures";

test("runs are searched, filtered and opened with the keyboard", async ({ page, bench }) => {
  await bench.command("run", "--task", "Please write apples.txt", "--no-dashboard");
  await bench.until(await bench.start({ task: "Please write pears.txt, but ask me first" }), {
    needs_you: true,
  });
  await page.goto(bench.link);
  const runs = page.getByRole("main").getByRole("listitem");
  await expect(runs).toHaveText([/Needs you.*pears/, /Complete.*apples.*1 of 1 verified.*Cost unknown/]);
  await expectUsable(page);

  await button(page, "Attention 1").click();
  await expect(runs).toHaveText([/pears/]);
  await page.keyboard.press("/");
  await page.keyboard.type("APPLES");
  await expect(page.getByText("No run matches")).toBeVisible();

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(runs).toHaveText([/apples/]);
  for (let filter = 0; filter < 4; filter++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(state(page)).toContainText("Complete");
});

test("the search reaches the end of a long task", async ({ page, bench }) => {
  const long = `Please write pears.txt. ${"Take care. ".repeat(60)}Mind the Zeppelin. ${"Take care. ".repeat(60)}`;
  for (const task of ["Please write apples.txt", long]) await bench.command("run", "--task", task);
  await page.goto(bench.link);
  const runs = page.getByRole("main").getByRole("listitem");
  await expect(runs).toHaveCount(2);
  await page.getByRole("searchbox").fill("complete zeppelin");
  await expect(runs).toHaveText([/pears/]);
});

test("namesakes, runs kept elsewhere and those of a lost folder are all listed", async ({ page, bench }) => {
  bench.configure("second");
  bench.configure("apart", 'runs_root = "../../kept"');
  bench.configure("lost");
  await page.goto(bench.link);
  for (const workspace of [".", "second", "apart", "lost"]) {
    const task = `Please write one.txt in ${workspace}, but ask me first`;
    const run = bench.spawn(
      "run",
      "--workspace",
      workspace,
      "--run-id",
      "same",
      "--task",
      task,
      "--no-dashboard",
    );
    await once(run, "exit");
  }
  rmSync(join(bench.workspace, "lost"), { recursive: true });
  const line = (workspace: string) => page.getByRole("link", { name: `in ${workspace}, but` });
  await expect(page.getByRole("main").getByRole("listitem")).toHaveText([
    /Needs you.*lost \(gone\)/,
    ...Array<RegExp>(3).fill(/Needs you/),
  ]);

  for (const workspace of ["second", "apart"]) {
    await line(workspace).click();
    await button(page, "Ahoy").click();
    await expect(state(page)).toContainText("Complete");
    expect(bench.read(`${workspace}/one.txt`)).toBe("This is one.txt.\n");
    await page.goBack();
  }
  await expect(line(".")).toContainText("Needs you");
  await line("lost").click();
  await expect(page.getByRole("main")).toContainText(/Which greeting.*lost is gone/);
  await expect(button(page, "Ahoy")).toHaveCount(0);
});

test("a run with a checkout of its own names the folder that holds its work, until it is merged", async ({
  page,
  bench,
}) => {
  bench.commit();
  await bench.command("trust");
  const id = await bench.start({ task: "Please write one.txt", settings: { worktree: true } });
  await page.goto(bench.link);
  await page.getByRole("link", { name: "a checkout of project" }).click();
  await expect(state(page)).toContainText("Complete");
  const { checkout } = await bench.call<RunView>(`/api/runs/${id}/summary`);
  expect(readFileSync(`${checkout}/one.txt`, "utf8")).toBe("This is one.txt.\n");
  await expect(page.getByText("works in a checkout")).toContainText(`${checkout}`);
  await openTab(page, "Setup");
  await expect(region(page, "Run")).toContainText(`Works in${checkout}`);

  await bench.paste(await page.locator(".command").innerText());
  expect(bench.read("one.txt")).toBe("This is one.txt.\n");
  await expect(page.getByText("checkout has been removed")).toBeVisible();
  await expect(region(page, "Run")).not.toContainText("Works in");
  await expect(button(page, "Roll back")).toHaveCount(0);
  await expect(button(page, "Restart")).toBeVisible();
});

test("a command on the page finds its run from any folder, wherever it is kept", async ({ page, bench }) => {
  bench.configure("it's here");
  const place = ["--workspace", "it's here", "--runs-root", join(bench.dir, "kept")];
  await bench.command("run", ...place, "--run-id", "a", "--task", "Please write one.txt");
  await bench.command("rollback", "a", ...place, "--round", "0");
  await page.goto(bench.link);
  await page.getByRole("link", { name: "Please write one.txt" }).click();
  await page.goto(`${page.url()}/rounds/2`);
  await bench.paste(await page.locator(".timeline .command").innerText());
  expect(bench.read("it's here/one.txt")).toBe("This is one.txt.\n");
});

test("without its token the page is locked, and a wrong address says so", async ({ page, bench }) => {
  await page.goto(`${bench.origin}/#/runs/no-such-run`);
  await expect(page.getByText("This workbench needs its token")).toBeVisible();
  await page.getByLabel("Link or token").fill("wrong");
  await button(page, "Unlock").click();
  await expect(page.getByRole("alert")).toContainText("did not accept");
  await expectUsable(page);

  await page.getByLabel("Link or token").fill(bench.link);
  await button(page, "Unlock").click();
  await expect(page.getByRole("heading", { name: "There is no such run" })).toBeVisible();
  await page.getByRole("link", { name: "All runs" }).click();
  await expect(page.getByText("No runs yet")).toBeVisible();
});
