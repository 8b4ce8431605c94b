use lh_audit::{suites, survey};

use crate::support::Bench;

const PYTEST: &str = "--verbosity=1 --maxfail=0 --continue-on-collection-errors";

/// A project on a machine where only `tools` are installed.
fn project(tools: &str, files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new();
    bench.sh(&format!("mkdir ../bin; for tool in {tools}; do : >../bin/$tool; chmod +x ../bin/$tool; done"));
    bench.settings.env.insert("PATH".into(), bench.top.join("bin").into());
    for (name, content) in files {
        bench.write(name, content);
    }
    bench
}

#[track_caller]
fn finds(tools: &str, files: &[(&str, &str)], wanted: &[&str]) {
    let line = |suite: lh_core::check::Suite| {
        let missing = suite.missing_tool.map(|tool| format!(" [no {tool}]")).unwrap_or_default();
        format!("{}{missing}", suite.check).replace(PYTEST, "…")
    };
    assert_eq!(Vec::from_iter(suites(&project(tools, files).sandbox()).into_iter().map(line)), wanted);
}

fn script(test: &str) -> String {
    serde_json::json!({"scripts": {"test": test, "unit": "vitest"}}).to_string()
}

const CARGO: &str = "cargo test --no-fail-fast";
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest");
const FOR_PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): pass");

#[test]
fn suites_are_found_at_the_top_and_in_packages_and_nowhere_else() {
    let node = script("node --test a.js");
    let mut files = vec![(".gitignore", "old\n"), ("Cargo.toml", ""), ("my api/go.mod", ""), ("my api/a_test.go", "")];
    let places = "packages/build web old node_modules/a vendor/a tests/case examples/a .cache venv2";
    let names = Vec::from_iter(places.split(' ').map(|place| format!("{place}/package.json")));
    files.extend(names.iter().map(|name| (name.as_str(), node.as_str())).chain([("venv2/pyvenv.cfg", "")]));
    let wanted =
        [CARGO, "cd 'my api' && go test -v ./... [no go]", "cd packages/build && npm test", "cd web && npm test"];
    finds("cargo npm", &files, &wanted);
    finds("cargo go make npm pytest", &[], &[]);
}

#[test]
fn the_members_of_a_workspace_are_listed_once() {
    let workspace = ("Cargo.toml", "\u{feff}[workspace]\r\nexclude = [\r\n  \"tools\",\r\n]\r\n");
    let files = [workspace, ("crates/a/Cargo.toml", ""), ("tools/b/Cargo.toml", "")];
    finds("cargo", &files, &["cargo test --workspace --no-fail-fast", &format!("cd tools/b && {CARGO}")]);

    let root = |test: &str| serde_json::json!({"workspaces": ["packages/*"], "scripts": {"test": test}}).to_string();
    let (jest, flags) = (script("jest"), "--verbose --bail=0 --watchAll=false");
    for (test, wanted) in [
        ("jest", format!("npm test -- {flags}")),
        ("turbo run test", "npm test".into()),
        ("npm test --workspaces", format!("cd packages/a && npm test -- {flags}")),
    ] {
        finds("npm", &[("package.json", &root(test)), ("packages/a/package.json", &jest)], &[&wanted]);
    }

    let pytest = ("pyproject.toml", "[tool.pytest.ini_options]");
    let inner = [("api/pyproject.toml", ""), ("api/tests/test_a.py", "")];
    finds("pytest", &[pytest, inner[0], inner[1]], &["pytest …"]);
    finds("pytest", &[FOR_PYTEST, inner[0], inner[1]], &["pytest … --ignore=api", "cd api && pytest …"]);
}

#[test]
fn a_script_that_only_runs_other_suites_is_their_wrapper() {
    let node = script("node --test");
    let makefile = "CARGO ?= cargo\ntest: lint ## All\n\t@$(CARGO) test \\\n\t  --locked\n\tnpm --prefix web test\nlint:\n\tcargo clippy\n";
    let files = [
        ("Makefile", makefile),
        ("justfile", "test *args:\n  cargo test --lib\n"),
        ("Cargo.toml", ""),
        ("web/package.json", &node),
    ];
    let found = suites(&project("cargo just make npm", &files).sandbox());
    let wrappers = Vec::from_iter(found.iter().map(|suite| format!("{}: {}", suite.runner, suite.wrappers.join(", "))));
    assert_eq!(wrappers, ["cargo: make test", "node: cd web && npm test, make test"]);

    let calls_script = [("package.json", &*script("./run.sh")), ("run.sh", "#!/bin/sh\nset -e\npytest -q"), FOR_PYTEST];
    finds("npm pytest", &calls_script, &["pytest …"]);
    finds("make pytest", &[("Makefile", "check:\n\truff check .\n"), FOR_PYTEST], &["pytest …"]);
    finds(
        "make",
        &[("Makefile", "test:\n\t$(MAKE) -C lib test\n"), ("lib/Makefile", "test:\n\t./t\n")],
        &["cd lib && make -k test"],
    );
}

