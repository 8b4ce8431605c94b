//! A copy of a folder that is brought up to date by what changed on either side.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use lh_core::Cancel;
use lh_core::workspace::{Class, WorkPath};

use super::paths::Relocation;
use super::scan::{Cut, Scan, Side};
use super::system;
use super::tree::{Kind, Node, Origin, differing};
use super::update::{Update, Versions};
use crate::Settings;
use crate::content::has_same_content;
use crate::policy::Places;

/// More threads than this only queue up in the kernel.
const MOST_THREADS: usize = 8;
/// Walks recurse once a folder, and paths can be two thousand folders deep.
const STACK_BYTES: usize = 64 << 20;
/// A larger file is no script or setting.
const LARGEST_RELOCATED: u64 = 4 << 20;

/// Where things are, and what is copied.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) root: PathBuf,
    /// Holds all of the checkout.
    pub(super) folder: PathBuf,
    pub(super) copy: PathBuf,
    /// Where a launch in the copy finds `root`.
    pub(super) original: PathBuf,
    pub(super) relocation: Option<Relocation>,
    pub(super) hidden: Vec<PathBuf>,
    pub(super) classify: fn(&Path) -> Option<Class>,
    pub(super) largest: u64,
}

impl Layout {
    /// `folder` holds no links. The error says why there can be no checkout in it.
    pub(super) fn new(settings: &Settings, places: &Places, folder: &Path, is_mounted: bool) -> Result<Self, String> {
        if cfg!(not(unix)) {
            return Err("this operating system has none".into());
        }
        if folder.starts_with(&places.root) || places.root.starts_with(folder) {
            return Err(format!("{folder:?} lies in the workspace, or holds it"));
        }
        let prefix = folder.join("files");
        let (root, prefix) = places.root.to_str().zip(prefix.to_str()).ok_or("the workspace's path is not UTF-8")?;
        Ok(Self {
            root: root.into(),
            folder: folder.into(),
            copy: format!("{prefix}{root}").into(),
            original: if is_mounted { folder.join("original") } else { root.into() },
            relocation: (!is_mounted).then(|| Relocation::new(root, prefix)),
            hidden: places.hidden.clone(),
            classify: settings.classify,
            largest: settings.largest_checkout,
        })
    }

    /// Where a launch in the copy finds the real `path`.
    pub(super) fn as_original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or_else(|_| path.to_owned(), |inside| self.original.join(inside))
    }

    /// The same content, naming the copy if it is a text that names the workspace.
    pub(super) fn relocated(&self, content: Vec<u8>) -> Vec<u8> {
        match (&self.relocation, String::from_utf8(content)) {
            (Some(relocation), Ok(text)) if !text.contains('\0') => relocation.file(&text).into(),
            (_, text) => text.map_or_else(|bytes| bytes.into_bytes(), String::into_bytes),
        }
    }

    /// What the copy of `node` holds, if that is not simply what `source` does.
    pub(super) fn content(&self, node: &Node, source: &Path) -> io::Result<Option<Vec<u8>>> {
        if let Some(Origin::Text(text)) = node.origin.as_deref() {
            return Ok(Some(text.clone()));
        }
        let changes = node.kind == Kind::Relocated && self.relocation.is_some();
        if !changes || fs::metadata(source)?.len() > LARGEST_RELOCATED {
            return Ok(None);
        }
        Ok(Some(self.relocated(fs::read(source)?)))
    }

    /// Where the copy of the link `node` points.
    pub(super) fn target(&self, node: &Node, source: &Path) -> io::Result<PathBuf> {
        if node.origin.is_some() {
            return Ok(source.to_owned());
        }
        let target = fs::read_link(source)?;
        Ok(match &self.relocation {
            Some(relocation) if target.is_absolute() => relocation.path(&target),
            _ => target,
        })
    }
}

/// What is known of the launches since the last update.
#[derive(Debug, Clone, Copy)]
pub(super) struct LastUse {
    pub(super) ended: SystemTime,
    /// Whether they were all checks.
    pub(super) keeps_output: bool,
    /// Whether the next launch must find nothing that any earlier one built.
    pub(super) wants_cold: bool,
    /// Whether a launch has been free to write the workspace.
    pub(super) was_worked_in: bool,
}

/// When one side's large dependencies are next looked through. An agent's turn there makes that due at once.
#[derive(Debug, Default)]
struct Pace(Option<Instant>);

impl Pace {
    /// Gives `look` the `earlier` look if that may stand for them. Looking then takes a tenth of the time at most.
    fn look<'a, T>(&mut self, earlier: Option<&'a Node>, look: impl FnOnce(Option<&'a Node>) -> T) -> T {
        let began = Instant::now();
        let earlier = earlier.filter(|_| self.0.is_some_and(|due| began < due));
        let found = look(earlier);
        if earlier.is_none() {
            self.0 = Some(began + 10 * began.elapsed());
        }
        found
    }
}

