//! The small parsers, on text that is made of what they look for.

use lh_core::check::Check;
use lh_core::text::{clip, one_line, printable};
use lh_core::workspace::Globs;
use lh_core::{RunId, Secrets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn shown_text_is_inert_and_bounded(text in "[\u{1b}\\[0;m\r\n\t\u{7}\u{9b}\u{202e} a漢🙂]{0,60}", limit in 0..80_usize) {
        prop_assert!(!printable(&text).contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        prop_assert!(one_line(&text, limit).len() <= limit + '…'.len_utf8());
        prop_assert!(clip(&text, limit).len() <= limit.max(32));
    }

    #[test]
    fn a_run_id_is_one_plain_name(text in r"[./\\: a1漢-]{0,5}") {
        if let Ok(id) = text.parse::<RunId>() {
            prop_assert_eq!(camino::Utf8Path::new(id.as_str()).file_name(), Some(text.as_str()));
        }
    }

    #[test]
    fn a_stream_is_masked_as_its_whole_text_is(text in "(key-1漢-key|key-|1漢|[ k]){0,12}", size in 1..9_usize) {
        let secrets = Secrets::new(["key-1漢-key".to_owned()]);
        let mut mask = lh_core::StreamMask::new(&secrets);
        let mut masked: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| mask.push(chunk)).collect();
        masked.extend(mask.finish());
        prop_assert_eq!(String::from_utf8(masked).unwrap(), secrets.mask(&text));
    }

    #[test]
    fn a_glob_that_is_taken_means_the_same_once_saved(glob in r"(\*\*|[/.*?!,{}\[\]\\ a漢-]){0,10}", path in "[a漢/]{1,6}") {
        if let Ok(protection) = Globs::try_from(vec![glob]) {
            let saved: Globs = serde_json::from_value(serde_json::json!(protection)).unwrap();
            prop_assert_eq!(saved.covers(&path.as_str().into()), protection.covers(&path.as_str().into()));
        }
    }

    #[test]
    fn a_check_that_is_taken_means_the_same_once_saved(
        json in r#"\{"kind":"(command|file|json|http|port|sqlite)"(,"(command|path|pointer|equals|url|port|query|timeout)":(null|-1|80|18446744073709551615|""|"a"|\{\})){1,3}\}"#,
    ) {
        if let Ok(check) = serde_json::from_str::<Check>(&json) {
            prop_assert_eq!(serde_json::from_value::<Check>(serde_json::json!(check)).unwrap(), check);
        }
    }
}
