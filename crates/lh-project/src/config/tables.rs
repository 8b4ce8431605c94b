//! Settings that are tables of their own: checks, rubric lines, prices and MCP servers.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8Path;
use lh_adapters::McpServer;
use lh_core::Secrets;
use lh_core::agent::{Price, Role};
use lh_core::check::Check;
use lh_core::settings::Criterion;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::cast::Scope;
use super::raw::{Data, Raw, choose};
use super::value::{Base, Value, Words, table_schema};
use crate::error::{Error, Result};
use crate::host::Host;

const CHECK_KINDS: &[&str] = &["command", "file", "json", "http", "port", "sqlite", "test_report"];
const CHECK_KEYS: &[&str] = &[
    "kind", "command", "path", "absent", "contains", "sha256", "pointer", "equals", "url", "status", "port", "query",
    "service", "offline", "timeout", "covers",
];

impl Value for Check {
    /// Stricter than a manager's check is read, since a misspelt key would weaken it in silence.
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        if !matches!(raw.data, Data::Table(_)) {
            let text = raw.text()?;
            if !text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
                return Ok(Self::command(text));
            }
            return match serde_json::from_str::<Json>(&text) {
                Ok(table) => Self::read(&Raw::from_json(table, &raw.origin), base),
                Err(_) if text.contains(';') => Ok(Self::command(text)),
                Err(error) => Err(raw.fault(format!("the check is not valid JSON: {error}"))),
            };
        }
        let kind_of = |raw: &Raw| choose("kind", &raw.text()?, CHECK_KINDS).map_err(|e| e.at(&raw.origin));
        // The keys of an unknown kind are not the fault.
        if let Data::Table(entries) = &raw.data
            && let Some((_, kind)) = entries.iter().find(|(name, _)| name == "kind")
        {
            kind_of(kind)?;
        }
        let table = raw.table(CHECK_KEYS)?;
        let mut fields = serde_json::Map::new();
        for &(name, raw) in &table.entries {
            let value = match name {
                "kind" => json!(kind_of(raw)?),
                "timeout" => json!(Duration::read(raw, base)?.as_secs().max(1)),
                "port" | "status" => json!(u16::read(raw, base)?),
                "absent" | "offline" => json!(bool::read(raw, base)?),
                "equals" => raw.to_json(),
                "covers" => raw.items().iter().map(covered_glob).collect::<Result<_>>()?,
                "service" => {
                    let service = raw.table(&["command", "port"])?;
                    let port = u16::read(service.require("port")?, base)?;
                    json!({"command": service.require("command")?.text()?, "port": port})
                }
                _ => json!(raw.exact_text()?),
            };
            fields.insert(name.into(), value);
        }
        let check = Self::deserialize(Json::Object(fields.clone()))
            .map_err(|error| raw.fault(error).with_hint("docs/checks.md shows each kind"))?;
        let kept = json!(check);
        let is_used = |name: &str| {
            matches!(name, "kind")
                || fields[name] == false
                || (name == "covers" && check.covers.is_empty())
                || kept.get(name).is_some()
                || (name == "command" && kept.is_string())
        };
        match table.entries.iter().find(|(name, _)| !is_used(name)) {
            Some((name, raw)) => Err(raw
                .fault(format!("`{name}` means nothing to this kind of check"))
                .with_hint("docs/checks.md shows each kind")),
            None => Ok(check),
        }
    }

    fn schema() -> Json {
        let of = |key| if key == "kind" { json!({"enum": CHECK_KINDS}) } else { json!(true) };
        json!({"anyOf": [String::schema(), table_schema(CHECK_KEYS.iter().map(|&key| (key, of(key))))]})
    }
}

/// One glob of `covers`. Forms that could match nothing are refused, since the check would rest in silence.
fn covered_glob(raw: &Raw) -> Result<Json> {
    let glob = raw.text()?;
    let glob = if cfg!(windows) { glob.replace('\\', "/") } else { glob };
    if glob.starts_with('!') {
        return Err(raw
            .fault(format!("`covers` cannot leave files out, as {glob:?} would"))
            .with_hint("list only the files that the check depends on"));
    }
    if glob.starts_with('/') || glob.starts_with("~/") || Utf8Path::new(&glob).is_absolute() {
        return Err(raw
            .fault(format!("`covers` takes no absolute path, such as {glob:?}"))
            .with_hint("write it from the workspace, as in 'web/**'"));
    }
    Ok(glob.into())
}

impl Value for Criterion {
    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        let table = raw.table(&["name", "description", "threshold"])?;
        let threshold = table
            .require("threshold")?
            .parse(|text| text.parse().map_err(|_| format!("{text:?} is not a score from 0 to {}", Self::BEST)))?;
        Ok(Self::new(table.require("name")?.text()?, table.require("description")?.text()?, threshold))
    }

    fn schema() -> Json {
        let texts = ["name", "description"].map(|key| (key, String::schema()));
        table_schema(texts.into_iter().chain([("threshold", f64::schema())]))
    }
}

