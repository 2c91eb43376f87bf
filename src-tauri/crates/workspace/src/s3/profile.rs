//! A profile in the files that the `aws` command keeps.

use std::{fs, path::PathBuf};

use configparser::ini::Ini;
use pidesk_confined::if_present;

use crate::error::{At, Error, Result};

/// Each file with the profile's section in it. The first wins.
pub(super) struct Profile(Vec<(Ini, String)>);

impl Profile {
    /// `first` gives the value of the first of some variables that is set.
    pub fn read(first: &impl Fn(&[&str]) -> Option<String>, name: Option<&str>) -> Result<Self> {
        let name = name.unwrap_or("default");
        let in_config = if name == "default" { name.to_owned() } else { format!("profile {name}") };
        let places = [
            ("AWS_SHARED_CREDENTIALS_FILE", "credentials", name.to_owned()),
            ("AWS_CONFIG_FILE", "config", in_config),
        ];
        let mut files = Vec::new();
        for (variable, file, section) in places {
            let usual =
                || Some(PathBuf::from(first(&["HOME", "USERPROFILE"])?).join(".aws").join(file));
            let Some(path) = first(&[variable]).map(PathBuf::from).or_else(usual) else { continue };
            let Some(bytes) = if_present(fs::read(&path)).at(path.display())? else { continue };
            let mut ini = Ini::new_cs();
            // The parser's words would quote a line, which may hold a key.
            ini.read(encoding_rs::UTF_8.decode(&bytes).0.into_owned()).map_err(|_| {
                Error::Invalid(format!("{} is not a valid AWS file", path.display()))
            })?;
            files.push((ini, section));
        }
        Ok(Self(files))
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.0
            .iter()
            .find_map(|(file, section)| file.get(section, key).filter(|value| !value.is_empty()))
    }
}
