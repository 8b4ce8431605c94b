//! A few lines about a project, for a manager that has not seen it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lh_core::check::Suite;
use lh_core::text::one_line;
use lh_core::workspace::WorkPath;
use lh_sandbox::Sandbox;

use super::python::PYTHONS;
use super::suites;

/// How many entries are looked at in all. Each folder at the top gets an equal share.
const MOST_ENTRIES: usize = 30_000;
const MOST_AT_TOP: usize = 1000;
const NAME_BYTES: usize = 60;
const FOLDERS_BYTES: usize = 600;
const FILES_BYTES: usize = 300;
const TESTS_BYTES: usize = 300;
const LANGUAGES_BYTES: usize = 130;
/// A manager that is not told otherwise writes its checks for a shell on Linux.
const SYSTEM: &str = if cfg!(windows) {
    "System: Windows. A check is one line for cmd.exe.\n"
} else if cfg!(target_os = "macos") {
    "System: macOS. Checks run in /bin/sh, with BSD tools.\n"
} else {
    ""
};
const NEVER_THE_PROJECT: [&str; 3] = ["__pycache__", "node_modules", "site-packages"];

/// The layout, languages and tests of the sandbox's working folder, in at most 1.5 KB.
///
/// It holds names and counts, and no content. Ignored files and those whose names start with a dot
/// are left out. This blocks, but looks at a bounded number of files however large the tree is.
pub fn survey(sandbox: &Sandbox) -> String {
    survey_with(sandbox, &suites(sandbox))
}

/// The same, for a caller that has the [suites](suites()) already.
pub fn survey_with(sandbox: &Sandbox, suites: &[Suite]) -> String {
    let workdir = sandbox.workdir().as_std_path();
    let top = walk(workdir, Some(1), sandbox).take(MOST_AT_TOP);
    let (mut folders, mut files): (Vec<_>, Vec<_>) = top.partition(|(_, is_folder)| *is_folder);
    if folders.is_empty() && files.is_empty() {
        return format!("The workspace has no visible files.\n{}{SYSTEM}", python(sandbox));
    }
    folders.sort();
    files.sort();

    let mut languages = BTreeMap::<_, usize>::new();
    let mut note_language = |file: &Path| {
        if let Some(language) = language(file) {
            *languages.entry(language).or_default() += 1;
        }
    };
    files.iter().for_each(|(file, _)| note_language(file));
    let share = MOST_ENTRIES / folders.len().max(1);
    let folders: Vec<_> =
        folders.iter().map(|(folder, _)| describe(folder, share, sandbox, &mut note_language)).collect();
    let files: Vec<_> = files.iter().map(|(file, _)| name(file)).collect();
    let mut languages: Vec<_> = languages.into_iter().collect();
    languages.sort_by_key(|&(_, files)| Reverse(files));
    let languages: Vec<_> = languages.iter().map(|(language, files)| format!("{language} ({files})")).collect();

    let describe_suite = |suite: &Suite| {
        let missing = suite.missing_tool.as_ref().map(|tool| format!(" ({tool} is not installed)")).unwrap_or_default();
        one_line(&format!("`{}`{missing}", suite.check), TESTS_BYTES - 2)
    };
    let mut tests = Vec::from_iter(suites.iter().map(describe_suite));
    if tests.is_empty() {
        tests.push("none found".into());
    }
    [
        line("Folders", &folders, FOLDERS_BYTES),
        line("Files", &files, FILES_BYTES),
        line("Languages", &languages, LANGUAGES_BYTES),
        line("Tests", &tests, TESTS_BYTES),
        python(sandbox),
        SYSTEM.to_owned(),
    ]
    .concat()
}

/// A manager that is not told writes `python` in its checks, which many machines lack.
fn python(sandbox: &Sandbox) -> String {
    let names = Vec::from_iter(PYTHONS.into_iter().filter(|name| sandbox.find_program(name).is_some()));
    match names[..] {
        [] => "Python: none\n".into(),
        [name] => format!("Python: only `{name}`\n"),
        _ => format!("Python: `{}`\n", names.join("`, `")),
    }
}

/// A folder's name, its number of files, and the first few folders in it.
fn describe(folder: &Path, share: usize, sandbox: &Sandbox, each_file: &mut impl FnMut(&Path)) -> String {
    const MOST_INNER: usize = 4;
    let (mut files, mut inner) = (0, Vec::new());
    let mut entries = walk(folder, None, sandbox);
    for (path, is_folder) in entries.by_ref().take(share) {
        if !is_folder {
            files += 1;
            each_file(&path);
        } else if path.parent() == Some(folder) {
            inner.push(name(&path) + "/");
        }
    }
    let count = match (files, entries.next()) {
        (_, Some(_)) => format!("{files}+ files"),
        (1, None) => "1 file".to_owned(),
        (_, None) => format!("{files} files"),
    };
    inner.sort();
    if inner.len() > MOST_INNER {
        inner.truncate(MOST_INNER);
        inner.push("…".to_owned());
    }
    format!("{}/ ({count}{}{})", name(folder), if inner.is_empty() { "" } else { "; " }, inner.join(" "))
}

/// The paths under `folder`, and whether each is a folder. Links are not followed.
fn walk(folder: &Path, depth: Option<usize>, sandbox: &Sandbox) -> impl Iterator<Item = (PathBuf, bool)> + use<> {
    let hidden = sandbox.hidden().to_vec();
    let is_listed = move |entry: &ignore::DirEntry| {
        !NEVER_THE_PROJECT.iter().any(|name| entry.file_name() == *name)
            && !hidden.iter().any(|hidden| entry.path() == hidden)
    };
    let walk = ignore::WalkBuilder::new(folder)
        .git_global(false)
        .require_git(false)
        .max_depth(depth)
        .filter_entry(is_listed)
        .build();
    walk.flatten().filter(|entry| entry.depth() > 0).map(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        (entry.into_path(), is_folder)
    })
}

/// As many of `items` as fit, and the number of the others.
fn line(title: &str, items: &[String], limit: usize) -> String {
    let mut length = 0;
    let fits = |item: &&String| {
        length += item.len() + 2;
        length <= limit
    };
    let shown = items.iter().take_while(fits).count();
    match items.len() - shown {
        _ if items.is_empty() => String::new(),
        0 => format!("{title}: {}\n", items.join(", ")),
        rest => format!("{title}: {}, and {rest} more\n", items[..shown].join(", ")),
    }
}

fn name(path: &Path) -> String {
    let name = WorkPath::from(path.file_name().unwrap_or_default().as_encoded_bytes().to_vec());
    one_line(&name.to_string(), NAME_BYTES)
}

fn language(file: &Path) -> Option<&'static str> {
    Some(match file.extension()?.to_str()? {
        "c" | "h" => "C",
        "cc" | "cpp" | "hpp" => "C++",
        "cs" => "C#",
        "css" | "scss" => "CSS",
        "go" => "Go",
        "html" => "HTML",
        "java" => "Java",
        "js" | "jsx" | "cjs" | "mjs" => "JavaScript",
        "kt" => "Kotlin",
        "md" => "Markdown",
        "php" => "PHP",
        "py" => "Python",
        "rb" => "Ruby",
        "rs" => "Rust",
        "sh" | "bash" => "Shell",
        "sql" => "SQL",
        "swift" => "Swift",
        "ts" | "tsx" => "TypeScript",
        _ => return None,
    })
}
