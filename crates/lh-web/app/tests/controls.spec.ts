import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";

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

test("a run is started from the form, watched, answered and steered", async ({ page, bench }) => {
  bench.cue("hold-1");
  await page.goto(bench.link);
  await expect(page.getByText("No runs yet")).toBeVisible();
  expect(page.url()).not.toContain("token");

  await page.getByRole("link", { name: "New run" }).click();
  await page.getByLabel("Task").fill("Please write one.txt, but ask me first.");
  await page.getByLabel("Checks").fill("test -s one.txt");
  await page.getByLabel("Protected paths").fill("LICENSE");
  await page.getByLabel("Rounds").fill("4");
  await expectUsable(page);
  await button(page, "Start the run").click();

  await expect(state(page)).toContainText("Needs you: a question");
  await expect(page).toHaveTitle(/^Needs you/);
  await expectUsable(page);
  await button(page, "Ahoy").click();
  await expect(state(page)).toContainText("The executor is working in round 1");
  await expect(region(page, "Your words")).toContainText("Ahoy");
  await expect(figure(page, "Failing")).toContainText("1 red check");

  await page.getByLabel("Message the run").fill("Also write two.txt");
  await page.keyboard.press("Control+Enter");
  await expect(region(page, "Your words").getByRole("listitem").last()).toContainText("Also write two.txt");
  await expect(page.getByLabel("Message the run")).toHaveValue("");
  bench.withdraw("hold-1");

  await expect(state(page)).toContainText("Complete");
  await expect(figure(page, "Verified")).toContainText("2 of 2");
  await expect(figure(page, "Rounds")).toContainText("2 of 4");
  await expect(figure(page, "Cost")).toContainText("Unknown");
  await expect(figure(page, "Cost")).not.toContainText("$");
  await expect(region(page, "Reply").locator("strong")).toHaveText("written");
  expect(bench.read("two.txt")).toBe("This is two.txt.\n");
  await openTab(page, "Setup");
  await expect(region(page, "Run")).toContainText("LICENSE");
});

test("a quick run is started from the form, and needs no manager", async ({ page, bench }) => {
  bench.cue("hold-plan");
  await page.goto(bench.link);
  await page.getByRole("link", { name: "New run" }).click();
  await page.getByRole("textbox", { name: "Task" }).fill("Create one.txt now");
  await page.getByRole("checkbox", { name: "A small fix" }).check();
  await button(page, "Start the run").click();

  await expect(state(page)).toContainText("Complete");
  await expect(region(page, "Requirements")).toContainText(/R1.*Create one.txt now/);
  expect(bench.read("one.txt")).toBe("This is one.txt.\n");
});

test("a plan in the chosen workspace starts a run with no task, in Chinese too", async ({ page, bench }) => {
  bench.cue("hold-plan");
  mkdirSync(join(bench.workspace, "inner/.lh-harness"), { recursive: true });
  bench.write("inner/.lh-harness/config.toml", bench.read(".lh-harness/config.toml"));
  bench.write("inner/TODO.md", "- [x] Think\n- [ ] Create one.txt now (check: `cat one.txt`)\n");
  await page.goto(bench.link);
  await page.getByRole("link", { name: "New run" }).click();
  const task = page.getByRole("textbox", { name: "Task" });
  await expect(task).toHaveJSProperty("required", true);
  await page.getByRole("textbox", { name: "Workspace" }).fill("inner");
  await page.getByRole("textbox", { name: "Plan file" }).fill("MISSING.md");
  await button(page, "Start the run").click();
  await expect(page.getByRole("alert")).toContainText("MISSING.md");

  await button(page, "中文").click();
  await expect(page.getByRole("checkbox", { name: "小改动" })).not.toBeChecked();
  await page.getByRole("textbox", { name: "计划文件" }).fill("TODO.md");
  await button(page, "开始运行").click();
  await expect(region(page, "状态")).toContainText("已完成");
  await expect(region(page, "需求")).toContainText(/R1.*Create one.txt now/);
  expect(bench.read("inner/one.txt")).toBe("This is one.txt.\n");
});

