//! The flags of `worker`, and those that `--temporal` adds to `batch`.

use std::time::Duration;

use camino::Utf8PathBuf;
use lh_project::units;

const HEADING: &str = "Temporal";
/// A shorter silence is no sign of anything.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(3);

const WORKER_HELP: &str = "\
The runs root and the workspaces must be on storage that all workers share, at the same paths.
Agents find their keys and logins in the worker's environment. TEMPORAL_API_KEY holds a key for Temporal.
The first Ctrl-C lets the rounds in hand finish. A second abandons them to other workers.

Examples:
  lh-harness worker --temporal 127.0.0.1:7233 --runs-root /shared/runs --slots 8";

#[derive(Debug, clap::Args)]
#[command(after_help = WORKER_HELP)]
pub(crate) struct WorkerArgs {
    /// The Temporal server, as HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    pub(super) temporal: String,
    /// The shared folder that holds the runs
    #[arg(long, value_name = "DIR")]
    pub(super) runs_root: Utf8PathBuf,
    /// How many runs it works on at once
    #[arg(long, visible_alias = "jobs", value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) slots: u16,
    /// Its name in journals and in Temporal [default: its process id and host]
    #[arg(long, value_name = "NAME")]
    pub(super) name: Option<String>,
    #[command(flatten)]
    pub(super) access: Access,
}

#[derive(Debug, clap::Args)]
pub(crate) struct BatchFlags {
    /// Give the tasks to the workers of this Temporal server, as HOST:PORT. It needs --runs-root
    #[arg(long, value_name = "ADDRESS", help_heading = HEADING, conflicts_with_all = ["jobs", "total_cost", "total_tokens"])]
    pub(crate) temporal: Option<String>,
    /// How long a worker may be silent before another takes its runs over
    #[arg(long, value_name = "TIME", help_heading = HEADING, requires = "temporal", default_value = "60s", value_parser = timeout)]
    pub(super) worker_timeout: Duration,
    /// Stop every task that the workers have, and start none
    #[arg(long, help_heading = HEADING, requires = "temporal", conflicts_with = "dry_run")]
    pub(super) stop: bool,
    #[command(flatten)]
    pub(super) access: Access,
}

/// Where in Temporal the work is, and how to be let in.
#[derive(Debug, clap::Args)]
pub(super) struct Access {
    /// The queue on which batches and workers meet
    #[arg(long, value_name = "NAME", help_heading = HEADING, requires = "temporal", default_value = "lh-harness", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) task_queue: String,
    /// The namespace [default: $TEMPORAL_NAMESPACE, or default]
    #[arg(long, value_name = "NAME", help_heading = HEADING, requires = "temporal")]
    temporal_namespace: Option<String>,
    /// Use TLS. A key in TEMPORAL_API_KEY, and each flag below, does so too
    #[arg(long, help_heading = HEADING, requires = "temporal")]
    temporal_tls: bool,
    /// The authority to trust instead of the system's, as PEM
    #[arg(long, value_name = "FILE", help_heading = HEADING, requires = "temporal")]
    temporal_tls_ca: Option<Utf8PathBuf>,
    /// This side's certificate, as PEM
    #[arg(long, value_name = "FILE", help_heading = HEADING, requires_all = ["temporal", "temporal_tls_key"])]
    temporal_tls_cert: Option<Utf8PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE", help_heading = HEADING, requires = "temporal_tls_cert")]
    temporal_tls_key: Option<Utf8PathBuf>,
    /// The name in the server's certificate, if it is not the host's
    #[arg(long, value_name = "NAME", help_heading = HEADING, requires = "temporal")]
    temporal_tls_server_name: Option<String>,
}

fn timeout(text: &str) -> Result<Duration, String> {
    let time = units::duration(text)?;
    if time < SHORTEST_TIMEOUT {
        Err(format!("give at least {}", units::show_duration(SHORTEST_TIMEOUT)))
    } else {
        Ok(time)
    }
}

#[cfg(feature = "temporal")]
pub(super) use self::connecting::API_KEY;

#[cfg(feature = "temporal")]
mod connecting {
    use camino::Utf8PathBuf;
    use lh_project::{Host, text};
    use lh_temporal::{Cluster, Endpoint, Tls};

    use super::Access;
    use crate::error::{Error, Result};

    /// It has no flag, since any user of a machine can read a process's arguments.
    pub(in crate::fleet) const API_KEY: &str = "TEMPORAL_API_KEY";

    impl Access {
        pub(in crate::fleet) async fn connect(&self, address: &str, host: &Host) -> Result<Cluster> {
            let pem = |file: &Option<Utf8PathBuf>| file.as_ref().map(|file| read_pem(&host.path(file))).transpose();
            let mut tls = Tls::default();
            tls.authority = pem(&self.temporal_tls_ca)?;
            tls.identity = pem(&self.temporal_tls_cert)?.zip(pem(&self.temporal_tls_key)?);
            tls.server_name.clone_from(&self.temporal_tls_server_name);
            let is_given = tls.authority.is_some() || tls.identity.is_some() || tls.server_name.is_some();

            let mut endpoint = Endpoint::new(address);
            endpoint.tls = (self.temporal_tls || is_given).then_some(tls);
            endpoint.api_key = host.var(API_KEY).map(|key| key.trim().into());
            if let Some(namespace) = self.temporal_namespace.as_deref().or(host.var("TEMPORAL_NAMESPACE")) {
                endpoint.namespace = namespace.trim().into();
            }
            Cluster::connect(&endpoint).await.map_err(|error| Error::refused(&error).with_hint_if(error.hint()))
        }
    }

    fn read_pem(file: &Utf8PathBuf) -> Result<Vec<u8>> {
        let pem = text::read(file, text::CONFIG_LIMIT)?;
        if !pem.contains("-----BEGIN ") {
            return Err(Error::refused(format!("{file} holds no certificate or key in PEM form"))
                .with_hint("`openssl x509 -inform der` converts a binary certificate"));
        }
        Ok(pem.into_bytes())
    }
}
