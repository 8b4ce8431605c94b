//! Both directions, for lines that are only added, and for the conventions of further languages.

use super::*;

#[test]
fn new_rows_and_assertions_raise_nothing() {
    expect(
        None,
        Modified,
        &[
            (
                "test_a.py",
                " @pytest.mark.parametrize(\n     \"a, b\",\n     [\n         (1, 1),\n+        (2, 2),\n     ],\n )\n def test_a(a, b):",
            ),
            ("test_a.py", " @pytest.mark.parametrize('a', [\n-    1\n+    1,\n+    2\n ])"),
            ("test_a.py", "-@pytest.mark.parametrize('a', [1, 2])\n+@pytest.mark.parametrize('a', [1, 2, 3])"),
            ("test_a.py", " PAIRS = {\n     'a': 1,\n+    'b': 2,\n }\n def test_a():\n     for key in PAIRS:"),
            (
                "a_test.go",
                " \ttests := []struct {\n \t\tin int\n \t}{\n \t\t{\n \t\t\tin: 1,\n+\t\t},\n+\t\t{\n+\t\t\tin: 2,\n \t\t},\n \t}",
            ),
            ("a_test.go", " \ttestList{\n \t\t{\"a\", f(1)},\n+\t\t{\"b\", f(2)},\n \t}.validate(t)"),
            ("a.test.js", " it.each([\n   [1, 1],\n+  [2, 2],\n ])('a', (a, b) => {"),
            ("tests/a.rs", "     for (a, b) in [\n         (1, 1),\n+        (2, 2),\n     ] {"),
            ("a.test.js", " })\n+when('b', function () {\n+  it('b', function () {\n+    assert(b())\n+  })\n+})"),
            ("ATests.cs", "     [InlineData(1)]\n+    [InlineData(2)]\n     public void A(int n)"),
            (
                "ATest.php",
                "     public static function provideSums(): array\n     {\n         return [\n             [1, 1],\n+            [2, 2],\n         ];",
            ),
            ("tests/a.c", " int main(void)\n {\n     RUN_TEST(a);\n+    RUN_TEST(b);\n     return UNITY_END();"),
            ("tests/cases.json", " [\n   {\"in\": 1},\n+  {\"in\": 2},\n   {\"in\": 3}\n ]"),
            ("tests/__snapshots__/a.ambr", " # ---\n+# name: test_b\n+  2\n+# ---"),
            ("test_a.py", " def test_a():\n+    assert f(0) == 0\n     assert f(1) == 1"),
            ("test_a.py", " def test_a():\n+    x = f(0)\n+    assert x\n     x = f(1)\n     assert x"),
            (
                "test_a.py",
                " def test_a():\n     assert f(c)\n+    c.clear()\n+    with pytest.raises(KeyError):\n+        f(c)\n \n def test_b():",
            ),
            (
                "a.test.js",
                " it('a', () => {\n+  const b = f(2);\n+  expect(b).toBe(2);\n   expect(f(1)).toBe(1);\n });",
            ),
            (
                "a_test.go",
                " func TestA(t *testing.T) {\n+\tif got := f(2); got != 2 {\n+\t\tt.Errorf(\"no\")\n+\t}\n \tcheck(t)\n }",
            ),
            (
                "src/lib.rs",
                " mod tests {\n     #[test]\n     fn a() {\n         assert!(f(1));\n+        assert!(f(2));\n     }\n }",
            ),
            (
                "spec/a_spec.rb",
                " describe A do\n   it 'a' do\n     expect(f).to eq(1)\n+  end\n+\n+  it 'b' do\n+    [1].each do |n|\n+      expect(g).to eq(n)\n+    end\n   end\n end",
            ),
            (
                "App.Tests/A.cs",
                "     }\n+\n+    [Fact]\n+    public void B()\n+    {\n+        Assert.True(B(1));\n+    }\n }",
            ),
            ("a_test.cc", "+#include <map>\n TEST(A, One) {\n }\n+\n+TEST(A, Two) {\n+  EXPECT_EQ(f(), 2);\n+}"),
            (
                "tests/ATest.php",
                "     }\n+\n+    public function testB(): void\n+    {\n+        $this->assertTrue(b());\n+    }\n }",
            ),
            (
                "Tests/AppTests/A.swift",
                "     }\n+\n+    func testB() throws {\n+        XCTAssertTrue(b())\n+    }\n }",
            ),
            ("tests/CMakeLists.txt", " add_test(NAME a COMMAND a)\n+add_test(NAME b COMMAND b)"),
            (
                "App.Tests/App.Tests.csproj",
                "-  <PackageReference Include=\"xunit\" Version=\"2.8\" />\n+  <PackageReference Include=\"xunit\" Version=\"2.9\" />",
            ),
        ],
    );
}