#[derive(Default, derive_more::Debug)]
pub(super) struct Mirror {
    /// The workspace and the copy, as they were after the last update.
    #[debug(skip)]
    last: Option<(Node, Node)>,
    cuts: HashMap<PathBuf, Cut>,
    /// Whether the copy may hold what a launch built.
    pub(super) is_warm: bool,
    paces: (Pace, Pace),
    /// Whether the last update linked to large parts.
    shared: bool,
}

impl Mirror {
    /// After an error nothing is known of the copy, and the next update trusts none of it.
    pub(super) fn update(&mut self, layout: &Layout, used: LastUse, shares: bool, cancel: &Cancel) -> io::Result<()> {
        let last = self.last.take();
        let device = |path| fs::metadata(path).map(|meta| system::identity(&meta).0);
        let clones = cfg!(target_os = "macos") && device(&layout.root)? == device(&layout.copy)?;
        // A clone costs as little as a link, and behaves better.
        let shares = shares && !clones;
        let is_settled = std::mem::replace(&mut self.shared, shares) == shares && !used.was_worked_in;
        with_threads(|| {
            let (was_real, was_copy) = last.as_ref().map(|(real, copy)| (real, copy)).unzip();
            let Self { cuts, paces: (of_real, of_copy), .. } = self;
            let (real, copy) = rayon_core::join(
                || {
                    of_real
                        .look(was_real.filter(|_| is_settled), |it| look_at_workspace(layout, cuts, clones, shares, it))
                },
                || of_copy.look(was_copy.filter(|_| used.keeps_output), |it| Scan::run(layout, Side::Copy, it)),
            );
            let (real, copy) = (real?, copy?);
            // Copies have the workspace's modification times, so a build tool cannot tell that these are newer than
            // what it built from their earlier content.
            let (mut reverted, mut backdated) = (Vec::new(), Vec::new());
            if let Some((was_real, was_copy)) = &last {
                reverted = differing(was_real, was_copy, &copy);
                backdated = differing(was_real, was_real, &real);
                let modified = |path: &Path| layout.root.join(path).symlink_metadata().and_then(|it| it.modified());
                backdated.retain(|(path, _)| modified(path).is_ok_and(|time| time <= used.ended));
            }
            let update = Update {
                layout,
                cancel,
                clones,
                shares,
                keeps_new_output: used.keeps_output && !used.wants_cold,
                drops_old_output: used.wants_cold && self.is_warm,
                kept_a_build: false.into(),
                misdated: reverted.iter().chain(&backdated).map(|(_, node)| &*node.name).collect(),
                knows_copy: last.is_some(),
            };
            let versions = Versions { real: Some(&real), was_real, was_copy };
            let copy = update.folder(versions, Some(copy), &layout.root, &layout.copy, false)?;
            self.is_warm = (self.is_warm && !used.wants_cold) || update.kept_a_build.into_inner();
            self.last = copy.map(|copy| (real, copy));
            Ok(())
        })
    }

    /// The sorted paths at which the last update did not leave what the workspace has, outside generated folders.
    pub(super) fn rewritten(&self, layout: &Layout) -> Vec<WorkPath> {
        let hidden = layout.hidden.iter().filter_map(|path| path.strip_prefix(&layout.root).ok());
        let mut found: Vec<_> = hidden.map(Path::to_owned).collect();
        let mut pending = Vec::from_iter(self.last.iter().map(|(real, copy)| (PathBuf::new(), real, copy)));
        while let Some((folder, real, copy)) = pending.pop() {
            for (node, copy) in real.children().iter().filter_map(|node| Some((node, copy.child(&node.name)?))) {
                let path = || folder.join(&*node.name);
                let sides = || [&layout.root, &layout.copy].map(|side| side.join(path()));
                let differs = match (node.kind, copy.kind) {
                    (Kind::Folder(Class::Work), _) => {
                        pending.push((path(), node, copy));
                        false
                    }
                    (_, Kind::Link) => matches!(sides().map(|it| it.read_link().ok()), [real, copy] if real != copy),
                    (Kind::Relocated, _) => matches!(sides(), [a, b] if !has_same_content(&a, &b).unwrap_or(false)),
                    _ => false,
                };
                found.extend(differs.then(path));
            }
        }
        let mut found: Vec<_> = found.into_iter().map(work_path).collect();
        found.sort();
        found
    }

