import { use, useLayoutEffect, useRef } from "react";

import { useLocale } from "../../i18n";
import { FeedContext } from "../context";
import { Activities } from "./Activities";

/** A running episode's tool calls as they come. `steady` fixes its height, so nothing below it jumps. */
export function LiveFeed({ episode, steady = false }: { episode: number | undefined; steady?: boolean }) {
  const { t } = useLocale();
  const items = use(FeedContext)[episode ?? 0]?.items;

  // It keeps to the end, unless the reader has scrolled away from it.
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [items]);

  return (
    <div
      ref={box}
      className={steady ? "scroller feed steady" : "scroller feed"}
      role="group"
      aria-label={t.activity.label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {items?.length ? (
        <Activities key={episode} live items={items} />
      ) : (
        <p className="muted">{episode ? t.activity.quiet : t.state.between}</p>
      )}
    </div>
  );
}
