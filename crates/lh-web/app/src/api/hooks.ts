import { createContext, use, useRef, useState } from "react";
import useSWR, { mutate, type SWRConfiguration } from "swr";

import { get, getAll, hasStatus, newIdempotencyKey, post } from "./client";
import type { Accepted, Meta } from "./generated";

export const MetaContext = createContext<Meta | null>(null);

export function useMeta(): Meta {
  const meta = use(MetaContext);
  if (!meta) throw new Error("useMeta needs a MetaContext above it");
  return meta;
}

/** Asks the server again who it is, which locks the page if it no longer takes the token. */
export function noticeRefusal(error: unknown): void {
  if (hasStatus(error, 401)) void mutate("/api/meta");
}

export function useGet<T>(path: string | null, options?: SWRConfiguration<T, unknown>) {
  return useSWR<T, unknown>(path, get<T>, options);
}

/** Every item of a paged list. A null path asks for nothing. */
export function useAll<T>(path: string | null) {
  return useSWR<T[], unknown>(path, (key: string) => getAll<T>(key));
}

/** A control: whether it is under way, why it last failed, and `send`, which gives null on failure. */
export function useAction(onFailure?: (error: unknown) => unknown) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>(null);
  const sending = useRef(false);
  // A request that got no answer may have been obeyed, so trying it again reuses its key.
  const unanswered = useRef<{ request: string; key: string }>(null);

  async function send(path: string, body: object): Promise<Accepted | null> {
    if (sending.current) return null;
    const request = JSON.stringify([path, body]);
    const key = unanswered.current?.request === request ? unanswered.current.key : newIdempotencyKey();
    unanswered.current = null;
    sending.current = true;
    setBusy(true);
    setError(null);
    try {
      return await post<Accepted>(path, body, key);
    } catch (failure) {
      if (hasStatus(failure, "unreachable")) unanswered.current = { request, key };
      noticeRefusal(failure);
      setError(failure);
      onFailure?.(failure);
      return null;
    } finally {
      sending.current = false;
      setBusy(false);
    }
  }
  return { busy, error, send };
}
