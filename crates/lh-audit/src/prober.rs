//! One run of one check: start its service, look, and end whatever was started.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lh_core::check::{Check, Probe, ProbeRequest, ProbeResult, Prober, Status};
use lh_core::text::{clip, one_line, printable};
use lh_core::{Cancel, async_trait};
use lh_sandbox::{Freeze, Output, Sandbox, View};
use parking_lot::Mutex;

use crate::files::Files;
use crate::probes::{self, Probed, unknown};
use crate::project::Step;
use crate::readers::broken;
use crate::reports::Reports;
use crate::service::Running;
use crate::shell::Shell;
use crate::warm::Builds;
use crate::{CustomProbe, ProbeContext, TestReader};

/// A build or a suite may use every core, and much memory, by itself.
const MOST_AT_ONCE: usize = 4;
const SUMMARY_BYTES: usize = 400;
const SERVICE_OUTPUT_BYTES: usize = 8 << 10;
/// How long a failed check waits to learn whether its service has just died.
const DEATH_WAIT: Duration = Duration::from_millis(100);

/// Runs every kind of check in one sandbox. Clones are cheap.
///
/// It needs a tokio runtime with I/O and time enabled.
#[derive(Clone, derive_more::Debug)]
pub struct Probes {
    sandbox: Sandbox,
    #[debug("{:?}", custom.keys())]
    custom: BTreeMap<String, Arc<dyn CustomProbe>>,
    #[debug(skip)]
    builds: Arc<Builds>,
    /// The checks that rename a folder, which an overlay refuses an ordinary user.
    #[debug(skip)]
    renamers: Arc<Mutex<Vec<Check>>>,
}

/// What a check has started. It outlives the check's future, so a timeout loses no output.
#[derive(Default)]
struct Started {
    service: Option<Running>,
    command: Option<Shell>,
    checkout: Option<View>,
    /// What its last run built, until a launch takes it.
    warm: Option<Output>,
}

