import type { Usage } from "../api/generated";
import type { Words } from "./en";

export type Formats = ReturnType<typeof formats>;

export function formats(tag: string, units: Words["units"]) {
  const dollars = (digits: number) =>
    new Intl.NumberFormat(tag, {
      style: "currency",
      currency: "USD",
      currencyDisplay: "narrowSymbol",
      maximumFractionDigits: digits,
    });
  const [cents, fractions] = [dollars(2), dollars(4)];
  const compact = new Intl.NumberFormat(tag, { notation: "compact", maximumFractionDigits: 1 });
  const precise = new Intl.NumberFormat(tag, { maximumSignificantDigits: 6 });
  const relative = new Intl.RelativeTimeFormat(tag, { numeric: "auto" });
  const clock = new Intl.DateTimeFormat(tag, { timeStyle: "medium", hourCycle: "h23" });
  const date = new Intl.DateTimeFormat(tag, { dateStyle: "medium", timeStyle: "short" });

  const money = (usd: number) => (usd < 0.01 ? fractions : cents).format(usd);

  return {
    money,
    count: (count: number) => compact.format(count),
    score: (score: number) => precise.format(score),
    clock: (time: number) => clock.format(time),
    date: (time: number) => date.format(time),

    /** A cost that nobody reported is unknown, never zero; one that is partly known is a floor. */
    cost({ cost_usd: usd, cost_partial: partial }: Usage): string {
      if (usd === null) return units.unknown;
      return partial ? `≥ ${money(usd)}` : money(usd);
    },

    duration(milliseconds: number): string {
      const seconds = Math.max(0, Math.round(milliseconds / 1000));
      const minutes = Math.floor(seconds / 60);
      const pair = (large: string, small: number, unit: (n: number) => string) =>
        small ? `${large} ${unit(small)}` : large;
      if (minutes >= 60) return pair(units.hours(Math.floor(minutes / 60)), minutes % 60, units.minutes);
      if (minutes > 0) return pair(units.minutes(minutes), seconds % 60, units.seconds);
      return milliseconds < 1000 ? `<${units.seconds(1)}` : units.seconds(seconds);
    },

    ago(time: number, now: number): string {
      const minutes = Math.floor((now - time) / 60_000);
      if (minutes < 1) return units.justNow;
      if (minutes < 60) return relative.format(-minutes, "minute");
      return minutes < 48 * 60
        ? relative.format(-Math.floor(minutes / 60), "hour")
        : relative.format(-Math.floor(minutes / 1440), "day");
    },
  };
}
