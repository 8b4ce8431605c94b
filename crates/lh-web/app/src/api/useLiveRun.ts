import { useEffect, useState } from "react";
import { mutate } from "swr";

import { get, hasStatus, runPath } from "./client";
import { exported } from "./exported";
import type { Activity, RunView, Update } from "./generated";
import { noticeRefusal, useMeta } from "./hooks";
import { follow, sleep } from "./stream";

/** What a running episode has done, from its activity number `offset` on. */
interface Feed {
  episode: number;
  offset: number;
  items: Activity[];
}

/** By episode. */
export type Feeds = Partial<Record<number, Feed>>;

interface LiveRun {
  run: RunView | null;
  feeds: Feeds;
  /** Why `run` is missing or may be out of date. */
  error: unknown;
}

/** A run, kept up to date, along with everything else that the page has fetched about it. */
export function useLiveRun(id: string): LiveRun {
  const [state, setState] = useState<LiveRun>({ run: null, feeds: {}, error: null });
  // A run that serves its own dashboard takes the stream as the sign that someone is there.
  const mayRest = useMeta().home_run !== id;
  useEffect(() => {
    const left = new AbortController();
    const refresh = refresher(id);
    const onLost = (error: unknown) => {
      noticeRefusal(error);
      setState((known) => ({ ...known, error }));
    };
    const onUpdate = (update: Update) => {
      if (update.type === "activity")
        setState(({ feeds, ...known }) => ({
          ...known,
          feeds: { ...feeds, [update.episode]: extended(feeds[update.episode], update) },
        }));
      if (update.type !== "run") return;
      setState((known) => ({ run: update.run, feeds: inFlight(known.feeds, update.run), error: null }));
      if (update.changed_from_round !== null) void refresh(update.changed_from_round);
    };
    const open = async (): Promise<void> => {
      try {
        const run = await get<RunView>(runPath(id, "summary"));
        if (left.signal.aborted) return;
        setState({ run, feeds: {}, error: null });
        if (!exported) await follow(id, run.seq, { onUpdate, onLost, mayRest }, left.signal);
      } catch (error) {
        onLost(error);
        await sleep(2000);
        if (hasStatus(error, "unreachable") && !left.signal.aborted) await open();
      }
    };
    void open();
    return () => left.abort();
  }, [id, mayRest]);
  return state;
}

/** The episodes that have not ended. */
export function episodesInFlight({ running, lanes }: RunView): number[] {
  return [...(running ? [running] : []), ...lanes.filter((lane) => lane.working_since !== null)].map(
    ({ episode }) => episode,
  );
}

function inFlight(feeds: Feeds, run: RunView): Feeds {
  return Object.fromEntries(episodesInFlight(run).map((episode) => [episode, feeds[episode]]));
}

function extended(feed: Feed | undefined, next: Feed): Feed {
  const kept = feed ? next.offset - feed.offset : -1;
  if (!feed || kept < 0 || kept > feed.items.length) return next;
  return { ...feed, items: [...feed.items.slice(0, kept), ...next.items] };
}

/** Fetches again what a change to the journal has outdated, one batch at a time. */
function refresher(id: string) {
  const prefix = runPath(id, "");
  let pending = Infinity;
  let working = false;
  const isOutdated = (key: unknown, from: number) => {
    if (typeof key !== "string" || !key.startsWith(prefix)) return false;
    const rest = key.slice(prefix.length);
    const round = /^rounds\/(\d+)(\/diff)?$/.exec(rest)?.[1];
    return round ? Number(round) >= from : /^(requirements|issues|grid|series|diff)$/.test(rest);
  };
  return async (fromRound: number) => {
    pending = Math.min(pending, fromRound);
    if (working) return;
    working = true;
    while (pending !== Infinity) {
      const from = pending;
      pending = Infinity;
      await mutate((key) => isOutdated(key, from));
      await sleep(300);
    }
    working = false;
  };
}
