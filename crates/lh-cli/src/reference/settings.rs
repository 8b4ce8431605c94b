//! The settings as the tables of `docs/configuration.md`.

use lh_core::agent::Role;
use lh_core::settings::Settings;
use lh_project::config::{self, Key};
use lh_project::units::show_duration;
use serde_json::json;

use super::table;

/// A table for each heading of the settings, one of the roles, and one of the keys that need consent.
pub(super) fn tables() -> Vec<(&'static str, String)> {
    let groups =
        config::keys().chunk_by(|one, next| one.heading == next.heading).filter(|keys| !keys[0].is_for_a_role());
    let of_group =
        |keys: &[Key]| (keys[0].heading, table(["Key", "Flag", "Default", "Meaning"], keys.iter().map(key_row)));
    let roles = table(["Role", "Falls back to", "Timeout"], Role::all().map(role_row));
    let risks =
        config::keys().iter().filter_map(|key| Some([format!("`{}`", key.name), format!("It {}.", key.risk()?)]));
    groups.map(of_group).chain([("Roles", roles), ("Consent", table(["Key", "Why"], risks))]).collect()
}

/// Whether this flag is a setting's, which those tables describe.
pub(super) fn is_setting(flag: &str) -> bool {
    config::keys().iter().any(|key| key.flag.as_deref() == Some(flag))
}

fn key_row(key: &Key) -> [String; 4] {
    let default = match key.default_value() {
        unset if [json!(null), json!([]), json!({})].contains(&unset) => String::new(),
        default => format!("`{default}`"),
    };
    let is_table = key.flag.is_none() && key.placeholder.is_empty();
    let flag = format!("--{} {}", key.flag.clone().unwrap_or(key.name.replace('_', "-")), key.placeholder);
    let flag = if is_table { String::new() } else { format!("`{}`", flag.trim_end()) };
    [format!("`{}`", key.name), flag, default, format!("{}.", key.help)]
}

fn role_row(role: Role) -> [String; 3] {
    let lineage = Vec::from_iter(config::fallbacks(role).map(|group| format!("`{group}`")));
    let timeout = show_duration(Settings::default().role(role).limits.total);
    [format!("`{role}`"), lineage.join(", then "), format!("`\"{timeout}\"`")]
}
