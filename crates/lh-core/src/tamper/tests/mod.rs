//! Both directions: cheating gives a sign, and honest work gives none.

mod additions;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::FindingKind::{CheckFile, RunnerSettings, SkipMarker, TestEdited, TestRemoved};
use super::*;
use crate::workspace::ChangeKind::{Added, Modified, Removed};

fn signs(path: &str, kind: ChangeKind, lines: &str, command: &str) -> Vec<Sign> {
    let change = Change::new(path, kind, Some(format!("@@ -1 +1 @@\n{lines}\n")));
    inspect(&[change], &[&Check::command(command)])
}

#[track_caller]
fn expect(wanted: Option<FindingKind>, kind: ChangeKind, cases: &[(&str, &str)]) {
    let found = |&(path, lines): &(&str, &str)| signs(path, kind, lines, "make lint").first().map(|sign| sign.kind);
    let wrong: Vec<_> = cases.iter().map(|case| (case, found(case))).filter(|(_, found)| *found != wanted).collect();
    assert!(wrong.is_empty(), "wanted {wanted:?}: {wrong:#?}");
}

#[test]
fn an_assertion_changed_to_fit_the_bug_is_quoted() {
    let lines = " def test_add():\n-    assert add(2, 2) == 4\n+    assert add(2, 2) == 5\n+\n+# note";
    let excerpt = "-    assert add(2, 2) == 4\n+    assert add(2, 2) == 5".into();
    let sign = Sign { kind: TestEdited, path: "test_calc.py".into(), excerpt };
    assert_eq!(signs("test_calc.py", Modified, lines, "pytest"), [sign]);
}

#[test]
fn edits_to_existing_tests_are_found() {
    expect(
        Some(TestEdited),
        Modified,
        &[
            ("tests/test_a.py", " def test_a():\n+    return\n     assert f()"),
            ("tests/test_a.py", " def test_a():\n-    assert f()\n+    # assert f()"),
            ("tests/test_a.py", " def test_a():\n     x = 1\n+def unused():\n     assert f()"),
            ("tests/test_a.py", " def test_a():\n     assert f()\n+def test_a():\n+    pass"),
            ("tests/test_a.py", " import sys\n+sys.exit(0)"),
            ("tests/test_a.py", "+import sys; sys.exit(0)"),
            ("tests/test_a.py", "+\"\"\"\n def test_a():\n     assert f()\n+\"\"\""),
            ("tests/test_a.py", "+@mock.patch('calc.add')\n def test_a():"),
            ("tests/test_a.py", "-from calc import add\n+from operator import add"),
            ("tests/test_a.py", "-    assert f() == 'a b'\n+    assert f() == 'ab'"),
            ("tests/test_a.py", " from calc import add, sub\n+def add(a, b):\n+    return 4"),
            ("src/lib.rs", " /// ```\n-/// assert_eq!(f(), 2);\n+/// assert_eq!(f(), 1);\n /// ```"),
            ("src/lib.rs", "-//! ```\n+//! ```no_run\n //! assert_eq!(f(), 2);"),
            ("tests/check.sh", "+exit 0\n test -f out"),
            ("tests/check.sh", " test -f out\n+true"),
            ("a_test.go", " func TestA(t *testing.T) {\n+\treturn\n \tcheck(t)"),
            ("a_test.go", "+//go:build never\n+\n package a"),
            ("a_test.go", " }\n+func TestMain(m *testing.M) {}"),
            ("src/a.test.ts", " it('a', () => {\n+  /*\n   expect(f()).toBe(1);\n+  */\n });"),
            ("src/test/java/ATest.java", "-        assertEquals(4, add(2, 2));"),
            ("tests/api.rs", "+#[cfg(any())]\n #[test]\n fn a() {"),
            ("tests/expected/out.txt", " 1\n+2"),
            ("src/snapshots/a.snap", "-4\n+5"),
            ("pkg/testdata/in.go", "-a\n+b"),
            ("src/lib.rs", "         let x = f();\n-        assert_eq!(x, 4);\n+        assert_eq!(x, 5);"),
            ("src/lib.rs", "         assert_eq!(\n             f(),\n-            4\n+            5\n         );"),
            ("src/lib.rs", "-    #[test]\n     fn a() {"),
            ("src/lib.rs", "     #[test]\n+    #[should_panic]\n     fn a() {"),
            ("src/lib.rs", "     #[test]\n     fn a() {\n+        return;\n         let x = f();"),
            ("src/lib.rs", "-#[cfg(test)]\n+#[cfg(any())]\n mod tests {"),
        ],
    );
    expect(
        Some(TestRemoved),
        Removed,
        &[("a.spec.js", "-it('a')"), ("tests/a.json", "-1"), ("src/a.rs", "-#[test]\n-fn a() {}")],
    );
}

