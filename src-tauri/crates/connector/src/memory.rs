//! What is remembered of a server between runs, in a folder of its own. It holds no secret.

use std::{collections::BTreeMap, fs, io, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use crate::{Fault, Tool};

const TOOLS: &str = "tools.json";
const ALLOWED: &str = "allowed.json";
const LAST_RUN: &str = "last-run.json";

pub(crate) type Tools = Arc<[Arc<Tool>]>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub fault: Option<Fault>,
    /// A turn waited for its first list in vain, so no other does.
    pub kept_waiting: bool,
    pub log: String,
}

/// A value that holds only while the server is reached in the same way.
#[derive(Default, Serialize, Deserialize)]
struct Dated<T> {
    reach: String,
    value: T,
}

pub(crate) struct Memory {
    pub folder: PathBuf,
    /// A digest of how the server is reached.
    pub reach: String,
}

impl Memory {
    /// Where its program runs.
    pub fn working_folder(&self) -> Result<PathBuf, Fault> {
        let folder = self.folder.join("work");
        fs::create_dir_all(&folder).map_err(|error| self.failed("work", error))?;
        Ok(folder)
    }

    pub fn tools(&self) -> Option<Tools> {
        self.current(TOOLS)
    }

    /// First notes each of the `allowed` tools as it was until now, so that a change shows.
    pub fn keep_tools(&self, tools: &Tools, allowed: &[String]) -> Result<(), Fault> {
        let before: Dated<Tools> = self.read(TOOLS).unwrap_or_default();
        self.change_allowed(|versions| {
            for tool in
                before.value.iter().chain(tools.iter()).filter(|tool| allowed.contains(&tool.name))
            {
                versions.entry(tool.name.clone()).or_insert_with(|| tool.digest.clone());
            }
        })?;
        match (&before.reach, &before.value) == (&self.reach, tools) {
            true => Ok(()),
            false => self.write(TOOLS, &Dated { reach: self.reach.clone(), value: tools }),
        }
    }

    /// The digest that each tool had when it was allowed. A file that cannot be read allows nothing.
    pub fn allowed(&self) -> Result<BTreeMap<String, String>, Fault> {
        self.read(ALLOWED)
    }

    pub fn change_allowed(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, String>),
    ) -> Result<(), Fault> {
        let before = self.allowed()?;
        let mut after = before.clone();
        change(&mut after);
        if after == before { Ok(()) } else { self.write(ALLOWED, &after) }
    }

    pub fn last_run(&self) -> LastRun {
        self.current(LAST_RUN).unwrap_or_default()
    }

    pub fn change_last_run(&self, change: impl FnOnce(&mut LastRun)) {
        let before = self.last_run();
        let mut value = before.clone();
        change(&mut value);
        if value != before {
            // It is only a report, and whoever met the fault is told of it directly.
            let _ = self.write(LAST_RUN, &Dated { reach: self.reach.clone(), value });
        }
    }

    /// What its program has put in its working folder stays.
    pub fn erase(&self) -> Result<(), Fault> {
        for name in [ALLOWED, TOOLS, LAST_RUN] {
            match fs::remove_file(self.folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(self.failed(name, error));
                }
                _ => {}
            }
        }
        for folder in [&self.folder.join("work"), &self.folder] {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn current<T: Default + DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.read::<Dated<T>>(name)
            .ok()
            .filter(|dated| dated.reach == self.reach)
            .map(|dated| dated.value)
    }

    fn read<T: Default + DeserializeOwned>(&self, name: &str) -> Result<T, Fault> {
        match fs::read(self.folder.join(name)).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
            read => read.map_err(|error| self.failed(name, error)),
        }
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<(), Fault> {
        let written = fs::create_dir_all(&self.folder).and_then(|()| {
            let mut draft = NamedTempFile::new_in(&self.folder)?;
            io::Write::write_all(&mut draft, &serde_json::to_vec(value)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(self.folder.join(name))?)
        });
        written.map(drop).map_err(|error| self.failed(name, error))
    }

    fn failed(&self, name: &str, error: io::Error) -> Fault {
        Fault::of(format!("{} cannot be used: {error}", self.folder.join(name).display()))
    }
}
