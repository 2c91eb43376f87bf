//! What a sandbox path means: which mount it is in, and where its links lead.
//!
//! Link targets are read as the sandbox would read them, so `/workspace/a` works and `/etc/passwd`
//! is refused. The host follows none of them: each name is one [`step`] from an open folder.

use std::{
    collections::{BTreeMap, VecDeque},
    ffi::{OsStr, OsString},
    fs::{File, Metadata},
    io,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use pidesk_confined::{
    IfMissing, Kind, Step, descend, is_possible_name, list, open_regular, read_up_to, step,
};
use pidesk_record::workspace::{MOUNTS_ROOT, WORKSPACE_ROOT};

use crate::{
    error::{At, Error, Result},
    files::open_host_folder,
    mounts::HostMount,
    names::{plain_spelling, show_name},
};

const WORKSPACE: &str = WORKSPACE_ROOT.split_at(1).1;
const MOUNTS: &str = MOUNTS_ROOT.split_at(1).1;
/// Linux's own limits, so the shell and the file tools agree.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Exact,
    /// For a path typed by a model that must exist already: see [`plain_spelling`].
    Forgiving,
}

/// `/workspace`, the mounts under `/mnt`, and where relative paths start.
#[derive(Debug)]
pub(crate) struct Namespace {
    root: Arc<Dir>,
    mounts: BTreeMap<String, HostMount>,
    working_directory: String,
}

/// A place in one mount. It need not exist.
pub(crate) struct Resolved {
    /// Absolute in the sandbox, with links resolved.
    pub path: String,
    pub writable: bool,
    /// The existing folders from the mount's top down, the top's own name being empty.
    pub folders: Vec<(OsString, Arc<Dir>)>,
    leaf: Leaf,
}

enum Leaf {
    /// The last of `folders`.
    Folder,
    /// A file or special file in the last of `folders`.
    Entry(OsString, Kind),
    /// The names below the last of `folders` that do not exist yet.
    Missing(Vec<OsString>),
}

impl Namespace {
    pub fn open(root: &Path, mounts: &[HostMount], working_directory: &str) -> Result<Self> {
        let mut table = BTreeMap::new();
        for mount in mounts {
            if table.insert(mount.name.clone(), mount.clone()).is_some() {
                return Err(Error::Invalid(format!("{} is mounted twice", mount.path())));
            }
        }
        let root = Arc::new(open_host_folder(root)?);
        let at_top = Self { root, mounts: table, working_directory: WORKSPACE_ROOT.to_owned() };
        let working_directory = format!("/{}", at_top.steps(working_directory)?.join("/"));
        Ok(Self { working_directory, ..at_top })
    }

    /// `/workspace`.
    pub fn root(&self) -> &Dir {
        &self.root
    }

    /// Sorted by name.
    pub fn mounts(&self) -> impl Iterator<Item = &HostMount> {
        self.mounts.values()
    }

    pub fn working_directory(&self) -> &str {
        &self.working_directory
    }

    pub fn exists(&self, path: &str) -> bool {
        self.resolve(path, Spelling::Exact).is_ok_and(|found| found.kind().is_some())
    }

    /// What a link leads to, if it can be followed.
    pub fn kind_behind(&self, path: &str, kind: Kind) -> Kind {
        let follow = || self.resolve(path, Spelling::Exact).ok()?.kind();
        (kind == Kind::Link).then(follow).flatten().unwrap_or(kind)
    }

    /// The names in the absolute form of `path`, which is refused if its text leads outside.
    fn steps<'a>(&'a self, path: &'a str) -> Result<Vec<&'a str>> {
        if path.len() > MAX_PATH_BYTES || path.contains('\0') {
            let cause = format!("a path may hold at most {MAX_PATH_BYTES} bytes, and no NUL");
            return Err(Error::Invalid(cause));
        }
        let base = if path.starts_with('/') { "" } else { self.working_directory() };
        let steps: Vec<_> =
            base.split('/').chain(path.split('/')).filter(|s| !matches!(*s, "" | ".")).collect();
        if steps.contains(&"..") {
            return Err(Error::ParentStep(path.into()));
        }
        let is_home = path == "~" || path.starts_with("~/");
        let is_host_syntax = cfg!(windows) && path.contains(['\\', ':']);
        if is_home || is_host_syntax || !matches!(steps.first(), Some(&(WORKSPACE | MOUNTS))) {
            return Err(Error::Outside(path.into()));
        }
        Ok(steps)
    }

