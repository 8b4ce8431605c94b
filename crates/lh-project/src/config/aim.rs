//! The three keys that together make the objective of a run.

use lh_core::check::Check;
use lh_core::score::{Direction, Objective};
use lh_core::settings::Settings;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Config;
use super::raw::Raw;
use super::value::{Base, Value};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub(super) struct Aim {
    pub(super) minimize: Option<Yardstick>,
    pub(super) maximize: Option<Yardstick>,
    pub(super) target: Option<Target>,
}

/// The command of a score.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Yardstick(String);

/// Unlike an amount, it can be negative.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Target(f64);

impl Value for Yardstick {
    const CAN_BE_NONE: bool = true;

    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        raw.text().map(Self)
    }
}

impl Value for Target {
    const CAN_BE_NONE: bool = true;

    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        let text = raw.text()?;
        text.parse().ok().filter(|target: &f64| target.is_finite()).map(Self).ok_or_else(|| {
            raw.fault(format!("{text:?} is not a finite number"))
                .with_hint("write it like 120, -0.5 or 1e6, in the unit that the command prints, and without that unit")
        })
    }

    fn schema() -> Json {
        json!({"type": ["number", "string"]})
    }
}

impl Aim {
    pub(super) fn of(settings: &Settings) -> Self {
        let objective = settings.objective.as_ref();
        let command =
            |direction| objective.filter(|it| it.direction == direction).map(|it| Yardstick(it.command.clone()));
        let target = objective.and_then(|objective| objective.target).map(Target);
        Self { minimize: command(Direction::Minimize), maximize: command(Direction::Maximize), target }
    }

    /// A source that gives one direction replaces the other of the sources below.
    pub(super) fn end_source(&mut self, given: &[&str]) {
        match (given.contains(&"minimize"), given.contains(&"maximize")) {
            (true, false) => self.maximize = None,
            (false, true) => self.minimize = None,
            _ => return,
        }
        if self.minimize.is_none() && self.maximize.is_none() && !given.contains(&"target") {
            self.target = None;
        }
    }
}

impl Config {
    /// The shell commands that the user gave the harness to run: the checks, and that of the score.
    pub(crate) fn shell_commands(&self) -> impl Iterator<Item = &str> {
        let checks = self.settings.checks.iter().flat_map(Check::shell_commands);
        checks.chain(self.settings.objective.iter().map(|objective| objective.command.as_str()))
    }

    /// Puts the keys together, once every source has been laid.
    pub(super) fn settle_objective(&mut self) -> Result<()> {
        let Aim { minimize, maximize, target } = self.aim.clone();
        self.settings.objective = match (minimize, maximize) {
            (Some(_), Some(_)) => {
                return Err(Error::refused("minimize and maximize are both set, and a run has one score")
                    .with_hint("keep one, and hold the other number with a --check"));
            }
            (Some(Yardstick(command)), None) => Some(Objective::new(Direction::Minimize, command)),
            (None, Some(Yardstick(command))) => Some(Objective::new(Direction::Maximize, command)),
            (None, None) if target.is_some() => {
                return Err(Error::refused("a target is set, but no score to reach it")
                    .with_hint("add --minimize CMD or --maximize CMD"));
            }
            (None, None) => None,
        };
        self.settings.objective.iter_mut().for_each(|objective| objective.target = target.map(|Target(it)| it));
        Ok(())
    }
}
