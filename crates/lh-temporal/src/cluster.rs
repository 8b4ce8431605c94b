//! A connection to Temporal, and what is done over it.

use std::sync::Arc;
use std::time::Duration;

use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions, Url, WorkflowSignalOptions,
    WorkflowStartOptions,
};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::runtime::{PollerBehavior, RuntimeOptions};
use temporalio_sdk::{Runtime, WorkerOptions};

use crate::batch::BatchWorkflow;
use crate::run::RunWorkflow;
use crate::slice::Slices;
use crate::{Batch, Error, Job, Slicer};

const DEFAULT_PORT: u16 = 7233;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Workflow tasks take microseconds, and use no slot.
const WORKFLOW_TASKS: usize = 100;
/// Each poll that a frozen worker has open can swallow a slice, until its timeout.
const OPEN_POLLS: usize = 2;
/// How long a workflow waits for the worker that has it in memory, which may be dead.
const STICKINESS: Duration = Duration::from_secs(2);

/// Where Temporal is, and how to be let in.
#[derive(Clone, derive_more::Debug)]
#[non_exhaustive]
pub struct Endpoint {
    /// `HOST:PORT`. With `https://` before it TLS is used, and with `http://` it is not.
    pub address: String,
    /// The default is `default`.
    pub namespace: String,
    /// It turns TLS on.
    #[debug(skip)]
    pub api_key: Option<String>,
    /// TLS, if it is wanted.
    pub tls: Option<Tls>,
}

/// TLS settings. The default trusts the system's authorities, and shows no certificate.
#[derive(Clone, Default, derive_more::Debug)]
#[non_exhaustive]
pub struct Tls {
    /// The authority to trust instead, as PEM.
    #[debug(skip)]
    pub authority: Option<Vec<u8>>,
    /// This side's certificate and its private key, as PEM.
    #[debug(skip)]
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// The name in the server's certificate, if it is not the host's.
    pub server_name: Option<String>,
}

impl Endpoint {
    /// The default namespace at `address`, with no credentials.
    pub fn new(address: impl Into<String>) -> Self {
        Self { address: address.into(), namespace: "default".into(), api_key: None, tls: None }
    }

    fn url(&self) -> Result<Url, Error> {
        let (address, invalid) = (self.address.trim().trim_end_matches('/'), || Error::address(&self.address));
        let usual = if self.tls.is_some() || self.api_key.is_some() { "https" } else { "http" };
        let (scheme, host) = address.split_once("://").unwrap_or((usual, address));
        let is_scheme = scheme == "https" || (scheme == "http" && self.tls.is_none());
        if !is_scheme || host.contains(['/', '@', '?', '#']) || host.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid());
        }
        let has_port = host.rsplit_once(':').is_some_and(|(_, end)| !end.ends_with(']'));
        let port = if has_port { String::new() } else { format!(":{DEFAULT_PORT}") };
        format!("{scheme}://{host}{port}").parse().map_err(|_| invalid())
    }
}

impl Tls {
    fn into_options(self) -> TlsOptions {
        let identity = |(cert, key)| ClientTlsOptions::builder().client_cert(cert).client_private_key(key).build();
        TlsOptions::builder()
            .maybe_server_root_ca_cert(self.authority)
            .maybe_client_tls_options(self.identity.map(identity))
            .maybe_domain(self.server_name)
            .build()
    }
}

/// One machine's share of the work.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Worker {
    /// Its name in Temporal.
    pub name: String,
    /// The task queue that it serves.
    pub queue: String,
    /// How many slices it drives at once.
    pub slots: usize,
}

impl Worker {
    /// A worker with one slot.
    pub fn new(name: impl Into<String>, queue: impl Into<String>) -> Self {
        Self { name: name.into(), queue: queue.into(), slots: 1 }
    }
}

