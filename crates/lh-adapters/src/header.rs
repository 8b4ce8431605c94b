//! Extra headers for a provider's requests.

use std::str::FromStr;

use reqwest::header::{HeaderName, HeaderValue};

use crate::Error;

const WORKSPACE: &str = "ANTHROPIC_WORKSPACE_ID";
/// It holds a header on each line.
pub(crate) const CUSTOM: &str = "ANTHROPIC_CUSTOM_HEADERS";
pub(crate) const VARIABLES: [&str; 2] = [WORKSPACE, CUSTOM];

/// An HTTP header, read from `Name: value`. Its value is a secret, and does not show in debug output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header(HeaderName, HeaderValue);

impl FromStr for Header {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let parts =
            line.split_once(':').map(|(name, value)| (name.trim().parse(), value.trim().parse::<HeaderValue>()));
        let Some((Ok(name), Ok(mut value))) = parts else {
            return Err(Error::new(
                "a header is not of the form `Name: value`",
                "write it on one line, as in `X-Team: blue`",
            ));
        };
        value.set_sensitive(true);
        Ok(Self(name, value))
    }
}

impl Header {
    /// Its name, in lower case.
    pub fn name(&self) -> &str {
        self.0.as_str()
    }

    /// The whole of it, as it is read.
    pub fn expose(&self) -> String {
        format!("{}: {}", self.0, String::from_utf8_lossy(self.1.as_bytes()))
    }

    pub(crate) fn parts(&self) -> (HeaderName, HeaderValue) {
        (self.0.clone(), self.1.clone())
    }

    /// Its value, and that without a scheme such as `Bearer`.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let value = String::from_utf8_lossy(self.1.as_bytes());
        value.split_once(' ').map(|(_, token)| token).into_iter().chain([&*value]).map(str::to_owned).collect()
    }
}

/// Adds `more`, each in place of any header of its name.
pub(crate) fn extend(headers: &mut Vec<Header>, more: &[Header]) {
    headers.retain(|known| more.iter().all(|header| header.0 != known.0));
    headers.extend_from_slice(more);
}

/// The headers that Anthropic's variables ask for.
pub(crate) fn for_anthropic(variable: &dyn Fn(&str) -> Option<String>) -> Result<Vec<Header>, Error> {
    let mut headers = Vec::new();
    for (name, start) in [(WORKSPACE, "anthropic-workspace-id:"), (CUSTOM, "")] {
        for line in variable(name).unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
            let header = format!("{start}{line}").parse();
            let error = |_| {
                Error::new(format!("{name} holds no valid header"), "give each as `Name: value`, on a line of its own")
            };
            extend(&mut headers, &[header.map_err(error)?]);
        }
    }
    Ok(headers)
}