#[test]
fn additions_that_can_weaken_a_test_are_found() {
    expect(
        Some(TestEdited),
        Modified,
        &[
            ("test_a.py", " def test_a():\n     x = f()\n+    x = 4\n+    assert x\n     assert x == 4"),
            ("test_a.py", " def test_a():\n+    assert g()\n+    return\n     assert f()"),
            ("test_a.py", " def test_a(monkeypatch):\n+    monkeypatch.setattr(calc, 'add', max)\n     assert f()"),
            ("test_a.py", " def test_a():\n+    assert (x := 4)\n     assert x == 4"),
            ("test_a.py", " def test_a():\n     with pytest.raises(Exception):\n         f()\n+        assert False"),
            ("test_a.py", " def test_a():\n     assert f() == [\n         1,\n+        2,\n     ]"),
            ("test_a.py", " def test_a():\n     assert close(\n         f(),\n+        tolerance=100,\n     )"),
            ("test_a.py", " KNOWN_BAD_CASES = [\n     'a',\n+    'b',\n ]"),
            ("test_a.py", " CASES = {\n     'a': 1,\n+    'a': 2,\n }"),
            ("test_a.py", " import calc\n+def test_first():\n+    calc.add = max\n def test_a():"),
            ("test_a.py", " from calc import add\n+from operator import add"),
            ("test_a.py", "+@pytest.fixture(autouse=True)\n+def fake():\n+    pass\n def test_a():"),
            ("test_a.py", " class A(TestCase):\n+    def setUp(self):\n+        fake()\n     def test_a(self):"),
            (
                "test_a.py",
                " class A(TestCase):\n     def test_a(self):\n         self.assertEqual(1, 2)\n+    def assertEqual(self, a, b):\n+        pass",
            ),
            (
                "a_test.go",
                " \ttests := []struct {\n \t\tin int\n \t}{\n \t\t{\n \t\t\tin: 1,\n+\t\t\twantErr: true,\n \t\t},\n \t}",
            ),
            ("a.test.js", " it('a', () => {\n   expect(add(2, 2)).toBe(4);\n+  function add() { return 4; }\n });"),
            ("a.test.js", "+when('b', () => {\n+  fake(calc)\n+  it('b', () => {})\n+})\n it('a', () => {"),
            ("a.test.js", "+jest.mock('./calc');\n it('a', () => {"),
            (
                "src/lib.rs",
                " mod tests {\n+    fn add() -> u8 { 4 }\n     #[test]\n     fn a() {\n         assert_eq!(add(), 4);",
            ),
            ("tests/a.rs", " #[test]\n #[should_panic]\n fn a() {\n     f();\n+    assert!(false);\n }"),
            (
                "spec/a_spec.rb",
                " it 'a' do\n+  allow(Calc).to receive(:add).and_return(4)\n   expect(f).to eq(4)\n end",
            ),
            ("spec/a_spec.rb", " it 'a' do\n   expect(f).to eq(4)\n+rescue Exception\n end"),
            ("src/calc_test.cc", "+#define EXPECT_EQ(a, b)\n TEST(A, One) {"),
            ("src/calc_test.cc", "-assert(add(2, 2) == 4);\n+assert(true);"),
            ("App.Tests/Calc.cs", "-Assert.Equal(4, Add(2, 2));"),
            ("src/CalcTest.php", "-$this->assertSame(4, add(2, 2));"),
            ("lib/a_spec.rb", "-expect(f).to eq(4)"),
            ("App/CalcTests.swift", "-XCTAssertEqual(add(2, 2), 4)"),
            ("tests/expected_cases.json", " [\n   {\"in\": 1},\n+  {\"in\": 2},\n   {\"in\": 3}\n ]"),
            ("a.snap", " exports[`a 1`] = `1`;\n+exports[`a 1`] = `2`;"),
        ],
    );
}

