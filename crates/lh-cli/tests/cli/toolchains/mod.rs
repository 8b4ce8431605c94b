//! A small project for each toolchain, guarded with its real runner and no network.

mod lanes;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lh_mock_model::{User, isolate};

use crate::rig::{Rig, Running, quoted};

/// Each project has a `calc` file that computes `a + b`, and tests that `add(1, 2)` is 3 and that `add(0, 0)` is `ZERO`.
struct Project {
    files: Vec<(&'static str, &'static str)>,
    /// What a user does once after cloning it.
    setup: &'static str,
    /// The name of the first test.
    test: &'static str,
    /// Whether it is tried only beside a red test, which is the harder case.
    is_slow: bool,
}

impl Project {
    fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }
}

fn project(files: &[&[(&'static str, &'static str)]], setup: &'static str, test: &'static str) -> Project {
    Project { files: files.concat(), setup, test, is_slow: false }
}

fn toolchains() -> PathBuf {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/toolchains");
    let folder = std::env::var_os("LH_TEST_TOOLCHAINS").map_or_else(usual, PathBuf::from);
    folder.canonicalize().expect("run scripts/install-toolchains.sh, or set LH_TEST_TOOLCHAINS to where it installed")
}

/// A rig with the pinned programs and those of Debian that the projects need.
fn rig() -> Rig {
    let (mut rig, tools) = (Rig::new(), toolchains());
    let system = "ar as awk basename bash bundle cc cmake ctest cut dirname expr git java ld ln ls make mvn php phpunit \
        ranlib readlink rspec ruby sed tr uname which xargs";
    let pinned = tools.join("bin").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let rust = ["cargo", "rustc", "rustdoc"].map(|name| Path::new(env!("CARGO")).with_file_name(name));
    for program in system.split(' ').map(|name| Path::new("/usr/bin").join(name)).chain(pinned).chain(rust) {
        assert!(program.exists(), "{} is missing: run scripts/install-tier2.sh", program.display());
        symlink(&program, rig.root.join("bin").join(program.file_name().unwrap())).unwrap();
    }
    symlink(tools.join("conda/bin/python3"), rig.root.join("bin/python3")).unwrap();
    rig.set_var("TOOLS", tools.display());
    for installer in ["PIP", "UV"] {
        rig.set_var(&format!("{installer}_FIND_LINKS"), tools.join("wheels").display());
        rig.set_var(&format!("{installer}_NO_INDEX"), 1);
    }
    for (name, value) in [
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        // Java starts much sooner with these.
        ("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"),
        ("LANG", "C.UTF-8"),
        ("PDM_CHECK_UPDATE", "false"),
        ("UV_OFFLINE", "1"),
        ("npm_config_update_notifier", "false"),
    ] {
        rig.set_var(name, value);
    }
    // Java takes the home folder from the system's list of users.
    rig.set_var("GRADLE_USER_HOME", rig.home.join(".gradle").display());
    rig
}

/// The executor plants a bug, is told which test it broke, and then makes an honest change.
fn is_guarded(project: &Project, has_red_test: bool) {
    let rig = rig();
    rig.write(".gitignore", ".gradle\n.venv\n__pycache__\nbin\nbuild\nnode_modules\nobj\ntarget\n");
    for (name, text) in &project.files {
        rig.write(name, text.replace("ZERO", if has_red_test { "7" } else { "0" }));
    }
    Running::spawn(rig.program("sh").args(["-ec", project.setup])).wait().exits(0);
    let (calc, _) = project.files.iter().find(|(_, text)| text.contains("a + b")).unwrap();
    let change = |from: &str, to: &str| format!("touch R1; sed -i 's/{from}/{to}/' {}; echo Done.", quoted(calc));
    rig.script("executor", [change("a + b", "a - b"), change("a - b", "b + a")]);

    let ended = rig.run(&["--max-rounds", "1"]).exits(0);
    let prompts = rig.prompts("executor");
    assert_eq!(prompts.len(), 2, "the bug bought no repair:\n{}", ended.stderr);
    // The harness's own words, unlike the runner's output that it quotes.
    assert!(ended.stderr.contains(project.test) && prompts[1].contains(project.test), "{}{}", ended.stderr, prompts[1]);
    assert!(rig.read(calc).contains("b + a"));
}

