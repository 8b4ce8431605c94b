//! Finding a project's suites of tests.

use lh_core::check::{Check, Suite};
use lh_core::shell::is_in;
use lh_sandbox::Sandbox;

use super::folder::{Folder, quoted};
use super::recipes::Recipes;
use super::steps::{JUSTFILES, MAKEFILES};
use super::tree::Tree;
use super::{node, python, uses, wrappers};

/// Gives the command that runs a folder's tests, if it has a suite of this kind that no outer one includes.
type Detect = fn(&Folder<'_>, &Tree) -> Option<Command>;

/// Each kind of suite: its name, the files that make a folder worth asking, and how to ask.
const KINDS: [(&str, &str, Detect); 12] = [
    ("cargo", "Cargo.toml", cargo),
    ("python", ".py", python::detect),
    ("node", "package.json", node::detect),
    ("go", "go.mod", go),
    ("cmake", "CMakeLists.txt", cmake),
    ("maven", "pom.xml", maven),
    ("gradle", ".gradle .gradle.kts", gradle),
    ("dotnet", ".sln .slnx .csproj .fsproj .vbproj", dotnet),
    ("rspec", "Gemfile .gemspec", rspec),
    ("phpunit", "composer.json phpunit.xml phpunit.xml.dist phpunit.dist.xml", phpunit),
    ("make", MAKEFILES, make),
    ("just", JUSTFILES, just),
];

/// How to run one suite, from its own folder.
pub(super) struct Command {
    pub(super) line: String,
    pub(super) missing_tool: Option<String>,
    /// How people run it, if it is a script that may only run other suites.
    pub(super) plain: Option<String>,
}

impl Command {
    /// A command that needs `tool` to be installed.
    pub(super) fn of(folder: &Folder<'_>, tool: &str, line: impl Into<String>) -> Self {
        Self { line: line.into(), missing_tool: (!folder.has_tool(tool)).then(|| tool.to_owned()), plain: None }
    }
}

#[derive(Clone)]
pub(super) struct Found<'a> {
    pub(super) folder: Folder<'a>,
    pub(super) runner: &'static str,
    pub(super) line: String,
    pub(super) missing_tool: Option<String>,
    pub(super) plain: Option<String>,
    pub(super) wrappers: Vec<String>,
}

impl Found<'_> {
    pub(super) fn is(&self, other: &Self) -> bool {
        self.runner == other.runner && self.folder.path == other.folder.path
    }
}

/// Every suite of tests in the sandbox's working folder and its packages, each once, the outer ones first.
///
/// Their commands name every test, go on after a failure and start no watcher. This blocks, but looks at a bounded
/// number of files however large the tree is, and runs nothing.
pub fn suites(sandbox: &Sandbox) -> Vec<Suite> {
    let tree = Tree::of(sandbox);
    let mut found = Vec::new();
    for (runner, manifests, detect) in KINDS {
        let manifests = Vec::from_iter(manifests.split(' '));
        let folders = match runner {
            "python" => python::projects(&Folder::top(sandbox), &tree),
            _ => tree.packages(&Folder::top(sandbox), |name| manifests.iter().any(|end| name.ends_with(end))),
        };
        // A manifest among the tests is a fixture, but for .NET, whose tests are projects such as `tests/Unit`.
        for folder in folders.into_iter().filter(|folder| !is_among_tests(&folder.path, (runner == "dotnet").into())) {
            if let Some(Command { line, missing_tool, plain }) = detect(&folder, &tree) {
                let wrappers = Vec::from_iter(plain.iter().map(|plain| folder.run(plain)));
                found.push(Found { folder, runner, line, missing_tool, plain, wrappers });
            }
        }
    }
    wrappers::fold(&mut found, &tree);
    let top = Folder::top(sandbox);
    let mut further = Vec::new();
    for folder in tree.packages(&top, |name| name == "package.json").iter().filter(|it| !is_among_tests(&it.path, 0)) {
        for (script, Command { line, missing_tool, plain }) in node::further(folder, &found) {
            let mut suite = Suite::new(&folder.path, format!("node {script}"), Check::command(folder.run(&line)));
            (suite.wrappers, suite.missing_tool) = (Vec::from_iter(plain.map(|it| folder.run(&it))), missing_tool);
            further.push(suite);
        }
    }
    let suite = |found: Found<'_>| {
        let mut suite = Suite::new(&found.folder.path, found.runner, Check::command(found.folder.run(&found.line)));
        (suite.wrappers, suite.missing_tool) = (found.wrappers, found.missing_tool);
        suite
    };
    let mut suites = Vec::from_iter(found.into_iter().map(suite).chain(further));
    suites.sort_by(|a, b| a.folder.cmp(&b.folder));
    uses::note(&mut suites, &top, &tree);
    suites
}

