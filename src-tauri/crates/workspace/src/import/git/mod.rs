//! What git would say of a project, asked of `gix`. Git itself is never run, nor is anything
//! that a configuration names.

mod attributes;
mod branch;
mod cleaning;
mod committed;
mod config;
mod conversions;
mod copy;
mod new_ref;
mod objects;
mod pins;
mod reading;
mod refresh;
mod refs;
mod reftable;
mod repository;
mod sandbox_config;
mod sandbox_index;
mod spellings;

pub use self::{
    branch::{BranchDraft, Committed},
    cleaning::{ATTRIBUTES_FILE, AttributeFiles, GitFile},
    committed::{PersonsGit, Tracking},
};
pub(super) use self::{
    copy::GitCopy,
    refresh::Refresh,
    repository::{
        Repository, Tracked, enclosing_top, head, is_git_folder, is_top, personal_patterns,
    },
};
