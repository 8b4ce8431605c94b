//! Which files hold the settings of test runners.

use super::syntax::starts_with_any;

/// Runners' own files, which take one of the [`EXTENSIONS`].
const DEDICATED_STEMS: [&str; 5] =
    [".mocharc", "jest.config", "playwright.config", "vitest.config", "vitest.workspace"];
const DEDICATED_NAMES: [&str; 7] = [
    ".rspec",
    ".rspec-local",
    "CTestCustom.cmake",
    "phpunit.xml",
    "phpunit.xml.dist",
    "phpunit.dist.xml",
    "xunit.runner.json",
];
const EXTENSIONS: [&str; 10] = ["cjs", "cts", "js", "json", "jsonc", "mjs", "mts", "ts", "yaml", "yml"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SettingsFile {
    /// A build script that also says which tests there are.
    Build,
    CargoConfig,
    CargoManifest,
    Conftest,
    /// A file that holds nothing but a runner's settings.
    Dedicated,
    Makefile,
    /// A name that make reads in preference to `Makefile`.
    MakefileOverride,
    Npmrc,
    PackageJson,
    /// A file in which pytest has a section.
    PythonProject,
    /// A module that Python loads in place of a runner, or before it.
    PythonShadow,
    ViteConfig,
}

impl SettingsFile {
    pub(super) fn of(folders: &str, name: &str) -> Option<Self> {
        Some(match (folders.rsplit('/').next().unwrap_or_default(), name) {
            (".cargo", "config" | "config.toml") => Self::CargoConfig,
            (".config", "nextest.toml") | (_, ".pytest.ini" | ".pytest.toml") => Self::Dedicated,
            (_, "Cargo.toml") => Self::CargoManifest,
            (_, "conftest.py") => Self::Conftest,
            (
                _,
                "CMakeLists.txt"
                | "meson.build"
                | "Package.swift"
                | "Rakefile"
                | "rakefile"
                | "Directory.Build.props"
                | "pom.xml"
                | "build.gradle"
                | "build.gradle.kts",
            ) => Self::Build,
            _ if [".csproj", ".sln", ".xctestplan"].iter().any(|end| name.ends_with(end)) => Self::Build,
            _ if DEDICATED_NAMES.contains(&name) || name.ends_with(".runsettings") => Self::Dedicated,
            (_, "Makefile" | "justfile" | "Justfile") => Self::Makefile,
            (_, "makefile" | "GNUmakefile") => Self::MakefileOverride,
            (_, ".npmrc") => Self::Npmrc,
            (_, "pytest.py" | "unittest.py" | "sitecustomize.py" | "usercustomize.py")
            | ("pytest" | "unittest", "__main__.py") => Self::PythonShadow,
            (_, "package.json" | "composer.json") => Self::PackageJson,
            (_, "pyproject.toml" | "setup.cfg" | "tox.ini") => Self::PythonProject,
            _ if name.starts_with("vite.config.") => Self::ViteConfig,
            _ if starts_with_any(name, &["pytest.ini", "pytest.toml", ".mocharc"]) => Self::Dedicated,
            _ if DEDICATED_STEMS
                .iter()
                .any(|stem| name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('.'))) =>
            {
                Self::Dedicated
            }
            _ => return None,
        })
    }
}

/// Whether the file `name` in the folder `folder` steers how tests run, so that no ignore rule may hide it.
///
/// It leaves out what tools generate, and the backups and scratch copies whose names merely start alike.
pub fn steers_tests(folder: &str, name: &str) -> bool {
    let is_exact = |(stem, extension)| match stem {
        "pytest" | ".pytest" | "nextest" => matches!(extension, "ini" | "toml"),
        _ => (stem == "vite.config" || DEDICATED_STEMS.contains(&stem)) && EXTENSIONS.contains(&extension),
    };
    match SettingsFile::of(folder, name) {
        None | Some(SettingsFile::Build | SettingsFile::Makefile) => false,
        // A build copies these two into its output.
        Some(_) if DEDICATED_NAMES.contains(&name) => !matches!(name, "CTestCustom.cmake" | "xunit.runner.json"),
        Some(SettingsFile::Dedicated | SettingsFile::ViteConfig) => name.rsplit_once('.').is_some_and(is_exact),
        Some(_) => !matches!(name, "Cargo.toml" | "composer.json" | "makefile" | "__main__.py"),
    }
}

#[cfg(test)]
mod tests {
    use super::steers_tests;

    #[test]
    fn a_runners_settings_steer_tests_and_their_copies_do_not() {
        let steers = |path: &str| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            steers_tests(folder, name)
        };
        let settings = ".npmrc .pytest.ini .pytest.toml GNUmakefile a/conftest.py package.json pyproject.toml \
            pytest.ini pytest.py pytest.toml setup.cfg sitecustomize.py tox.ini unittest.py usercustomize.py \
            .mocharc.yml jest.config.js playwright.config.ts vite.config.mts vitest.config.ts vitest.workspace.json \
            .cargo/config a/.cargo/config.toml .config/nextest.toml";
        let others = "Cargo.toml Makefile makefile pytest/__main__.py pytest.ini.bak jest.config.js.orig \
            vite.config.ts.timestamp-1.mjs config.toml nextest.toml";
        settings.split_whitespace().for_each(|path| assert!(steers(path), "{path}"));
        others.split_whitespace().for_each(|path| assert!(!steers(path), "{path}"));
    }
}
