//! Linux: namespaces with an overlay, or else Landlock.

mod detect;
mod family;
mod helper;
mod mounts;
mod namespaces;
mod output;
mod overlay;
mod privileges;
mod reserved;
mod rules;
mod ssh;

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use lh_core::workspace::WorkPath;

pub(super) use self::family::{Family, kill_strays, tree_name};
pub(crate) use self::family::{is_member, members};
use self::mounts::Mounts;
use self::namespaces::{Namespaces, UserNamespace};
pub(crate) use self::output::Output;
use self::overlay::{Attributes, Overlay};
use self::reserved::Reservations;
use self::rules::Rules;
use self::ssh::Ssh;
use crate::Error;
use crate::launch::Rights;
use crate::policy::{Places, Rule};
use crate::scratch::Scratch;

#[derive(Debug)]
pub(crate) enum Mechanism {
    Namespaces(Abilities),
    Landlock,
    None,
}

/// What can be done with namespaces here.
#[derive(Debug, Clone)]
pub(crate) struct Abilities {
    /// Root needs none. Executors share it, since `lsof` and `fuser` see no further than their own.
    user: Option<Arc<UserNamespace>>,
    /// It is needed only in a user namespace.
    ssh: Option<Arc<Ssh>>,
    overlay: Option<Attributes>,
    offline: bool,
    reserved: Arc<Reservations>,
}

impl Mechanism {
    pub(crate) fn enclose(&self, places: &Places, rights: &Rights, scratch: &Arc<Scratch>) -> Result<Enclosure, Error> {
        let (confined, frozen) = (rights.access.confined, rights.access.frozen);
        let mut enclosure = Enclosure::default();
        (enclosure.frozen, enclosure.scratch) = (frozen, Arc::downgrade(scratch));
        match self {
            Self::Namespaces(abilities) => {
                (enclosure.namespaces, enclosure.overlay) = abilities.build(places, rights, scratch)?;
                enclosure.ssh =
                    abilities.ssh.as_ref().filter(|_| enclosure.namespaces.is_some()).map(|ssh| ssh.programs());
                enclosure.confined = confined;
            }
            Self::Landlock if confined => {
                enclosure.rules = Some(Rules::new(&places.policy(rights, false))?);
                enclosure.confined = true;
            }
            Self::Landlock | Self::None => {}
        }
        Ok(enclosure)
    }
}

impl Abilities {
    fn build(
        &self,
        places: &Places,
        rights: &Rights,
        scratch: &Arc<Scratch>,
    ) -> Result<(Option<Namespaces>, Option<Overlay>), Error> {
        let (root, access) = (places.root.as_path(), &rights.access);
        let attributes = self.overlay.filter(|_| access.frozen);
        let offline = self.offline && rights.offline;
        // In any namespace an ordinary user would lose sudo, and root's mounts would go unseen.
        if !access.confined && attributes.is_none() && !offline && !rights.is_shut_out && places.redirects.is_empty() {
            return Ok((None, None));
        }

        let warm = rights.warm.as_ref().map(|output| &*output.0);
        let layers = attributes.map(|_| overlay::make_layers(root, scratch, warm)).transpose()?;
        let mut policy = places.policy(rights, attributes.is_some());
        if (attributes.is_some() || rights.is_shut_out) && policy.rule_for(root) != Rule::Overlay {
            let cause = io::Error::other("it was moved, or replaced by a link");
            return Err(Error::io(format_args!("freeze the workspace {root:?}"), cause));
        }
        self.reserved.make(&mut policy, root)?;
        let folder = layers.as_ref().map(|(layers, _)| layers.path().as_std_path());
        let mut mounts = Mounts::new(&policy, root, folder.zip(attributes));
        rights.mount.iter().for_each(|checkout| mounts.swap(&policy, root, checkout));
        for (source, path) in self.ssh.iter().flat_map(|ssh| ssh.covers(places)) {
            mounts.cover(&policy, &source, &path);
        }
        places
            .redirects
            .iter()
            .filter(|it| it.is_mounted)
            .for_each(|redirect| mounts.redirect(&policy, root, redirect));
        let user = match &self.user {
            // From the executors' own, `/proc/PID/root` of a leftover would lead around the overlay.
            Some(_) if access.frozen => Some(Arc::new(UserNamespace::new()?)),
            shared => shared.clone(),
        };
        let (namespaces, merged) = Namespaces::new(user, &mounts, offline)?;
        let overlay = merged.zip(layers).zip(attributes).map(|((merged, (layers, is_warm)), attributes)| Overlay {
            merged,
            layers: Arc::new(layers),
            is_warm,
            lower: root.to_owned(),
            attributes,
        });
        Ok((Some(namespaces), overlay))
    }
}

/// All that is put around the processes of one view.
#[derive(Debug, Default)]
pub(crate) struct Enclosure {
    namespaces: Option<Namespaces>,
    overlay: Option<Overlay>,
    rules: Option<Rules>,
    /// The folder that holds the wrapper of ssh.
    ssh: Option<PathBuf>,
    confined: bool,
    frozen: bool,
    scratch: Weak<Scratch>,
}

impl Drop for Enclosure {
    /// Whoever closes the last descriptor of a mount waits for the kernel to take it down.
    fn drop(&mut self) {
        let (merged, _layers) = self.overlay.take().map(|overlay| (overlay.merged, overlay.layers)).unzip();
        if let Some((namespaces, scratch)) = self.namespaces.take().zip(self.scratch.upgrade()) {
            scratch.in_background(move || drop((namespaces, merged)));
        }
    }
}

impl Enclosure {
    /// No other program is needed to enter it.
    pub(super) fn wrapper(&self) -> &[OsString] {
        &[]
    }

    /// What must still be open in [`Enclosure::enter`].
    pub(super) fn descriptors(&self) -> Vec<RawFd> {
        let namespaces = self.namespaces.iter().flat_map(Namespaces::descriptors);
        namespaces.chain(self.rules.as_ref().map(Rules::descriptor)).collect()
    }

    /// Puts this process inside, for good. It does not allocate.
    pub(super) fn enter(&self, family: &Family) -> io::Result<()> {
        self.namespaces.iter().try_for_each(Namespaces::enter)?;
        if self.confined {
            privileges::drop_capabilities(self.frozen)?;
            privileges::refuse_signals_to(family.guardians());
        }
        self.rules.iter().try_for_each(Rules::enforce)
    }

    pub(crate) fn touched(&self) -> io::Result<Vec<WorkPath>> {
        self.overlay.as_ref().map_or(Ok(Vec::new()), Overlay::touched)
    }

    pub(crate) fn output(&self, is_output: &mut dyn FnMut(&Path, &Path) -> bool) -> Option<Output> {
        Output::of(self.overlay.as_ref()?, is_output)
    }

    pub(crate) fn is_warm(&self) -> bool {
        self.overlay.as_ref().is_some_and(|overlay| overlay.is_warm)
    }

    /// A folder that must come first on the `PATH`.
    pub(crate) fn programs(&self) -> Option<&Path> {
        self.ssh.as_deref()
    }

    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let Some(namespaces) = &self.namespaces else { return path.canonicalize().ok() };
        let seen = namespaces.canonicalize(path)?;
        Some(self.overlay.as_ref().map(|overlay| overlay.real_path(&seen)).unwrap_or(seen))
    }
}