impl Probes {
    /// The built-in probes, looking at the sandbox's working folder.
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, custom: BTreeMap::new(), builds: Arc::default(), renamers: Arc::default() }
    }

    /// Adds a probe for custom checks with this name, in place of any earlier one.
    #[must_use]
    pub fn with_custom(mut self, name: impl Into<String>, probe: impl CustomProbe + 'static) -> Self {
        self.custom.insert(name.into(), Arc::new(probe));
        self
    }

    /// The same probes in a new checkout, if one can be had.
    async fn in_a_checkout(&self) -> Option<Self> {
        let sandbox = self.sandbox.clone();
        let sandbox = tokio::task::spawn_blocking(move || sandbox.with_checkout()).await.ok()??;
        Some(Self { custom: self.custom.clone(), ..Self::new(sandbox) })
    }

    async fn probe_here(&self, request: &ProbeRequest, cancel: &Cancel) -> ProbeResult {
        let checkout = tokio::select! {
            biased;
            () = cancel.requested() => return unknown("cancelled"),
            checkout = self.checkout_for(request) => checkout,
        };
        let mut started = match checkout {
            Ok(checkout) => Started { checkout, ..Started::default() },
            Err(error) => return unknown(error.to_string()).with_output(error.hint().unwrap_or_default()),
        };
        let mut turn = self.builds.begin(request, &self.sandbox).await;
        started.warm = turn.output.take();
        let found = tokio::select! {
            biased;
            () = cancel.requested() => Some(Err(unknown("cancelled"))),
            found = self.run(request, &mut started) => Some(found),
            () = tokio::time::sleep(request.time_limit) => None,
        };
        let mut result = match found {
            Some(Ok(result) | Err(result)) => result,
            None => timed_out(request.time_limit, &started),
        };
        self.clean_up(&started, &mut result, cancel).await;
        crate::denial::excuse_write(&mut result, &self.sandbox, &request.access);
        crate::denial::excuse_rename(&mut result, &self.sandbox);
        if let Some(shell) = started.command.as_ref().or(started.service.as_ref().map(|service| &service.shell)) {
            result.warm = shell.process.view().is_warm();
            self.builds.end(turn, &request.check, shell.process.view(), &result, &self.sandbox).await;
        }
        if let (Probe::File { path, .. } | Probe::Json { path, .. }, None) =
            (&request.check.probe, &request.check.service)
        {
            result.depends_on.extend(Files::new(&self.sandbox, None).direct_name(path));
        }
        self.tell_of_checkout(&started, &mut result);
        result.summary = one_line(&printable(&result.summary), SUMMARY_BYTES);
        if let Some(reason) = self.offline_fault(&started).filter(|_| request.check.offline) {
            result.summary += &format!(" (not offline: {reason})");
        }
        result
    }

    /// A check that starts no program reads the workspace itself.
    async fn checkout_for(&self, request: &ProbeRequest) -> Result<Option<View>, lh_sandbox::Error> {
        let runs = matches!(
            request.check.probe,
            Probe::Command { .. } | Probe::TestReport { command: Some(_), .. } | Probe::Custom { .. }
        );
        if !runs && request.check.service.is_none() {
            return Ok(None);
        }
        if request.cold {
            self.sandbox.drop_output();
        }
        self.sandbox.prepare(&request.access).await
    }

    async fn run(&self, request: &ProbeRequest, started: &mut Started) -> Probed {
        let Some(service) = &request.check.service else {
            return self.look(request, started.checkout.clone(), None, &mut started.command, started.warm.take()).await;
        };
        let service =
            started.service.insert(Running::start(&self.sandbox, service, request, started.warm.take()).await?);
        service.ready(&self.sandbox).await?;

        let (view, network) = (service.shell.process.view(), service.private_network());
        let mut look = std::pin::pin!(self.look(request, Some(view), network, &mut started.command, None));
        let (found, exit) = tokio::select! {
            found = &mut look => (found, None),
            exit = service.ended() => (look.await, Some(exit)),
        };
        let mut result = found.unwrap_or_else(|result| result);
        let patience = if result.status == Status::Pass { Duration::ZERO } else { DEATH_WAIT };
        let exit = match exit {
            None => tokio::time::timeout(patience, service.ended()).await.ok(),
            known => known,
        };
        if let Some(exit) = exit.filter(|exit| !exit.success()) {
            result.status = Status::Fail;
            result.summary = format!("the service died ({exit}) during the check; {}", result.summary);
        }
        Ok(result)
    }

    async fn look(
        &self,
        request: &ProbeRequest,
        view: Option<View>,
        network: Option<View>,
        shell: &mut Option<Shell>,
        warm: Option<Output>,
    ) -> Probed {
        let context = ProbeContext { files: Files::new(&self.sandbox, view), request: request.clone() };
        let files = &context.files;
        match &request.check.probe {
            Probe::Command { command, .. } => run_command(command, &context, shell, warm).await,
            Probe::File { path, absent, contains, sha256, .. } => {
                probes::file::probe(files, path, *absent, contains.as_deref(), sha256.as_deref()).await
            }
            Probe::Json { path, pointer, equals, .. } => {
                probes::json::probe(files, path, pointer, equals.as_ref()).await
            }
            #[cfg(feature = "http")]
            Probe::Http { url, status, contains, .. } => {
                probes::http::probe(&self.sandbox, url, *status, contains.as_deref()).await
            }
            Probe::Port { port, .. } => probes::port::probe(*port, &self.sandbox, network.as_ref()).await,
            #[cfg(feature = "sqlite")]
            Probe::Sqlite { path, query, equals, .. } => {
                probes::sqlite::probe(files, path, query, equals.as_ref()).await
            }
            Probe::TestReport { path, command: None, .. } => probes::report::probe(files, path, None).await,
            Probe::TestReport { path, command: Some(command), .. } => {
                let earlier = probes::report::stamps(files, path)?;
                let ran = run_command(command, &context, shell, warm).await?;
                let files = Files::new(&self.sandbox, shell.as_ref().map(|shell| shell.process.view()));
                let report = probes::report::probe(&files, path, Some(earlier)).await;
                Ok(probes::report::with_command(report.unwrap_or_else(|result| result), ran))
            }
            Probe::Custom { name, args, .. } => match self.custom.get(name) {
                Some(probe) => Ok(probe.probe(args, &context).await),
                None => Err(unknown(format!("no custom probe is registered as {name:?}"))),
            },
            _ => Err(unknown("this build of lh-audit lacks the feature for this kind of check")),
        }
    }

    /// Ends every process of the check, and adds what they printed and changed.
    async fn clean_up(&self, started: &Started, result: &mut ProbeResult, cancel: &Cancel) {
        let service = started.service.as_ref().map(|service| &service.shell);
        let shells: Vec<_> = started.command.iter().chain(service).collect();
        for shell in &shells {
            if let Err(error) = shell.process.tree().stop(cancel).await {
                result.summary = format!("{}; {error}", result.summary);
            }
        }
        // A command shares the view of its service.
        if let Some(shell) = shells.first() {
            match shell.process.view().touched().await {
                Ok(touched) => result.touched = touched,
                Err(error) => result.summary = format!("{}; {error}", result.summary),
            }
        }
        if let Some(command) = &started.command {
            result.output.insert_str(0, &command.printed());
        }
        let printed = service.map(|service| service.printed()).unwrap_or_default();
        if result.status != Status::Pass && !printed.is_empty() {
            let gap = if result.output.is_empty() { "" } else { "\n" };
            result.output += &format!("{gap}[the service printed]\n{}", clip(&printed, SERVICE_OUTPUT_BYTES));
        }
    }

    /// Hides that a check ran in a checkout at another path, unless that is why it failed.
    fn tell_of_checkout(&self, started: &Started, result: &mut ProbeResult) {
        if started.checkout.is_none() {
            return;
        }
        if let Some(tests) = &mut result.tests {
            let named = std::mem::take(&mut tests.named).into_iter();
            tests.named = named.map(|(name, end)| (self.sandbox.paths_for_user(&name), end)).collect();
        }
        let mut shells = started.command.iter().chain(started.service.as_ref().map(|service| &service.shell));
        if result.status == Status::Fail && shells.any(|shell| shell.was_shut_out(&self.sandbox)) {
            result.summary += "; it ran in a checkout, and wrote to the workspace by a fixed path: \
                make that path relative, or run with --no-checkout";
            // Failed tests stay failed, whatever else went wrong.
            if result.tests.is_none() {
                result.status = Status::Unknown;
            }
        }
    }

    /// Why the programs of an offline check had the network after all.
    fn offline_fault(&self, started: &Started) -> Option<&'static str> {
        if !self.sandbox.isolation().offline {
            (started.command.is_some() || started.service.is_some())
                .then_some("this machine cannot cut the network off")
        } else {
            let is_online = started.service.as_ref().is_some_and(|service| !service.is_offline);
            is_online.then_some("the harness has to reach the service")
        }
    }
}