#[test]
fn a_script_that_tests_something_else_or_knows_better_is_kept() {
    let make = |recipe: &str| format!(".PHONY: test\nall test: build\n\t{recipe}\n");
    finds("cargo make", &[("Cargo.toml", ""), ("Makefile", &make("cargo test; ./smoke"))], &[CARGO, "make -k test"]);
    finds("make pytest", &[FOR_PYTEST, ("Makefile", &make("PYTHONPATH=lib pytest"))], &["make -k test"]);
    finds("make tox", &[FOR_PYTEST, ("Makefile", &make("tox"))], &["make -k test"]);
    finds("make", &[("Makefile", "test := 1\n# test: x\nall:\n\techo test: no\n")], &[]);
    finds("make", &[("Makefile", "test: test\n\tmake test\n")], &["make -k test"]);
    let cmake = "cmake -S . -B build/ctest && cmake --build build/ctest --parallel 4 && ctest --test-dir build/ctest --output-on-failure";
    let lists = ("CMakeLists.txt", "ENABLE_TESTING ()");
    finds(
        "cmake make",
        &[lists, ("lib/CMakeLists.txt", lists.1), ("Makefile", &make("./demo"))],
        &[cmake, "make -k test"],
    );
    finds("cmake make", &[lists, ("Makefile", &make("cd build && ctest"))], &[cmake]);
}

#[test]
fn python_uses_the_projects_own_tool_or_the_best_runner_at_hand() {
    finds("python3 pytest", &[UNITTEST], &["python3 -m pytest …"]);
    finds("pytest", &[("pyproject.toml", "[tool.pytest.ini_options]")], &["pytest …"]);
    finds("pytest", &[UNITTEST, (".venv/bin/pytest", "")], &[".venv/bin/python -m pytest …"]);
    finds("", &[("api/tests/test_a.py", ""), (".venv/bin/pytest", "")], &["cd api && ../.venv/bin/python -m pytest …"]);
    finds("python3", &[UNITTEST, ("src/a.py", "")], &["PYTHONPATH=src python3 -m unittest discover -v -s tests"]);
    finds(
        "python",
        &[("test_a.py", ""), UNITTEST],
        &["python -m unittest discover -v; python -m unittest discover -v -s tests"],
    );
    finds("python3", &[FOR_PYTEST], &["python3 -m pytest … [no pytest]"]);
    finds("python3 pytest", &[("pyproject.toml", "[project]"), ("tests/a.sh", ""), ("scripts/test_db.py", "")], &[]);
    let django = [("manage.py", "import django"), ("shop/__init__.py", ""), ("shop/tests.py", "")];
    finds("python3 pytest", &django, &["python3 manage.py test --verbosity=2 --noinput"]);

    finds("uv", &[UNITTEST, ("uv.lock", "")], &["uv run python -m unittest discover -v -s tests"]);
    let member = [("api/pyproject.toml", "[dependency-groups]\ndev = ['pytest']"), ("api/tests/test_a.py", "")];
    let root = ("pyproject.toml", "[tool.uv.workspace]");
    finds("uv", &[root, member[0], member[1]], &["cd api && uv run --all-packages python -m pytest …"]);
    finds("python3", &[FOR_PYTEST, ("poetry.lock", "")], &["poetry run python -m pytest … [no poetry]"]);
    for (manifest, wanted) in [
        ("[dependency-groups]\ndev = [\n  \"pytest>=8\",\n]\n[tool.uv]", "uv run python -m pytest"),
        ("[project.optional-dependencies]\ntest = [\"pytest\"]\n[tool.uv]", "uv run --extra test python -m pytest"),
        ("[tool.uv.workspace]", "uv run --all-packages --with pytest python -m pytest"),
        ("[tool.poetry]", "poetry run python -m pytest"),
        ("[tool.pdm]", "pdm run python -m pytest"),
        ("[tool.hatch.envs.qa]\ndependencies = ['pytest']", "hatch run qa:python -m pytest"),
        ("[tool.hatch.envs.lint]", "hatch test"),
    ] {
        finds("hatch pdm poetry pytest uv", &[FOR_PYTEST, ("pyproject.toml", manifest)], &[&format!("{wanted} …")]);
    }
}

