//! Durations, amounts and counts, as people type them.

use std::time::Duration;

const DAY: u64 = 86_400;
/// Far above real use, and far below what would overflow a deadline.
const LONGEST: Duration = Duration::from_secs(3650 * DAY);

/// Seconds, or numbers with units: `90`, `30m`, `1.5h`, `1h 30min`, `2 days`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let fault = || format!("{text:?} is not a duration such as 90, 30m or 2h");
    let lower = text.trim().to_lowercase();
    let (mut rest, mut seconds) = (lower.as_str(), 0.0);
    loop {
        let (number, after) = split_while(rest, |c| c.is_ascii_digit() || c == '.');
        let (unit, after) = split_while(after, char::is_alphabetic);
        let scale = match unit {
            "" if number == lower => 1.0,
            "ms" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => DAY as f64,
            "w" | "week" | "weeks" => 7.0 * DAY as f64,
            _ => return Err(fault()),
        };
        seconds += number.parse::<f64>().map_err(|_| fault())? * scale;
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    Some(Duration::from_millis((seconds * 1000.0).round() as u64))
        .filter(|duration| *duration <= LONGEST)
        .ok_or_else(|| format!("{text:?} is longer than ten years"))
}

/// The shortest text that [`duration`] reads back as `duration`.
pub fn show_duration(duration: Duration) -> String {
    let millis = duration.as_millis();
    let units = [(3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let whole = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size));
    let (size, unit) = whole.unwrap_or((1, "ms"));
    format!("{}{unit}", millis / size)
}

/// US dollars: `5`, `0.25`, `$5`, `5 USD`. A comma is refused, since `1,500` has two meanings.
pub fn cost(text: &str) -> Result<f64, String> {
    let lower = text.trim().to_lowercase();
    let number = lower.trim_matches('$').trim_end_matches("usd").trim();
    (number.parse::<f64>().ok())
        .filter(|amount| amount.is_finite() && amount.is_sign_positive())
        .ok_or_else(|| format!("{text:?} is not an amount of dollars such as 5 or 0.25"))
}

/// A whole number: `25`, `2_000_000`, `2,000,000`, `500k`, `1.5M`.
pub fn count(text: &str) -> Result<u64, String> {
    let fault = || format!("{text:?} is not a whole number such as 25 or 500k");
    let lower = text.trim().to_lowercase().replace('_', "");
    let (number, unit) = split_while(&lower, |c| c.is_ascii_digit() || ".,".contains(c));
    let scale = match unit {
        "" => return whole_number(number).ok_or_else(fault),
        "k" => 1e3,
        "m" => 1e6,
        _ => return Err(fault()),
    };
    let count = (number.parse::<f64>().map_err(|_| fault())? * scale).round();
    (count < u64::MAX as f64).then_some(count as u64).ok_or_else(fault)
}

fn whole_number(digits: &str) -> Option<u64> {
    let digits = digits.strip_suffix(".0").unwrap_or(digits);
    let is_grouped = digits.split(',').skip(1).all(|group| group.len() == 3);
    digits.replace(',', "").parse().ok().filter(|_| is_grouped && !digits.starts_with(','))
}

/// The leading characters that are `wanted`, and the rest without the space between.
fn split_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    let (start, rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
    (start, rest.trim_start())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for text in ["5400", " 90m ", "1.5h", "1H30M", "1 hour 30 min", "5400.0", "5400000ms"] {
            assert_eq!(duration(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        for text in ["", "h", "-5", "1h30", "1,5h", "1:30", "2 months", "1e99", "99999999999d"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_number_with_two_meanings_is_refused() {
        for text in ["1,500", "-1", "-0", "NaN", "inf", "€5", ""] {
            assert!(cost(text).is_err(), "{text}");
        }
        for text in ["1.000", "1,5", ",500", "2.5", "-1", "1,5M", "99999999999999999999", ""] {
            assert!(count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn amounts_and_counts_may_carry_their_units() {
        for text in ["2.5", "$2.50", "2.5$", "2.5 USD"] {
            assert_eq!(cost(text), Ok(2.5), "{text}");
        }
        for text in ["1500000", "1_500_000", "1,500,000", "1.5M", "1500 k", "1500000.0"] {
            assert_eq!(count(text), Ok(1_500_000), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_causes_a_panic(text in "[0-9.,_ $dhkmsİ漢-]{0,24}") {
            let _ = (duration(&text), cost(&text), count(&text));
        }

        #[test]
        fn a_shown_duration_reads_back(millis in 0..10_000_000_000_u64) {
            let shown = show_duration(Duration::from_millis(millis));
            prop_assert_eq!(duration(&shown), Ok(Duration::from_millis(millis)));
        }
    }
}