const PRICE_KEYS: [&str; 4] = ["input", "output", "cached_input", "cache_write"];

impl Value for Price {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        if raw.entries()?.iter().any(|(_, inner)| matches!(inner.data, Data::Table(_))) {
            let hint = r#"put a name with a dot in quotes, as in [prices."gpt-5.1"]"#;
            return Err(raw.fault("a price is a number, not a table").with_hint(hint));
        }
        let table = raw.table(&PRICE_KEYS)?;
        let required = |name| f64::read(table.require(name)?, base);
        let optional = |name| table.get(name).map(|raw| f64::read(raw, base)).transpose();
        let mut price = Self::new(required("input")?, required("output")?);
        (price.cached_input, price.cache_write) = (optional("cached_input")?, optional("cache_write")?);
        Ok(price)
    }

    fn schema() -> Json {
        table_schema(PRICE_KEYS.map(|key| (key, f64::schema())))
    }
}

/// An `[mcp.NAME]` table. It is saved with the run, so a secret is in it only as `${VARIABLE}`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mcp {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    roles: Option<Vec<Role>>,
}

impl Mcp {
    /// The program that it starts, unless it is remote.
    pub(crate) fn program(&self, host: &Host) -> Option<String> {
        expand(self.command.first()?, host).ok()
    }

    /// The server, with each `${VARIABLE}` replaced by its value.
    pub(crate) fn server(&self, name: &str, host: &Host) -> Result<McpServer> {
        let expand = |text: &String| expand(text, host).map_err(|e| e.at(format!("[mcp.{name}]")));
        let mut words = self.command.iter().map(expand).collect::<Result<Vec<_>>>()?.into_iter();
        let mut server = match &self.url {
            Some(url) => McpServer::http(name, expand(url)?),
            None => McpServer::stdio(name, words.next().unwrap_or_default(), words),
        };
        for (variable, value) in self.env.iter().chain(&self.headers) {
            server = server.with_variable(variable, expand(value)?);
        }
        Ok(server.for_roles(Role::all().filter(|&role| self.serves(name, role))))
    }

    /// A desktop has input tools, so an auditor gets one only if `roles` says so.
    pub(crate) fn serves(&self, name: &str, role: Role) -> bool {
        match &self.roles {
            Some(roles) => roles.contains(&role),
            None => role.is_executor() || (role.is_auditor() && !names_a_desktop(name)),
        }
    }
}

/// Whether an MCP server of this name is a desktop: the built-in one, or a plugin.
pub(crate) fn names_a_desktop(name: &str) -> bool {
    matches!(name, "computer" | "codex-computer-use" | "open-computer-use" | "clawdcursor")
}

pub(super) fn expand(mut text: &str, host: &Host) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let unset = || Error::refused(format!("the variable {name} is not set")).with_hint("set it first");
        expanded.extend([before, host.var(name).ok_or_else(unset)?]);
        text = after;
    }
    Ok(expanded + text)
}

impl Value for Mcp {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        let table = raw.table(&["command", "args", "env", "url", "headers", "roles"])?;
        let is_remote = table.get("url").is_some();
        let foreign: &[_] = if is_remote { &["command", "args", "env"] } else { &["headers"] };
        if foreign.iter().any(|name| table.get(name).is_some()) {
            return Err(raw.fault("an MCP server has `command`, `args` and `env`, or `url` and `headers`"));
        }
        let mut mcp = Self::default();
        match (table.get("url"), table.get("args")) {
            (Some(url), _) => mcp.url = Some(url.text()?),
            // With `args`, the command is one path, spaces and all.
            (None, Some(args)) => {
                mcp.command.push(table.require("command")?.text()?);
                mcp.command.extend(args.items().iter().map(Raw::exact_text).collect::<Result<Vec<_>>>()?);
            }
            (None, None) => mcp.command = Words::read(table.require("command")?, base)?.0,
        }
        for (key, variables) in [("env", &mut mcp.env), ("headers", &mut mcp.headers)] {
            for (name, raw) in table.get(key).map_or(Ok(&[][..]), Raw::entries)? {
                let value = raw.exact_text()?;
                if Secrets::is_secret_name(name) && !value.is_empty() && !value.contains("${") {
                    return Err(raw
                        .fault(format!("{name} is a secret, and agents can read the config"))
                        .with_hint(r#"keep it in the environment, and write "${VARIABLE}" here"#));
                }
                variables.insert(name.clone(), value);
            }
        }
        if let Some(raw) = table.get("roles") {
            mcp.roles = Some(Vec::<Scope>::read(raw, base)?.into_iter().flat_map(Scope::roles).collect());
        }
        Ok(mcp)
    }

    fn schema() -> Json {
        let variables = BTreeMap::<String, String>::schema;
        table_schema([
            ("command", Words::schema()),
            ("args", Vec::<String>::schema()),
            ("env", variables()),
            ("url", String::schema()),
            ("headers", variables()),
            ("roles", Vec::<Scope>::schema()),
        ])
    }
}
