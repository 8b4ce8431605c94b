//! Where a path really leads. A snapshot holds a link as a link, so its target needs a name too.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

/// As many links as Linux follows before it takes them for a loop.
const MOST_LINKS: usize = 40;

/// The way that the system takes along a path.
#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) links: Vec<Utf8PathBuf>,
    /// It has no link in it, and need not exist.
    pub(crate) end: Utf8PathBuf,
}

impl Route {
    /// Follows an absolute path. There is no route through a loop.
    pub(crate) fn of(path: &Utf8Path) -> Option<Self> {
        let mut route = Self { links: Vec::new(), end: Utf8PathBuf::new() };
        route.follow(path)?;
        Some(route)
    }

    fn follow(&mut self, path: &Utf8Path) -> Option<()> {
        for part in path.components() {
            match part {
                Utf8Component::CurDir => {}
                Utf8Component::ParentDir => drop(self.end.pop()),
                part => self.end.push(part),
            }
            if let Ok(target) = self.end.read_link_utf8() {
                if self.links.len() == MOST_LINKS {
                    return None;
                }
                self.links.push(self.end.clone());
                self.end.pop();
                self.follow(&target)?;
            }
        }
        Some(())
    }
}

/// `path` as a snapshot of `top` names it, if it lies inside.
pub(super) fn inside(top: &Utf8Path, path: &Utf8Path) -> Option<String> {
    Some(Vec::from_iter(path.strip_prefix(top).ok()?).join("/"))
}
