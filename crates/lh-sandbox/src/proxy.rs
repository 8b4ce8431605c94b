//! The proxy that an environment names, for the requests that the harness makes itself.

use crate::Sandbox;

/// This machine is never reached through a proxy. A name covers those under it.
const LOCAL: &str = "localhost,127.0.0.0/8,::1,0.0.0.0,::";

impl Sandbox {
    /// The address of the proxy for `http` or `https`, from that scheme's variable or else `ALL_PROXY`.
    pub fn proxy(&self, scheme: &str) -> Option<String> {
        let proxy = self.in_either_case(&format!("{scheme}_proxy")).or_else(|| self.in_either_case("all_proxy"))?;
        Some(if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") })
    }

    /// The hosts that are reached directly, in the form of `NO_PROXY`.
    pub fn no_proxy(&self) -> String {
        self.in_either_case("no_proxy").map_or(LOCAL.to_owned(), |hosts| format!("{LOCAL},{hosts}"))
    }

    fn in_either_case(&self, name: &str) -> Option<&str> {
        self.var(name).or_else(|| self.var(&name.to_uppercase()))
    }
}