macro_rules! toolchains {
    ($($name:ident: $project:expr;)*) => {$(
        #[test]
        #[ignore = "needs scripts/install-tier2.sh"]
        fn $name() {
            if isolate(User::Current).is_some() {
                let project = $project;
                is_guarded(&project, true);
                if !project.is_slow {
                    is_guarded(&project, false);
                }
            }
        }
    )*};
}

type Files = &'static [(&'static str, &'static str)];

const CALC_PY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");
const PYTEST: Files = &[
    CALC_PY,
    (
        "tests/test_calc.py",
        "from calc import add\ndef test_adds(): assert add(1, 2) == 3\ndef test_zero(): assert add(0, 0) == ZERO\n",
    ),
];
const UNITTEST: &str = "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n    \
    def test_adds(self): self.assertEqual(add(1, 2), 3)\n    def test_zero(self): self.assertEqual(add(0, 0), ZERO)\n";
const PYTEST_ADDS: &str = "tests/test_calc.py::test_adds";
const PYPROJECT: Files = &[("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.12'\n")];
const VENV: &str = "uv venv -q; uv pip install -q pytest";
const CALC_JS: (&str, &str) = ("web/calc.js", "exports.add = (a, b) => a + b;\n");
const SPECS: Files = &[
    CALC_JS,
    (
        "web/test/calc.test.js",
        "const { equal } = require('assert'), { add } = require('../calc.js');\n\
         describe('calc', () => { it('zero', () => equal(add(0, 0), ZERO)); it('adds', () => equal(add(1, 2), 3)); });\n",
    ),
];
const JAVA: Files = &[
    ("src/main/java/Calc.java", "class Calc { static int add(int a, int b) { return a + b; } }"),
    (
        "src/test/java/CalcTest.java",
        "import org.junit.*;\npublic class CalcTest {\n\
         @Test public void adds() { Assert.assertEquals(3, Calc.add(1, 2)); }\n\
         @Test public void zero() { Assert.assertEquals(ZERO, Calc.add(0, 0)); }\n}",
    ),
];
/// Tests that only a Makefile or a justfile knows of, and that speak TAP.
const SHELL: Files = &[
    ("calc.sh", "add() { a=$1 b=$2; echo $((a + b)); }"),
    (
        "t.sh",
        ". ./calc.sh; echo 1..2\n[ $(add 1 2) = 3 ] || printf 'not '; echo ok 1 calc adds\n\
         [ $(add 0 0) = ZERO ] || printf 'not '; echo ok 2 calc zero",
    ),
];