/// Whether a folder lies more than `levels` deep in one of tests. That one may be a package, as `tests/` with a Makefile is.
fn is_among_tests(path: &str, levels: usize) -> bool {
    path.split('/').rev().skip(levels + 1).any(|part| is_in("__tests__ spec test tests", part))
}

fn cargo(folder: &Folder<'_>, _: &Tree) -> Option<Command> {
    let manifest = folder.read("Cargo.toml")?;
    let has_line = |start| manifest.lines().any(|line| line.trim_start().starts_with(start));
    let includes = |outer: Folder<'_>| {
        outer.section("Cargo.toml", "[workspace]").is_some_and(|workspace| {
            let excluded = workspace.split_once("\nexclude").and_then(|(_, rest)| rest.split(']').next());
            let mut excluded = excluded.unwrap_or_default().split(['"', '\'']).skip(1).step_by(2);
            !excluded.any(|path| folder.and_outer().any(|around| around.path == outer.join(path).path))
        })
    };
    if !has_line("[workspace") && folder.outer().any(includes) {
        return None;
    }
    // Members that a project leaves out by default may need tools that are not here.
    let all = if has_line("[workspace") && !has_line("default-members") { " --workspace" } else { "" };
    Some(Command::of(folder, "cargo", format!("cargo test{all} --no-fail-fast")))
}

fn go(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    // A module with no tests, such as one that pins tools, is no suite. The main one must still build.
    let is_suite = folder.path.is_empty() || tree.under(folder).any(|file| file.ends_with("_test.go"));
    (is_suite && folder.has("go.mod")).then(|| Command::of(folder, "go", "go test -v ./..."))
}

fn cmake(folder: &Folder<'_>, _: &Tree) -> Option<Command> {
    let lists = folder.read("CMakeLists.txt")?.to_lowercase().replace(' ', "");
    let has_tests = lists.contains("enable_testing(") || lists.contains("include(ctest");
    if !has_tests || folder.outer().any(|outer| outer.has("CMakeLists.txt")) {
        return None;
    }
    let configuration = if cfg!(windows) { " -C Debug" } else { "" };
    // A folder of its own, so that the user's build keeps its options.
    let build = "cmake -S . -B build/ctest && cmake --build build/ctest --parallel 4";
    Some(Command::of(
        folder,
        "cmake",
        format!("{build} && ctest --test-dir build/ctest --output-on-failure{configuration}"),
    ))
}

fn maven(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let is_module = folder.outer().any(|outer| outer.mentions("pom.xml", "<module>"));
    // Otherwise one red test would hide those of every module that depends on its own. The reports still make it red.
    let arguments = "--batch-mode --fail-at-end -Dmaven.test.failure.ignore=true test";
    (folder.has("pom.xml") && !is_module).then(|| java(folder, tree, "mvn", arguments))?
}

fn gradle(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    const SETTINGS: &str = "settings.gradle settings.gradle.kts";
    let is_alone = folder.has("build.gradle build.gradle.kts") && !folder.outer().any(|outer| outer.has(SETTINGS));
    // A daemon that is already running would work outside the sandbox. With no `cleanTest`, tests may be skipped.
    let arguments = "--no-daemon --console=plain --continue cleanTest test";
    (folder.has(SETTINGS) || is_alone).then(|| java(folder, tree, "gradle", arguments))?
}

/// Runs Maven or Gradle, through the project's wrapper if it has one.
fn java(folder: &Folder<'_>, tree: &Tree, tool: &str, arguments: &str) -> Option<Command> {
    tree.under(folder).find(|file| file.starts_with("src/test/") || file.contains("/src/test/"))?;
    let wrapper = format!("{tool}w");
    if !folder.has(&wrapper) {
        return Some(Command::of(folder, tool, format!("{tool} {arguments}")));
    }
    let start = match folder.has_tool(folder.real(&wrapper).as_str()) {
        _ if cfg!(windows) => "",
        true => "./",
        false => "sh ",
    };
    let mut command = Command::of(folder, "java", format!("{start}{wrapper} {arguments}"));
    command.missing_tool.take_if(|_| folder.sandbox.var("JAVA_HOME").is_some());
    Some(command)
}

