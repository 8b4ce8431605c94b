//! Texts that the user gives on the command line.

use std::io::{self, IsTerminal};

use lh_project::Host;

use crate::error::Result;
use crate::output;

/// What a person types to end a terminal's input.
pub(crate) const END_OF_INPUT: &str = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };

/// The words that `flag` gives as `TEXT`, `@FILE`, or `-` for stdin.
pub(crate) fn of_argument(host: &Host, flag: &str, argument: &str) -> Result<String> {
    if argument == "-" && io::stdin().is_terminal() {
        output::note(format!("Type the text, then {END_OF_INPUT} on a line of its own."));
    }
    lh_project::text::of_argument(host, flag, argument, io::stdin())
}
