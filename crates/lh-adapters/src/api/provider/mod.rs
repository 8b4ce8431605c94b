//! Choosing the server, its wire format, the key and the model from what the user gave.

use lh_sandbox::Sandbox;
use reqwest::Url;

use super::wire::Wire;
use crate::options::is_version;
use crate::{ApiKey, Error, Header, Options, header};

#[derive(Debug, PartialEq)]
struct Provider {
    wire: Wire,
    url: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
    /// Starts that only this provider's keys have.
    key_prefixes: &'static [&'static str],
    model_prefixes: &'static [&'static str],
    default_model: &'static str,
}

/// The variable whose key is sent as a bearer token, even on Messages.
const ANTHROPIC_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

const ANTHROPIC: Provider = Provider {
    wire: Wire::Messages,
    url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY", ANTHROPIC_TOKEN],
    key_prefixes: &["sk-ant-"],
    model_prefixes: &["claude-"],
    default_model: "claude-sonnet-5-6",
};
const OPENAI: Provider = Provider {
    wire: Wire::Responses,
    url: "https://api.openai.com",
    url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    key_prefixes: &["sk-proj-", "sk-svcacct-"],
    model_prefixes: &["gpt-", "o3", "o4"],
    default_model: "gpt-5.5",
};
const DEEPSEEK: Provider = Provider {
    wire: Wire::Chat,
    url: "https://api.deepseek.com",
    url_variable: "DEEPSEEK_BASE_URL",
    key_variables: &["DEEPSEEK_API_KEY"],
    key_prefixes: &[],
    model_prefixes: &["deepseek-"],
    default_model: "deepseek-v4-pro",
};
const GEMINI: Provider = Provider {
    wire: Wire::Chat,
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    url_variable: "GEMINI_BASE_URL",
    key_variables: &["GEMINI_API_KEY"],
    key_prefixes: &["AIza"],
    model_prefixes: &["gemini-"],
    default_model: "gemini-3.8-flash",
};
const OPENROUTER: Provider = Provider {
    wire: Wire::Chat,
    url: "https://openrouter.ai/api/v1",
    url_variable: "OPENROUTER_BASE_URL",
    key_variables: &["OPENROUTER_API_KEY"],
    key_prefixes: &["sk-or-"],
    model_prefixes: &[],
    default_model: "anthropic/claude-sonnet-5.5",
};
const PROVIDERS: [&Provider; 5] = [&ANTHROPIC, &OPENAI, &DEEPSEEK, &GEMINI, &OPENROUTER];

/// Where an episode's requests go.
#[derive(Debug, Clone)]
pub(super) struct Endpoint {
    pub(super) wire: Wire,
    /// The address below which the wire format's path and `models` lie.
    base: Url,
    pub(super) key: Option<ApiKey>,
    /// The flag or variable that the key came from.
    key_source: &'static str,
    /// Absent if the server has to be asked which model it serves.
    pub(super) model: Option<String>,
    pub(super) login_hint: String,
    pub(super) headers: Vec<Header>,
}

impl Endpoint {
    /// The given key and headers are for the main model's server, so any other gets only its own variables.
    pub(super) fn choose(options: &Options, sandbox: &Sandbox, model: Option<&str>) -> Result<Self, Error> {
        let choose =
            |options, model| Self::from_variables(options, &|name| sandbox.var(name).map(str::to_owned), model);
        let (endpoint, bare) = (choose(options, model)?, Options::default());
        match options.models.first() {
            Some(main) if choose(options, main.as_deref())?.base != endpoint.base => choose(&bare, model),
            _ => Ok(endpoint),
        }
    }

    fn from_variables(
        options: &Options,
        variable: &dyn Fn(&str) -> Option<String>,
        model: Option<&str>,
    ) -> Result<Self, Error> {
        let given_key = options.api_key.as_ref().map_or("", ApiKey::expose);
        // Many hosts name their models `maker/name`, so such a name alone tells nothing.
        let by_model = match model.unwrap_or("") {
            name if name.contains('/') => {
                Some(&OPENROUTER).filter(|p| given_key.is_empty() && variable(p.key_variables[0]).is_some())
            }
            name => PROVIDERS.into_iter().find(|p| starts(name, p.model_prefixes)),
        };
        let by_key = PROVIDERS.into_iter().find(|p| starts(given_key, p.key_prefixes));
        let given_url = options.base_url.as_deref().map(parse).transpose()?;

        let provider = match &given_url {
            Some(url) => PROVIDERS.into_iter().find(|p| p.is_at(url)).unwrap_or_else(|| {
                let claude = [by_model, by_key].contains(&Some(&ANTHROPIC));
                let wire = wire_of(url).unwrap_or(if claude { Wire::Messages } else { Wire::Chat });
                if wire == Wire::Messages { &ANTHROPIC } else { &OPENAI }
            }),
            None => {
                let is_set = |name: &&str| variable(name).is_some();
                let by_url = PROVIDERS.into_iter().find(|p| is_set(&p.url_variable));
                // A key of unknown make is never sent to a company that was only guessed.
                let by_variable =
                    (PROVIDERS.into_iter()).find(|p| given_key.is_empty() && p.key_variables.iter().any(is_set));
                let usable = |p: &&Provider| {
                    !given_key.is_empty() || p.key_variables.iter().chain([&p.url_variable]).any(is_set)
                };
                (by_key.or(by_model.filter(usable)).or(by_url).or(by_model).or(by_variable))
                    .ok_or_else(|| undecided(given_key))?
            }
        };
        let url = match given_url.filter(|url| !(provider.is_at(url) && url.path() == "/")) {
            Some(url) => url,
            None => parse(&variable(provider.url_variable).unwrap_or_else(|| provider.url.into()))?,
        };

        let official = provider.is_at(&url);
        let read = |name: &&'static str| Some((*name, variable(name)?));
        // Other programs take a compatible provider's key from OpenAI's variable.
        let lodged = read(&OPENAI.key_variables[0]).filter(|(_, key)| official && starts(key, provider.key_prefixes));
        let found = provider.key_variables.iter().find_map(read).or(lodged);
        let (source, key) = match (&options.api_key, found) {
            (Some(key), _) => ("--api-key", Some(key.clone())),
            (None, Some((name, key))) => (name, Some(ApiKey::new(key))),
            (None, None) => ("", None),
        };
        let key = key.filter(|key| !key.expose().is_empty());
        let login_hint = format!("set {} to a valid key, or pass --api-key", provider.key_variables[0]);
        if key.is_none() && official {
            return Err(Error::new(format!("there is no key for {}", provider.url), login_hint));
        }
        if key.as_ref().is_some_and(|key| !key.expose().bytes().all(|b| b.is_ascii_graphic())) {
            let message = format!("the key in {source} holds a space or a character outside ASCII");
            return Err(Error::new(message, "copy the key again"));
        }

        // Few of the servers that stand in for OpenAI's speak Responses.
        let usual = if provider.wire == Wire::Responses && !official { Wire::Chat } else { provider.wire };
        let wire = wire_of(&url).unwrap_or(usual);
        let mut headers = if *provider == ANTHROPIC { header::for_anthropic(variable)? } else { Vec::new() };
        header::extend(&mut headers, &options.headers);
        let default_model = (official || wire == Wire::Messages).then_some(provider.default_model);
        Ok(Self {
            wire,
            base: base_of(url),
            key,
            key_source: source,
            model: model.or(default_model).map(str::to_owned),
            login_hint,
            headers,
        })
    }