#[test]
fn a_package_script_gets_the_flags_of_its_runner_and_starts_no_watcher() {
    let vitest = "--run --reporter=verbose --bail=0";
    for (test, wanted) in [
        ("echo \"Error: no test specified\" && exit 1", None),
        ("", None),
        ("echo 'none; sorry'", None),
        ("nodemon --exec tape", None),
        ("tsc -w & jest", None),
        ("tsc && jest --bail", Some("npm test -- --verbose --watchAll=false")),
        ("jest --watchAll", Some("npm test -- --verbose --bail=0 --watch=false --watchAll=false")),
        ("vitest", Some(&format!("npm test -- {vitest}"))),
        ("npm run unit", Some(&format!("npm run unit -- {vitest}"))),
        ("ng test", Some("npm test -- --watch=false")),
        ("jest && eslint .", Some("npm test")),
        ("jest --bail -t 'a|b' 2>&1", Some("npm test -- --verbose --watchAll=false")),
        ("node --test", Some("npm test")),
    ] {
        finds("npm", &[("package.json", &script(test))], wanted.as_slice());
    }
    let manifest = ("web/package.json", &*script("vitest"));
    for (lock, tool) in [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")] {
        finds("npm", &[manifest, (lock, "")], &[&format!("cd web && {tool} run test {vitest} [no {tool}]")]);
    }
    finds("npm", &[manifest, ("yarn.lock", ""), ("node_modules/a", "")], &[&format!("cd web && npm test -- {vitest}")]);
    finds("bun", &[("a.test.ts", "import { test } from 'bun:test'")], &["bun test"]);
    finds("node", &[("package.json", &script("node --test --watch")), ("a.test.js", "'node:test'")], &["node --test"]);
}

#[test]
fn java_dotnet_ruby_and_php_use_the_projects_own_launchers() {
    let test = ("a/src/test/java/com/example/ATest.java", "");
    let maven = [("pom.xml", "<module>a</module>"), ("a/pom.xml", ""), ("mvnw", ""), test];
    finds("java", &maven, &["sh mvnw --batch-mode --fail-at-end -Dmaven.test.failure.ignore=true test"]);
    let gradle = [("settings.gradle.kts", ""), ("a/build.gradle.kts", ""), test];
    finds("", &gradle, &["gradle --no-daemon --console=plain --continue cleanTest test [no gradle]"]);
    finds("gradle", &gradle[..2], &[]);

    let projects =
        [("App/App.csproj", ""), ("tests/Unit/Unit.csproj", "Include=\"xunit\""), ("My App.sln", "Unit.csproj")];
    finds("dotnet", &projects, &["dotnet test 'My App.sln' --disable-build-servers"]);
    finds("dotnet", &projects[..2], &["cd tests/Unit && dotnet test Unit.csproj --disable-build-servers"]);

    finds("bundle", &[("Gemfile", ""), ("spec/a_spec.rb", "")], &["bundle exec rspec --no-fail-fast"]);
    let php = [("composer.json", ""), ("phpunit.xml.dist", ""), ("vendor/bin/phpunit", "")];
    finds("php phpunit", &php, &["vendor/bin/phpunit --teamcity"]);
    finds("php", &php[..2], &["vendor/bin/phpunit --teamcity [no vendor/bin/phpunit]"]);
}

#[test]
fn a_survey_names_the_layout_and_holds_no_content() {
    let files = [
        "Cargo.toml",
        "src/lib.rs",
        "src/io/mod.rs",
        "web/app.ts",
        "target/a.rs",
        "node_modules/a/a.js",
        ".env",
        "two\nlines",
    ];
    let bench = project("cargo python3", &files.map(|name| (name, "hunter2")));
    bench.write(".gitignore", "target\n");
    assert_eq!(
        survey(&bench.sandbox()).split("System: ").next().unwrap(),
        "Folders: src/ (2 files; io/), web/ (1 file)\n\
         Files: Cargo.toml, two\\nlines\n\
         Languages: Rust (2), TypeScript (1)\n\
         Tests: `cargo test --no-fail-fast`\n\
         Python: only `python3`\n"
    );
    assert!(survey(&Bench::new().sandbox()).starts_with("The workspace has no visible files.\n"));
}

