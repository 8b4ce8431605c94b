//! The suites of tests that a project has.

use serde::{Deserialize, Serialize};

use super::Check;
use crate::workspace::WorkPath;

/// One suite of a project's own tests. No two suites of a project have the same folder and runner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suite {
    /// Its folder, from the working folder, with `/` between the parts. It is empty for the working folder itself.
    pub folder: String,
    /// A short name for its kind, such as `cargo`, `python` or `node`. It stays when only the command changes.
    pub runner: String,
    /// What runs it, from the working folder.
    pub check: Check,
    /// Other commands that run it from the working folder, such as `make test` or `cd web && npm test`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrappers: Vec<String>,
    /// The folders of the other suites whose code it may depend on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
    /// The program that it needs, if that is not installed. Its check cannot pass then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_tool: Option<String>,
}

/// The files, beside lock files, that say what a project is or how its tests run. A `*` stands for any start or end.
const PROJECT_FILES: &str = "Cargo.toml go.mod go.work CMakeLists.txt *.cmake \
    pyproject.toml setup.py setup.cfg tox.ini pytest.ini pytest.toml .pytest.ini .pytest.toml conftest.py manage.py \
    hatch.toml Pipfile requirements* \
    package.json pnpm-workspace.yaml bunfig.toml \
    jest.config.* vitest.* .mocharc* \
    pom.xml mvnw build.gradle* settings.gradle* gradlew *.sln *.slnx *.csproj *.fsproj *.vbproj \
    Gemfile .rspec composer.json phpunit.* \
    GNUmakefile makefile Makefile justfile Justfile .justfile .gitignore";

impl Suite {
    /// A suite whose tool is installed, and that nothing wraps.
    pub fn new(folder: impl Into<String>, runner: impl Into<String>, check: Check) -> Self {
        let (folder, runner) = (folder.into(), runner.into());
        Self { folder, runner, check, wrappers: Vec::new(), uses: Vec::new(), missing_tool: None }
    }

    /// Whether a change to `path` can make a suite come, go or change its command, and so calls for another look.
    pub fn may_change_with(path: &WorkPath) -> bool {
        let path = path.to_string_lossy();
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_named = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == pattern,
        };
        // A look is cheap, so any path that speaks of tests will do.
        let lower = path.to_lowercase();
        let mut names = PROJECT_FILES.split_whitespace().chain(WorkPath::LOCK_FILES.split_whitespace());
        names.any(is_named) || lower.contains("test") || lower.contains("spec")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_settings_and_tests_call_for_another_look() {
        let calls = "web/package.json uv.lock App/App.csproj build.gradle.kts test_a.py spec/a.rb src/CalcTest.java";
        for path in calls.split(' ') {
            assert!(Suite::may_change_with(&path.into()), "{path}");
        }
        for path in ["src/main.rs", "README.md", "web/data.json"] {
            assert!(!Suite::may_change_with(&path.into()), "{path}");
        }
    }
}
