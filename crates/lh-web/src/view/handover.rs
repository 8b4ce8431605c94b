//! What a finished run hands over.

use super::{Text, Tone};

views! {
    /// An item of the review list.
    pub(crate) struct Remark {
        pub(crate) tone: Tone,
        pub(crate) label: Text,
        pub(crate) text: Text,
        /// Why it was done, in a model's words.
        pub(crate) quote: String,
        /// What leads to `commands`.
        pub(crate) advice: Text,
        pub(crate) commands: Vec<String>,
    }

    pub(crate) struct Handover {
        pub(crate) review: Vec<Remark>,
        /// Null unless the run has verified changes, in a git repository.
        pub(crate) pull_request: Option<PullRequest>,
    }

    pub(crate) struct PullRequest {
        pub(crate) title: String,
        pub(crate) body: String,
        /// The branches that have been made of the run.
        pub(crate) branches: Vec<String>,
        /// Changed files that a branch which was made here does not hold.
        pub(crate) left_out: Vec<String>,
        /// Files whose keys it does not carry.
        pub(crate) withheld: Vec<String>,
    }
}