    /// What the copy may still need of the workspace: dependencies, in which programs know their own path, git's objects,
    /// and what it only links to.
    pub(super) fn borrowed(&self) -> Vec<WorkPath> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(self.last.iter().map(|it| (PathBuf::new(), &it.0))));
        while let Some((path, node)) = pending.pop() {
            match node.kind {
                Kind::Folder(Class::Work) => {
                    let inner = node.children().iter().filter(|it| it.class().is_some() || it.origin.is_some());
                    pending.extend(inner.map(|child| (path.join(&*child.name), child)));
                }
                Kind::Folder(Class::Output) => {}
                _ => found.push(work_path(path)),
            }
        }
        found
    }

    /// The paths of the workspace whose content, mode or existence was changed in the copy since the last update.
    pub(super) fn touched(&self, layout: &Layout) -> io::Result<Vec<WorkPath>> {
        let (was_real, was_copy) = self.last.as_ref().ok_or_else(|| io::Error::other("its update failed"))?;
        let copy = with_threads(|| Scan::run(layout, Side::WorkOfCopy(was_real), None))?;
        let is_unchanged = |path: &Path, node: &Node| -> io::Result<bool> {
            let (source, copy) = (layout.root.join(path), layout.copy.join(path));
            let seen = copy.symlink_metadata()?;
            Ok(match node.kind {
                Kind::Link => {
                    fs::read_link(copy)? == layout.target(node, &node.source(source.parent().unwrap_or(path)))?
                }
                _ if !seen.is_file() || system::mode(&seen) != node.mode => false,
                _ => match layout.content(node, &source)? {
                    Some(content) => fs::read(copy)? == content,
                    None => has_same_content(&source, &copy)?,
                },
            })
        };
        let changed = differing(was_real, was_copy, &copy).into_iter();
        let changed = changed.filter(|(path, node)| !is_unchanged(path, node).unwrap_or(false));
        let mut touched: Vec<_> = changed.map(|(path, _)| work_path(path)).collect();
        touched.sort();
        Ok(touched)
    }
}

fn work_path(path: PathBuf) -> WorkPath {
    path.into_os_string().into_encoded_bytes().into()
}

/// Looks at what is copied of the workspace: all of it, less its heaviest parts for as long as it is too large.
fn look_at_workspace(
    layout: &Layout,
    cuts: &mut HashMap<PathBuf, Cut>,
    clones: bool,
    shares: bool,
    mut earlier: Option<&Node>,
) -> io::Result<Node> {
    loop {
        let (mut real, known) =
            (Scan::run(layout, Side::Workspace { cuts, clones, shares }, earlier.take())?, cuts.len());
        while real.weight > layout.largest
            && let Some((path, cut, _)) = cut_heaviest(&mut real, &layout.root)
        {
            cuts.insert(path, cut);
        }
        if cuts.len() == known {
            return Ok(real);
        }
    }
}

/// Takes out the smallest part that holds much of the weight of `folder`, and gives its path and weight.
fn cut_heaviest(folder: &mut Node, path: &Path) -> Option<(PathBuf, Cut, u64)> {
    let is_cuttable = |node: &Node| node.origin.is_none() && node.kind != Kind::Link;
    let heaviest = |node: &Node| {
        let children = node.children().iter().enumerate().filter(|(_, child)| is_cuttable(child));
        children.map(|(at, child)| (child.weight, at)).max()
    };
    let (weight, at) = heaviest(folder)?;
    let is_output = [&*folder, &folder.children()[at]].iter().any(|node| node.class() == Some(Class::Output));
    let children = Arc::make_mut(folder.children.as_mut()?);
    let child = &mut children[at];
    let path = path.join(&*child.name);
    let cut = if heaviest(child).is_some_and(|(part, _)| part >= weight / 4) {
        cut_heaviest(child, &path)?
    } else {
        children.remove(at);
        (path, if is_output { Cut::LeftOut } else { Cut::Linked }, weight)
    };
    folder.weight = folder.weight.saturating_sub(cut.2);
    Some(cut)
}

pub(super) fn with_threads<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = rayon_core::ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS)).stack_size(STACK_BYTES);
    threads.thread_name(|n| format!("lh-copy-{n}")).build().map_err(io::Error::other)?.install(work)
}

/// Maps `items` in order, on the threads of an update.
pub(super) fn in_parallel<T: Send, U: Send>(mut items: Vec<T>, map: &(impl Fn(T) -> U + Sync)) -> Vec<U> {
    if items.len() <= 1 {
        return items.into_iter().map(map).collect();
    }
    let right = items.split_off(items.len() / 2);
    let (mut all, right) = rayon_core::join(|| in_parallel(items, map), || in_parallel(right, map));
    all.extend(right);
    all
}
