//! Giving frozen launches the checkout, where there is no overlay.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use lh_core::Cancel;
use lh_core::agent::Access;

use crate::checkout::{Checkout, Redirect, Relocation};
use crate::launch::{Purpose, Rights};
use crate::policy::{Places, Rule};
use crate::scratch::Scratch;
use crate::{Confine, Error, Freeze, Isolation, Sandbox, Settings, View};

/// The checkout, if one is needed and can be had. `isolation` is told.
pub(super) fn checkout(
    settings: &Settings,
    places: &Places,
    scratch: &Arc<Scratch>,
    isolation: &mut Isolation,
) -> Option<Arc<Checkout>> {
    if !settings.checkout || isolation.freeze != Freeze::None {
        return None;
    }
    let checkout = Checkout::new(settings, places, scratch, isolation.confine == Confine::MountNamespace);
    let checkout = checkout.map_err(|why| isolation.fallbacks.push(format!("There is no checkout: {why}."))).ok()?;
    isolation.freeze = Freeze::Checkout;
    let policy = places.policy(&Access::frozen().into(), true);
    let around = policy.paths(Rule::Writable).find(|folder| places.root.starts_with(folder));
    if let Some(folder) = around.filter(|_| isolation.confine == Confine::Landlock) {
        isolation.fallbacks.push(format!("Landlock cannot close the workspace itself to checks, in {folder:?}."));
    }
    Some(checkout)
}

/// Ends a copy that nobody waits for any more.
struct Abandon(Cancel);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.request();
    }
}

impl Sandbox {
    /// Brings the checkout up to date on another thread, if launches with this access get one. The first time, that
    /// copies the workspace, which should count towards no time limit. Launches use it as it is while the view is held.
    pub async fn prepare(&self, access: &Access) -> Result<Option<View>, Error> {
        if !access.frozen || self.0.checkout.is_none() {
            return Ok(None);
        }
        let (sandbox, rights, waiting) = (self.clone(), access.clone().into(), Abandon(Cancel::default()));
        let cancel = waiting.0.clone();
        let view = tokio::task::spawn_blocking(move || sandbox.view(rights, Purpose::Check, &cancel)).await;
        view.map_err(|stopped| Error::io("make a checkout", io::Error::other(stopped)))?.map(Some)
    }

    /// A sandbox like this one, whose frozen launches get a checkout of their own in place of the overlay. This blocks.
    pub fn with_checkout(&self) -> Option<Self> {
        // Its checks must still be led away from the real folder.
        if let Some((outer, how)) = &self.0.origin {
            return outer.with_checkout()?.moved(how.clone()).ok();
        }
        let sandbox = Self::new(Settings { overlay: false, ..self.0.settings.clone() }).ok()?;
        sandbox.0.checkout.is_some().then_some(sandbox)
    }

    /// Has the next launch in the checkout find nothing that an earlier one built, but for Cargo's intermediate files.
    pub fn drop_output(&self) {
        self.0.checkout.iter().for_each(|checkout| checkout.drop_output());
    }

    /// `text` as a launch with this access must be told it: the workspace's paths become those of its checkout.
    ///
    /// This is done for a launch's arguments, variables and input, but not for an open input or for files.
    pub fn paths_for<'a>(&self, access: &Access, text: &'a str) -> Cow<'a, str> {
        self.told(self.relocation().filter(|_| access.frozen), text)
    }

    pub(super) fn told<'a>(&self, relocation: Option<&Relocation>, text: &'a str) -> Cow<'a, str> {
        let text =
            Redirect::in_order(&self.0.places.redirects).fold(Cow::from(text), |text, it| it.prose(&text).into());
        relocation.map(|relocation| Cow::Owned(relocation.prose(&text).into_owned())).unwrap_or(text)
    }

    /// `text` with the checkout's paths as the user knows them. This is done for what a launch prints.
    pub fn paths_for_user(&self, text: &str) -> String {
        let of_working = self.0.places.redirects.iter().rev().map(|redirect| &redirect.relocation);
        self.relocation().into_iter().chain(of_working).fold(text.into(), |text, it| it.restored(&text))
    }

    fn relocation(&self) -> Option<&Relocation> {
        self.0.checkout.as_ref()?.relocation()
    }

    pub(super) fn view(&self, mut rights: Rights, purpose: Purpose, cancel: &Cancel) -> Result<View, Error> {
        let (workdir, mut lease) = (self.0.places.ensure_workdir()?, None);
        if let Some(checkout) = &self.0.checkout {
            rights.is_shut_out = rights.access.frozen;
            if !rights.access.frozen {
                checkout.end_turn();
            } else if purpose != Purpose::Aside {
                let lease = lease.insert(checkout.lease(self.closes(&self.0.places.root, &rights), cancel)?);
                checkout.admit(&mut rights);
                if purpose != Purpose::Check {
                    lease.spoil_output();
                }
            }
        }
        let mut view = View::new(self.enclose(&rights)?, workdir.to_owned());
        view.lease = lease;
        Ok(view)
    }
}
