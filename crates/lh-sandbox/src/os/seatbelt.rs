//! A policy as a Seatbelt profile, in which the last rule that matches decides.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::policy::{Policy, Rule};

const OFFLINE: [&str; 2] =
    [r#"(deny network-outbound (remote ip "*:*"))"#, r#"(allow network-outbound (remote ip "localhost:*"))"#];

/// The arguments of `sandbox-exec` that come before the program.
///
/// Paths go in as parameters, so that no name can be read as part of the profile.
pub(super) fn arguments(policy: &Policy, offline: bool) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", arguments.len() / 2);
        arguments.extend(["-D".into(), [name.as_ref(), path.as_os_str()].join(OsStr::new("="))]);
        format!("(param \"{name}\")")
    };

    let mut profile = vec!["(version 1)".to_owned(), "(allow default)".to_owned()];
    if policy.base != Rule::Writable {
        profile.push("(deny file-write*)".into());
    }
    for (path, rule) in &policy.layers {
        // A hidden folder can still be passed through, on the way to a workspace within it.
        let (read, write) = match rule {
            Rule::Writable => ("allow", "allow"),
            Rule::ReadOnly | Rule::Overlay => ("allow", "deny"),
            Rule::Hidden => ("deny", "deny"),
        };
        let path = parameter(path);
        profile.push(format!("({read} file-read-data (subpath {path}))"));
        profile.push(format!("({write} file-write* (subpath {path}))"));
    }
    for path in policy.names.keys() {
        profile.push(format!("(deny file-write* (subpath {}))", parameter(path)));
    }
    // Rules go by name, so renaming a folder would take what is in it out from under them.
    let above = policy.shielded().flat_map(|path| path.ancestors().skip(1));
    for folder in above.filter(|up| policy.rule_for(up) == Rule::Writable).collect::<BTreeSet<_>>() {
        profile.push(format!("(deny file-write-unlink (literal {}))", parameter(folder)));
    }
    if offline {
        profile.extend(OFFLINE.map(String::from));
    }
    arguments.extend(["-p".into(), profile.join("\n").into(), "--".into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_rules_come_later_and_paths_stay_out_of_the_profile() {
        let layers = vec![("/w\")".into(), Rule::Writable), ("/w\")/runs".into(), Rule::Hidden)];
        let profile = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-read-data (subpath (param "P0")))
(allow file-write* (subpath (param "P0")))
(deny file-read-data (subpath (param "P1")))
(deny file-write* (subpath (param "P1")))
(deny file-write* (subpath (param "P2")))
(deny file-write-unlink (literal (param "P3")))"#;
        let names = [("/w\")/new".into(), crate::policy::Shape::File)].into();
        assert_eq!(
            arguments(&Policy { base: Rule::ReadOnly, layers, names }, false),
            ["-D", "P0=/w\")", "-D", "P1=/w\")/runs", "-D", "P2=/w\")/new", "-D", "P3=/w\")", "-p", profile, "--"]
        );
    }
}