/// A connection to one namespace. It outlasts a restart of the server.
#[derive(Clone, derive_more::Debug)]
pub struct Cluster(#[debug(skip)] Client);

impl Cluster {
    /// Connects. It needs a tokio runtime.
    pub async fn connect(endpoint: &Endpoint) -> Result<Self, Error> {
        let url = endpoint.url()?;
        let unreachable = |error: &(dyn std::error::Error + 'static)| Error::connect(&endpoint.address, error);
        let tls = (url.scheme() == "https").then(|| endpoint.tls.clone().unwrap_or_default().into_options());
        let options = ConnectionOptions::new(url)
            .maybe_tls_options(tls)
            .maybe_api_key(endpoint.api_key.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .build();
        let connected = tokio::time::timeout(2 * CONNECT_TIMEOUT, Connection::connect(options)).await;
        let connection = connected.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))?;
        let client = Client::new(connection, ClientOptions::new(&endpoint.namespace).build());
        Ok(Self(client.map_err(|error| unreachable(&error))?))
    }

    /// Starts the workflow of a batch on a task queue. From then on it needs nothing of this process.
    pub async fn submit(&self, queue: &str, batch: Batch) -> Result<(), Error> {
        let options = WorkflowStartOptions::new(queue, batch.workflow_id()).build();
        let started = self.0.start_workflow(BatchWorkflow::run, batch, options).await;
        started.map(drop).map_err(|error| Error::request("start the batch", &error))
    }

    /// Signals that a job's run has a letter. A job that has not begun, or is over, needs no signal.
    pub async fn wake(&self, job: &Job) -> Result<(), Error> {
        let workflow = self.0.get_workflow_handle::<RunWorkflow>(job.workflow_id());
        match workflow.signal(RunWorkflow::letter, (), WorkflowSignalOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(Error::request("signal a run", &error)),
        }
    }

    /// Drives slices until `closing` resolves, and then finishes those that it has begun.
    pub async fn serve(
        &self,
        worker: &Worker,
        slicer: Arc<dyn Slicer>,
        closing: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let failed = |error: &(dyn std::error::Error + 'static)| Error::request("keep a worker", error);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(worker.slots))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&worker.queue)
            .client_identity_override(worker.name.clone())
            // The default is a checksum of the whole program, which takes a while.
            .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
            .tuner(tuner.build())
            .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(OPEN_POLLS))
            .sticky_queue_schedule_to_start_timeout(STICKINESS)
            // The activity paces its own heartbeats, and the default would hold them until the last moment.
            .max_heartbeat_throttle_interval(Duration::from_millis(100))
            .register_activities(Slices(slicer))
            .register_workflow::<BatchWorkflow>()
            .and_then(|options| options.register_workflow::<RunWorkflow>())
            .map_err(|error| failed(&error))?;

        let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|error| failed(&error))?;
        let mut worker =
            temporalio_sdk::Worker::new(&runtime, self.0.clone(), options.build()).map_err(|error| failed(&error))?;
        let close = worker.shutdown_handle();
        let mut serving = std::pin::pin!(worker.run());
        let served = tokio::select! {
            served = &mut serving => served,
            () = closing => {
                close();
                serving.await
            }
        };
        served.map_err(|error| failed(&error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_its_port_and_a_key_turns_tls_on() {
        let url = |address: &str, api_key: Option<&str>| {
            Endpoint { api_key: api_key.map(Into::into), ..Endpoint::new(address) }.url().ok().map(String::from)
        };
        for (address, key, expected) in [
            ("127.0.0.1:7000", None, "http://127.0.0.1:7000/"),
            (" temporal.example ", None, "http://temporal.example:7233/"),
            ("[::1]", None, "http://[::1]:7233/"),
            ("https://temporal.example:443/", None, "https://temporal.example/"),
            ("temporal.example:7233", Some("key"), "https://temporal.example:7233/"),
            ("http://localhost:7233", Some("key"), "http://localhost:7233/"),
        ] {
            assert_eq!(url(address, key).as_deref(), Some(expected));
        }
        for address in ["", "7233", "host:port", "grpc://host:1", "host:1/namespace", "a b:1"] {
            assert_eq!(url(address, None), None, "{address}");
        }
    }
}
