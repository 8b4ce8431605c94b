//! Who plays each role: what the user named for which roles, and what each role inherits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lh_adapters::Backend;
use lh_core::agent::Role;
use lh_core::settings::{self, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::raw::{Data, Raw, choose};
use super::value::{Base, Value, table_schema};
use crate::error::{Error, Result};

/// A role, or a group of roles, that a setting can be given for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    Run,
    Executor,
    Auditor,
    #[serde(untagged)]
    Role(Role),
}

impl Scope {
    /// Every scope below [`Scope::Run`].
    pub(super) fn named() -> impl Iterator<Item = Self> {
        [Self::Executor, Self::Auditor].into_iter().chain(Role::all().map(Self::Role))
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Executor => "executor",
            Self::Auditor => "auditor",
            Self::Role(role) => role.as_str(),
        }
    }

    pub(super) fn roles(self) -> impl Iterator<Item = Role> {
        Role::all().filter(move |role| match self {
            Self::Run => true,
            Self::Executor => role.is_executor(),
            Self::Auditor => role.is_auditor(),
            Self::Role(only) => *role == only,
        })
    }

    /// This scope, and then those that it falls back to.
    pub(super) fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |scope| match scope {
            Self::Run => None,
            Self::Role(Role::FinalResponse) => Some(Self::Role(Role::Manager)),
            Self::Role(role) if role.is_executor() => Some(Self::Executor),
            Self::Role(role) if role.is_auditor() => Some(Self::Auditor),
            _ => Some(Self::Run),
        })
    }

    /// The config key of one of this scope's settings.
    pub(super) fn key(self, setting: &str) -> String {
        match (self, setting) {
            (Self::Run, _) => setting.to_owned(),
            (_, "timeout") => format!("timeouts.{}", self.as_str()),
            _ => format!("roles.{}.{setting}", self.as_str()),
        }
    }
}

impl Value for Scope {
    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        let names: Vec<_> = Self::named().map(Self::as_str).collect();
        let name = choose("role", &raw.text()?, &names).map_err(|error| error.at(&raw.origin))?;
        Ok(Self::named().find(|scope| scope.as_str() == name).unwrap_or(Self::Run))
    }

    fn schema() -> Json {
        json!({"enum": Self::named().collect::<Vec<_>>()})
    }
}

/// A value that makes sense to one agent only, such as a model's name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pinned<T> {
    value: T,
    /// The agent of its scope when it was given. It does not follow a later change of agent.
    agent: Option<Backend>,
}

impl<T> Pinned<T> {
    fn of(&self, agent: Option<Backend>) -> Option<&T> {
        (self.agent == agent).then_some(&self.value)
    }
}

impl<T: Value> Value for Pinned<T> {
    const CAN_BE_NONE: bool = T::CAN_BE_NONE;

    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        Ok(Self { value: T::read(raw, base)?, agent: None })
    }

    fn show(&self) -> Json {
        self.value.show()
    }

    fn schema() -> Json {
        T::schema()
    }
}

/// A further player of a role: `AGENT`, `AGENT:MODEL`, `:MODEL` on the role's own agent, or a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Player {
    agent: Option<Backend>,
    model: Option<String>,
    reasoning_effort: Option<String>,
}

impl Player {
    fn backend(&self, usual: Option<Backend>) -> settings::Backend {
        let mut backend = settings::Backend::new(self.agent.or(usual).map_or("", Backend::as_str));
        (backend.model, backend.effort) = (self.model.clone(), self.reasoning_effort.clone());
        backend
    }
}

