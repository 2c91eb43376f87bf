//! Filling an empty store from an export or a Pi session.
//!
//! Only entries come in. Whatever the file says of projects, mounts, images and settings is history
//! to read, and none of it is put in force.

use std::path::Path;

use pidesk_store::Commit;

use crate::{
    Imported, Result,
    bundle::Bundle,
    chain::replay,
    lines::{self, Input},
    pi,
};

const TITLE_CHARS: usize = 60;

pub fn import(path: &Path, commit: &mut Commit) -> Result<Imported> {
    let mut read = || match lines::open(path)? {
        Input::Zip(file) => Bundle::open(file)?
            .replay(None, &mut |line| commit.append_line(line))
            .map(Imported::from),
        Input::Text(file) => {
            let mut lines = lines::lines(file).peekable();
            let first = lines.peek().and_then(|line| line.as_ref().ok());
            match first.and_then(|line| pi::header(&line.text)) {
                Some(header) => pi::read(header, lines.skip(1), commit),
                None => {
                    replay(lines, None, &mut |line| commit.append_line(line)).map(Imported::from)
                }
            }
        }
    };
    let mut imported = read().map_err(|error| error.within(path.display()))?;
    let title = match imported.title {
        Some(name) => Some(name),
        None => commit.first_prompt()?,
    };
    imported.title = title
        .and_then(|title| Some(title.trim().lines().next()?.chars().take(TITLE_CHARS).collect()));
    Ok(imported)
}
