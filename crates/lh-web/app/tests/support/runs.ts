import { once } from "node:events";

import { expect } from "@playwright/test";

import type { NewRun, RunView } from "../../src/api/generated";
import type { Bench } from "./bench";

/** Waits until the executor of a round has been launched. */
export async function untilExecutor(bench: Bench, id: string, round: number): Promise<void> {
  await expect
    .poll(() => bench.call<RunView>(`/api/runs/${id}/summary`), { timeout: 120_000, intervals: [100] })
    .toMatchObject({ running: { round, role: { en: "Executor" } } });
}

/** A whole run, in which `work` counts as the doing of the first round's executor. */
export async function runWith(bench: Bench, run: NewRun, work: () => void): Promise<string> {
  bench.cue("hold-1");
  const id = await bench.start(run);
  await untilExecutor(bench, id, 1);
  work();
  bench.withdraw("hold-1");
  await bench.until(id, { status: "complete", live: false });
  return id;
}

/** What a command prints on both streams. It must succeed. */
export async function printed(bench: Bench, ...args: string[]): Promise<{ out: string; err: string }> {
  const child = bench.spawn(...args);
  const streams = { out: "", err: "" };
  child.stdout.on("data", (chunk: Buffer) => (streams.out += chunk.toString()));
  child.stderr.on("data", (chunk: Buffer) => (streams.err += chunk.toString()));
  await once(child, "close");
  expect(child.exitCode, streams.err).toBe(0);
  return streams;
}

/** Kills the process of a live run. */
export async function crash(bench: Bench, id: string): Promise<void> {
  const { pid } = JSON.parse((await printed(bench, "status", id, "--json")).out) as { pid: number };
  process.kill(pid, "SIGKILL");
  await bench.until(id, { status: "crashed" });
}
