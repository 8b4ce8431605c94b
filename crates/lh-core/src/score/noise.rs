//! Telling a change from noise, with as few runs of the command as will do.
//!
//! A score that repeats exactly is run once. Any other gets Student's t-test after each run, against the best's samples.

use std::time::Duration;

use super::{Change, Direction};

/// From here on, a run of the command is dear enough to be worth some certainty.
pub(crate) const SLOW: Duration = Duration::from_secs(60);
/// What the samples of a start or of a new best may take, within [`SAMPLES`].
const SAMPLING_TIME: Duration = Duration::from_secs(120);
const SAMPLES: (usize, usize) = (3, 10);
/// How many standard errors of a normal distribution a change must pass: 1 in 2,000 by chance, or if slow 1 in 200.
const CERTAINTY: (f64, f64) = (3.3, 2.6);
/// A sample this many robust deviations from the median was disturbed, as by another program.
const OUTLIER: f64 = 6.0;

/// What earlier measurements tell about the next.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Known<'a> {
    pub(crate) direction: Direction,
    /// The samples of the best so far.
    pub(crate) best: Option<&'a [f64]>,
    /// How many repeats gave the same number again, unless any did not.
    pub(crate) exact_repeats: Option<usize>,
}

impl Known<'_> {
    /// What `samples` show, or `None` if another is worth its time. Each takes about `each`.
    pub(crate) fn judge(&self, samples: &[f64], each: Duration) -> Option<Change> {
        let (taken, is_slow) = (samples.len(), each >= SLOW);
        let exact_repeats = self.exact_repeats.filter(|_| spread(samples).is_none());
        let wanted = (SAMPLING_TIME.as_millis() / each.as_millis().max(1)) as usize;
        let (wanted, fewest) = (wanted.clamp(SAMPLES.0, SAMPLES.1), if is_slow { 2 } else { 3 });
        let Some(best) = self.best.map(without_outliers) else {
            return (taken >= if exact_repeats.is_some() { fewest } else { wanted }).then_some(Change::First);
        };
        let now = without_outliers(samples);
        let gain = self.direction.gain(mean(&best), mean(&now));
        let changed = if gain > 0.0 { Change::Better } else { Change::Worse };
        if let Some(repeats) = exact_repeats {
            // A few equal numbers can be chance, so the first changes are seen twice.
            let is_sure = taken > 1 || repeats >= 2 * (fewest - 1);
            return if gain == 0.0 { Some(Change::Same) } else { is_sure.then_some(changed) };
        }
        if taken < 2 {
            return None;
        }

        let freedom = (best.len() + now.len() - 2) as f64;
        let variance = (squares(&best) + squares(&now)) / freedom;
        let error = (variance * (1.0 / best.len() as f64 + 1.0 / now.len() as f64)).sqrt();
        let margin = error * student(if is_slow { CERTAINTY.1 } else { CERTAINTY.0 }, freedom);
        if samples.iter().all(|&sample| self.direction.gain(mean(&best), sample) < -margin) {
            Some(Change::Worse)
        } else if taken >= wanted && gain.abs() > margin {
            // A new best gets its full count, since all later steps are compared with it.
            Some(changed)
        } else {
            let is_close = gain.abs() <= error * if taken >= wanted { 1.5 } else { 0.75 };
            ((taken >= fewest && is_close) || taken >= 2 * wanted).then_some(Change::Same)
        }
    }
}

/// The t that is as rare as the normal deviate `z`, by Wallace's approximation.
fn student(z: f64, freedom: f64) -> f64 {
    let scaled = z * (8.0 * freedom + 3.0) / (8.0 * freedom + 1.0);
    (freedom * (scaled * scaled / freedom).exp_m1()).sqrt()
}

/// The score that `samples` stand for, with no more digits than their noise leaves meaning to.
pub(crate) fn score(samples: &[f64]) -> f64 {
    let mean = mean(&without_outliers(samples));
    let digits = spread(samples).map_or(15.0, |spread| (mean.abs() / spread).log10().ceil() + 2.0);
    rounded(mean, digits.clamp(3.0, 15.0) as usize)
}

/// The standard deviation, unless all are the same.
pub(crate) fn spread(samples: &[f64]) -> Option<f64> {
    let deviation = |samples: &[f64]| (squares(samples) / (samples.len() - 1) as f64).sqrt();
    let differ = samples.windows(2).any(|pair| !is_same(pair[0], pair[1]));
    differ.then(|| rounded(deviation(&without_outliers(samples)), 2))
}

/// The last digits of a sum of floats depend on its order, and those of a stored one on its parser.
pub(crate) fn is_same(one: f64, other: f64) -> bool {
    (one - other).abs() <= 1e-13 * one.abs().max(other.abs())
}

pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().map(|sample| sample / samples.len() as f64).sum()
}

fn squares(samples: &[f64]) -> f64 {
    let mean = mean(samples);
    samples.iter().map(|sample| (sample - mean).powi(2)).sum()
}

fn without_outliers(samples: &[f64]) -> Vec<f64> {
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or_default()
    };
    let middle = median(samples.into());
    let deviation = 1.4826 * median(samples.iter().map(|sample| (sample - middle).abs()).collect());
    let is_usual =
        |sample: &f64| samples.len() < 6 || deviation == 0.0 || (sample - middle).abs() <= OUTLIER * deviation;
    samples.iter().copied().filter(is_usual).collect()
}
