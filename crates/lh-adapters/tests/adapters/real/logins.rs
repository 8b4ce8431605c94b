//! A saved login whose dummy token has expired, and the user's own settings that lead it to the scripted model.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use lh_adapters::Backend;
use serde_json::json;

use crate::support::Machine;

/// JSON Web Tokens with no real signature, and no claim but that they expire in 2001 and in 2100.
const OLD_JWT: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjEwMDAwMDAwMDB9.c2ln";
const JWT: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln";

pub(super) struct Login {
    /// What the provider should be sent.
    pub(super) token: String,
    /// The settings file, which must stay as it is.
    pub(super) settings: &'static str,
    credentials: &'static str,
    /// Absent where the login is a key, which does not expire.
    token_server: Option<Child>,
}

impl Login {
    /// A refresh token works once, so the next must have been saved.
    pub(super) fn assert_refreshed_once(self, machine: &Machine) {
        let Some(server) = self.token_server else { return };
        assert_eq!(String::from_utf8_lossy(&server.wait_with_output().unwrap().stdout), "refreshed\n");
        assert!(machine.read(self.credentials).contains("second-refresh"));
    }
}

/// Starts a token endpoint that gives `token`, and points the CLIs at it.
fn serve_token(machine: &mut Machine, token: &str) -> Child {
    let (key, certificate) = (machine.path("tmp/key.pem"), machine.path("tmp/certificate.pem"));
    let mut openssl = machine.scratch.command("openssl");
    openssl.args(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:platform.claude.com".split(' '),
    );
    assert!(openssl.args(["-keyout", key.as_str(), "-out", certificate.as_str()]).output().unwrap().status.success());

    let mut node = machine.scratch.command("node");
    node.arg(machine.write("tmp/token-server.mjs", include_str!("token-server.mjs")));
    node.args([key.as_str(), certificate.as_str(), token]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = node.spawn().unwrap();
    let port = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    machine.set("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
    machine.set("NO_PROXY", "127.0.0.1");
    machine.set("NODE_EXTRA_CA_CERTS", certificate);
    machine.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("http://127.0.0.1:{port}/oauth/token"));
    server
}

pub(super) fn log_in(backend: Backend, machine: &mut Machine, url: &str) -> Login {
    let (mut token, old) = ("sk-ant-oat01-dummy", "sk-ant-oat01-expired");
    let (credentials, saved, settings, text) = match backend {
        Backend::ClaudeCode => (
            "home/.claude/.credentials.json",
            json!({"claudeAiOauth": {
                "accessToken": old, "refreshToken": "first-refresh", "expiresAt": 1_000_000_000_000_u64,
                "scopes": ["user:inference"], "subscriptionType": "max",
            }}),
            "home/.claude/settings.json",
            json!({"env": {"ANTHROPIC_BASE_URL": url}}).to_string(),
        ),
        Backend::Codex => {
            token = JWT;
            (
                "home/.codex/auth.json",
                json!({"auth_mode": "chatgpt", "last_refresh": "2001-01-01T00:00:00Z", "tokens": {
                    "id_token": OLD_JWT, "access_token": OLD_JWT, "refresh_token": "first-refresh", "account_id": "me",
                }}),
                "home/.codex/config.toml",
                format!(
                    "model_provider = 'mine'\nchatgpt_base_url = '{url}'\n[model_providers.mine]\n\
                     name = 'mine'\nbase_url = '{url}/v1'\nrequires_openai_auth = true\n"
                ),
            )
        }
        Backend::OpenCode => (
            "home/.local/share/opencode/auth.json",
            json!({"mine": {"type": "api", "key": token}}),
            "home/.config/opencode/opencode.json",
            json!({"model": "mine/m", "provider": {"mine": {
                "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1")},
                "models": {"m": {"cost": {"input": 1, "output": 2}}},
            }}})
            .to_string(),
        ),
        Backend::DeepseekHarness => (
            "home/.dsh/.credentials.yaml",
            json!({"DEEPSEEK_API_KEY": token}),
            "home/.dsh/settings.yaml",
            format!("llm-deepseek:\n  baseURL: {url}\n"),
        ),
        Backend::Pi => (
            "home/.pi/agent/auth.json",
            json!({"anthropic": {"type": "oauth", "access": old, "refresh": "first-refresh", "expires": 1000}}),
            "home/.pi/agent/models.json",
            json!({"providers": {"anthropic": {"baseUrl": url}}}).to_string(),
        ),
        other => panic!("{other} has no login"),
    };
    let token_server = saved.to_string().contains("first-refresh").then(|| serve_token(machine, token));
    machine.write(credentials, saved);
    machine.write(settings, text);
    Login { token: token.to_owned(), settings, credentials, token_server }
}