#[async_trait]
impl Prober for Probes {
    async fn probe(&self, request: &ProbeRequest, cancel: &Cancel) -> ProbeResult {
        let mut first = None;
        if !self.renamers.lock().contains(&request.check) {
            let result = self.probe_here(request, cancel).await;
            if !crate::denial::needs_checkout(&result, &self.sandbox) {
                return result;
            }
            first = Some(result);
        }
        match (self.in_a_checkout().await, first) {
            (Some(probes), first) => {
                self.renamers.lock().extend(first.map(|_| request.check.clone()));
                probes.probe_here(request, cancel).await
            }
            (None, Some(result)) => result,
            (None, None) => self.probe_here(request, cancel).await,
        }
    }

    async fn syntax_fault(&self, command: &str) -> Option<String> {
        let command = command.to_owned();
        tokio::task::spawn_blocking(move || crate::syntax_fault(&command)).await.ok()?
    }

    fn overlay(&self) -> bool {
        self.sandbox.isolation().freeze != Freeze::None
    }

    fn at_once(&self) -> usize {
        // Checks share a checkout, and with it their build folders.
        let has_overlays = self.sandbox.isolation().freeze == Freeze::Overlay;
        std::thread::available_parallelism().ok().filter(|_| has_overlays).map_or(1, usize::from).min(MOST_AT_ONCE)
    }
}

async fn run_command(command: &str, context: &ProbeContext, slot: &mut Option<Shell>, warm: Option<Output>) -> Probed {
    let steps = Step::all_of(command, context.sandbox());
    let only = Step::only(&steps);
    let mut reports = Reports::expect(&steps, &context.files);
    let mut launch = context.confine(Shell::launch(command, &context.request).warm(warm));
    // In a service's view it has the service's rights, and a report of the user's own must stay as it is set up.
    if matches!(context.request.check.probe, Probe::Command { .. }) && context.files.view.is_none() {
        launch = reports.ask(only, context.sandbox(), launch);
    }
    let shell = slot.insert(Shell::start(context.sandbox(), command, launch)?);
    let mut tests = TestReader::new();
    let exit = shell.wait(|bytes| tests.push(bytes)).await;
    let mut result = shell.judge(exit, context.sandbox());
    result.streams = context.request.streams_apart.then(|| shell.streams());
    let reported = reports.read(&Files::new(context.sandbox(), Some(shell.process.view())), exit.success()).await;
    result.tests = tests.finish_with(reported, exit.success() && only.is_some_and(Step::starts_unmarked));
    // A pipe hides the runner's exit code.
    if result.tests.is_none() && exit.success() && steps.iter().any(|step| step.runner().is_some()) {
        result.tests = broken::failure(&shell.printed());
    }
    if result.status == Status::Unknown { Err(result) } else { Ok(result) }
}

fn timed_out(limit: Duration, started: &Started) -> ProbeResult {
    let seconds = limit.as_millis() as f64 / 1000.0;
    match started.service.as_ref().filter(|service| !service.is_ready) {
        Some(service) => {
            unknown(format!("timed out after {seconds} s: the service did not listen on port {}", service.port))
        }
        None => unknown(format!("timed out after {seconds} s")),
    }
}
