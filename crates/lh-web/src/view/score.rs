//! The number that a run improves.

use super::Text;

views! {
    pub(crate) struct Score {
        /// The command, which way is better, and the target.
        pub(crate) objective: Text,
        /// The best so far against the start, once there is a measurement.
        pub(crate) standing: Option<Text>,
        pub(crate) target: Option<f64>,
        /// The first measurement and the latest ones, oldest first.
        pub(crate) points: Vec<ScorePoint>,
    }

    pub(crate) struct ScorePoint {
        /// 0 is the start of the run.
        pub(crate) round: u32,
        /// Null if it is unknown.
        pub(crate) score: Option<f64>,
        /// The score with its unit and noise, and how it compared.
        pub(crate) text: Text,
        /// Whether its files were accepted.
        pub(crate) kept: bool,
        pub(crate) is_best: bool,
    }
}