impl Value for Player {
    const CAN_BE_NONE: bool = true;

    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        if let Data::Table(_) = raw.data {
            let table = raw.table(&["agent", "model", "reasoning_effort"])?;
            let text = |name| table.get(name).map(Raw::text).transpose();
            let agent = table.get("agent").map(|raw| Backend::read(raw, base)).transpose()?;
            return Ok(Self { agent, model: text("model")?, reasoning_effort: text("reasoning_effort")? });
        }
        let text = raw.text()?;
        let (agent, model) = text.split_once(':').unwrap_or((&text, ""));
        let [agent, model] = [agent, model].map(|part| Some(part.trim()).filter(|p| !p.is_empty()));
        let agent = agent.map(str::parse).transpose().map_err(|error: lh_adapters::Error| {
            let agents = error.hint().unwrap_or_default();
            let hint = format!("write AGENT, AGENT:MODEL, or :MODEL for the same agent; {agents}");
            Error::refused(&error).at(&raw.origin).with_hint(hint)
        })?;
        Ok(Self { agent, model: model.map(From::from), reasoning_effort: None })
    }

    fn show(&self) -> Json {
        let agent = self.agent.map_or("", Backend::as_str);
        match (&self.model, &self.reasoning_effort) {
            (_, Some(_)) => json!(self),
            (Some(model), None) => json!(format!("{agent}:{model}")),
            (None, None) => json!(agent),
        }
    }

    fn schema() -> Json {
        let texts = ["model", "reasoning_effort"].map(|key| (key, String::schema()));
        let table = table_schema(texts.into_iter().chain([("agent", Backend::schema())]));
        json!({"anyOf": [String::schema(), table]})
    }
}

/// What was named for one scope.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    pub(super) agent: Option<Backend>,
    pub(super) model: Option<Pinned<String>>,
    pub(super) effort: Option<Pinned<String>>,
    pub(super) fallback: Option<Pinned<Player>>,
    pub(super) escalate: Option<Pinned<Player>>,
    pub(super) timeout: Option<Duration>,
}

