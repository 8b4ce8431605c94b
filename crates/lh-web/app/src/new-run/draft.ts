import type { NewRun, Settings } from "../api/generated";
import { useMeta } from "../api/hooks";
import { storage } from "../lib/storage";
import { useState } from "react";

/** Settings as they are typed, by key. A list has an item on each line, and a switch is `true` or `false`. */
export type Typed = Record<string, string>;

export interface Draft {
  task: string;
  workspace: string;
  /** The missing folder that the user has asked for. */
  create: string;
  name: string;
  typed: Typed;
}

export const EMPTY: Draft = { task: "", workspace: "", create: "", name: "", typed: {} };

function restored(key: string): Draft {
  try {
    return { ...EMPTY, ...(JSON.parse(storage.get(key) ?? "{}") as Partial<Draft>) };
  } catch {
    return EMPTY;
  }
}

/** The whole form, kept until its run starts. Another project's workbench may later have the same address. */
export function useFormDraft() {
  const key = `draft.form.${useMeta().workspace_root}`;
  const [draft, setDraft] = useState(() => restored(key));
  const change = (changes: Partial<Draft>) => {
    const next = { ...draft, ...changes };
    // A header often holds a secret.
    storage.set(key, JSON.stringify({ ...next, typed: { ...next.typed, header: undefined } }));
    setDraft(next);
  };
  return [draft, change] as const;
}

export function settingsOf(typed: Typed): Settings {
  const given = Object.entries(typed).filter(([, text]) => text.trim() !== "");
  return Object.fromEntries(given.map(([key, text]) => [key, text.split("\n")]));
}

export function requestOf({ task, workspace, create, name, typed }: Draft): NewRun {
  return {
    task,
    workspace,
    create_workspace: create === workspace,
    run_id: name,
    settings: settingsOf(typed),
  };
}
