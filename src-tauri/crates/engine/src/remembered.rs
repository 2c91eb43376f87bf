//! The commands that the person has chosen to run from now on, each for one project. They are in
//! the data folder, where nothing in a project or a sandbox can add to them.

use std::path::PathBuf;

use pidesk_record::gate::Remembered;

use crate::{Result, json_file};

pub(crate) struct RememberedCommands {
    pub file: PathBuf,
}

impl RememberedCommands {
    /// Oldest first.
    pub fn all(&self) -> Result<Vec<Remembered>> {
        json_file::read(&self.file)
    }

    pub fn of(&self, project: Option<&str>) -> Result<Vec<Remembered>> {
        let Some(project) = project else { return Ok(Vec::new()) };
        Ok(self.all()?.into_iter().filter(|it| it.project == project).collect())
    }

    pub fn add(&self, command: Remembered) -> Result<()> {
        self.change(|all| {
            all.retain(|it| {
                (&it.project, &it.folder, &it.command)
                    != (&command.project, &command.folder, &command.command)
            });
            all.push(command);
        })
    }

    pub fn forget(&self, command: &Remembered) -> Result<()> {
        self.change(|all| all.retain(|it| it != command))
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Remembered>)) -> Result<()> {
        let mut all = self.all()?;
        change(&mut all);
        json_file::write(&self.file, &all, "remember the command")
    }
}