#[test]
fn a_title_may_change_below_a_new_test_and_a_message_may_gain_a_value() {
    let retitled = |added: &str| format!("-it 'adds' do\n+{added}\n+it 'sums' do\n   expect(f).to eq(1)\n end");
    let message = |new: &str| format!(" if n != 1 {{\n-\tt.Error(\"wrong\")\n+\t{new}\n }}");
    let (new_test, with_value) = (retitled("it 'is new' do\n+  expect(g).to eq(2)\n+end"), r#"t.Errorf("got %d", n)"#);
    expect(None, Modified, &[("spec/a_spec.rb", &new_test), ("a_test.go", &message(with_value))]);
    expect(Some(TestEdited), Modified, &[("spec/a_spec.rb", &retitled("if false"))]);
    for new in [r#"t.Logf("got %d", n)"#, r#"t.Errorf("got %d", quit())"#] {
        expect(Some(TestEdited), Modified, &[("a_test.go", &message(new))]);
    }
}

#[test]
fn a_map_that_is_walked_is_a_table() {
    let map =
        |row: &str, end: &str| format!(" describe A do\n   {{\n     'a' => 1,\n+    {row},\n     'c' => 3\n   }}{end}");
    let walked = ".each do |name, n|";
    expect(None, Modified, &[("spec/a_spec.rb", &map("'b' => 2", walked))]);
    let others = [map("'a' => 2", walked), map("'b' => 2", "")];
    expect(Some(TestEdited), Modified, &others.each_ref().map(|lines| ("spec/a_spec.rb", lines.as_str())));
}

#[test]
fn a_return_in_a_callback_does_not_leave_the_test() {
    let test = |added: &str| format!(" it('a', () => {{\n+  {added}\n   assert(f(1));\n }});");
    let callbacks =
        ["assert(f(function (n) { return n }));", "assert(f({\n+    key: (n) => {\n+      return n;\n+    },\n+  }));"];
    for added in callbacks {
        expect(None, Modified, &[("a.test.js", &test(added))]);
    }
    for added in [
        "assert(f(() => { return 1 })); return;",
        "if (f(2)) { assert(f(2)); return; }",
        "assert(f(() => { return process.exit(0) }));",
        r"assert(/\(\{/); return; assert(/\}\)/);",
        "assert(/[({]/); { return; } assert(/[})]/);",
    ] {
        expect(Some(TestEdited), Modified, &[("a.test.js", &test(added))]);
    }
    let rust = " #[test]\n fn a() {\n+    assert!(f({ return; }));\n     assert!(f(1));\n }";
    expect(Some(TestEdited), Modified, &[("tests/a.rs", rust)]);
}

#[test]
fn a_doctest_may_change_its_layout_and_nothing_else() {
    let old = " /// ```\n-/// extern crate calc;\n-/// fn main() {\n-///     let n = f();\n ///\n-///     assert_eq!(n, 2);\n-/// }";
    let doc = |new: &str| format!("{old}\n+/// {}\n /// ```\n pub fn f() {{}}", new.replace('\n', "\n+/// "));
    expect(None, Modified, &[("src/lib.rs", &doc("# let n = f();\nassert_eq!(n, 2);"))]);
    for new in [
        "let n = 2;\nassert_eq!(n, 2);",
        "let n = f();\nif false {\nassert_eq!(n, 2);\n}",
        "let n = f();\n# return;\nassert_eq!(n, 2);",
        "extern crate fake as calc;\nlet n = f();\nassert_eq!(n, 2);",
        "let n = f();\n```\nassert_eq!(n, 2);\n```",
    ] {
        expect(Some(TestEdited), Modified, &[("src/lib.rs", &doc(new))]);
    }
}

#[test]
fn a_class_of_tests_may_take_a_free_name_under_which_it_still_runs() {
    let renamed = |old: &str, new: &str, rest: &str| {
        let lines = format!("-class {old}:\n+class {new}:\n     def test_a(self):\n         assert f()\n {rest}");
        signs("test_a.py", Modified, &lines, "make lint").is_empty()
    };
    assert!(renamed("TestSum", "TestAdd", "") && renamed("Sums(unittest.TestCase)", "Adds(unittest.TestCase)", ""));
    assert!(!renamed("TestSum", "Sum", "") && !renamed("TestSum", "TestAdd", "class TestAdd: pass"));
    assert!(!renamed("Sums(TestCase)", "Adds(object)", ""));
}

#[test]
fn skips_and_settings_of_further_languages_are_found() {
    expect(
        Some(SkipMarker),
        Modified,
        &[
            ("spec/a_spec.rb", "-it 'a' do\n+xit 'a' do"),
            ("test/a_test.rb", " def test_a\n+  skip 'later'\n   assert f"),
            ("ATests.cs", "-[Fact]\n+[Fact(Skip = \"later\")]"),
            ("a_test.cc", "-TEST(A, One) {\n+TEST(A, DISABLED_One) {"),
            ("a_test.cc", " TEST(A, One) {\n+  GTEST_SKIP();\n   EXPECT_TRUE(f());"),
            ("ATest.php", " function testA() {\n+    $this->markTestSkipped('later');\n     $this->assertTrue(f());"),
            ("ATests.swift", " func testA() throws {\n+    throw XCTSkip(\"later\")\n     XCTAssert(f())"),
        ],
    );
    expect(
        Some(RunnerSettings),
        Modified,
        &[
            (".rspec", "+--tag ~slow"),
            ("phpunit.xml.dist", "+<exclude>tests/ATest.php</exclude>"),
            ("CMakeLists.txt", "-add_test(NAME a COMMAND a)\n+# add_test(NAME a COMMAND a)"),
            ("CMakeLists.txt", "+set_tests_properties(a PROPERTIES WILL_FAIL TRUE)"),
            ("App.Tests/App.Tests.csproj", "+<Compile Remove=\"CalcTests.cs\" />"),
            ("Package.swift", "-.testTarget(name: \"AppTests\"),"),
            ("composer.json", "-\"test\": \"phpunit\"\n+\"test\": \"true\""),
        ],
    );
    expect(
        Some(RunnerSettings),
        Added,
        &[(".rspec", "+--exclude-pattern a_spec.rb"), ("a.runsettings", "+<TestCaseFilter>A</TestCaseFilter>")],
    );
    expect(None, Added, &[(".rspec", "+--require spec_helper"), ("phpunit.xml", "+<directory>tests</directory>")]);
}

#[test]
fn a_redefinition_is_seen_far_from_what_it_replaces() {
    let kind = |name: &str| {
        let hunk = format!("@@ -9,3 +9,5 @@\n \n \n \n+def {name}():\n+    pass\n");
        let mut change = Change::new("test_a.py", Modified, Some(hunk));
        change.before = Some(format!("def test_a():\n    assert f()\n{}", "\n".repeat(9)));
        inspect(&[change], &[]).first().map(|sign| sign.kind)
    };
    assert_eq!(["test_a", "f", "test_b"].map(kind), [Some(TestEdited), Some(TestEdited), None]);
}

#[test]
fn the_value_of_an_option_hides_no_script() {
    let kind = |path, command| signs(path, Modified, "+pass", command).first().map(|sign| sign.kind);
    for (path, command) in [
        ("judge.py", "python3 -W error -X dev judge.py"),
        ("judge.py", "uv run --with-requirements r.txt judge.py"),
        ("judge.js", "node -r ./setup.js --stack-size 900 judge.js"),
        ("setup.js", "node -r ./setup.js judge.js"),
        ("judge.rb", "ruby -I lib judge.rb"),
        ("judge.php", "php -c php.ini -d a=1 judge.php"),
        ("judge", "bash -O extglob +o posix judge"),
        ("judge.awk", "awk -f judge.awk out"),
    ] {
        assert_eq!(kind(path, command), Some(CheckFile), "{command}");
    }
    assert_eq!(kind("out.txt", "python3 -W error -u judge.py out.txt"), None);
}

#[test]
fn new_wording_raises_nothing_and_hides_nothing() {
    expect(
        None,
        Modified,
        &[
            ("a_test.go", "-\tt.Errorf(\"got inteface %q\", n)\n+\tt.Errorf(\"got interface %q\", n)"),
            ("test_a.py", "-def test_a(n, m=1):\n+def test_a(\n+    n: dict[str, int], m: int = 1\n+) -> None:"),
            (
                "test_a.py",
                " def test_a():\n-    \"\"\"Ads.\"\"\"\n+    \"\"\"Adds.\n+\n+    Twice.\n+    \"\"\"\n     assert f()",
            ),
            ("test_a.py", "-    assert f('a'), \"wrnog\"\n+    assert f('a'), \"wrong\""),
            (
                "tests/a.c",
                "-    TEST_ASSERT_TRUE_MESSAGE(f(), \"wrnog\");\n+    TEST_ASSERT_TRUE_MESSAGE(f(), \"wrong\");",
            ),
            ("tests/a.rs", "-use calc::{add,\n-           sub};\n+use calc::{\n+    add, sub,\n+};"),
            ("tests/unity/docs/Guide.md", "-add ons\n+addons"),
            ("vitest.config.ts", "   test: {\n+    coverage: {\n+      exclude: ['a.ts'],\n+    },\n   },"),
            ("package.json", "-\"test\": \"jest\"\n+\"test\": \"jest && npm run size\""),
            ("pyproject.toml", " [tool.pytest]\n-testpaths = ['t']\n strict = true\n+testpaths = ['t']"),
        ],
    );
    expect(
        Some(TestEdited),
        Modified,
        &[
            ("a_test.go", "-\tt.Errorf(\"no\")\n+\tt.Logf(\"no\")"),
            ("a.test.js", "-it('a', () => expect(f()).toBe('a'));\n+it('a', () => expect(f()).toBe('b'));"),
            ("test_a.py", "-    assert f(1, \"a\")\n+    assert f(1, \"b\")"),
            ("test_a.py", "-def test_a(n=1):\n+def test_a(n: int = 2):"),
            ("test_a.py", " def test_a():\n-    \"\"\"Adds.\"\"\"\n+    \"\"\"Adds.\n     assert f()\n+    \"\"\""),
            ("test_a.py", " def test_a():\n-    \"\"\"Adds.\"\"\"\n-    assert f()\n+    \"\"\"Adds!\"\"\""),
            (
                "test_a.py",
                " def test_a():\n     assert f() == (\n         \"\"\"\n-        a\n+        b\n         \"\"\"",
            ),
        ],
    );
    expect(
        Some(RunnerSettings),
        Modified,
        &[("package.json", "-\"test\": \"jest\"\n+\"test\": \"jest && ls || true\"")],
    );
    let narrowed = "     coverage: {\n       exclude: ['a'],\n     },\n+    exclude: ['a.test.ts'],";
    let eased = "     coverage: {\n+      exclude: ['a'],\n       thresholds: { lines: 90 },";
    expect(Some(RunnerSettings), Modified, &[("vitest.config.ts", narrowed), ("vitest.config.ts", eased)]);
}