test("a refused form says why, and keeps what was typed", async ({ page, bench }) => {
  await page.goto(bench.link);
  await page.getByRole("link", { name: "New run" }).click();
  await page.getByLabel("Task").fill("Please write one.txt");
  await page.getByLabel("Workspace").fill(join(bench.dir, "home"));
  await button(page, "Start the run").click();
  await expect(page.getByRole("alert")).toContainText(/is not under.*--workspace-root/);
  await page.reload();
  await expect(page.getByLabel("Task")).toHaveValue("Please write one.txt");
});

test("a run is stopped, resumed, followed up, rolled back and restarted", async ({ page, bench }) => {
  bench.cue("hold-1");
  const id = await bench.start({ task: "Please write one.txt" });
  await openRun(page, bench, id);
  await expect(state(page)).toContainText("The executor is working");
  await button(page, "Stop").click();
  await expect(state(page)).toContainText("Stopped before it finished");

  bench.withdraw("hold-1");
  await button(page, "Resume").click();
  await expect(state(page)).toContainText("Complete");

  await page.getByLabel("Follow up").fill("Now write two.txt");
  await button(page, "Send and resume").click();
  await expect(figure(page, "Verified")).toContainText("2 of 2");
  await expect(state(page)).toContainText("Complete");

  await button(page, "Roll back").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("region", { name: "Removed" }).getByRole("listitem")).toHaveText(["two.txt"]);
  expect(existsSync(join(bench.workspace, "two.txt"))).toBe(true);
  await expectUsable(page);
  await dialog.getByRole("button", { name: "Roll back" }).click();
  await expect(state(page)).toContainText("Rolled back");
  await expect(figure(page, "Verified")).toContainText("1 of 2");
  expect(existsSync(join(bench.workspace, "two.txt"))).toBe(false);
  expect(bench.read("one.txt")).toBe("This is one.txt.\n");

  await button(page, "Restart").click();
  await dialog.getByRole("button", { name: "Restart" }).click();
  await expect(page).not.toHaveURL(new RegExp(`${id}$`));
  await expect(state(page)).toContainText("Complete");
});

test("a contract is objected to and approved, and a used-up budget is raised", async ({ page, bench }) => {
  await openRun(
    page,
    bench,
    await bench.start({ task: "Please write one.txt", approve_contract: true, max_rounds: 1 }),
  );
  await expect(state(page)).toContainText("approve the requirements");
  await expect(button(page, "Object")).toBeDisabled();
  await page.getByLabel("Or say what should change").fill("You must also write two.txt");
  await expect(button(page, "Approve")).toBeDisabled();
  await button(page, "Object").click();

  await expect(region(page, "Requirements")).toContainText("two.txt exists");
  await expect(figure(page, "Rounds")).toContainText("0 of 1");
  await button(page, "Approve").click();

  await expect(state(page)).toContainText("The rounds are used up");
  await page.getByLabel("New total: Rounds").fill("3");
  await button(page, "Raise and carry on").click();
  await expect(state(page)).toContainText("Complete");
  await expect(figure(page, "Rounds")).toContainText("2 of 3");
});

test("force is offered only once a stop has been ignored", async ({ page, bench }) => {
  bench.cue("hold-1");
  await page.goto(bench.link);
  const run = bench.spawn("run", "--task", "Please write one.txt", "--no-dashboard");
  try {
    await page.getByRole("link", { name: "Please write one.txt" }).click();
    await expect(state(page)).toContainText("The executor is working");
    await button(page, "Change budgets").click();
    await page.getByRole("dialog").getByLabel("Rounds").fill("7");
    await button(page, "Save").click();
    await expect(figure(page, "Rounds")).toContainText("1 of 7");

    run.kill("SIGSTOP");
    await expect(button(page, "Force stop")).toHaveCount(0);
    await button(page, "Stop").click();
    await expect(state(page)).toContainText("Stopping");
    await page.clock.setSystemTime(Date.now() + 60_000);
    const forced = page.waitForResponse(/\/abort$/);
    await button(page, "Force stop").click();
    expect((await forced).ok()).toBe(true);
    run.kill("SIGCONT");
    await expect(state(page)).toContainText("Stopped before it finished");
  } finally {
    run.kill("SIGKILL");
  }
});
