//! Amounts, as people say them.

use std::time::Duration;

use super::{Text, Worded};
use crate::say;
use crate::settings::Budget;

/// `1 round`, `2 rounds`.
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    let n = n.try_into().unwrap_or(u64::MAX);
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A count with its English noun, and its Chinese measure word and noun.
pub(super) fn counted(n: u32, en: &str, zh: &str) -> Text {
    Text::new(format_args!("{}", count(n, en)), format_args!("{n} {zh}"))
}

/// A length of time in its two largest units, in English.
pub fn span(duration: Duration) -> String {
    duration.text().en().to_owned()
}

impl Worded for Duration {
    fn text(&self) -> Text {
        let seconds = self.as_secs();
        let (days, hours, minutes) = (seconds / 86_400, seconds / 3600, seconds / 60);
        let (h, m, s) = (hours % 24, minutes % 60, seconds % 60);
        match seconds {
            0..60 => say!("{s}s", "{s} 秒"),
            60..3600 => say!("{m}m {s:02}s", "{m} 分 {s} 秒"),
            3600..172_800 => say!("{hours}h {m:02}m", "{hours} 小时 {m} 分"),
            _ => say!("{days}d {h}h", "{days} 天 {h} 小时"),
        }
    }
}

/// US dollars, with more digits below a cent.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// A number of tokens, rounded once it is large.
pub fn tokens(n: u64) -> String {
    match n {
        0..10_000 => count(n, "token"),
        10_000..1_000_000 => format!("{}k tokens", n / 1000),
        _ => format!("{:.1}M tokens", n as f64 / 1e6),
    }
}

impl Worded for Budget {
    fn text(&self) -> Text {
        let limits = [
            Some(counted(self.max_rounds, "round", "轮")),
            self.max_cost_usd.map(|usd| dollars(usd).text()),
            self.max_tokens.map(|n| Text::new(format_args!("{}", tokens(n)), format_args!("{n} token"))),
            self.max_time.map(|time| time.text()),
        ];
        Text::joined(limits.into_iter().flatten())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_keep_their_two_largest_units() {
        let spans = [0, 59, 61, 3599, 3600, 90_000, 180_000].map(|s| span(Duration::from_secs(s)));
        assert_eq!(spans, ["0s", "59s", "1m 01s", "59m 59s", "1h 00m", "25h 00m", "2d 2h"]);
    }
}
