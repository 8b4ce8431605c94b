import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { expect, expectUsable, openRun, openTab, test } from "./support/fixtures";
import { crash, printed, runWith, untilExecutor } from "./support/runs";

const TASK = { task: "Please write one.txt" };
const changes = (page: Page) => page.getByRole("region", { name: "Changes since the run began" });

/** Finds one file of the diff, and opens it. */
async function openFile(page: Page, name: string) {
  await page.getByLabel("Search files").fill(name);
  const file = page.locator(".diff-file");
  await expect(file).toHaveText([new RegExp(name)]);
  if ((await file.getAttribute("open")) === null) await file.locator("summary").click();
  return file;
}

test("every kind of change is told as what it is", async ({ page, bench }) => {
  const at = (name: string) => join(bench.workspace, name);
  bench.write("endings.txt", "one\ntwo\n");
  bench.write("tool.sh", "true\n");
  chmodSync(at("tool.sh"), 0o644);
  bench.write("plain.txt", "Only moved.\n");
  bench.write("draft.txt", "a\nb\nc\nd\n");
  const id = await runWith(bench, TASK, () => {
    bench.write("endings.txt", "one\r\ntwo\r\n");
    chmodSync(at("tool.sh"), 0o755);
    renameSync(at("plain.txt"), at("shifted.txt"));
    rmSync(at("draft.txt"));
    bench.write("final.txt", "a\nb\nc\nd\nthe end\n");
    bench.write("blank.txt", "");
    bench.write("picture.bin", "\0\x01");
    bench.write("secrets.txt", "Not for the page.\n");
    symlinkSync("final.txt", at("shortcut"));
  });
  await openRun(page, bench, id);
  await openTab(page, "Changes");
  await expect(changes(page)).toContainText("9 files");
  await expectUsable(page);
  for (const [name, told] of [
    ["endings", /LF became CRLF.*one‹CR›/],
    ["tool", /Its mode changed from 644 to 755\.$/],
    ["shifted", /plain\.txt → shifted\.txtMoved/],
    ["final", /draft\.txt → final\.txtMoved\+1 −0.*the end/],
    ["blank", /The file is empty/],
    ["picture", /the file is binary/],
    ["secrets", /the file may hold secrets\.$/],
    ["shortcut", /A link to final\.txt\.$/],
  ] as const) {
    await expect(await openFile(page, name)).toContainText(told);
  }
});

test("any file of a large change can be opened", async ({ page, bench }) => {
  const id = await runWith(bench, TASK, () => {
    mkdirSync(join(bench.workspace, "many"));
    for (let n = 0; n < 600; n++) bench.write(`many/${n}.txt`, `File ${n}.\n`);
    for (let n = 0; n < 4; n++)
      bench.write(`big-${n}.txt`, `Row of big file ${n}.${" ".repeat(80)}\n`.repeat(15_000));
    bench.write("zebra.txt", "hello world");
  });
  await openRun(page, bench, id);
  await openTab(page, "Changes");
  await expect(changes(page)).toContainText("606 files");
  await expect(await openFile(page, "zebra")).toContainText("hello world");
  await expect(await openFile(page, "many/599")).toContainText("File 599.");
  await expect(await openFile(page, "big-3")).toContainText("Row of big file 3.");
});

test("an executor's work shows once the run has died under it", async ({ page, bench }) => {
  bench.cue("hold-1");
  const id = await bench.start(TASK);
  await untilExecutor(bench, id, 1);
  bench.write("half.txt", "Half done.\n");
  await openRun(page, bench, id);
  await openTab(page, "Changes");
  await expect(changes(page)).toContainText("shows once it ends");
  await crash(bench, id);
  await expect(changes(page)).toContainText(/as they are now.*half\.txt.*Half done\./s);
  const [diff, patch] = [
    await printed(bench, "diff", id),
    await printed(bench, "export", id, "--format", "patch"),
  ];
  expect(diff.err + diff.out).toMatch(/as they are now.*\+Half done\./s);
  // A patch is applied, so it holds nothing that may be a later edit.
  expect([patch.out, patch.err]).toEqual(["", expect.stringContaining("its changes are left out")]);

  bench.withdraw("hold-1");
  await bench.call(`/api/runs/${id}/resume`, {});
  await bench.until(id, { status: "complete" });
  await expect(changes(page)).toContainText(/half\.txt.*one\.txt/s);
});

test("a run with no checkpoints does not claim that nothing changed", async ({ page, bench }) => {
  rmSync(join(bench.dir, "home"), { recursive: true });
  symlinkSync(bench.workspace, join(bench.dir, "home"));
  const id = await bench.start(TASK);
  await bench.until(id, { status: "complete", live: false });
  await openRun(page, bench, id);
  await openTab(page, "Changes");
  await expect(changes(page)).toContainText("keeps no checkpoints");
  await expect(changes(page)).not.toContainText("No file changed");
});