#[test]
fn a_survey_of_a_large_tree_is_short_and_says_what_it_left_out() {
    let bench = Bench::new();
    for n in 0..300 {
        bench.write(&format!("a/{n}.py"), "");
        bench.write(&format!("{}{n}/x.go", "長".repeat(40)), "");
        bench.write(&format!("{}{n}.rs", "長".repeat(40)), "");
    }
    let survey = survey(&bench.sandbox());
    assert!(
        survey.len() <= 1500 && survey.starts_with("Folders: a/ (99+ files), ") && survey.contains(" more\n"),
        "{survey}"
    );
}

#[test]
fn a_wrapper_with_its_own_variables_folder_or_options_takes_the_suites_place() {
    const MAKE: &str = "make -k test";
    let python = |makefile: &str, wanted: &[&str]| finds("make pytest", &[FOR_PYTEST, ("Makefile", makefile)], wanted);
    python("test:\n\tAPP_ENV=test pytest\n", &[MAKE]);
    python("test: export APP_ENV = test\ntest:\n\tpytest\n", &[MAKE]);
    python("test:\n\tpytest --ds site.testing\n", &[MAKE]);
    python("test:\n\tcd tests && pytest\n", &[MAKE]);
    python("export CI=1\nexport:\n\ttrue\ntest:\n\tNO_COLOR=1 pytest -q --cov=app\n", &["pytest …"]);
    python("test:\n\truff check .\n\tAPP_ENV=test pytest\n", &["export APP_ENV=test && pytest …", MAKE]);
    let with_venv = [FOR_PYTEST, (".venv/bin/pytest", ""), ("Makefile", "test:\n\tAPP_ENV=test pytest\n")];
    finds("make pytest", &with_venv, &["export APP_ENV=test && .venv/bin/python -m pytest …", MAKE]);

    let exports = ("Makefile", "export APP_ENV=test\ntest:\n\tnpm test\n");
    finds("make npm", &[("package.json", &script("node --test")), exports], &[MAKE]);
    for (packages, wanted) in [("./...", &[MAKE][..]), ("./db", &["go test -v ./...", MAKE])] {
        let makefile = format!("test:\n\tgo test -tags integration {packages}\n");
        finds("go make", &[("go.mod", ""), ("Makefile", &makefile)], wanted);
    }
}

#[test]
fn a_wrapper_that_may_miss_tests_leaves_the_suite_in_place_and_hands_it_its_variables() {
    const MAKE: &str = "make -k test";
    let with_variable = |line: &str| format!("export A=b && {line}");
    for makefile in [
        "test:\n\tA=b pytest tests/unit\n",
        "test:\n\tA=b pytest tests\n",
        "test:\n\tA=b pytest -m 'not slow'\n",
        "test:\n\tA=b pytest --ignore-glob='*_db.py'\n",
        "test:\n\tA=b pytest -c unit.ini\n",
        "test:\n\tA=b pytest --maxfail=1\n",
        "test:\n\tA=b SKIP_SLOW=1 pytest\n",
        "test:\n\tB=c cp x y && A='b' C=$$HOME pytest --lf\n",
        "A = b\nexport A\ndeploy: export B = c\nexport PYTEST_ADDOPTS = -k fast\ntest:\n\tpytest\n",
    ] {
        let files = [FOR_PYTEST, ("test_b.py", FOR_PYTEST.1), ("Makefile", makefile)];
        finds("make pytest", &files, &[&with_variable("pytest …"), MAKE]);
    }
    let pytest = with_variable("pytest …");
    finds(
        "make pytest python3",
        &[FOR_PYTEST, ("Makefile", "test:\n\tA=b python3 -m unittest\n")],
        &[&with_variable("python3 -m pytest …"), MAKE],
    );
    finds(
        "just pytest",
        &[FOR_PYTEST, ("justfile", "export A := \"b\"\ntest:\n  pytest -k a\n")],
        &[&pytest, "just test"],
    );
    finds("npm pytest", &[FOR_PYTEST, ("package.json", &script("A=b pytest -k a"))], &[&pytest, "npm test"]);
    let node = [("package.json", &*script("node --test")), ("Makefile", "test:\n\tA=b npm test -- a.js\n")];
    finds("make npm", &node, &[&with_variable("npm test"), MAKE]);
    let go = [("go.mod", ""), ("Makefile", "test:\n\tA=b go test .\n")];
    finds("go make", &go, &[&with_variable("go test -v ./..."), MAKE]);

    finds("make pytest", &[FOR_PYTEST, ("Makefile", "test:\n\tA=b pytest -n auto --cov app tests\n")], &[MAKE]);
}

