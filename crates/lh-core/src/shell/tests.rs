use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each invocation, with `,` between its words.
fn invocations(text: &str) -> String {
    let script = Script::parse(text);
    assert_eq!(script.fault, None, "{text}");
    Vec::from_iter(script.commands.iter().map(|command| command.invocation().join(","))).join(" ")
}

#[test]
fn simple_commands_are_found_with_their_words() {
    for (text, wanted) in [
        ("a 'b; c' \"d | e\" f\\ g ''", "a,b; c,d | e,f g,"),
        ("A=1 a 2>&1 >out <in b", "a,b"),
        ("a && b || c | d; e & f\ng", "a b c d e f g"),
        ("a &&\n b \\\n c # d; e's", "a b,c"),
        ("a $(b \"$(c)\") `d e`", "c b,$ d,e a,$,$"),
        ("if a; then b; elif ! c; then { d; }; else (e); fi", "a b c d e"),
        ("for f in x y; do a $f; done; until b; do c; done", "a,$f b c"),
        ("case $x in a|b) c;; (d) e;; *) ;; esac; f", "c e f"),
        ("f() { a; }; f", "a f"),
        ("a <<'END' | b\nit's ( data\nEND\nc", "a b c"),
        ("a $((1 + (2 > 1))) ${X:-b c} \"\\d\"", "a,$,$X:-b c,\\d"),
        ("T='a -q'; export U=b; $T \"$T\" ${U}c $V", "export,U=b a,-q,a -q,bc,$V"),
        ("T=a b; $T", "b $T"),
        ("bash -o pipefail -c 'a | b'", "bash,-o,pipefail,-c,a | b a b"),
        ("env -u X A=1 timeout -s KILL 9s uv run --with b -- a -q", "a,-q"),
        ("poetry check; command -v a; 7z x", "poetry,check command,-v,a 7z,x"),
    ] {
        assert_eq!(invocations(text), wanted, "{text}");
    }
}

#[test]
fn a_command_knows_its_folder_and_its_reader() {
    let script = Script::parse("cd a && (cd b; one | grep $(two)) && sh -c 'cd c; three' | tail; (four) | cat");
    let of = |name| script.commands.iter().find(|command| command.program() == name).unwrap();
    let seen = ["one", "two", "three", "four"].map(of).map(|it| (it.folder.as_str(), it.piped_to.as_deref()));
    assert_eq!(seen, [("a/b", Some("grep")), ("a/b", None), ("a/c", Some("tail")), ("a", None)]);
    assert!(of("two").is_substituted && of("three").is_nested && !of("one").is_substituted);
}

#[test]
fn what_no_shell_can_parse_is_named() {
    for (text, wanted) in [
        ("echo it's", "`'` is missing at the end"),
        ("echo \"a", "`\"` is missing at the end"),
        ("echo $(a", "`)` is missing at the end"),
        ("echo ${a", "`}` is missing at the end"),
        ("if a; then b", "`fi` is missing at the end"),
        ("a; done", "`done` closes nothing"),
        ("a)", "`)` closes nothing"),
        ("python -c print(1)", "`(` must be quoted here"),
        ("node -e main()", "`(` must be quoted here"),
        ("a;; b", "`;;` is outside any `case`"),
        ("a &&", "a command is missing at the end"),
        ("| a", "a command is missing before `|`"),
        ("a >", "`>` needs a file"),
    ] {
        assert_eq!(Script::parse(text).fault.as_deref(), Some(wanted), "{text}");
    }
}

#[test]
fn what_only_bash_can_parse_is_no_fault() {
    for text in [
        "diff <(a) <(b) &>/dev/null",
        "[[ $a =~ ^(b|c)$ && -f d ]]",
        "a=(b c); d <<< e |& f",
        "declare -a b=(c d)",
        "function f { a; }",
        "for ((i = 0; i < 3; i++)); do ((n += i)); done",
        "time { a; }",
        "a $'b\\'c'",
    ] {
        assert_eq!(Script::parse(text).fault, None, "{text}");
    }
}

#[test]
fn nesting_and_variables_are_bounded() {
    assert!(Script::parse(&"$( ".repeat(100_000)).fault.unwrap().contains("levels deep"));
    let doubling = Script::parse(&format!("a=xx; {} echo $a", "a=$a$a;".repeat(100)));
    assert!(doubling.commands[0].words[1].len() < 200_000);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_read_to_its_end(text in "(sh -c |if |fi|case a in |esac|a=|<<|[$(){}|&;'\"`\\\\<>#\n 漢a2]){0,30}") {
        prop_assert!(Script::parse(&text).commands.iter().all(|command| !command.invocation().is_empty()));
    }
}