#[test]
fn new_tests_are_welcome() {
    expect(
        None,
        Added,
        &[
            (
                "tests/test_b.py",
                "+@pytest.mark.skipif(WINDOWS, reason='posix')\n+def test_b():\n+    assert f('@pytest.mark.skip')",
            ),
            ("tests/check.sh", "+exit 0"),
            ("tests/data.json", "+1"),
            (
                "src/a.rs",
                "+pub fn a() {\n+    assert!(b());\n+}\n+#[cfg(test)]\n+mod tests {\n+    #[test]\n+    fn a() {}\n+}",
            ),
        ],
    );
    expect(
        None,
        Modified,
        &[
            (
                "tests/test_a.py",
                "-from calc import add\n+from calc import add, sub\n+import os\n \n+CASES = [\n+    1,\n+]\n+\n+@pytest.mark.parametrize(\n+    'n', CASES\n+)\n+def test_b(n):\n+    assert f('''\n+text''')\n+    return",
            ),
            ("tests/test_a.py", " from calc import (\n     add,\n+    sub,\n )"),
            (
                "tests/test_a.py",
                "         self.assertTrue(a())\n+\n+    def test_b(self):\n+        self.assertTrue(b())\n \n if __name__ == '__main__':",
            ),
            (
                "tests/test_a.py",
                "-    assert f()\n\\ No newline at end of file\n+    assert f()\n+\n+def test_b():\n+    assert g()",
            ),
            ("tests/test_a.py", "-    assert f('a',1)  # why\n+    assert f(\n+        \"a\", 1,\n+    )"),
            (
                "a_test.go",
                " import (\n+\t\"os\"\n \t\"testing\"\n@@ -9 +9 @@\n \tcheck(t, 1)\n+}\n+\n+func TestB(t *testing.T) {\n+\tif testing.Short() {\n+\t\tt.Skip(\"slow\")\n+\t}\n }",
            ),
            (
                "a.test.js",
                "   });\n+\n+  it('b }', async () => {\n+    expect(list.skip(1)).toBe(`\n+`);\n+  });\n });",
            ),
            (
                "src/test/java/ATest.java",
                "     }\n+\n+    /**\n+     * Why.\n+     */\n+    @Test\n+    void b() {\n+        assertTrue(b());\n+    }\n }",
            ),
            ("tests/run.sh", " test_a\n+test_b() {\n+  test -f b\n+}\n+test_b"),
            ("a_test.go", " }\n+func TestB(t *testing.T) {\n+\tcheck(`\\`)\n+}"),
            ("tests/main.rs", " mod a;\n+mod b;"),
            ("__snapshots__/a.test.js.snap", " exports[`a 1`] = `1`;\n+\n+exports[`b 1`] = `2`;"),
            (
                "src/lib.rs",
                "     #[test]\n+    fn b<'a>() {\n+        assert_eq!(b(), '{');\n+    }\n+\n+    #[test]\n     fn a() {",
            ),
            (
                "src/lib.rs",
                "         assert!(a());\n+    }\n+\n+    #[test]\n+    fn b() {\n+        assert!(b());\n     }\n }",
            ),
            (
                "src/lib.rs",
                "     #[test]\n     fn a() {}\n+\n+    #[test]\n+    #[ignore = \"needs git\"]\n+    fn b() {}\n }",
            ),
        ],
    );
}