#[test]
fn only_a_wrapper_that_runs_all_of_a_suite_and_fails_with_it_can_stand_for_it() {
    for (recipe, is_wrapper) in [
        ("go test ./...\n\t./smoke", true),
        ("./smoke; go test -timeout 9s -count=1 -v ./...; true", false),
        ("go test ./... && ./smoke", true),
        ("-go test ./...\n\t./smoke", false),
        ("go test ./... | tee log\n\t./smoke", false),
        ("go test\n\t./smoke", false),
    ] {
        let files = [("go.mod", ""), ("Makefile", &*format!("test:\n\t{recipe}\n"))];
        let found = suites(&project("go make", &files).sandbox());
        let go = found.iter().find(|suite| suite.runner == "go").unwrap();
        assert_eq!((found.len(), go.wrappers == ["make test"]), (2, is_wrapper), "{recipe}");
    }
}

#[test]
fn python_tests_run_from_where_they_can_import_their_code() {
    let (listed, code) = (("requirements.txt", "pytest"), ("backend/calc.py", ""));
    let test = |text| ("backend/tests/test_calc.py", text);
    finds("pytest", &[listed, code, test("import calc")], &["cd backend && pytest …"]);
    finds("pytest", &[listed, code, test("from backend.calc import add")], &["pytest …"]);
    finds("pytest", &[listed, ("calc.py", ""), test("import calc")], &["pytest …"]);
    finds("pytest", &[code, ("backend/test_calc.py", FOR_PYTEST.1)], &["pytest …"]);
    finds("pytest", &[("src/test_calc.py", FOR_PYTEST.1)], &["PYTHONPATH=src pytest …"]);
    let extra = [("pyproject.toml", ""), FOR_PYTEST, ("speed/requirements.txt", ""), ("speed/test_b.py", FOR_PYTEST.1)];
    finds("pytest", &extra, &["pytest …"]);
    finds("pytest", &[("scripts/test_db.py", FOR_PYTEST.1)], &[]);
}

#[test]
fn every_part_of_a_packages_tests_is_a_suite_unless_it_needs_more() {
    let package = |scripts: serde_json::Value, wanted: &[&str]| {
        finds("npm", &[("package.json", &serde_json::json!({"scripts": scripts}).to_string())], wanted);
    };
    let parts = |second: &str| serde_json::json!({"test:unit": "node --test u.js", "test:integration": second});
    package(parts("node --test i.js"), &["npm run test:unit", "npm run test:integration"]);
    for second in ["playwright test", "docker compose up -d && jest", "node --test --watch i.js", "jest e2e"] {
        package(parts(second), &["npm run test:unit"]);
    }
    for whole in ["node --test", "tsc && npm run test:int", "run-s test:*"] {
        package(serde_json::json!({"test": whole, "test:int": "node --test i.js"}), &["npm test"]);
    }

    package(serde_json::json!({"test": "eslint . && node --test"}), &["npm exec -c 'node --test && eslint .'"]);
    package(
        serde_json::json!({"pretest": "npm run lint", "lint": "xo", "test": "tsc && ava"}),
        &["npm exec -c 'tsc && ava --tap --no-fail-fast && npm run lint'"],
    );
}

#[test]
fn a_suite_knows_the_others_that_it_depends_on() {
    let member = |name: &str, needs: &str| {
        serde_json::json!({"name": name, "dependencies": {needs: "*"}, "scripts": {"test": "node --test"}}).to_string()
    };
    let files = [
        ("a/package.json", &*member("@shop/sums", "left-pad")),
        ("b/package.json", &member("b", "between")),
        ("c/go.mod", "module shop/c\nreplace x => ../b/lib"),
        ("c/c_test.go", ""),
        ("d/package.json", &member("d", "left-pad")),
        ("untested/package.json", r#"{"name": "between", "dependencies": {"@shop/sums": "*"}}"#),
    ];
    let found = suites(&project("go npm", &files).sandbox());
    assert_eq!(Vec::from_iter(found.iter().map(|suite| suite.uses.join(" "))), ["", "a", "a b", ""]);
}
