//! What a file has besides its content, and must keep when the content is replaced.

use std::{fs::File, io};

use cap_std::fs::Metadata;
use pidesk_confined::{mode_of, set_mode};
use serde::{Deserialize, Serialize};

use crate::node::Node;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attributes {
    mode: u32,
    /// Absent for a new file, which gets what its folder gives it.
    system: Option<system::Attributes>,
}

impl Attributes {
    /// Never set-uid, just as after a write in place.
    pub fn of(file: &File) -> io::Result<Self> {
        let mode = mode_of(&Metadata::from_file(file)?) & 0o777;
        Ok(Self { mode, system: Some(system::Attributes::of(file)?) })
    }

    /// For a file of the agent's, which is never writable by others.
    pub fn for_new(node: Option<&Node>) -> Self {
        Self { mode: node.map_or(0, Node::mode) & 0o644 | 0o600, system: None }
    }

    /// For an original of which only the node was saved.
    pub fn for_original(node: Option<&Node>) -> Self {
        Self { mode: node.map_or(0, Node::mode) & 0o777, system: None }
    }

    pub fn is_read_only(&self) -> bool {
        self.mode & 0o200 == 0
    }

    /// Of the node's own mode, only the executable bit travels.
    pub fn give_to(&self, file: &File, node: &Node) -> io::Result<()> {
        if let Some(system) = &self.system {
            system.give_to(file)?;
        }
        let mode = match (node.is_executable(), self.mode & 0o100 != 0) {
            (true, false) => self.mode | (self.mode & 0o444) >> 2,
            (false, true) => self.mode & !0o111,
            _ => self.mode,
        };
        set_mode(file, mode)
    }
}

#[cfg(unix)]
mod system {
    use std::{
        ffi::{OsStr, OsString},
        fs::File,
        io::{self, ErrorKind},
        os::unix::fs::{MetadataExt, fchown},
    };

    use serde::{Deserialize, Serialize};
    use xattr::FileExt;

    /// These vouch for the old content or are the system's alone to set, and it sets them anew.
    const NOT_CARRIED: [&str; 6] = [
        "security.capability",
        "security.evm",
        "security.ima",
        "com.apple.macl",
        "com.apple.provenance",
        "com.apple.rootless",
    ];

    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub struct Attributes {
        owner: (u32, u32),
        /// On Linux these hold the access control list too.
        extended: Vec<(OsString, Vec<u8>)>,
        #[cfg(target_os = "macos")]
        access: Vec<exacl::AclEntry>,
    }

    impl Attributes {
        pub fn of(file: &File) -> io::Result<Self> {
            let metadata = file.metadata()?;
            let mut extended = Vec::new();
            match file.list_xattr() {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                names => {
                    for name in names?.filter(|name| !NOT_CARRIED.iter().any(|it| name == it)) {
                        extended.extend(file.get_xattr(&name)?.map(|value| (name, value)));
                    }
                }
            }
            Ok(Self {
                owner: (metadata.uid(), metadata.gid()),
                extended,
                // A disk that has no such lists fails the request.
                #[cfg(target_os = "macos")]
                access: exacl::getfacl(path_of(file)?, None).unwrap_or_default(),
            })
        }

        pub fn give_to(&self, file: &File) -> io::Result<()> {
            let now = Self::of(file)?;
            if now.owner != self.owner {
                fchown(file, Some(self.owner.0), Some(self.owner.1))
                    .map_err(|error| lost("owner and group", &error))?;
            }
            #[cfg(target_os = "macos")]
            if now.access != self.access {
                exacl::setfacl(&[path_of(file)?], &self.access, None)
                    .map_err(|error| lost("access control list", &error))?;
            }
            let failed =
                |name: &OsStr, error| lost(&format!("attribute {}", name.display()), &error);
            // The folder may hand down an access control list that the original does not have.
            for (name, _) in &now.extended {
                if !self.extended.iter().any(|(kept, _)| kept == name) {
                    file.remove_xattr(name).map_err(|error| failed(name, error))?;
                }
            }
            let mut missing = self.extended.iter().filter(|pair| !now.extended.contains(pair));
            missing.try_for_each(|(name, value)| {
                file.set_xattr(name, value).map_err(|error| failed(name, error))
            })
        }
    }

    #[cfg(target_os = "macos")]
    fn path_of(file: &File) -> io::Result<OsString> {
        Ok(std::os::unix::ffi::OsStringExt::from_vec(rustix::fs::getpath(file)?.into_bytes()))
    }

    fn lost(what: &str, error: &io::Error) -> io::Error {
        io::Error::other(format!("its {what} could not be kept ({error})"))
    }
}

/// Windows hands a file's attributes on when it is replaced.
#[cfg(windows)]
mod system {
    use std::{fs::File, io};

    #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
    pub struct Attributes {}

    impl Attributes {
        pub fn of(_: &File) -> io::Result<Self> {
            Ok(Self {})
        }

        pub fn give_to(&self, _: &File) -> io::Result<()> {
            Ok(())
        }
    }
}
