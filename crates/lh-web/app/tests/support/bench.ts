import { execFile, execFileSync, spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

import { expect } from "@playwright/test";

import type { Accepted, NewRun, RunList, RunRow } from "../../src/api/generated";
import { findOnPath, harnessBinary } from "./programs";

const AGENTS = join(import.meta.dirname, "../agents");
export const TOKEN = "a-token-for-the-workbench-tests";
/** All that is on the harness's `PATH`, so that it can find no real agent. */
const TOOLS = ["sh", "cat", "grep", "sed", "awk", "sleep", "tail", "diff"];

/** Where a process says that it serves the workbench. */
export function printedOrigin(child: ChildProcessWithoutNullStreams): Promise<string> {
  let printed = "";
  return new Promise((resolve, reject) => {
    const read = (chunk: Buffer) => {
      printed += chunk.toString();
      const origin = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec(printed)?.[1];
      if (origin) resolve(origin);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    child.on("close", () => reject(new Error(`it ended without an address: ${printed}`)));
  });
}

/** The real `lh-harness web`, with a scratch home and workspace, and scripts for agents. */
export class Bench {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "lh-workbench-")));
  readonly workspace = join(this.dir, "project");
  origin = "";
  private server: ChildProcessWithoutNullStreams | undefined;

  constructor() {
    for (const folder of ["bin", "home", "cues"]) mkdirSync(join(this.dir, folder), { recursive: true });
    for (const tool of TOOLS) symlinkSync(findOnPath(tool), join(this.dir, "bin", tool));
    cpSync(AGENTS, join(this.dir, "agents"), { recursive: true });
    this.configure(".");
  }

  /** Gives a folder a config that names the scripted agents, and then has these `lines`. */
  configure(folder: string, ...lines: string[]): void {
    const command = `agent_command = ${JSON.stringify(`sh '${join(this.dir, "agents/files.sh")}'`)}`;
    const config = ["[run]", 'agent = "command"', command, ...lines, ""];
    this.write(join(folder, ".lh-harness/config.toml"), config.join("\n"));
  }

  /** Makes the workspace a repository that tracks all of its files. */
  commit(): void {
    const git = findOnPath("git");
    symlinkSync(git, join(this.dir, "bin/git"));
    const who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
    for (const args of [
      ["init", "-q"],
      ["add", "-A"],
      [...who, "commit", "-qm", "Start"],
    ])
      execFileSync(git, args, { cwd: this.workspace, env: { HOME: join(this.dir, "home") } });
  }

  /** The link that the server prints. */
  get link(): string {
    return `${this.origin}/#token=${TOKEN}`;
  }

  /** Starts the server, on the port that it had before if it has run already. */
  async serve(): Promise<void> {
    const port = this.origin ? new URL(this.origin).port : "0";
    const server = this.spawn("web", "--workspace-root", this.workspace, "--port", port, "--no-open");
    this.server = server;
    this.origin = await printedOrigin(server);
  }

  async killServer(): Promise<void> {
    const { server } = this;
    this.server = undefined;
    if (server?.kill("SIGKILL")) await once(server, "exit");
  }

  private get env(): NodeJS.ProcessEnv {
    return {
      PATH: join(this.dir, "bin"),
      HOME: join(this.dir, "home"),
      CUES: join(this.dir, "cues"),
      LH_HARNESS_WEB_TOKEN: TOKEN,
      LH_HARNESS_CLAUDE_BINARY: join(this.dir, "agents/story.sh"),
      CLAUDE_CODE_OAUTH_TOKEN: "a-login-that-only-a-script-sees",
    };
  }

  /** Starts `lh-harness` as from a terminal in the workspace. */
  spawn(...args: string[]): ChildProcessWithoutNullStreams {
    return spawn(harnessBinary(), args, { cwd: this.workspace, env: this.env });
  }

  /** Gives a command from the page to a shell that stands outside the workspace. It must succeed. */
  async paste(command: string): Promise<void> {
    const script = command.replace(/^lh-harness /, '"$0" ');
    await promisify(execFile)(findOnPath("sh"), ["-c", script, harnessBinary()], {
      cwd: this.dir,
      env: this.env,
    });
  }

  /** Runs `lh-harness` to its end, which must be a success. */
  async command(...args: string[]): Promise<void> {
    const child = this.spawn(...args);
    let errors = "";
    child.stdout.resume();
    child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
    await once(child, "close");
    expect(child.exitCode, errors).toBe(0);
  }

  /** Starts a run without the form, and gives its id. */
  async start(run: NewRun): Promise<string> {
    return (await this.call<Accepted>("/api/runs", run)).run.id;
  }

  /** Gives later runs a screen of their own, which opens the `gui` route. */
  useVirtualScreen(): void {
    symlinkSync(findOnPath("Xvfb"), join(this.dir, "bin/Xvfb"));
    appendFileSync(join(this.workspace, ".lh-harness/config.toml"), 'display = "virtual"\n');
  }

  /** Starts the run that `agents/story.sh` acts out. */
  startStory(): Promise<string> {
    cpSync(join(AGENTS, "ledger"), this.workspace, { recursive: true });
    const task = [
      "Add a CSV export to the ledger tool, ready for our accountant",
      "It must survive commas and quotes in a payee, filter by date, and be explained in the README.",
    ];
    return this.start({
      task: task.join(". "),
      agent: "claude_code",
      protect: ["check.sh"],
      checks: ["sh -n export.sh"],
      max_cost_usd: 10,
    });
  }

  async until(id: string, wanted: Partial<RunRow>): Promise<void> {
    await expect
      .poll(() => this.call<RunRow>(`/api/runs/${id}/status`), { timeout: 120_000, intervals: [200] })
      .toMatchObject(wanted);
  }

  /** Gives the agents a cue, such as `hold-1`, which keeps the executor of round 1 from finishing. */
  cue(name: string, text = ""): void {
    writeFileSync(join(this.dir, "cues", name), text);
  }

  withdraw(name: string): void {
    rmSync(join(this.dir, "cues", name));
  }

  write(file: string, text: string): void {
    mkdirSync(dirname(join(this.workspace, file)), { recursive: true });
    writeFileSync(join(this.workspace, file), text);
  }

  read(file: string): string {
    return readFileSync(join(this.workspace, file), "utf8");
  }

  /** Runs outlive their server, so they are ended first. */
  async close(): Promise<void> {
    try {
      if (!this.server) await this.serve();
      for (const { id, live } of (await this.call<RunList>("/api/runs")).runs) {
        // It may end by itself in between, and then refuses.
        if (live) await this.call(`/api/runs/${id}/abort`, {}).catch(() => undefined);
        await this.until(id, { live: false });
      }
    } finally {
      await this.killServer();
      rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  async call<T>(path: string, body?: object): Promise<T> {
    const response = await fetch(this.origin + path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json", Connection: "close" },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return (await response.json()) as T;
  }
}
