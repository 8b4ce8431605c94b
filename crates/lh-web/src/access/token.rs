//! The secret that every API request carries, and the ticket that hands it to a browser.

use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};

/// The secret of a server. It has no `Display`, and its `Debug` leaves it out.
#[derive(Clone, derive_more::Debug)]
#[debug("Token(..)")]
pub struct Token(String);

impl Token {
    /// 192 random bits from the operating system.
    ///
    /// # Errors
    ///
    /// If the system has no source of randomness.
    pub fn generate() -> Result<Self> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(|cause| Error::failed(format!("cannot generate a token: {cause}")))?;
        Ok(Self(hex::encode(bytes)))
    }

    /// A token of the user's choosing, less any white space around it.
    ///
    /// # Errors
    ///
    /// If it is blank, or could not be sent in an HTTP header.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::invalid("the token is blank, or has spaces or non-ASCII characters")
                .with_hint("use letters, digits and punctuation, or give none to have one made"));
        }
        Ok(Self(text.to_owned()))
    }

    /// Compares digests, so that the time taken tells nothing, not even the length.
    pub(crate) fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(&self.0).as_slice().ct_eq(Sha256::digest(offered).as_slice()).into()
    }

    /// The end of a link. A browser keeps a fragment out of requests, and so out of any log.
    pub(crate) fn fragment(&self) -> String {
        let escaped = self.0.bytes().map(|byte| match byte.is_ascii_alphanumeric() {
            true => char::from(byte).to_string(),
            false if b"-_.~".contains(&byte) => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        });
        format!("#token={}", escaped.collect::<String>())
    }
}

/// Stands for the token in a browser's argument list, which every process can read.
pub(crate) struct Ticket {
    secret: Token,
    expires: Instant,
}

impl Ticket {
    const LIFE: Duration = Duration::from_secs(60);

    pub(crate) fn issue() -> Result<Self> {
        Ok(Self { secret: Token::generate()?, expires: Instant::now() + Self::LIFE })
    }

    pub(crate) fn path(&self) -> String {
        format!("open/{}", self.secret.0)
    }

    pub(crate) fn is_good_for(&self, offered: &str) -> bool {
        self.secret.matches(offered.as_bytes()) && Instant::now() < self.expires
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_never_printed_and_survives_a_link() {
        let token = Token::new(" a+b&c=#d-e\n").unwrap();
        assert_eq!(format!("{token:?}"), "Token(..)");
        assert_eq!(token.fragment(), "#token=a%2Bb%26c%3D%23d-e");
        assert!(token.matches(b"a+b&c=#d-e") && !token.matches(b"a+b") && !token.matches(b""));
        assert!(["", "  ", "two words", "密码"].iter().all(|text| Token::new(text).is_err()));
    }

    #[test]
    fn generated_tokens_differ() {
        let (one, other) = (Token::generate().unwrap(), Token::generate().unwrap());
        assert_eq!(one.0.len(), 48);
        assert!(!one.matches(other.0.as_bytes()));
    }

    #[test]
    fn a_ticket_expires() {
        let mut ticket = Ticket::issue().unwrap();
        let secret = ticket.secret.0.clone();
        assert!(ticket.is_good_for(&secret));
        ticket.expires = Instant::now();
        assert!(!ticket.is_good_for(&secret));
    }
}