    /// `/mnt` has no folder on the host, so listings treat it as the set of mounts.
    pub fn is_mounts_root(&self, path: &str) -> bool {
        self.steps(path).is_ok_and(|steps| steps == [MOUNTS])
    }

    pub fn resolve(&self, path: &str, spelling: Spelling) -> Result<Resolved> {
        let pending = self.steps(path)?.into_iter().map(OsString::from).collect();
        let (above, folders) = (Vec::new(), Vec::new());
        Resolver { namespace: self, asked: path, pending, above, folders, links: Vec::new() }
            .run(spelling)
    }
}

struct Resolver<'a> {
    namespace: &'a Namespace,
    asked: &'a str,
    pending: VecDeque<OsString>,
    /// The names from `/` to the mount's top, or as far as they have been walked.
    above: Vec<OsString>,
    folders: Vec<(OsString, Arc<Dir>)>,
    links: Vec<PathBuf>,
}

impl Resolver<'_> {
    fn run(mut self, spelling: Spelling) -> Result<Resolved> {
        while let Some(name) = self.pending.pop_front() {
            if name == ".." {
                self.folders.pop();
                if self.folders.is_empty() {
                    self.above.pop();
                }
                continue;
            }
            let Some((_, dir)) = self.folders.last().cloned() else {
                self.approach_mount(name)?;
                continue;
            };
            match look_up(&dir, &name, spelling).at(self.asked)? {
                Some((name, Step::Folder(child))) => self.folders.push((name, Arc::new(child))),
                Some((_, Step::Link(target))) => self.follow(target)?,
                Some((name, Step::End(kind))) if self.pending.is_empty() => {
                    return self.finish(Leaf::Entry(name, kind));
                }
                Some((name, Step::End(_))) => return Err(Error::NotFolder(self.path_to(&[name]))),
                None if self.pending.iter().any(|name| name == "..") => {
                    return Err(Error::NotFound(self.asked.into()));
                }
                None => {
                    let missing = std::iter::once(name).chain(self.pending.drain(..)).collect();
                    return self.finish(Leaf::Missing(missing));
                }
            }
        }
        self.finish(Leaf::Folder)
    }

    fn approach_mount(&mut self, name: OsString) -> Result<()> {
        let top = match (self.above.is_empty(), name.to_str()) {
            (true, Some(WORKSPACE)) => Some(Arc::clone(&self.namespace.root)),
            (true, Some(MOUNTS)) => None,
            (false, Some(name)) => {
                let mount = self.namespace.mounts.get(name).ok_or_else(|| self.outside())?;
                let unavailable = |_| Error::Invalid(format!("{} is not available", mount.path()));
                Some(Arc::new(open_host_folder(mount.folder()).map_err(unavailable)?))
            }
            _ => return Err(self.outside()),
        };
        self.above.push(name);
        self.folders.extend(top.map(|dir| (OsString::new(), dir)));
        Ok(())
    }

    fn follow(&mut self, target: PathBuf) -> Result<()> {
        if self.links.len() == MAX_LINKS {
            return Err(Error::LinkLoop(self.asked.into()));
        }
        self.links.push(target.clone());
        for component in target.components().rev() {
            match component {
                Component::Normal(_) | Component::ParentDir => {
                    self.pending.push_front(component.as_os_str().to_owned());
                }
                Component::RootDir => {
                    self.above.clear();
                    self.folders.clear();
                }
                Component::CurDir => {}
                Component::Prefix(_) => return Err(self.outside()),
            }
        }
        Ok(())
    }

    fn outside(&self) -> Error {
        let path = self.asked.to_owned();
        match self.links.last() {
            Some(target) => Error::LinkLeadsOutside { path, target: show_name(target.as_os_str()) },
            None => Error::Outside(path),
        }
    }

    fn path_to(&self, leaf: &[OsString]) -> String {
        let folders = self.folders.iter().skip(1).map(|(name, _)| name);
        let names = self.above.iter().chain(folders).chain(leaf);
        names.flat_map(|name| ["/".to_owned(), show_name(name)]).collect()
    }

    fn finish(self, leaf: Leaf) -> Result<Resolved> {
        if self.folders.is_empty() {
            return Err(match self.above.as_slice() {
                [] => self.outside(),
                _ => Error::IsFolder(MOUNTS_ROOT.into()),
            });
        }
        let path = self.path_to(match &leaf {
            Leaf::Folder => &[],
            Leaf::Entry(name, _) => std::slice::from_ref(name),
            Leaf::Missing(names) => names,
        });
        Ok(Resolved { path, writable: self.above == [WORKSPACE], folders: self.folders, leaf })
    }
}

