//! Paths that the project's disk tells apart and the workspace's may not.

use std::{collections::HashMap, path::Path};

use cap_std::fs::Dir;
use pidesk_confined::{create_new, folded};

use super::Selected;
use crate::{
    error::{At, Error, Result},
    names::show_path,
};

const PROBE: &str = ".pidesk-case-probe";

/// Refuses a copy in which two files would become one, whose changes Apply could give to either.
pub(super) fn check(items: &[Selected], into: &Dir) -> Result<()> {
    match find(items.iter().map(|item| item.path.as_path())) {
        Some([first, second]) if is_case_blind(into)? => Err(Error::Invalid(format!(
            "the project has both {first} and {second}, which the data folder's disk cannot tell \
             apart. Put PIDESK_HOME on a case-sensitive disk"
        ))),
        _ => Ok(()),
    }
}

fn find<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Option<[String; 2]> {
    let mut seen = HashMap::new();
    paths.find_map(|path| {
        let earlier = seen.insert(folded(&path.to_string_lossy()), path)?;
        Some([earlier, path].map(show_path))
    })
}

fn is_case_blind(folder: &Dir) -> Result<bool> {
    create_new(folder, PROBE).at(PROBE)?;
    let is_blind = folder.exists(PROBE.to_uppercase());
    folder.remove_file(PROBE).at(PROBE).map(|()| is_blind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_twins() {
        let twins = |paths: &[&str]| find(paths.iter().map(Path::new));
        assert_eq!(twins(&["a/README", "b/readme"]), None);
        assert_eq!(twins(&["a/README", "a/b", "a/readme"]).unwrap(), ["a/README", "a/readme"]);
    }
}
