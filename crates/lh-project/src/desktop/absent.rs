//! What stands for the screen and the browser in a build without the `desktop` feature.

use std::sync::Arc;

use lh_core::HarnessBuilder;
use lh_core::agent::Agent;
use lh_core::settings::Environment;
use lh_store::Root;

use crate::config::{Config, DisplayChoice};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::site::Site;

pub(crate) struct Screen;

impl Screen {
    pub(crate) async fn open(choice: DisplayChoice, _: &Host, _: &Root) -> Result<Self> {
        match choice {
            DisplayChoice::Virtual => Err(Error::refused("this program cannot start a virtual screen")
                .with_hint("build it with the `desktop` feature of lh-project, or set `display` to auto")),
            DisplayChoice::Auto | DisplayChoice::None => Ok(Self),
        }
    }

    pub(crate) fn surround(&self, host: &Host) -> Host {
        host.clone()
    }

    pub(crate) fn notice(&self) -> Option<Notice> {
        None
    }

    pub(crate) fn equip(
        &self,
        builder: HarnessBuilder,
        environment: Environment,
        _: &Host,
        _: &Config,
        _: &Site<'_>,
    ) -> HarnessBuilder {
        builder.environment(environment)
    }

    pub(crate) fn wrap(&self, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        agent
    }

    pub(crate) async fn close(self) -> Option<Notice> {
        None
    }
}

#[cfg(feature = "web")]
pub(crate) fn watch(_: &lh_store::Run) -> Option<Vec<u8>> {
    None
}
