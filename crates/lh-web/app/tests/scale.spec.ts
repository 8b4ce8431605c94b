import type { Page } from "@playwright/test";

import type { GridRow, RoundRow, RunList, RunView } from "../src/api/generated";
import { expect, openTab, region, test } from "./support/fixtures";

const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** Answers a paged route from `items`, as the server would. */
async function servePages(page: Page, route: string, items: unknown[]): Promise<void> {
  await page.route(
    (url) => url.pathname.endsWith(`/${route}`),
    (request) => {
      const query = new URL(request.request().url()).searchParams;
      const [offset, limit] = [Number(query.get("offset")), Number(query.get("limit"))];
      return request.fulfill({
        json: { total: items.length, offset, items: items.slice(offset, offset + limit) },
      });
    },
  );
}

// A thousand real rounds would take minutes, so the answers about one round are stretched.
test("of a thousand runs or rounds few are drawn, and each can be reached", async ({ page, bench }) => {
  const id = await bench.start({ task: "Please write one.txt" });
  await bench.until(id, { status: "complete", live: false });
  const real = await bench.call<RunView>(`/api/runs/${id}/summary`);
  const rounds = range(1000).flatMap((index) =>
    real.rounds.items.map((row): RoundRow => ({ ...row, index, goal: `Step ${index}.` })),
  );
  const run: RunView = {
    ...real,
    rounds_run: 1000,
    max_rounds: 1000,
    rounds: { total: 1000, offset: 950, items: rounds.slice(950) },
  };
  const list: RunList = {
    runs: range(1000).map((n) => ({ ...real, id: n === 1000 ? id : `run-${n}`, task: `Task ${n}.` })),
  };
  const grid = range(12).map((n): GridRow => ({
    id: `R${n}`,
    text: `Requirement ${n}`,
    is_check: false,
    transitions: [
      { round: 1, status: "open", basis: null, evidence: null },
      { round: n * 83, status: "verified", basis: "check", evidence: null },
    ],
  }));
  await page.route("**/api/runs", (route) => route.fulfill({ json: list }));
  await page.route("**/summary", (route) => route.fulfill({ json: run }));
  await page.route("**/stream?*", () => undefined);
  await servePages(page, "rounds", rounds);
  await servePages(page, "grid", grid);

  await page.goto(bench.link);
  await expect(page.getByText("Task 1.")).toBeVisible();
  expect(await page.getByRole("listitem").count()).toBeLessThan(50);
  await page.keyboard.press("End");
  await page.getByText("Task 1000.").click();

  await expect(page.getByLabel("R12, round 995: Open")).toBeVisible();
  await expect(page.getByLabel("R12, round 996: Verified")).toBeVisible();
  await page.getByLabel("Rounds shown").press("Home");
  await expect(region(page, "Requirements by round").getByLabel("R1, round 1: Open")).toBeVisible();

  await openTab(page, "Rounds");
  const picker = page.getByRole("navigation", { name: "Rounds" });
  await expect(picker.locator("ol")).toHaveCSS("height", `${1001 * 56}px`);
  await expect(picker.getByText("Step 1000.")).toBeInViewport();
  expect(await picker.getByRole("link").count()).toBeLessThan(50);
  await picker.evaluate((box) => box.scrollTo(0, 0));
  await picker.getByText("Step 1.").click();
  await expect(region(page, "Round 1")).toContainText("Accepted");
});