    /// Whether the key goes in `Authorization`, and not in `x-api-key`.
    pub(super) fn takes_bearer(&self) -> bool {
        self.wire != Wire::Messages || self.key_source == ANTHROPIC_TOKEN
    }

    pub(super) fn is_routed(&self) -> bool {
        OPENROUTER.is_at(&self.base)
    }

    /// How it authenticates, and where, for a person.
    pub(super) fn login(&self) -> String {
        let server = super::http::shown(&self.url(self.wire.path()));
        match self.key {
            Some(_) => format!("the key in {}, at {server}", self.key_source),
            None => format!("no key, at {server}"),
        }
    }

    /// The address of `path`, with the query that the base URL had.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// The variables that tools must not inherit: every provider's key, and copies of the secrets in use.
    pub(super) fn secret_variables(&self, options: &Options, sandbox: &Sandbox) -> Vec<String> {
        // A short key, such as the `none` that local servers take, is no secret and no rare value.
        let key = self.key.iter().chain(&options.api_key).map(|key| key.expose().to_owned());
        let headers = self.headers.iter().chain(&options.headers).flat_map(Header::secrets);
        let secrets = Vec::from_iter(key.chain(headers).filter(|secret| secret.len() >= 8));
        let copies = (sandbox.env().iter())
            .filter(|(_, value)| secrets.iter().any(|secret| value.to_string_lossy().trim() == secret))
            .filter_map(|(name, _)| name.to_str());
        let known = PROVIDERS.iter().flat_map(|provider| provider.key_variables).copied();
        known.chain(header::VARIABLES).chain(copies).map(str::to_owned).collect()
    }
}

impl Provider {
    fn is_at(&self, url: &Url) -> bool {
        self.url.split('/').nth(2) == url.host_str()
    }
}

/// Whether only OpenAI's own servers can be behind this model.
pub(super) fn is_openais(model: &str) -> bool {
    let model = ["openai/", "azure/", "ft:"].iter().fold(model, |name, start| name.trim_start_matches(start));
    starts(model, OPENAI.model_prefixes) && !model.starts_with("gpt-oss")
}

fn starts(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

fn parse(url: &str) -> Result<Url, Error> {
    let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Error::new(
            "the base URL is not a web address",
            "start it with http:// or https://, as in http://localhost:11434",
        )
    })
}

/// The wire format that an address spells out.
fn wire_of(url: &Url) -> Option<Wire> {
    let path = url.path().trim_end_matches('/');
    let anthropic = path.split('/').any(|part| part == "anthropic");
    split_endpoint(path).map(|(_, wire)| wire).or(anthropic.then_some(Wire::Messages))
}

/// The start of a path that ends in a wire format's own.
fn split_endpoint(path: &str) -> Option<(&str, Wire)> {
    Wire::ALL.into_iter().find_map(|wire| Some((path.strip_suffix(wire.path())?.strip_suffix('/')?, wire)))
}

/// A whole endpoint is taken as it is. Any other path gets `/v1` unless it has a version.
fn base_of(mut url: Url) -> Url {
    let path = url.path().trim_end_matches('/').to_owned();
    match split_endpoint(&path) {
        Some((base, _)) => url.set_path(base),
        None if path.split('/').any(is_version) => url.set_path(&path),
        None => url.set_path(&format!("{path}/v1")),
    }
    url
}

fn undecided(given_key: &str) -> Error {
    if given_key.is_empty() {
        return Error::new(
            "the `api` agent has neither a key nor a server",
            format!(
                "set one of {}, or name a local server, as in --base-url http://localhost:11434",
                PROVIDERS.map(|provider| provider.key_variables[0]).join(", ")
            ),
        );
    }
    Error::new(
        "the `api` agent cannot tell which provider the key belongs to",
        "add --base-url, or a --model of Anthropic, OpenAI, DeepSeek or Gemini",
    )
}

#[cfg(test)]
mod tests;
