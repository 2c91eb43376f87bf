//! What a result of Prepare was made from, which decides when it can be used again.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use digest_io::IoWrapper;
use pidesk_confined::{FolderIdentity, Kind};
use pidesk_protocol::sandbox::PreparePlan;
use sha2::{Digest, Sha256};

use crate::error::{Result, SandboxError};
use crate::selection::{Selection, is_unreadable};

/// They decide what is installed along with the lockfiles, or in their place for an edited command.
const MANIFESTS: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "package.json", ".npmrc", "Cargo.toml"];
/// Lists of requirements and scripts, which can name more of their kind.
const NAMING_EXTENSIONS: [&str; 4] = ["in", "pip", "sh", "txt"];
const MAX_SEARCHED_BYTES: u64 = 4 * 1024 * 1024;

pub(crate) struct Inputs(Selection);

impl Inputs {
    pub fn of(project: &Path) -> Result<Self> {
        Ok(Self(Selection::of(project)?.without_installs()))
    }

    /// Tells the folder from every other, also from one that takes its path later.
    pub fn project(&self) -> Result<String> {
        let folder = &self.0.folder;
        let real = dunce::canonicalize(folder).map_err(SandboxError::file(folder))?;
        let found = real.metadata().map_err(SandboxError::file(folder))?;
        Ok(format!("{}\0{}", real.display(), serde_json::json!(FolderIdentity::of(&found))))
    }

    /// A hash of all that the command can read.
    pub fn everything(&self) -> Result<String> {
        let items = self.0.items.iter().filter(|item| item.kind != Kind::Folder);
        self.hash(items.map(|item| item.path.as_path()))
    }

    /// A hash of the lockfiles, the manifests, and the files that the command names, be it through
    /// another, as with `-r base.txt`.
    pub fn dependencies(&self, plan: &PreparePlan) -> Result<String> {
        let items = self.0.items.iter().filter(|item| item.kind != Kind::Folder);
        let kinds: HashMap<_, _> = items.map(|item| (item.path.as_path(), item.kind)).collect();
        let manifests = kinds.keys().filter(|path| MANIFESTS.iter().any(|it| path.ends_with(it)));
        let mut pending: Vec<_> = manifests.map(PathBuf::from).collect();
        pending.extend(plan.lockfiles.iter().map(PathBuf::from));
        pending.extend(paths_in(&plan.command, Path::new("")));
        let mut found = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if let Some((&path, &kind)) = kinds.get_key_value(path.as_path())
                && found.insert(path)
            {
                let named = self.named_by(path, kind);
                pending.extend(named.map_err(SandboxError::file(&self.0.folder.join(path)))?);
            }
        }
        self.hash(found)
    }

    fn named_by(&self, path: &Path, kind: Kind) -> io::Result<Vec<PathBuf>> {
        let (source, folder) = (self.0.folder.join(path), path.parent().unwrap_or(path));
        if kind == Kind::Link {
            return Ok(vec![resolved(folder, &fs::read_link(source)?)]);
        }
        let mut bytes = Vec::new();
        match File::open(source) {
            Err(error) if is_unreadable(&error) => return Ok(Vec::new()),
            file => file?.take(MAX_SEARCHED_BYTES).read_to_end(&mut bytes)?,
        };
        let text = String::from_utf8_lossy(&bytes);
        // A manifest also names the project's code, whose edits leave the dependencies as they are.
        let named = paths_in(&text, folder).filter(|it| can_name_more(path) || can_name_more(it));
        Ok(named.collect())
    }

    fn hash<'p>(&self, paths: impl IntoIterator<Item = &'p Path>) -> Result<String> {
        let mut all = Sha256::new();
        for path in paths {
            let source = self.0.folder.join(path);
            let content = match hash_content(&source) {
                Err(error) if is_unreadable(&error) => continue,
                content => content.map_err(SandboxError::file(&source))?,
            };
            all.update([path.as_os_str().as_encoded_bytes(), b"\0", &content].concat());
        }
        Ok(hex::encode(all.finalize()))
    }
}

fn can_name_more(path: &Path) -> bool {
    path.extension().is_some_and(|end| NAMING_EXTENSIONS.iter().any(|it| end == *it))
}

/// Each word outside a comment as a path in the project, both from `folder` and from the top.
fn paths_in(text: &str, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let is_break = |c: char| c.is_whitespace() || "\"'=,;:()[]<>|&".contains(c);
    let words = lines.flat_map(move |line| line.split(is_break)).filter(|word| !word.is_empty());
    words.flat_map(move |word| {
        let starts = ["-r", "-c", "/workspace/"];
        let word = starts.iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word);
        [folder, Path::new("")].map(|from| resolved(from, word.as_ref()))
    })
}

fn resolved(folder: &Path, path: &Path) -> PathBuf {
    let mut resolved = folder.to_owned();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

fn hash_content(source: &Path) -> io::Result<Vec<u8>> {
    let mut hashing = IoWrapper(Sha256::new());
    if source.is_symlink() {
        hashing.0.update(fs::read_link(source)?.as_os_str().as_encoded_bytes());
    } else {
        io::copy(&mut File::open(source)?, &mut hashing)?;
    }
    Ok(hashing.0.finalize().to_vec())
}
