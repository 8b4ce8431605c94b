import type { Tally } from "../api/generated";
import { shares, standingLooks, type ShownStanding } from "./looks";

/** A bar split into shares. The figures that it draws always stand beside it in words. */
export function TallyMeter({ tally }: { tally: Tally }) {
  const drawn = Object.entries(shares(tally)).filter(([, amount]) => amount > 0);
  return (
    <div className="meter" aria-hidden>
      {tally.total === 0 && <span data-tone="idle" className="grow" />}
      {drawn.map(([standing, amount]) => (
        <span
          key={standing}
          data-tone={standingLooks[standing as ShownStanding].tone}
          className={standing === "judged" ? "hatched" : undefined}
          style={{ flexGrow: (100 * amount) / tally.total }}
        />
      ))}
    </div>
  );
}
