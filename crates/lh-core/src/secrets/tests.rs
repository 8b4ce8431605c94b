use super::*;

/// Letters and digits that look random, so that no file holds a token.
fn noise(length: usize) -> String {
    const DIGITS: &[u8] = b"Q7wErT2yUiP4aSdFgH9jKzLcVbN3m";
    (0..length).map(|at| char::from(DIGITS[at * 5 % DIGITS.len()])).collect()
}

fn tokens() -> Vec<String> {
    let shapes = [("sk-", 48), ("sk-ant-api03-", 95), ("ghp_", 36), ("AIza", 35), ("sk_live_", 24), ("xoxb-", 40)];
    let web_token = format!("eyJ{}.eyJ{}.{}", noise(20), noise(30), noise(43));
    let others = [format!("AKIA{}", noise(16).to_uppercase()), web_token];
    shapes.into_iter().map(|(prefix, length)| format!("{prefix}{}", noise(length))).chain(others).collect()
}

fn private_key(line_end: &str) -> String {
    let title = ["RSA PRIVATE", "KEY"].join(" ");
    [format!("-----BEGIN {title}-----"), noise(64), noise(24), format!("-----END {title}-----")].join(line_end)
}

fn mask(text: &str) -> String {
    Secrets::default().mask(text).into_owned()
}

#[test]
fn a_token_is_masked_by_its_shape_wherever_it_stands() {
    for token in tokens() {
        for (before, after) in [("", ""), ("+key='", "'"), (r"a\n", r"\n"), ("\x1b[31m", "\x1b[0m"), ("%3D", ". 好")] {
            assert_eq!(mask(&format!("{before}{token}{after}")), format!("{before}[secret]{after}"));
        }
    }
}

#[test]
fn a_private_key_is_masked_line_by_line() {
    for line_end in ["\n", "\n+", r"\n", r"\\n", "\r\n"] {
        let key = private_key(line_end);
        let masked = key.replace(&noise(64), MASK).replace(&noise(24), MASK);
        assert_eq!(mask(&format!("{key} {}", noise(30))), format!("{masked} {}", noise(30)));
    }
}

#[test]
fn the_password_of_a_url_is_masked() {
    for (user, password, host) in [("app", "p4ss@w0rd", "localhost:5432"), ("", "swordfish", "cache.acme.io")] {
        let url = |password| format!("db://{user}:{password}@{host}/0");
        assert_eq!(mask(&url(password)), url(MASK));
    }
}

#[test]
fn ordinary_text_and_placeholders_are_left_alone() {
    let example = ["AKIA", "IOSFODNN7", "EXAMPLE"].concat();
    let filler = format!("ghp_{}", "x".repeat(36));
    for text in [
        "task-550e8400-e29b-41d4-a716-446655440000 sk-learn-compatible-estimators-2 sk-SpinnerContainerWrapperOuter",
        "npm_config_registry hf_hub_download_with_a_very_long_name_indeed sk-your-api-key-goes-here",
        "db://postgres:postgres@db/x db://app:secret123@localhost db://u:${PASSWORD}@a.io db://u:password@a.io",
        "http://localhost:3000?to=me@acme.io ssh://git@acme.io:22 db://%s:%s@a.io",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parse_the_private_key_block(pem) }",
        &example,
        &filler,
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn what_a_test_makes_up_is_told_from_a_key() {
    let is_made_up = |text: String| Secrets::default().find(text.as_bytes())[0].is_made_up;
    assert!(!is_made_up(format!("ghp_{}", noise(36))) && !is_made_up(format!("db://a:{}@db.acme.io", noise(14))));
    for prefix in ["sk_test_", "sk-fake-", "sk-1234567890"] {
        assert!(is_made_up(format!("{prefix}{}", noise(24))), "{prefix}");
    }
    assert!(is_made_up(format!("db://a:{}@db.example.com", noise(14))));
}

#[test]
fn a_variable_is_secret_by_its_name_and_its_value() {
    let key = noise(14);
    for name in ["PGPASSWORD", "MYSQL_PWD", "DB_PASS", "STRIPE_KEY", "SECRET_KEY_BASE", "GH_PAT", "api-key-2"] {
        assert_eq!(Secrets::in_variable(name, &key), [&*key], "{name}");
    }
    for value in [format!("db://app:{key}@localhost/app"), format!("Server=db;Password={key};")] {
        assert_eq!(Secrets::in_variable("DATABASE", &value), [&*key]);
    }
    assert_eq!(Secrets::in_variable("DB_PASSWORD", "correct-horse-battery"), ["correct-horse-battery"]);
    for value in [
        "true",
        "localhost",
        "postgres",
        "86400000",
        "/run/secrets/db",
        "certs/dev.pem",
        "test_password",
        "your-key-here",
        "${OTHER_KEY}",
    ] {
        assert_eq!(Secrets::in_variable("DB_PASSWORD", value), [""; 0], "{value}");
    }
    for (name, value) in [("SORT_KEY", "created_at_desc"), ("KEY_ID", &key), ("PWD", &key), ("BYPASS", &key)] {
        assert_eq!(Secrets::in_variable(name, value), [""; 0], "{name}");
    }
}

#[test]
fn a_value_that_a_command_gives_a_secret_name_is_found() {
    let key = noise(14);
    for command in ["API_TOKEN=# t", "t --password '#'", "curl -H 'Authorization: Bearer #'", "curl 'a?api_key=#&b'"] {
        assert_eq!(Secrets::assigned_in(&command.replace('#', &key)), [&*key], "{command}");
    }
    for command in [
        "PGPASSWORD=postgres SECRET_KEY=not-a-real-one-123 API_TOKEN=$REAL_T0KEN pytest",
        "pytest tests/test_token.py::test_a1b2c3d4 -k token e2e_suite",
        "python -c 'token = base64.b64encode(x)'; cargo test token::e2e_works; tool --key sha256sum",
    ] {
        assert_eq!(Secrets::assigned_in(command), [""; 0], "{command}");
    }
}

#[test]
fn a_stream_is_masked_wherever_the_chunks_are_cut() {
    let secrets = Secrets::new(["one two-12345".to_owned()]);
    let url = format!("db://app:{}@db", noise(12));
    let text = format!("key=one two-12345, not one two {url} {}\n{}", private_key("\n"), tokens().join(" "));
    let long_line = format!("{},{text}", ",".repeat(9000));
    for (text, sizes) in [(&text, 1..text.len()), (&long_line, 9000..9300)] {
        for size in sizes {
            let mut mask = StreamMask::new(&secrets);
            let mut out: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| mask.push(chunk)).collect();
            out.extend(mask.finish());
            assert_eq!(String::from_utf8(out).unwrap(), secrets.mask(text), "{size}");
        }
    }
    assert_eq!(secrets.mask(&text).matches(MASK).count(), 4 + tokens().len());
}

#[test]
fn a_stream_holds_back_only_so_much() {
    for piece in ["sk-", "BEGIN ", "://", "a"] {
        let (mut mask, chunk) = (StreamMask::new(&Secrets::default()), piece.repeat(20_000));
        (0..4).for_each(|_| drop(mask.push(chunk.as_bytes())));
        assert!(mask.finish().len() <= 16 << 10, "{piece}");
    }
}

#[test]
fn escaped_forms_are_masked_and_short_words_are_not() {
    let secrets = Secrets::new(["pass\"word-1".to_owned(), "none".to_owned()]);
    assert_eq!(secrets.mask(r#"none {"k":"pass\"word-1"}"#), r#"none {"k":"[secret]"}"#);
}
