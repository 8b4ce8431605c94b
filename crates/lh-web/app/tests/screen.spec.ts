import { spawn } from "node:child_process";

import type { Locator } from "@playwright/test";

import { expect, expectUsable, openRun, region, state, test } from "./support/fixtures";
import { findOnPath } from "./support/programs";

/** The red of a pixel near the picture's top left corner. */
const red = (picture: Locator) =>
  picture.evaluate((image: HTMLImageElement) => {
    const context = new OffscreenCanvas(100, 100).getContext("2d");
    context?.drawImage(image, 0, 0);
    return image.naturalWidth === 1280 ? context?.getImageData(90, 90, 1, 1).data[0] : undefined;
  });

test("the virtual screen is shown as it changes, and goes with its run", async ({ page, bench }) => {
  bench.cue("hold-1");
  bench.useVirtualScreen();
  const id = await bench.start({ task: "Write hello.txt" });
  await openRun(page, bench, id);
  const picture = region(page, "Virtual screen").getByRole("img");
  await expect.poll(() => red(picture)).toBe(0);

  const env = JSON.parse(bench.read(`.lh-harness/runs/${id}/screen.json`)) as Record<string, string>;
  const whiteWindow = spawn(findOnPath("xev"), ["-geometry", "400x300+0+0"], { env, stdio: "ignore" });
  try {
    await expect.poll(() => red(picture)).toBe(255);
    for (const width of [1280, 375]) {
      await page.setViewportSize({ width, height: 800 });
      await expectUsable(page);
    }
    await picture.click();
    await expect(page.getByRole("dialog").getByRole("img")).toBeVisible();
    await page.keyboard.press("Escape");

    bench.withdraw("hold-1");
    await expect(state(page)).toContainText("Complete");
    await expect(region(page, "Virtual screen")).toHaveCount(0);
  } finally {
    whiteWindow.kill();
  }
});
