//! Which of Claude Code's bundled skills an executor is told about.

use camino::Utf8PathBuf;
use serde_json::Value;

/// They configure Claude Code itself, or need a tool that cannot work headless.
const OFF: [&str; 6] =
    ["fewer-permission-prompts", "keybindings-help", "loop", "plugin-authoring", "update-config", "workflow-authoring"];
/// They stay usable. Their descriptions would add about 4 KB to every request.
const BY_NAME: [&str; 7] = ["claude-api", "code-review", "dataviz", "init", "run", "security-review", "simplify"];

/// The `skillOverrides` setting. It goes by name, so it leaves out those that one of `homes` defines anew.
pub(super) fn overrides(homes: &[Utf8PathBuf]) -> Value {
    let homes =
        Vec::from_iter(homes.iter().filter(|home| ["skills", "commands"].iter().any(|it| home.join(it).exists())));
    let is_own = |name: &str| {
        let places = [format!("skills/{name}"), format!("commands/{name}.md")];
        homes.iter().any(|home| places.iter().any(|place| home.join(place).exists()))
    };
    let wanted = OFF.map(|skill| (skill, "off")).into_iter().chain(BY_NAME.map(|skill| (skill, "name-only")));
    wanted.filter(|(name, _)| !is_own(name)).collect()
}