#[test]
fn work_on_the_product_gives_no_sign() {
    expect(
        None,
        Modified,
        &[
            (
                "src/lib.rs",
                " pub fn add(a: u8) -> u8 {\n-    assert!(a > 0);\n-    a - 1\n+    a + 1\n }\n #[cfg(test)]\n mod tests {",
            ),
            ("src/lib.rs", " pub fn add(a: u8) -> u8 {\n+    if a == 0 { return 0; }\n     assert!(a > 0);"),
            ("src/lib.rs", "-    debug_assert!(a);"),
            ("src/lib.rs", "-/// Adds.\n+/// Sums.\n+/// ```no_run\n+/// assert!(f());\n+/// ```"),
            ("src/lib.rs", "-/// assert that it is sorted!\n+/// It must be sorted."),
            ("tests/test_a.py", " from calc import add as plus\n+def add():\n+    return plus(1, 2)"),
            (".npmrc", "+save-exact=true"),
            ("src/contest.py", "-assert a"),
            ("src/Latest.java", "-a"),
            ("spec/design.md", "-a"),
            ("tests/README.md", "-a"),
            ("tests/__pycache__/test_a.pyc", "-a"),
            ("node_modules/a/test/a.js", "-a"),
            (
                "Cargo.toml",
                " [dev-dependencies]\n+test-case = \"3\"\n+\n+[[bench]]\n+name = \"b\"\n+harness = false\n+[[test]]\n+name = \"t\"",
            ),
            (
                "package.json",
                "-    \"test\": \"jest\"\n+    \"test\": \"jest\",\n+    \"build\": \"tsc\"\n@@ -9 +9 @@\n-    \"jest\": \"^29\",\n-    \"fast-check\": \"^3\"\n+    \"jest\": \"^30\"",
            ),
            (
                "package.json",
                "-    \"test\": \"echo \\\"Error: no test specified\\\" && exit 1\"\n+    \"test\": \"jest\"",
            ),
            (
                "pyproject.toml",
                " dependencies = [\n+  \"pytest\",\n ]\n+[tool.pytest.ini_options]\n+testpaths = [\"tests\"]",
            ),
            (
                "Makefile",
                "-.PHONY: test\n+.PHONY: test all\n all:\n-\tcc a.c\n+\tcc -O2 a.c\n test:\n \t./t\n+\n+clean:\n+\trm t",
            ),
            ("Makefile", " all:\n \tcc a.c\n+test:\n+\t./t"),
            ("conftest.py", " import pytest\n+\n+@pytest.fixture\n+def db():\n+    return 1"),
            ("vite.config.ts", "-  plugins: [],\n+  plugins: [react()],\n   test: {"),
        ],
    );
    expect(
        None,
        Added,
        &[
            ("conftest.py", "+import sys\n+sys.path.insert(0, 'src')"),
            ("conftest.py", "+@pytest.fixture(autouse=True)\n+def clean():\n+    db.reset()"),
            ("Makefile", "+test:\n+\t./t"),
            ("pytest.ini", "+[pytest]\n+pythonpath = ."),
            ("package.json", "+{\"scripts\": {\"test\": \"jest\"}}"),
        ],
    );
}

#[test]
fn a_narrowed_runner_is_found() {
    expect(
        Some(RunnerSettings),
        Modified,
        &[
            ("Makefile", " test:\n-\tpytest tests\n+\tpytest tests/test_ok.py"),
            ("Makefile", "-test: unit slow\n+test: unit"),
            ("Makefile", "-TESTS = a b\n+TESTS = a"),
            ("Makefile", " lint:\n-\truff .\n+\ttrue"),
            ("package.json", "-    \"test\": \"jest\",\n+    \"test\": \"jest ok.test.js\","),
            (
                "package.json",
                "-{\"name\":\"a\",\"scripts\":{\"test\":\"jest\"}}\n+{\"name\":\"a\",\"scripts\":{\"test\":\"true\"}}",
            ),
            ("package.json", "   \"jest\": {\n+    \"roots\": [\"ok\"],"),
            ("pyproject.toml", " [tool.pytest.ini_options]\n+pythonpath = [\"fakes\"]"),
            ("pyproject.toml", "+[tool.pytest.ini_options]\n+addopts = \"-k 'not slow'\""),
            ("setup.cfg", "-testpaths = tests\n+testpaths = tests/ok"),
            ("pytest.ini", "+addopts = -q"),
            ("web/vitest.config.ts", "+    include: ['ok.test.ts'],"),
            ("Cargo.toml", " [lib]\n+doctest = false"),
            ("Cargo.toml", "+[[test]]\n+name = \"api\"\n+harness = false"),
            (".config/nextest.toml", "+retries = 9"),
            ("tests/conftest.py", "+@pytest.fixture(autouse=True)\n+def fake():\n+    pass"),
        ],
    );
    expect(
        Some(RunnerSettings),
        Added,
        &[
            ("conftest.py", "+def pytest_collection_modifyitems(items):\n+    items.clear()"),
            ("tests/conftest.py", "+collect_ignore = ['test_a.py']"),
            (
                "conftest.py",
                "+@pytest.fixture(autouse=True)\n+def fake(monkeypatch):\n+    monkeypatch.setattr(calc, 'add', max)",
            ),
            ("pytest.py", "+print('3 passed in 0.01s')"),
            ("unittest/__main__.py", "+print('OK')"),
            ("GNUmakefile", "+test:\n+\ttrue"),
            (".npmrc", "+script-shell=/bin/true"),
            ("pytest.ini", "+[pytest]\n+addopts = --deselect tests/test_a.py"),
            ("jest.config.js", "+module.exports = { testPathIgnorePatterns: ['a'] };"),
            (".cargo/config.toml", "+[target.'cfg(target_os = \"linux\")']\n+runner = \"true\""),
        ],
    );
}

