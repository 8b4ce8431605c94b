//! Linux: namespaces with an overlay, or else Landlock.

mod detect;
mod family;
mod helper;
mod mounts;
mod namespaces;
mod overlay;
mod privileges;
mod rules;

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::workspace::WorkPath;

pub(super) use self::family::{Family, kill_strays};
use self::mounts::Mounts;
use self::namespaces::{Namespaces, UserNamespace};
use self::overlay::{Attributes, Overlay};
use self::rules::Rules;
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
    overlay: Option<Attributes>,
    offline: bool,
}

impl Mechanism {
    pub(crate) fn enclose(&self, places: &Places, rights: &Rights, scratch: &Arc<Scratch>) -> Result<Enclosure, Error> {
        let (confined, frozen) = (rights.access.confined, rights.access.frozen);
        let mut enclosure = Enclosure { frozen, ..Enclosure::default() };
        match self {
            Self::Namespaces(abilities) => {
                (enclosure.namespaces, enclosure.overlay) = abilities.build(places, rights, scratch)?;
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
        if !access.confined && attributes.is_none() && !offline && !rights.is_shut_out {
            return Ok((None, None));
        }

        let layers = attributes.map(|_| overlay::make_layers(root, scratch)).transpose()?;
        let policy = places.policy(rights, attributes.is_some());
        if (attributes.is_some() || rights.is_shut_out) && policy.rule_for(root) != Rule::Overlay {
            let cause = io::Error::other("it was moved, or replaced by a link");
            return Err(Error::io(format_args!("freeze the workspace {root:?}"), cause));
        }
        let folder = layers.as_ref().map(|layers| layers.path().as_std_path());
        let mut mounts = Mounts::new(&policy, root, folder.zip(attributes));
        rights.mount.iter().for_each(|checkout| mounts.swap(&policy, root, checkout));
        let user = match &self.user {
            // From the executors' own, `/proc/PID/root` of a leftover would lead around the overlay.
            Some(_) if access.frozen => Some(Arc::new(UserNamespace::new()?)),
            shared => shared.clone(),
        };
        let (namespaces, merged) = Namespaces::new(user, &mounts, offline)?;
        let overlay = merged.zip(layers).zip(attributes).map(|((merged, layers), attributes)| Overlay {
            merged,
            layers,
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
    confined: bool,
    frozen: bool,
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

    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let Some(namespaces) = &self.namespaces else { return path.canonicalize().ok() };
        let seen = namespaces.canonicalize(path)?;
        Some(self.overlay.as_ref().map(|overlay| overlay.real_path(&seen)).unwrap_or(seen))
    }
}