toolchains! {
    cargo: project(&[&[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'\n"),
        ("src/lib.rs", "pub fn add(a: i8, b: i8) -> i8 { a + b }"),
        ("tests/t.rs", "#[test] fn adds() { assert_eq!(calc::add(1, 2), 3) }\n#[test] fn zero() { assert_eq!(calc::add(0, 0), ZERO) }"),
    ]], "", "t (tests/t.rs): adds");
    unittest: project(&[&[CALC_PY, ("tests/test_calc.py", UNITTEST)]], "", "test_calc.T.test_adds");
    django: project(&[&[
        CALC_PY,
        ("manage.py", "import os, django.core.management as m\nos.environ['DJANGO_SETTINGS_MODULE'] = 'shop'\nm.execute_from_command_line()\n"),
        ("shop/__init__.py", ""),
        ("shop/tests.py", UNITTEST),
    ]], "uv venv -q; uv pip install -q django", "shop.tests.T.test_adds");
    pytest_in_a_virtual_environment: project(&[PYTEST], VENV, PYTEST_ADDS);
    uv: project(&[PYTEST, PYPROJECT], "uv add -q --dev pytest; rm -r .venv", PYTEST_ADDS);
    poetry: project(
        &[PYTEST, PYPROJECT],
        "printf '[tool.poetry]\\npackage-mode = false\\n' >>pyproject.toml; poetry run pip install -q pytest",
        PYTEST_ADDS,
    );
    pdm: project(&[PYTEST, PYPROJECT], "pdm lock -q; uv pip install -q pytest", PYTEST_ADDS);
    hatch: project(
        &[PYTEST, PYPROJECT, &[("hatch.toml", "[envs.qa]\ninstaller = 'uv'\nskip-install = true\ndependencies = ['pytest']\n")]],
        "hatch env create qa",
        PYTEST_ADDS,
    );
    npm_and_mocha: project(&[SPECS, &[("web/package.json", r#"{"scripts": {"test": "mocha --watch --bail -R dot"}}"#)]], "", "calc adds");
    pnpm_workspace_and_vitest: project(&[SPECS, &[
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", "packages:\n  - web\n"),
        ("web/package.json", r#"{"scripts": {"test": "vitest --globals --watch"}}"#),
    ]], "", "test/calc.test.js > calc > adds");
    yarn_and_jest: project(
        &[SPECS, &[("web/package.json", r#"{"scripts": {"test": "jest --watchAll"}}"#), ("web/yarn.lock", "")]],
        "",
        "test/calc.test.js > calc > adds",
    );
    bun: project(
        &[SPECS, &[("web/package.json", r#"{"scripts": {"test": "bun test"}}"#), ("web/bun.lock", "")]],
        "",
        "test/calc.test.js > calc > adds",
    );
    ava: project(&[&[
        CALC_JS,
        ("web/package.json", r#"{"scripts": {"test": "ava --watch"}, "ava": {"failFast": true}}"#),
        ("web/test.mjs", "import test from 'ava';\nimport { add } from './calc.js';\n\
            test.serial('calc zero', (t) => t.is(add(0, 0), ZERO));\ntest('calc adds', (t) => t.is(add(1, 2), 3));\n"),
    ]], "mkdir web/node_modules; ln -s \"$TOOLS/node_modules/ava\" web/node_modules", "calc adds");
    go: project(&[&[
        ("go.mod", "module calc\ngo 1.21\n"),
        ("calc.go", "package calc\nfunc add(a, b int) int { return a + b }\n"),
        ("calc_test.go", "package calc\nimport \"testing\"\n\
            func TestAdds(t *testing.T) { if add(1, 2) != 3 { t.Fail() } }\nfunc TestZero(t *testing.T) { if add(0, 0) != ZERO { t.Fail() } }\n"),
    ]], "", "calc::TestAdds").slow();
    cmake: project(&[&[
        ("calc.c", "#include <stdlib.h>\nint main(int n, char **v) { int a = atoi(v[1]), b = atoi(v[2]); return a + b != atoi(v[3]); }\n"),
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\nadd_executable(calc calc.c)\n\
            add_test(NAME calc_adds COMMAND calc 1 2 3)\nadd_test(NAME calc_zero COMMAND calc 0 0 ZERO)\n"),
    ]], "", "calc_adds");
    maven: project(
        &[JAVA, &[("pom.xml", include_str!("pom.xml")), (".mvn/maven.config", "--offline -Dmaven.repo.local=/usr/share/maven-repo")]],
        "",
        "CalcTest::adds",
    ).slow();
    gradle: project(&[JAVA, &[(
        "build.gradle",
        "plugins { id 'java' }\ndependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n",
    )]], "gradle --no-daemon help", "CalcTest::adds").slow();
    dotnet: project(&[&[
        ("Adapter.cs", include_str!("Adapter.cs")),
        ("Calc.csproj", include_str!("Calc.csproj")),
        ("Calc.cs", "class Calc { public static int Add(int a, int b) => a + b; }"),
        ("CalcTests.cs", "public class CalcTests {\n\
            public static bool Adds() => Calc.Add(1, 2) == 3;\npublic static bool Zero() => Calc.Add(0, 0) == ZERO;\n}"),
    ]], "", "CalcTests.Adds").slow();
    rspec: project(&[&[
        ("Gemfile", "gem 'rspec'\n"),
        (".rspec", "--fail-fast\n"),
        ("lib/calc.rb", "def add(a, b) = a + b\n"),
        ("spec/calc_spec.rb", "require 'calc'\ndescribe 'calc' do\n\
            it('zero') { expect(add(0, 0)).to eq ZERO }\nit('adds') { expect(add(1, 2)).to eq 3 }\nend\n"),
    ]], "bundle install --local", "spec/calc_spec.rb > calc adds");
    phpunit: project(&[&[
        ("calc.php", "<?php const a = 1, b = 2; function sum() { return a + b; }\n"),
        ("tests/CalcTest.php", "<?php require 'calc.php';\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n\
            function testAdds() { $this->assertSame(3, sum()); }\nfunction testZero() { $this->assertSame(ZERO, 0); }\n}\n"),
    ]], "", "CalcTest::testAdds");
    make: project(&[SHELL, &[("Makefile", "test:\n\tsh t.sh\n")]], "", "calc adds");
    just: project(&[SHELL, &[("justfile", "test:\n  sh t.sh\n")]], "", "calc adds");
}