/// What one role inherits, each with the scope that it comes from.
pub(super) struct Part<'a> {
    pub(super) agent: Option<(Scope, &'a Backend)>,
    pub(super) model: Option<(Scope, &'a String)>,
    pub(super) effort: Option<(Scope, &'a String)>,
    pub(super) fallback: Option<(Scope, &'a Player)>,
    pub(super) escalate: Option<(Scope, &'a Player)>,
    pub(super) timeout: Option<(Scope, &'a Duration)>,
}

/// Everything that was named, by scope.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cast {
    choices: BTreeMap<Scope, Choice>,
    pub(super) second_auditor: Option<Player>,
}

impl Cast {
    pub(super) fn choice(&mut self, scope: Scope) -> &mut Choice {
        self.choices.entry(scope).or_default()
    }

    /// Whether every role has an agent.
    pub(crate) fn is_complete(&self) -> bool {
        Role::all().all(|role| self.agent(Scope::Role(role)).is_some())
    }

    /// The agent of the run as a whole, or else the executor's.
    pub(crate) fn main_agent(&self) -> Option<Backend> {
        self.agent(Scope::Run).or(self.agent(Scope::Role(Role::CliExecutor)))
    }

    /// The model of the run as a whole, or else the executor's.
    pub(crate) fn main_model(&self) -> Option<&String> {
        let of = |scope| self.choices.get(&scope)?.model.as_ref()?.of(self.main_agent());
        of(Scope::Run).or(self.part(Role::CliExecutor).model.map(|(_, model)| model))
    }

    /// Every agent that is named: for a role, as a stand-in, or as the second auditor.
    pub(super) fn agents(&self) -> BTreeSet<Backend> {
        let stand_ins = self.choices.values().flat_map(|choice| [&choice.fallback, &choice.escalate]).flatten();
        let players = stand_ins.map(|pinned| &pinned.value).chain(&self.second_auditor).map(|player| player.agent);
        Role::all().map(|role| self.agent(Scope::Role(role))).chain(players).flatten().collect()
    }

    /// Leaves every role with no agent.
    pub(super) fn vacate(&mut self) {
        self.choices.values_mut().for_each(|choice| choice.agent = None);
    }

    /// Drops what earlier sources named for a few roles, where a key that `is_fresh` now speaks for them too.
    pub(super) fn overrule(&mut self, is_fresh: impl Fn(&str) -> bool) {
        let overruler = |scope: Scope, setting: &str| {
            let mut groups = scope.lineage().skip(1).filter(|above| !matches!(above, Scope::Role(_)));
            groups.find(|group| is_fresh(&group.key(setting))).filter(|_| !is_fresh(&scope.key(setting)))
        };
        for (scope, choice) in &mut self.choices {
            choice.agent.take_if(|_| overruler(*scope, "agent").is_some());
            choice.timeout.take_if(|_| overruler(*scope, "timeout").is_some());
        }
        let cast = self.clone();
        for (scope, choice) in &mut self.choices {
            // A model does not reach the roles of another agent, so they keep their own.
            let is_reached =
                |setting| overruler(*scope, setting).is_some_and(|by| cast.agent(by) == cast.agent(*scope));
            choice.model.take_if(|_| is_reached("model"));
            choice.effort.take_if(|_| is_reached("reasoning_effort"));
            choice.fallback.take_if(|_| is_reached("fallback"));
            choice.escalate.take_if(|_| is_reached("escalate"));
        }
    }

    /// Ties a second auditor that names only a model to the agent that the auditor has now.
    pub(super) fn pin_second_auditor(&mut self) {
        let auditor = self.agent(Scope::Role(Role::CliAuditor));
        self.second_auditor.iter_mut().for_each(|second| second.agent = second.agent.or(auditor));
    }

    /// Ties each model that is not yet tied to the agent that its scope has now.
    pub(super) fn pin(&mut self) {
        let agents: Vec<_> = self.choices.keys().map(|scope| self.agent(*scope)).collect();
        for (choice, agent) in self.choices.values_mut().zip(agents) {
            let names = [&mut choice.model, &mut choice.effort].into_iter().flatten();
            let players = [&mut choice.fallback, &mut choice.escalate].into_iter().flatten();
            for pin in names.map(|name| &mut name.agent).chain(players.map(|p| &mut p.agent)) {
                *pin = pin.or(agent);
            }
        }
    }

    pub(super) fn part(&self, role: Role) -> Part<'_> {
        fn player(pinned: &Pinned<Player>, agent: Option<Backend>) -> Option<&Player> {
            pinned.of(agent).or(pinned.value.agent.map(|_| &pinned.value))
        }
        let scope = Scope::Role(role);
        let agent = self.agent(scope);
        Part {
            agent: self.find(scope, |choice| choice.agent.as_ref()),
            model: self.find(scope, |choice| choice.model.as_ref()?.of(agent)),
            effort: self.find(scope, |choice| choice.effort.as_ref()?.of(agent)),
            fallback: self.find(scope, |choice| player(choice.fallback.as_ref()?, agent)),
            escalate: self.find(scope, |choice| player(choice.escalate.as_ref()?, agent)),
            timeout: self.find(scope, |choice| choice.timeout.as_ref()),
        }
    }

    /// Writes each role's backends and time limit into `settings`.
    pub(super) fn assign(&self, settings: &mut Settings) {
        for role in Role::all() {
            let (part, agent) = (self.part(role), self.agent(Scope::Role(role)));
            let text = |found: Option<(_, &String)>| found.map(|(_, text)| text.clone());
            let usual = Player { agent, model: text(part.model), reasoning_effort: text(part.effort) };
            let usual = usual.backend(None);
            let other = |found: Option<(_, &Player)>| {
                found.map(|(_, player)| player.backend(agent)).filter(|other| *other != usual)
            };
            let assigned = settings.role_mut(role);
            (assigned.fallback, assigned.escalate) = (other(part.fallback), other(part.escalate));
            assigned.limits.total = part.timeout.map_or(assigned.limits.total, |(_, limit)| *limit);
            assigned.backend = usual;
        }
        let writer = self.choices.get(&Scope::Role(Role::FinalResponse));
        settings.reply_writer =
            writer.is_some_and(|it| it.agent.is_some() || it.model.is_some() || it.effort.is_some());
        let auditor = self.agent(Scope::Role(Role::CliAuditor));
        settings.second_auditor = self.second_auditor.as_ref().map(|second| second.backend(auditor));
    }

    fn agent(&self, scope: Scope) -> Option<Backend> {
        self.find(scope, |choice| choice.agent).map(|(_, agent)| agent)
    }

    fn find<'a, T>(&'a self, scope: Scope, pick: impl Fn(&'a Choice) -> Option<T>) -> Option<(Scope, T)> {
        scope.lineage().find_map(|scope| Some((scope, pick(self.choices.get(&scope)?)?)))
    }
}