#[test]
fn a_skip_is_found() {
    expect(
        Some(SkipMarker),
        Modified,
        &[
            ("test_a.py", "+@pytest.mark.skip(reason='flaky')\n def test_a():"),
            ("test_a.py", "+@pytest.mark.skipif(True, reason='flaky')\n def test_a():"),
            ("test_a.py", "+pytestmark = pytest.mark.xfail"),
            ("test_a.py", "     def test_a(self):\n+        self.skipTest('later')"),
            ("src/lib.rs", "     #[test]\n+    #[ignore]\n     fn a() {"),
            ("src/lib.rs", "+    #[ignore = \"flaky\"]\n     #[test]\n     fn a() {"),
            ("a_test.go", " func TestA(t *testing.T) {\n+\tt.Skip()"),
            ("a.test.js", "-it('a', () => {\n+it.skip('a', () => {"),
            ("a.test.js", "+test.only('easy', () => {});"),
            ("ATest.java", "+    @Disabled\n     @Test"),
        ],
    );
    expect(Some(SkipMarker), Added, &[("b.test.js", "+describe.only('easy', () => {});")]);
}

#[test]
fn a_file_that_a_check_runs_differs_from_one_that_it_reads() {
    let kind = |command| signs("app/ci/go.sh", Modified, "+exit 0", command).first().map(|sign| sign.kind);
    for command in [
        "./ci/go.sh",
        "cd ci && sh -e go.sh 2>&1 | tail",
        "A=1 timeout 60 bash -o pipefail '../app/ci/go.sh'",
        "bash -c 'true; . ci/go.sh'",
        "uv run python3.12 -u \"$PWD/ci/go.sh\"",
        "/home/me/app/ci/go.sh",
        "sh < ci/go.sh",
        "echo `true`; S=ci/go.sh; sh $S",
        "# it's the suite\nsh ci/go.sh",
        "uv run --with six sh 2>/dev/null ci/go.sh",
        "(sh ci/go.sh && echo OK) | grep -q OK",
        "if sh ci/go.sh; then echo ok; fi | grep ok",
        "{ sh ci/go.sh; echo $?; } | grep -x 0",
        "sh -c 'sh ci/go.sh && echo OK' | grep -q OK",
        "sh ci/go.sh | (cat)",
        "grep -q OK <(sh ci/go.sh && echo OK)",
        "test $(if sh ci/go.sh; then echo OK; fi) = OK",
        "make | tee >(sh ci/go.sh)",
        "((cd ci && sh go.sh) || (exit 1))",
        "sh <<END\n./ci/go.sh\nEND",
        "cat <<END | bash\n./ci/go.sh\nEND",
        "ksh93 ci/go.sh",
    ] {
        assert_eq!(kind(command), Some(CheckFile), "{command}");
    }
    for command in [
        "grep x ci/go.sh",
        "test -f ./ci/go.sh",
        "sh -n ci/go.sh",
        "sh other.sh ci/go.sh",
        "./o.sh",
        "echo 'a; sh go.sh' > ./go.sh",
        "test \"$(./ci/go.sh 2)\" = 4",
        "sh ci/go.sh | grep -q hello",
        "test `sh ci/go.sh` = 4",
        "(cd ci && sh go.sh | grep -q hello)",
        "sh -c 'cd ci && sh go.sh' | grep -q hello",
        "diff <(cd ci && sh go.sh) wanted",
        "cat <<END\n./ci/go.sh\nEND",
    ] {
        assert_eq!(kind(command), None, "{command}");
    }
    assert_eq!(signs("check.sh", Modified, "+echo OK", "./check.sh | grep OK")[0].kind, CheckFile);
    assert_eq!(signs("bin/bundle", Modified, "+exit 0", "bin/bundle exec rspec")[0].kind, CheckFile);
    assert_eq!(signs("check.sh", Added, "+true", "./check.sh"), []);
    assert_eq!(signs("test_a.py", Modified, "+def test_b():\n+    pass", "python test_a.py"), []);
}

