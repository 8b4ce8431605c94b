//! Whether an executor is offered the tool that starts subagents.
//!
//! Claude Code tells its model to use that tool only when the user, a `CLAUDE.md` or a skill asks for it. Where
//! none can, it would only add 6 KB to every request.

use camino::Utf8PathBuf;

use crate::saved_text;

/// Whether `prompt`, or anything that the CLI loads from or beside these `.claude` folders, could ask for one.
pub(super) fn may_be_asked_for(prompt: &str, homes: &[Utf8PathBuf]) -> bool {
    let has_extensions = |home: &Utf8PathBuf| {
        let folders = ["agents", "skills", "commands", "rules", "plugins/cache"].map(|name| home.join(name).read_dir());
        // Our own skill asks for none.
        folders.into_iter().flatten().flatten().flatten().any(|entry| entry.file_name() != "lh-harness")
    };
    let folders = homes.iter().flat_map(|home| home.ancestors().take(2));
    let files = folders.flat_map(|folder| ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"].map(|name| folder.join(name)));
    let mut instructions = files.filter_map(|file| saved_text::read(&file).ok());
    // An `@` may import a file that asks.
    asks(prompt) || homes.iter().any(has_extensions) || instructions.any(|text| asks(&text) || text.contains('@'))
}

fn asks(text: &str) -> bool {
    let text = text.to_lowercase();
    ["agent", "delegat", "task tool", "智能体", "代理"].into_iter().any(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_task_the_instructions_or_a_skill_can_ask() {
        for (prompt, file, text, expected) in [
            ("Fix it.", "CLAUDE.md", "Use tabs.", false),
            ("Fix it with a Subagent.", "CLAUDE.md", "Use tabs.", true),
            ("Fix it.", "CLAUDE.md", "Have the Explore agent search.", true),
            ("Fix it.", ".claude/CLAUDE.md", "@docs/rules.md", true),
            ("Fix it.", ".claude/agents/reviewer.md", "", true),
            ("Fix it.", ".claude/skills/lh-harness/SKILL.md", "", false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let project = Utf8PathBuf::try_from(folder.path().to_owned()).unwrap();
            std::fs::create_dir_all(project.join(file).parent().unwrap()).unwrap();
            std::fs::write(project.join(file), text).unwrap();
            assert_eq!(may_be_asked_for(prompt, &[project.join(".claude")]), expected, "{prompt} {file} {text}");
        }
    }
}
