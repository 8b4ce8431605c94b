//! Looking at the workspace, or at its copy.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lh_core::workspace::Class;

use super::cargo::FOLDERS as CARGO_FOLDERS;
use super::mirror::{Layout, in_parallel};
use super::tree::{Kind, Node, Origin};
use super::{git, sharing, system};

/// The clock that stamps files can lag by a timer tick, and some file systems count in steps of two seconds.
const TICKS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(3)];

/// What becomes of a part of the workspace that is too large to copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cut {
    Linked,
    /// It is output, which the copy can make for itself.
    LeftOut,
}

#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    /// With the parts that are not copied, whether copies share their blocks, and whether large parts are linked to.
    Workspace {
        cuts: &'a HashMap<PathBuf, Cut>,
        clones: bool,
        shares: bool,
    },
    Copy,
    /// The copy, but for the folders that are generated in this look at the workspace.
    WorkOfCopy(&'a Node),
}

pub(super) struct Scan<'a> {
    pub(super) layout: &'a Layout,
    began: SystemTime,
}

/// What holds for all that is in a folder.
#[derive(Clone, Copy)]
pub(super) struct Within<'a> {
    side: Side<'a>,
    class: Class,
    /// The same folder at the last look, if large dependencies may be taken from that.
    earlier: Option<&'a Node>,
    /// It is CMake's, whose every text names the workspace.
    is_configured: bool,
    /// It holds dependencies whose packages are linked to.
    is_shared: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn run(layout: &'a Layout, side: Side<'_>, earlier: Option<&Node>) -> io::Result<Node> {
        let top = if matches!(side, Side::Workspace { .. }) { &layout.root } else { &layout.copy };
        let (scan, meta) = (Self { layout, began: SystemTime::now() }, fs::metadata(top)?);
        let children = scan.children(top, Within::top(side, earlier))?;
        Ok(Node::folder(OsStr::new(""), Class::Work, system::mode(&meta), children))
    }

    /// Looks at one folder of the copy.
    pub(super) fn part(layout: &'a Layout, path: &Path) -> io::Result<Node> {
        Self { layout, began: SystemTime::now() }.folder(path, &fs::metadata(path)?, Within::top(Side::Copy, None))
    }

    pub(super) fn children(&self, folder: &Path, mut within: Within<'_>) -> io::Result<Vec<Node>> {
        let (mut folders, mut others) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.metadata() {
                Ok(meta) if meta.is_dir() => folders.push((entry.file_name(), meta)),
                Ok(meta) => others.push((entry.file_name(), meta)),
                Err(gone) if gone.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        let has = |list: &[(OsString, Metadata)], wanted: &str| list.iter().any(|(name, _)| name == wanted);
        let is_cargos = within.class == Class::Output && has(&folders, CARGO_FOLDERS[0]);
        let is_repository = within.class == Class::History && has(&others, "HEAD") && has(&folders, "objects");
        within.is_configured |= has(&others, "CMakeCache.txt") && !has(&others, "CMakeLists.txt");

        let mut nodes = Vec::with_capacity(folders.len() + others.len());
        let Side::Workspace { cuts, clones, shares } = within.side else {
            nodes.extend(others.iter().map(|(name, meta)| Node::leaf(name, meta)));
            nodes.extend(in_parallel(folders, &|(name, meta)| match name.to_str() {
                Some(text) if is_cargos && CARGO_FOLDERS.contains(&text) => Node::bare(&name, Kind::Cargo, ()),
                _ => self.folder(&folder.join(&name), &meta, within).unwrap_or(Node::bare(&name, Kind::Other, 0)),
            }));
            return Ok(nodes);
        };

        // Most folders hold nothing special, and so need no path made for each entry.
        let special = self.layout.hidden.iter().map(|path| (path, Cut::LeftOut));
        let special = special.chain(cuts.iter().map(|(path, cut)| (path, *cut)));
        for (path, cut) in special.filter(|(path, _)| path.parent() == Some(folder)) {
            let count = folders.len() + others.len();
            for list in [&mut folders, &mut others] {
                list.retain(|(name, _)| Some(&**name) != path.file_name());
            }
            nodes.extend((cut == Cut::Linked && folders.len() + others.len() < count).then(|| self.link_to(path)));
        }
        folders.retain(|(name, _)| !(is_cargos && CARGO_FOLDERS.iter().any(|cargos| name == cargos)));
        if is_repository {
            folders.retain(|(name, _)| name != "objects");
            others.retain(|(name, _)| name != "config");
            nodes.extend(git::own_parts(folder, self.layout));
        }

        let packages = folders.extract_if(.., |(name, _)| within.is_shared && sharing::is_package(folder, name));
        nodes.extend(packages.map(|(name, _)| self.link_to(&folder.join(name))));
        let large = others.extract_if(.., |(name, meta)| match within.class {
            _ if !shares => false,
            // Other build tools rewrite their files in place.
            Class::Output => is_cargos && sharing::is_large_program(meta.len()),
            _ => sharing::is_large_file(name, meta.len()),
        });
        nodes.extend(large.map(|(name, _)| self.link_to(&folder.join(name))));

        let holds_scripts =
            folder.ends_with(".bin") || (folder.ends_with("bin") && folder.with_file_name("pyvenv.cfg").exists());
        for (name, meta) in others {
            let pointed = (name == ".git" && folder == self.layout.root).then(|| git::pointed_at(self, within));
            nodes.push(match pointed.flatten() {
                Some(repository) => repository,
                None if meta.is_file() || meta.is_symlink() => {
                    let mut node = Node::leaf(&name, &meta);
                    node.is_fresh = self.is_fresh(&meta);
                    node.weight += if clones { 0 } else { meta.len() };
                    if meta.is_file() && (holds_scripts || within.is_configured || names_the_workspace(&name)) {
                        node.kind = Kind::Relocated;
                    }
                    node
                }
                // A socket or a pipe is the same one through a link.
                None => self.link_to(&folder.join(name)),
            });
        }
        let folders = in_parallel(folders, &|(name, meta)| {
            let path = folder.join(name);
            match self.folder(&path, &meta, within) {
                Err(gone) if gone.kind() == io::ErrorKind::NotFound => None,
                // What cannot be listed is then refused as it would be in the workspace.
                found => Some(found.unwrap_or_else(|_| self.link_to(&path))),
            }
        });
        nodes.extend(folders.into_iter().flatten());
        Ok(nodes)
    }

    fn folder(&self, path: &Path, meta: &Metadata, mut within: Within<'_>) -> io::Result<Node> {
        let name = path.file_name().unwrap_or_default();
        within.earlier = within.earlier.and_then(|above| above.child(name));
        if let Some(earlier) = within.earlier.take_if(|earlier| earlier.class() == Some(Class::Dependencies))
            && earlier.can_be_skimmed(path)
        {
            return Ok(earlier.clone());
        }
        if let Side::WorkOfCopy(shape) = within.side {
            match shape.child(name).filter(|shape| shape.class() == Some(Class::Work)) {
                Some(shape) => within.side = Side::WorkOfCopy(shape),
                None => return Ok(Node::bare(name, Kind::Other, 0)),
            }
        } else if name == ".git" {
            within.class = Class::History;
        } else if within.class == Class::Work {
            within.class = (self.layout.classify)(path).unwrap_or(Class::Work);
            within.is_shared = matches!(within.side, Side::Workspace { shares: true, .. })
                && within.class == Class::Dependencies
                && sharing::is_large(path);
        } else if within.class == Class::Dependencies && name == "__pycache__" {
            within.class = Class::Output;
        }
        Ok(Node::folder(name, within.class, system::mode(meta), self.children(path, within)?).with_status(meta))
    }

    fn link_to(&self, path: &Path) -> Node {
        Node::made(path.file_name().unwrap_or_default(), Origin::Path(self.layout.as_original(path)))
    }

    fn is_fresh(&self, meta: &Metadata) -> bool {
        let changed = system::changed(meta);
        let is_coarse = changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
        // A file from the far future would otherwise be copied every time.
        changed + TICKS[usize::from(is_coarse)] >= self.began && changed < self.began + Duration::from_secs(60)
    }
}

impl<'a> Within<'a> {
    fn top(side: Side<'a>, earlier: Option<&'a Node>) -> Self {
        Self { side, class: Class::Work, earlier, is_configured: false, is_shared: false }
    }

    pub(super) fn history(self) -> Self {
        Self { class: Class::History, ..self }
    }
}

/// Whether installers, git or people write the workspace's own path in files of this name.
fn names_the_workspace(name: &OsStr) -> bool {
    const NAMES: [&str; 5] = [".git", "gitdir", "direct_url.json", ".modules.yaml", "pyvenv.cfg"];
    let name = name.to_str().unwrap_or_default();
    let is_env = name == ".env" || (name.starts_with(".env.") && !name.ends_with("example"));
    NAMES.contains(&name)
        || is_env
        || [".pth", ".egg-link"].iter().any(|end| name.ends_with(end))
        || ["__editable__", ".pnpm-workspace-state"].iter().any(|start| name.starts_with(start))
}