fn dotnet(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let own = |folder: &Folder<'_>, kinds: &'static str| {
        let is_kind = move |file: &&str| file.rsplit_once('.').is_some_and(|(_, kind)| is_in(kinds, kind));
        Vec::from_iter(tree.under(folder).filter(is_kind))
    };
    let is_test = |project: &&str| {
        let text = folder.read(project).unwrap_or_default().to_lowercase();
        let marks = ["microsoft.net.test.sdk", "<istestproject>true", "mstest", "\"xunit", "\"nunit", "\"tunit"];
        marks.iter().any(|mark| text.contains(mark)) || project.contains("Tests.")
    };
    let solution = |folder: &Folder<'_>, project: &str| {
        let name = project.rsplit('/').next().unwrap_or_default();
        let lists_it = |file: &&str| !file.contains('/') && folder.read(file).is_some_and(|text| text.contains(name));
        own(folder, "sln slnx").into_iter().find(lists_it)
    };
    let projects = own(folder, "csproj fsproj vbproj").into_iter().filter(is_test);
    let file = projects
        .filter(|project| folder.outer().all(|outer| solution(&outer, project).is_none()))
        .find_map(|project| solution(folder, project).or(Some(project).filter(|_| !project.contains('/'))))?;
    let line = if folder.and_outer().any(|outer| outer.mentions("global.json", "Microsoft.Testing.Platform")) {
        format!("dotnet test --{} {}", if file.ends_with("proj") { "project" } else { "solution" }, quoted(file))
    } else {
        // A build server that is already running would work outside the sandbox.
        format!("dotnet test {} --disable-build-servers", quoted(file))
    };
    Some(Command::of(folder, "dotnet", line))
}

fn rspec(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    tree.under(folder).find(|file| file.starts_with("spec/") && file.ends_with("_spec.rb"))?;
    Some(match folder.and_outer().any(|outer| outer.has("Gemfile")) {
        true => Command::of(folder, "bundle", "bundle exec rspec --no-fail-fast"),
        false => Command::of(folder, "rspec", "rspec --no-fail-fast"),
    })
}

fn phpunit(folder: &Folder<'_>, tree: &Tree) -> Option<Command> {
    let is_configured = folder.has("phpunit.xml phpunit.xml.dist phpunit.dist.xml");
    if !is_configured && !tree.under(folder).any(|file| file.starts_with("tests/") && file.ends_with("Test.php")) {
        return None;
    }
    let arguments = if is_configured { "--teamcity" } else { "--teamcity tests" };
    let name = if folder.mentions("composer.json", "pestphp/pest") { "pest" } else { "phpunit" };
    let own = format!("vendor/bin/{name}");
    Some(match folder.has(&own) || (folder.has("composer.json") && !folder.has_tool(name)) {
        true if cfg!(windows) => Command::of(folder, "php", format!("php {own} {arguments}")),
        true => Command {
            missing_tool: (!folder.has(&own)).then(|| own.clone()),
            ..Command::of(folder, "php", format!("{own} {arguments}"))
        },
        false => Command::of(folder, name, format!("{name} {arguments}")),
    })
}

fn make(folder: &Folder<'_>, _: &Tree) -> Option<Command> {
    // An inner Makefile that an outer one calls may not work by itself.
    let is_called = folder.outer().any(|outer| outer.mentions(MAKEFILES, "SUBDIRS"));
    recipe(folder, MAKEFILES, "make", "make -k").filter(|_| !is_called)
}

fn just(folder: &Folder<'_>, _: &Tree) -> Option<Command> {
    recipe(folder, JUSTFILES, "just", "just")
}

fn recipe(folder: &Folder<'_>, files: &str, tool: &str, start: &str) -> Option<Command> {
    let recipes = Recipes::of(folder, files)?;
    let target = ["test", "tests", "check"].into_iter().find(|target| recipes.rule(target).is_some())?;
    let plain = format!("{tool} {target}");
    let command = Command { plain: Some(plain.clone()), ..Command::of(folder, tool, format!("{start} {target}")) };
    (!super::steps::steps(folder, &plain).iter().any(node::watches)).then_some(command)
}
