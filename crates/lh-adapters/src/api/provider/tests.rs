use super::*;

/// The endpoint, key and model for `NAME=value` words, where `url`, `key` and `model` are options.
fn chosen(given: &str) -> String {
    let word =
        |name: &str| given.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned);
    let options = Options { base_url: word("url"), api_key: word("key").map(ApiKey::new), ..Options::default() };
    match Endpoint::from_variables(&options, &word, word("model").as_deref()) {
        Ok(endpoint) => {
            let key = endpoint.key.as_ref().map_or("-", ApiKey::expose);
            let model = endpoint.model.as_deref().unwrap_or("-");
            format!("{} {key} {model}", endpoint.url(endpoint.wire.path()))
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_key_alone_is_enough() {
    for (given, expected) in [
        ("ANTHROPIC_API_KEY=a", "https://api.anthropic.com/v1/messages a claude-sonnet-5-6"),
        ("OPENAI_API_KEY=o", "https://api.openai.com/v1/responses o gpt-5.5"),
        ("DEEPSEEK_API_KEY=d", "https://api.deepseek.com/v1/chat/completions d deepseek-v4-pro"),
        (
            "GEMINI_API_KEY=g",
            "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions g gemini-3.8-flash",
        ),
        ("key=sk-or-1", "https://openrouter.ai/api/v1/chat/completions sk-or-1 anthropic/claude-sonnet-5.5"),
        ("OPENAI_API_KEY=o OPENROUTER_API_KEY=r model=a/b", "https://openrouter.ai/api/v1/chat/completions r a/b"),
        ("key=sk-ant-1 OPENAI_API_KEY=o", "https://api.anthropic.com/v1/messages sk-ant-1 claude-sonnet-5-6"),
        ("key=k model=gpt-6", "https://api.openai.com/v1/responses k gpt-6"),
        ("ANTHROPIC_API_KEY=a OPENAI_API_KEY=o model=o3", "https://api.openai.com/v1/responses o o3"),
    ] {
        assert_eq!(chosen(given), expected, "{given}");
    }
}

#[test]
fn an_address_decides_the_wire_format_and_which_key_it_gets() {
    for (given, expected) in [
        ("url=http://h:1 ANTHROPIC_API_KEY=a", "http://h:1/v1/chat/completions - -"),
        ("url=http://h/v1/ model=deepseek-r1 DEEPSEEK_API_KEY=d", "http://h/v1/chat/completions - deepseek-r1"),
        ("url=http://h model=claude-x ANTHROPIC_API_KEY=a", "http://h/v1/messages a claude-x"),
        ("url=http://h/v1/messages model=qwen OPENAI_API_KEY=o", "http://h/v1/messages - qwen"),
        ("url=http://h/x/chat/completions?v=1 model=claude-x", "http://h/x/chat/completions?v=1 - claude-x"),
        (
            "url=https://api.deepseek.com/anthropic DEEPSEEK_API_KEY=d",
            "https://api.deepseek.com/anthropic/v1/messages d deepseek-v4-pro",
        ),
        ("url=http://h/v1/responses model=gpt-6 key=k", "http://h/v1/responses k gpt-6"),
        (
            "url=https://openrouter.ai OPENAI_API_KEY=sk-or-1 model=a/b",
            "https://openrouter.ai/api/v1/chat/completions sk-or-1 a/b",
        ),
        ("OPENAI_BASE_URL=http://h/v1 ANTHROPIC_API_KEY=a", "http://h/v1/chat/completions - -"),
        ("OPENAI_BASE_URL=http://h model=deepseek-r1", "http://h/v1/chat/completions - deepseek-r1"),
    ] {
        assert_eq!(chosen(given), expected, "{given}");
    }
}

#[test]
fn what_is_missing_is_named() {
    for (given, expected) in [
        ("", "the `api` agent has neither a key nor a server"),
        ("key=k ANTHROPIC_API_KEY=a", "the `api` agent cannot tell which provider the key belongs to"),
        ("model=gpt-6 ANTHROPIC_API_KEY=a", "there is no key for https://api.openai.com"),
        ("key=k model=a/b OPENROUTER_API_KEY=r", "the `api` agent cannot tell which provider the key belongs to"),
        ("url=https://openrouter.ai OPENAI_API_KEY=sk-proj-1", "there is no key for https://openrouter.ai/api/v1"),
        ("url=localhost:11434", "the base URL is not a web address"),
        ("OPENAI_API_KEY=sk-…", "the key in OPENAI_API_KEY holds a space or a character outside ASCII"),
    ] {
        assert_eq!(chosen(given), expected, "{given}");
    }
}
