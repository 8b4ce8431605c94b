//! What a file is for, by the conventions of its name.

use super::settings_file::SettingsFile;
use super::syntax::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    TestCode,
    /// A fixture or a snapshot.
    TestData,
    Settings(SettingsFile),
    /// An installed package or a cache, whose tests are not the project's.
    Foreign,
    Source,
}

const FOREIGN_FOLDERS: [&str; 6] = [".pytest_cache", ".tox", ".venv", "__pycache__", "node_modules", "site-packages"];
const TEST_FOLDERS: [&str; 7] = ["__mocks__", "__tests__", "e2e", "integration_tests", "test", "tests", "unit_tests"];
const DATA_FOLDERS: [&str; 5] = ["__fixtures__", "__snapshots__", "test-data", "test_data", "testdata"];
/// These lie beside tests, and decide none.
const BYSTANDERS: [&str; 5] = [".ds_store", ".gitignore", ".gitkeep", "readme", "requirements"];

impl Place {
    pub(super) fn of(path: &str) -> Self {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_under = |names: &[&str]| folders.split('/').any(|part| names.contains(&&*part.to_lowercase()));
        // As .NET and Xcode name a project of tests: `App.Tests`, `AppUITests`.
        let is_in_tests = is_under(&TEST_FOLDERS)
            || folders.split('/').any(|part| part.ends_with("Tests") || part.ends_with(".Test"));
        let is_code = Language::of(path) != Language::Other;
        // A test framework that is copied into `tests/` brings its manual.
        let is_manual = folders.ends_with("/docs")
            && name.ends_with(".md")
            && !is_under(&DATA_FOLDERS)
            && !is_under(&["fixtures", "expected", "data"]);
        if is_under(&FOREIGN_FOLDERS) {
            Self::Foreign
        } else if let Some(file) = SettingsFile::of(folders, name) {
            Self::Settings(file)
        } else if BYSTANDERS.iter().any(|start| name.to_lowercase().starts_with(start)) || is_manual {
            Self::Source
        } else if is_under(&DATA_FOLDERS)
            || (is_under(&["spec"]) && is_under(&["fixtures"]))
            || name.ends_with(".snap")
            || name.ends_with(".golden")
        {
            Self::TestData
        } else if is_code && (is_test_name(name) || is_in_tests || is_under(&["spec"])) {
            Self::TestCode
        } else if is_in_tests {
            Self::TestData
        } else {
            Self::Source
        }
    }
}

pub(super) fn is_test_name(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let starts = |starts: &[&str]| starts.iter().any(|start| stem.starts_with(start));
    let ends = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
    match Language::of(name) {
        Language::Go => ends(&["_test"]),
        Language::C if ends(&["Test", "Tests", "_unittest"]) => true,
        Language::Ruby if ends(&["_spec"]) => true,
        Language::CSharp | Language::Java | Language::Php | Language::Swift => {
            let starts_word = |rest: &str| rest.starts_with(char::is_uppercase);
            ends(&["Test", "Tests", "TestCase", "Cest", "_test"])
                || extension == "phpt"
                || stem.strip_prefix("Test").is_some_and(starts_word)
        }
        Language::Script => stem == "test" || ends(&[".test", ".spec", ".cy", "_test", "-test"]),
        _ => {
            extension == "bats"
                || matches!(stem, "test" | "tests")
                || starts(&["test_", "test-"])
                || ends(&["_test", "_tests", "-test", "-tests", ".test"])
        }
    }
}
