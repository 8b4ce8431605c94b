//! MCP configuration files in the formats of Claude Code and Codex.

use camino::Utf8Path;
use serde_json::{Map, Value};

use super::secret_in;
use crate::{Error, saved_text};

/// Servers by name, each with whatever fields its backend knows.
pub(crate) type Servers = Map<String, Value>;

/// The `mcpServers` of a JSON file.
pub(crate) fn read_claude(path: &Utf8Path) -> Result<Servers, Error> {
    let hint = r#"write it as {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}"#;
    let config = serde_json::from_str(&read(path)?)
        .map_err(|error| Error::new(format!("{path} is not valid JSON: {error}"), hint))?;
    servers(path, config, "mcpServers", hint)
}

/// The `[mcp_servers.NAME]` tables of a TOML file.
pub(crate) fn read_codex(path: &Utf8Path) -> Result<Servers, Error> {
    let hint = "give each server a [mcp_servers.NAME] table with a `command` or a `url`";
    let text = read(path)?;
    // The error's own display quotes the line, which may hold a secret.
    let config = saved_text::parse_toml(&text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Error::new(format!("{path} is not valid TOML: {} at line {line}", error.message()), hint)
    })?;
    servers(path, config, "mcp_servers", hint)
}

/// The secrets in the variables and headers of these servers.
pub(crate) fn secrets(servers: &Servers) -> impl Iterator<Item = String> {
    servers
        .values()
        .flat_map(|server| ["env", "headers", "http_headers"].map(|key| server[key].as_object()))
        .flatten()
        .flatten()
        .filter_map(|(name, value)| secret_in(name, value.as_str()?))
}

fn read(path: &Utf8Path) -> Result<String, Error> {
    saved_text::read(path).map_err(|error| {
        Error::new(format!("cannot read the MCP config {path}: {error}"), "correct the path or the file")
    })
}

fn servers(path: &Utf8Path, mut config: Value, key: &str, hint: &str) -> Result<Servers, Error> {
    let Some(Value::Object(servers)) = config.get_mut(key).map(Value::take) else {
        return Err(Error::new(format!("{path} has no `{key}`"), hint));
    };
    let reachable = |server: &Value| server["command"].is_string() || server["url"].is_string();
    match servers.iter().find(|(_, server)| !reachable(server)) {
        Some((name, _)) => {
            Err(Error::new(format!("the server `{name}` in {path} has neither a `command` nor a `url`"), hint))
        }
        None => Ok(servers),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn load(read: fn(&Utf8Path) -> Result<Servers, Error>, bytes: &[u8]) -> Result<Value, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path().try_into().unwrap()).map(Value::Object)
    }

    fn saved_forms(text: &str) -> [Vec<u8>; 5] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        [
            text.into(),
            text.replace('\n', "\r").into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into(),
        ]
    }

    #[test]
    fn a_config_reads_the_same_however_it_was_saved() {
        let expected = json!({"db": {"command": "sérve 漢"}});
        for bytes in saved_forms("{\"mcpServers\":\n{\"db\": {\"command\": \"sérve 漢\"}}}\n") {
            assert_eq!(load(read_claude, &bytes).unwrap(), expected);
        }
        for bytes in saved_forms("model = 'x'\n[mcp_servers.db]\ncommand = 'sérve 漢'\n") {
            assert_eq!(load(read_codex, &bytes).unwrap(), expected);
        }
    }

    #[test]
    fn a_broken_config_is_named_without_quoting_it() {
        let message = |read, text: &str| load(read, text.as_bytes()).unwrap_err().to_string();
        let unclosed = message(read_codex, "[mcp_servers.db]\ntoken = 'hunter2\n");
        assert!(unclosed.ends_with("at line 2") && !unclosed.contains("hunter2"), "{unclosed}");
        assert!(message(read_claude, "[]").ends_with("has no `mcpServers`"));
        assert!(message(read_claude, r#"{"mcpServers":{"db":7}}"#).starts_with("the server `db`"));
    }

    #[test]
    fn secrets_are_found_in_variables_and_headers() {
        let config = json!({
            "a": {"env": {"GITHUB_TOKEN": "one", "ROOT": "/srv"}},
            "b": {"headers": {"Authorization": "Bearer two"}},
        });
        assert_eq!(secrets(config.as_object().unwrap()).collect::<Vec<_>>(), ["one", "two"]);
    }

    #[test]
    fn a_damaged_config_gives_only_servers_that_can_be_reached() {
        let sample =
            r#"{"mcpServers":{"a":{"command":"b","env":{"A_TOKEN":"c"}},"d":{"url":"e","headers":{"f":"g"}}}}"#;
        crate::damage::streams(sample, |configs| {
            for servers in configs.iter().flat_map(|config| servers("f".into(), config.clone(), "mcpServers", "")) {
                assert!(servers.values().all(Value::is_object) && secrets(&servers).count() <= 1);
            }
        });
    }

    #[test]
    fn a_huge_or_deeply_nested_config_is_refused() {
        let nested = "[".repeat(100_000);
        assert!(load(read_claude, nested.as_bytes()).unwrap_err().to_string().contains("recursion limit"));
        assert!(load(read_codex, format!("a = {nested}").as_bytes()).unwrap_err().to_string().contains("at line 1"));
        let dotted = format!("a = {}1{}", format!("{{{}a = ", "a.".repeat(70)).repeat(70), "}".repeat(70));
        assert!(load(read_codex, dotted.as_bytes()).unwrap_err().to_string().contains("more than 64 levels"));
        let huge = tempfile::NamedTempFile::new().unwrap();
        huge.as_file().set_len(65 << 20).unwrap();
        assert!(read_claude(huge.path().try_into().unwrap()).unwrap_err().to_string().ends_with("larger than 64 MiB"));
    }
}
