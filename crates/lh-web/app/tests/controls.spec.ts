import { existsSync } from "node:fs";
import { join } from "node:path";

import type { RunView } from "../src/api/generated";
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
  await page.getByRole("textbox", { name: "Task" }).fill("Please write one.txt, but ask me first.");
  await page.getByRole("textbox", { name: "Checks" }).fill("test -s one.txt");
  await page.getByRole("textbox", { name: "Protected paths" }).fill("LICENSE");
  await page.getByRole("textbox", { name: "Rounds" }).fill("4");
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
  await expect(region(page, "Your words")).toContainText("Added later: Now write two.txt");
  expect(bench.read("two.txt")).toBe("This is two.txt.\n");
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

test("the steps that have not begun are shown in their order", async ({ page, bench }) => {
  for (const cue of ["queue", "hold-1"]) bench.cue(cue);
  const task = "Write one.txt, write two.txt and write three.txt";
  await openRun(page, bench, await bench.start({ task, max_rounds: 2 }));
  await expect(state(page)).toContainText("The executor is working in round 1");
  const steps = region(page, "Next steps").getByRole("listitem");
  await expect(steps).toHaveText([/Create two.txt/, /Create three.txt/]);
  await expectUsable(page);
  bench.withdraw("hold-1");
  await expect(state(page)).toContainText("The rounds are used up");
  await expect(steps).toHaveText([/Create three.txt/]);
  await button(page, "Raise and carry on").click();
  await expect(state(page)).toContainText("Complete");
  await expect(region(page, "Next steps")).toHaveCount(0);
});

test("each lane is shown at work, and then until its work is merged", async ({ page, bench }) => {
  for (const cue of ["files", "queue", "hold-one.txt", "hold-two.txt", "hold-three.txt"]) bench.cue(cue);
  const task = "Write one.txt, write two.txt and write three.txt";
  const id = await bench.start({ task, agent: "claude_code", settings: { parallel: "3" } });
  await openRun(page, bench, id);
  const lanes = region(page, "Lanes").getByRole("listitem");
  const lane = (name: string) => lanes.filter({ hasText: `Create ${name}` });
  await expect(lane("two.txt")).toContainText(/Lane \d At work for/);
  await expect(lane("three.txt")).toContainText(/Lane \d At work for.*as cli_executor/);
  await expect(region(page, "Next steps")).toHaveCount(0);
  bench.withdraw("hold-three.txt");
  await expect(lane("three.txt")).toContainText("Ready to merge");
  await expectUsable(page);
  bench.withdraw("hold-one.txt");
  await expect(state(page)).toContainText("Steps are at work in lanes");
  await expect(region(page, "Live")).toHaveCount(0);
  bench.withdraw("hold-two.txt");
  await expect(state(page)).toContainText("Complete");
  await expect(lanes).toHaveCount(0);

  // The round that got a lane's work has its executor and its cost, though that started in an earlier one.
  await region(page, "Latest rounds").getByRole("link", { name: "three.txt" }).click();
  await region(page, "What happened").locator("summary", { hasText: /lane/i }).last().click();
  await expect(region(page, "What happened")).toContainText("Made three.txt.");
  const { rounds } = await bench.call<RunView>(`/api/runs/${id}/summary`);
  for (const { requirements, usage } of rounds.items) expect(usage.cost_usd).toBe(requirements.length);
});

test("a wrong model is corrected, even one that was named for a single role", async ({ page, bench }) => {
  const roles = { manager: { model: "mistyped" } };
  const run = { task: "Add a CSV export", agent: "claude_code", roles, approve_contract: true };
  await openRun(page, bench, await bench.start(run));
  await expect(state(page)).toContainText(/Failed.*selected model/s);
  await button(page, "Change agents").click();
  await page.getByRole("group", { name: "Every role" }).getByLabel("Model").fill("right");
  await expectUsable(page);
  await button(page, "Save and resume").click();
  await expect(state(page)).toContainText("approve the requirements");
  await openTab(page, "Setup");
  await expect(region(page, "Agents")).toContainText("Managerclaude_code · right");
});

test("force is offered only once a stop has been ignored, and ends a hung harness", async ({
  page,
  bench,
}) => {
  bench.cue("hold-1");
  await page.goto(bench.link);
  const run = bench.spawn("run", "--task", "Please write one.txt", "--no-dashboard");
  let hanging: NodeJS.Timeout | undefined;
  try {
    await page.getByRole("link", { name: "Please write one.txt" }).click();
    await expect(state(page)).toContainText("The executor is working");
    await button(page, "Change budgets").click();
    await page.getByRole("dialog").getByLabel("Rounds").fill("7");
    await button(page, "Save").click();
    await expect(figure(page, "Rounds")).toContainText("1 of 7");

    // Waking it is in vain, as with a background job that touches its terminal.
    run.kill("SIGSTOP");
    hanging = setInterval(() => run.kill("SIGSTOP"), 1);
    await expect(button(page, "Force stop")).toHaveCount(0);
    await button(page, "Stop").click();
    await expect(state(page)).toContainText("Stopping");
    await page.clock.setSystemTime(Date.now() + 60_000);
    await button(page, "Force stop").click();
    await expect(button(page, "Resume")).toBeVisible();
    await expect.poll(() => run.exitCode ?? run.signalCode).not.toBeNull();
  } finally {
    clearInterval(hanging);
    run.kill("SIGKILL");
  }
});