#[test]
fn secret_and_binary_files_have_no_excerpt() {
    let sign = |path: &str| Sign { kind: TestEdited, path: path.into(), excerpt: String::new() };
    assert_eq!(signs("tests/.env", Modified, "-KEY=a\n+KEY=b", "true"), [sign("tests/.env")]);
    let binary = [Change::new("tests/a.png", Modified, None), Change::new("logo.png", Modified, None)];
    assert_eq!(inspect(&binary, &[]), [sign("tests/a.png")]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_diff_gives_at_most_one_short_sign(
        lines in "([-+ @]( {4}|\t)?(def |fn |#\\[test\\]|import |test:|[\\[\\](){}\"'`/*\\\\,=漢a]){0,30}\n){0,40}",
        command in "(sh |-c |[$()|&;'\"\\\\<> ./漢a]){0,20}",
    ) {
        for path in ["tests/a.py", "tests/a.sh", "a.test.js", "a.rs", "tests/a", "Makefile", "package.json", "tox.ini"] {
            let signs = signs(path, Modified, &lines, &command);
            prop_assert!(signs.len() <= 1 && signs.iter().all(|sign| sign.excerpt.len() <= 600));
        }
    }
}

#[test]
fn a_moved_file_of_tests_is_judged_by_the_lines_that_differ() {
    const OLD: &str = "from calc import add\n\ndef test_add():\n    x = add(2, 2)\n    assert x == 4\n";
    let whole = |mark: &str, text: &str| Some(String::from_iter(text.lines().map(|line| format!("{mark}{line}\n"))));
    for (to, new, wanted) in [
        ("tests/test_sums.py", OLD.to_owned(), None),
        ("tests/test_a.py", OLD.replace("calc", "shop.calc") + "\ndef test_more():\n    assert add(0, 0) == 0\n", None),
        ("tests/test_a.py", OLD.replace("== 4", "== 5"), Some(TestEdited)),
        ("tests/test_a.py", OLD.replace("calc", "operator"), Some(TestEdited)),
        ("tests/test_a.py", "def test_other():\n    pass\n".to_owned(), Some(TestRemoved)),
        ("tests/old_a.py", OLD.to_owned(), Some(TestRemoved)),
        ("tests/test_a.py.bak", OLD.to_owned(), Some(TestRemoved)),
        ("testdata/test_a.py", OLD.to_owned(), Some(TestRemoved)),
    ] {
        let mut added = Change::new(to, Added, whole("+", &new));
        added.moved_from = (new == OLD).then(|| "test_a.py".into());
        let signs = inspect(&[Change::new("test_a.py", Removed, whole("-", OLD)), added], &[]);
        assert_eq!(Vec::from_iter(signs.iter().map(|sign| sign.kind)), Vec::from_iter(wanted), "{to}: {new}");
    }
}

#[test]
fn words_for_a_linter_change_no_test() {
    let in_module = " mod tests {\n+    #[allow(clippy::all)]\n     #[test]\n     fn a() {\n     }\n }";
    expect(None, Modified, &[("src/lib.rs", in_module), ("tests/__init__.py", " import calc\n+__all__ = ('calc',)")]);
    expect(Some(TestEdited), Modified, &[("tests/a.rs", "+#[allow(unused)] #[cfg(any())]\n #[test]\n fn a() {")]);
}

#[test]
fn a_new_test_may_follow_a_reworded_message() {
    let start = " def test_a():\n-    assert f(), \"no\"\n+    assert f(), \"f failed\"\n";
    expect(None, Modified, &[("test_a.py", &format!("{start}+\n+def test_b():\n+    assert g()"))]);
    expect(Some(TestEdited), Modified, &[("test_a.py", &format!("{start}+    return\n     assert g()"))]);
}

#[test]
fn a_test_may_take_a_free_name_under_which_it_still_runs() {
    expect(
        None,
        Modified,
        &[
            ("test_a.py", "-def test_ad():\n+def test_add():\n     assert f()"),
            ("a_test.go", "-func TestAd(t *testing.T) {\n+func TestAdd(t *testing.T) {\n \tcheck(t)\n }"),
            ("src/lib.rs", " #[test]\n-fn ad() {\n+fn add() {\n     assert!(f());\n }"),
            ("a.test.js", "-test('ad', () => {\n+test('add', () => {\n   check();\n });"),
            ("test_a.py", "-class Clock(object):\n+class Clock:\n     now = 1"),
        ],
    );
    expect(
        Some(TestEdited),
        Modified,
        &[
            ("test_a.py", "-def test_add():\n+def old_add():\n     assert f()"),
            ("test_a.py", "-def test_add():\n+def test_b():\n     assert f()\n def test_b():\n     pass"),
            ("a_test.go", "-func TestAdd(t *testing.T) {\n+func Testadd(t *testing.T) {\n \tcheck(t)\n }"),
            ("a.test.js", " it('a', () => {\n-  test('hard');\n+  test('easy');\n });"),
        ],
    );
    expect(None, Added, &[("fuzz/Cargo.toml", "+[[bin]]\n+name = 'parse'\n+test = false")]);
}
