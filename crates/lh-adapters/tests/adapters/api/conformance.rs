//! The conformance suite, on each wire format.

use std::sync::Arc;

use camino::Utf8PathBuf;
use lh_adapters::conformance::{self, Behaviour, Subject};
use lh_core::agent::Agent;
use lh_mock_model::{MockModel, Request, Wire};

use super::{WIRES, agent, machine};
use crate::real::model_for;
use crate::support::Machine;

struct Api {
    machine: Machine,
    wire: Wire,
    model: Option<MockModel>,
}

impl Subject for Api {
    fn workspace(&self) -> Utf8PathBuf {
        self.machine.scratch.workspace()
    }

    fn agent(&mut self, behaviour: &Behaviour) -> Option<Arc<dyn Agent>> {
        Some(agent(&self.machine, self.model.insert(model_for(behaviour)?), self.wire))
    }

    fn received(&self) -> Option<String> {
        Some(self.model.as_ref()?.requests().iter().map(Request::prompt).collect())
    }
}

#[tokio::test]
async fn each_wire_format_conforms() {
    for wire in WIRES {
        let report = conformance::run(&mut Api { machine: machine(), wire, model: None }).await;
        assert!(report.is_complete(), "{wire:?}:\n{report}");
    }
}
