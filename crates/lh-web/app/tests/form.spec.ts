import { existsSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import type { Bench } from "./support/bench";
import { button, expect, expectUsable, figure, openTab, region, state, test } from "./support/fixtures";

const field = (page: Page, name: string) => page.getByRole("textbox", { name, exact: true });
const unfold = (page: Page, name: string) =>
  page.locator("summary", { hasText: new RegExp(`^${name}`) }).click();

async function openForm(page: Page, bench: Bench): Promise<void> {
  await page.goto(bench.link);
  await page.getByRole("link", { name: "New run" }).click();
}

test("a quick run is started from the form, and needs no manager", async ({ page, bench }) => {
  bench.cue("hold-plan");
  await openForm(page, bench);
  await page.getByRole("textbox", { name: "Task" }).fill("Create one.txt now");
  await page.getByRole("checkbox", { name: "A small fix" }).check();
  await button(page, "Start the run").click();

  await expect(state(page)).toContainText("Complete");
  await expect(region(page, "Requirements")).toContainText(/R1.*Create one.txt now/);
  expect(bench.read("one.txt")).toBe("This is one.txt.\n");
});

test("a plan in the chosen workspace starts a run with no task, in Chinese too", async ({ page, bench }) => {
  bench.cue("hold-plan");
  bench.configure("inner");
  bench.write("inner/TODO.md", "- [x] Think\n- [ ] Create one.txt now (check: `cat one.txt`)\n");
  await openForm(page, bench);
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
  await openForm(page, bench);
  await page.getByRole("textbox", { name: "Task" }).fill("Please write one.txt");
  await page.getByRole("textbox", { name: "Workspace" }).fill(join(bench.dir, "home"));
  await button(page, "Start the run").click();
  await expect(page.getByRole("alert")).toContainText(/is not under.*--workspace-root/);
  await page.reload();
  await expect(page.getByRole("textbox", { name: "Task" })).toHaveValue("Please write one.txt");
});

test("the form shows the chosen workspace's config, and adds to it", async ({ page, bench }) => {
  const own = ['check = ["test -s keep.txt"]', 'protect = ["keep.txt"]', "max_rounds = 7"];
  bench.configure("inner", ...own, 'roles.cli_executor.model = "old"');
  bench.write("inner/keep.txt", "Mine.\n");
  await openForm(page, bench);
  await expect(field(page, "Rounds")).toHaveAttribute("placeholder", "25");
  await field(page, "Task").fill("Please write one.txt");
  await field(page, "Workspace").fill("inner");
  await expect(field(page, "Rounds")).toHaveAttribute("placeholder", "7");
  await expect(region(page, "Budgets")).toContainText("From .lh-harness/config.toml, line 6");
  const cast = page.getByRole("group", { name: "Who will play" });
  await expect(cast).toContainText(/Executor: command · old.*config.toml, line 7/);

  await field(page, "Checks").fill("test -s one.txt");
  await field(page, "Protected paths").fill(".lh-harness");
  await unfold(page, "Choose for each role");
  await page.getByRole("group", { name: "Executor", exact: true }).getByLabel("Model").fill("new");
  await expect(cast).toContainText("· new");
  await expect(cast).not.toContainText("old");
  await expect(region(page, "Proof").getByRole("listitem")).toHaveText(["test -s keep.txt", "keep.txt"]);
  await expectUsable(page);
  await button(page, "Start the run").click();

  await expect(state(page)).toContainText("Complete");
  await expect(figure(page, "Rounds")).toContainText("1 of 7");
  await expect(region(page, "Checks")).toContainText(/test -s keep.txt.*test -s one.txt/);
  await openTab(page, "Setup");
  await expect(region(page, "Run").getByRole("listitem")).toHaveText(["keep.txt", ".lh-harness"]);
  await expect(region(page, "Agents")).toContainText("Executorcommand · new");
});

test("a workspace with no config does not take that of the server's folder", async ({ page, bench }) => {
  bench.configure(".", 'check = ["test -s outer.txt"]');
  bench.write("bare/README", "");
  await openForm(page, bench);
  await expect(region(page, "Proof")).toContainText("outer.txt");
  await field(page, "Workspace").fill("bare");
  await expect(region(page, "Proof")).not.toContainText("outer.txt");

  await field(page, "Task").fill("Please write one.txt");
  await unfold(page, "Agents");
  await field(page, "agent_command").fill(`sh '${join(bench.dir, "agents/files.sh")}'`);
  await button(page, "Start the run").click();
  await expect(state(page)).toContainText("Complete");
  await expect(region(page, "Checks")).toHaveCount(0);
});

test("any key can be set in either language, and the form is kept until it starts", async ({
  page,
  bench,
}) => {
  bench.configure(".", 'timeouts.executor = "3h"');
  await openForm(page, bench);
  await unfold(page, "One role");
  await expect(field(page, "timeouts.executor")).toHaveAttribute("placeholder", "3h");
  await unfold(page, "One role");
  await field(page, "Task").fill("Please write one.txt");
  await field(page, "Checks").fill("test -s one.txt");
  await unfold(page, "Evidence");
  await expect(page.getByRole("checkbox", { name: "spec" })).toHaveAccessibleDescription(
    /^Write a specification/,
  );
  await unfold(page, "Limits");
  await field(page, "stall_rounds").fill("many");
  await expect(page.getByRole("alert")).toContainText("stall-rounds");
  await field(page, "stall_rounds").fill("5");
  await unfold(page, "People");
  await page.getByRole("checkbox", { name: "approve_steps" }).check();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expectUsable(page);

  await page.getByRole("link", { name: "All runs" }).click();
  await button(page, "中文").click();
  await page.goBack();
  await expect(field(page, "检查")).toHaveValue("test -s one.txt");
  await unfold(page, "限额");
  await expect(field(page, "stall_rounds")).toHaveValue("5");
  await expect(field(page, "stall_rounds")).toHaveAccessibleDescription(/^连续多少轮/);
  await button(page, "开始运行").click();
  await expect(region(page, "状态")).toContainText("请批准下一步");
  await page.goBack();
  await expect(field(page, "检查")).toHaveValue("");
});

test("warnings are shown before a run starts, and on its page", async ({ page, bench }) => {
  await openForm(page, bench);
  await field(page, "Task").fill("Please write one.txt");
  await field(page, "Protected paths").fill("tets/**");
  await field(page, "Cost (USD)").fill("5");
  const warnings = page.getByRole("list", { name: "Warnings" }).getByRole("listitem");
  const expected = [/tets.*matches no file/, /cost cap cannot be enforced/];
  await expect(warnings).toHaveText(expected);
  await button(page, "Start the run").click();
  await expect(state(page)).toContainText("Complete");
  await expect(warnings).toHaveText(expected);
});

test("a missing workspace is made only when that is asked for", async ({ page, bench }) => {
  bench.write("../home/.config/lh-harness/config.toml", bench.read(".lh-harness/config.toml"));
  await openForm(page, bench);
  await field(page, "Task").fill("Please write one.txt");
  await field(page, "Workspace").fill("mistyped");
  await button(page, "Start the run").click();
  await expect(page.getByRole("alert")).toContainText(/there is no folder.*mistyped/);
  expect(existsSync(join(bench.workspace, "mistyped"))).toBe(false);

  await page.getByRole("checkbox", { name: "Create it" }).check();
  await button(page, "Start the run").click();
  await expect(state(page)).toContainText("Complete");
  expect(bench.read("mistyped/one.txt")).toBe("This is one.txt.\n");
});

test("a task is read from the file that it names", async ({ page, bench }) => {
  bench.configure("inner");
  bench.write("inner/task.md", "Please write one.txt\n");
  await openForm(page, bench);
  await field(page, "Workspace").fill("inner");
  for (const [task, refusal] of [
    ["@tsak.md", /cannot read.*tsak.md/],
    ["task.md", /only the name of a file/],
  ] as const) {
    await field(page, "Task").fill(task);
    await button(page, "Start the run").click();
    await expect(page.getByRole("alert")).toContainText(refusal);
  }
  await field(page, "Task").fill("@task.md\n");
  await button(page, "Start the run").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Please write one.txt");
});

test("a repository's config needs consent, which is given only for what was shown", async ({
  page,
  bench,
}) => {
  bench.commit();
  await openForm(page, bench);
  const request = page.getByRole("status").filter({ hasText: "came with the repository" });
  await expect(request).toContainText(/agent_command.*runs this program with your logins/);
  await expectUsable(page);
  await field(page, "Task").fill("Please write one.txt");
  await button(page, "Start the run").click();
  await expect(page.getByRole("alert")).toContainText("needs your consent");

  await page.route("**/api/consent", (route) => {
    bench.configure(".", 'notify = "true"');
    return route.continue();
  });
  await button(page, "Accept these settings").click();
  await expect(request).toContainText(/has changed since it was shown/);
  await expect(request).toContainText("notify");
  await button(page, "Accept these settings").click();
  await expect(request).toHaveCount(0);
  await button(page, "Start the run").click();
  await expect(state(page)).toContainText("Complete");
});
