use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ALL: Offer = Offer { input: true, launch: true };

fn call(name: &str, arguments: &str) -> Result<Call> {
    read(name, &serde_json::from_str(arguments).unwrap(), ALL)
}

#[test]
fn every_example_is_a_valid_call_with_all_that_is_required() {
    for tool in TOOLS {
        assert!(call(tool.name, tool.example).is_ok(), "{}", tool.name);
        assert!(tool.required.iter().all(|name| tool.example.contains(name)), "{}", tool.name);
    }
}

#[test]
fn other_spellings_mean_the_same() {
    let spellings: &[(&str, &[&str])] = &[
        ("click", &[r#"{"x":3,"y":4}"#, r#"{"coordinate":[3,4]}"#, r#"{"x":"3","y":4.2,"button":null}"#]),
        ("click", &[r#"{"x":3,"y":4}"#, r#"{"position":{"x":3,"y":4}}"#, r#"{"coordinate":"(3, 4)","modifiers":""}"#]),
        ("key", &[r#"{"key":"ctrl+s"}"#, r#"{"keys":["ctrl","s"]}"#, r#"{"keys":"Ctrl+S"}"#, r#"{"text":"ctrl+s"}"#]),
        ("key", &[r#"{"key":"ctrl+s ctrl+s"}"#, r#"{"key":"s","modifiers":["ctrl"],"repeat":2}"#]),
        ("drag", &[r#"{"from":[1,2],"to":[3,4]}"#, r#"{"start_coordinate":[1,2],"coordinate":[3,4]}"#]),
        ("drag", &[r#"{"from":[1,2],"to":[3,4]}"#, r#"{"x":1,"y":2,"to_x":3,"to_y":4}"#]),
        ("scroll", &[r#"{"direction":"Up"}"#, r#"{"scroll_direction":"up","scroll_amount":3}"#, r#"{"dy":-3}"#]),
        ("zoom", &[r#"{"region":[1,2,11,22]}"#, r#"{"x":1,"y":2,"width":10,"height":20}"#]),
        ("wait", &["null", r#"{"duration":1}"#, r#"{"ms":1000}"#]),
        ("type", &[r#"{"text":"4\n2"}"#, r#"{"text":"4\r\n2"}"#]),
        ("launch", &[r#"{"command":"a 'b c'"}"#, r#"{"command":["a","b c"]}"#, r#"{"program":"a","args":["b c"]}"#]),
        ("batch", &[r#"{"actions":[{"tool":"wait"}]}"#, r#"{"steps":[{"action":"wait"},{"tool":"screenshot"}]}"#]),
        ("focus_window", &[r#"{"title":"a"}"#, r#"{"title":"a","id":0}"#]),
    ];
    for (tool, spellings) in spellings {
        let usual = call(tool, spellings[0]).unwrap();
        for other in &spellings[1..] {
            assert_eq!(call(tool, other).unwrap(), usual, "{tool} {other}");
        }
    }
}

#[test]
fn a_wrong_call_names_its_fault_and_the_cure() {
    let cases = [
        ("click", "{}", "`x` and `y` must be given", r#"{"x": 640, "y": 400}"#),
        ("click", r#"{"x":1}"#, "a place needs both `x` and `y`", "call click with"),
        ("click", r#"{"x":1,"y":1,"buton":"right"}"#, r#"there is no argument "buton""#, "optional: button"),
        ("click", r#"{"x":1,"y":1,"button":"top"}"#, "one of left, right, middle", "call click with"),
        ("click", r#"{"x":1e99,"y":1}"#, "`x` must be a number", "call click with"),
        ("click", r#"{"coordinate":["NaN",1]}"#, "`coordinate` must be [x, y]", "call click with"),
        ("click", r#"{"x":1,"y":1,"modifiers":"a"}"#, "only ctrl, shift", "call click with"),
        ("click", "[1,2]", "`arguments` must be an object", "call click with"),
        ("zoom", r#"{"region":[5,5,5,9]}"#, "right beyond left", "call zoom with"),
        ("wait", r#"{"seconds":-1}"#, "from 0 to 50", "call wait with"),
        ("wait", r#"{"seconds":"NaN"}"#, "from 0 to 50", "call wait with"),
        ("type", r#"{"text":"a\u001b"}"#, "cannot be typed", "the `key` tool"),
        ("key", r#"{"key":""}"#, "`key` must be given", "ctrl+s"),
        ("key", r#"{"key":"hello"}"#, "is not a key", "the `type` tool"),
        ("batch", r#"{"actions":[{"tool":"wait"},{"tool":"key"}]}"#, "action 2 is wrong: `key`", "call key with"),
        ("batch", r#"{"actions":[{"tool":"zoom","region":[0,0,9,9]}]}"#, "cannot be part", "call batch with"),
        ("launch", r#"{"command":"a 'b"}"#, "an open quote", "call launch with"),
        ("tap", "{}", r#"there is no tool "tap""#, "screenshot, zoom"),
    ];
    for (tool, arguments, fault, cure) in cases {
        let error = call(tool, arguments).unwrap_err();
        assert!(error.to_string().contains(fault) && error.hint().unwrap().contains(cure), "{arguments}: {error:?}");
    }
}

#[test]
fn an_observer_can_reach_no_action_that_changes_anything() {
    for tool in TOOLS {
        match read(tool.name, &serde_json::from_str(tool.example).unwrap(), Offer { input: false, ..ALL }) {
            Ok(Call::Single(action)) => {
                assert!(matches!(action, Action::Wait(_) | Action::ListWindows | Action::ReadWindow(_)));
            }
            Ok(call) => assert!(matches!(call, Call::Screenshot(_))),
            Err(error) => assert!(error.to_string().contains("only observes")),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_value_of_any_argument_is_taken_or_refused_with_a_cure(
        value in r#"null|true|-?[1-9](e[0-9]{1,2})?|"(NaN|inf|ctrl|[-+,( 1漢]){0,5}"|\[(-?[1-9]e[0-9],){0,3}1\]|\{"x":1(,"y":\[\])?\}"#,
    ) {
        for tool in TOOLS {
            for &name in tool.required.iter().chain(tool.optional) {
                let mut arguments: Value = serde_json::from_str(tool.example).unwrap();
                arguments[name] = serde_json::from_str(&value).unwrap();
                prop_assert!(read(tool.name, &arguments, ALL).err().is_none_or(|error| error.hint().is_some()));
            }
        }
    }
}
