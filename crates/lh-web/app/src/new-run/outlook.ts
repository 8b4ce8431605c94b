import { createContext, use } from "react";
import useSWR from "swr";

import { ApiError, post } from "../api/client";
import type { Applied, Outlook } from "../api/generated";
import { useSettled } from "../lib/hooks";
import { settingsOf, type Draft, type Typed } from "./draft";

function useAsked(request: object) {
  const key = ["/api/outlook", useSettled(JSON.stringify(request), 300)] as const;
  return useSWR<Outlook, unknown, typeof key>(key, ([path, body]) => post(path, JSON.parse(body) as object), {
    keepPreviousData: true,
    // The user may have been editing the config.
    revalidateOnFocus: true,
  });
}

/** What a run would start with, as the server works it out: with the draft, and with the config files alone. */
export function useOutlook({ workspace, typed }: Draft) {
  const drafted = useAsked({ workspace, settings: settingsOf(typed) });
  const plain = useAsked({ workspace, settings: {} });
  // After a failure, the data is that of an earlier draft.
  const outlook = drafted.error ? undefined : drafted.data;
  const refusal = outlook?.refusal && !outlook.consent && new ApiError(400, outlook.refusal);
  return {
    outlook,
    fields: plain.data?.fields ?? [],
    configured: (plain.error ? undefined : plain.data?.applied) ?? [],
    refusal: drafted.error ?? refusal,
    refresh: () => Promise.all([drafted.mutate(), plain.mutate()]),
  };
}

interface FormSettings {
  typed: Typed;
  onChange: (typed: Typed) => void;
  /** What holds if nothing is typed. */
  configured: Applied[];
  /** What holds with all that is typed. */
  applied: Applied[];
}

export const SettingsContext = createContext<FormSettings | null>(null);

export function useSettings(): FormSettings {
  const settings = use(SettingsContext);
  if (!settings) throw new Error("useSettings needs a SettingsContext above it");
  return settings;
}

/** Whether a file or a variable gave it. */
export const isConfigured = ({ origin }: Applied) => !/^(default$|detected$|--)/.test(origin);