/// Finds `name`, or else the only entry that is shown or spelled like it.
fn look_up(dir: &Dir, name: &OsStr, spelling: Spelling) -> io::Result<Option<(OsString, Step)>> {
    if let Some(found) = step(dir, name)? {
        return Ok(Some((name.to_owned(), found)));
    }
    let typed = show_name(name);
    let forgiving =
        spelling == Spelling::Forgiving && (!typed.is_ascii() || typed.contains([' ', '\'']));
    if !forgiving && !typed.contains("\\x") {
        return Ok(None);
    }
    let key = |name: String| if forgiving { plain_spelling(&name) } else { name };
    let wanted = key(typed);
    let mut alike = list(dir)?.into_iter().filter(|entry| key(show_name(&entry.name)) == wanted);
    let (Some(only), None) = (alike.next(), alike.next()) else { return Ok(None) };
    Ok(step(dir, &only.name)?.map(|found| (only.name, found)))
}

impl Resolved {
    /// `None` if nothing is there. Never a link.
    pub fn kind(&self) -> Option<Kind> {
        match self.leaf {
            Leaf::Folder => Some(Kind::Folder),
            Leaf::Entry(_, kind) => Some(kind),
            Leaf::Missing(_) => None,
        }
    }

    fn innermost(&self) -> &Arc<Dir> {
        &self.folders[self.folders.len() - 1].1
    }

    pub fn folder(&self) -> Result<&Dir> {
        match self.leaf {
            Leaf::Folder => Ok(self.innermost()),
            Leaf::Entry(..) => Err(Error::NotFolder(self.path.clone())),
            Leaf::Missing(_) => Err(Error::NotFound(self.path.clone())),
        }
    }

    /// The folder that holds the regular file, and its name.
    pub fn file(&self) -> Result<(&Dir, &OsStr)> {
        match &self.leaf {
            Leaf::Entry(name, Kind::File) => Ok((self.innermost(), name)),
            Leaf::Entry(..) => Err(Error::Special(self.path.clone())),
            Leaf::Folder => Err(Error::IsFolder(self.path.clone())),
            Leaf::Missing(_) => Err(Error::NotFound(self.path.clone())),
        }
    }

    pub fn open(&self) -> Result<(File, Metadata)> {
        let (dir, name) = self.file()?;
        open_regular(dir, name).at(&self.path)
    }

    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        let (file, metadata) = self.open()?;
        if metadata.len() > limit {
            return Err(Error::TooLarge { what: self.path.clone(), bytes: metadata.len(), limit });
        }
        read_up_to(&file, &metadata, limit).at(&self.path)
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.writable { Ok(()) } else { Err(Error::ReadOnlyMount(self.path.clone())) }
    }

    /// Creates the folders that are missing, and gives the file's folder and name.
    pub fn prepare_write(&self) -> Result<(Arc<Dir>, &OsStr)> {
        self.check_writable()?;
        let dir = Arc::clone(self.innermost());
        let Leaf::Missing(names) = &self.leaf else { return Ok((dir, self.file()?.1)) };
        if let Some(name) = names.iter().find(|name| !is_possible_name(name)) {
            return Err(Error::Invalid(format!("this system allows no file named {name:?}")));
        }
        let (folders, name) = names.split_at(names.len() - 1);
        let dir = descend(&dir, folders, IfMissing::Create).at(&self.path)?;
        Ok((Arc::new(dir), &name[0]))
    }
}
