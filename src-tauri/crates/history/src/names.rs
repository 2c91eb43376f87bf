//! Names that mean something to the tools on the person's machine.

use bstr::ByteSlice;
use pidesk_confined::RelPath;

/// Folders whose files a CI service, an editor, an agent or a git hook manager runs unasked.
const SELF_RUNNING_FOLDERS: &[&str] = &[
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".husky",
    ".githooks",
    ".devcontainer",
    ".idea",
    ".zed",
    ".claude",
    ".cursor",
    ".pi",
    ".cargo",
];

const SELF_RUNNING_FILES: &[&str] = &[
    ".gitlab-ci.yml",
    ".travis.yml",
    ".drone.yml",
    ".woodpecker.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "appveyor.yml",
    "jenkinsfile",
    ".vscode/tasks.json",
    ".vscode/settings.json",
    ".vscode/launch.json",
    ".vscode/mcp.json",
    ".devcontainer.json",
    ".mcp.json",
    ".envrc",
    "mise.toml",
    ".mise.toml",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    ".gitattributes",
    ".gitmodules",
    ".npmrc",
    ".yarnrc.yml",
    ".pnpmfile.cjs",
    ".exrc",
    ".nvim.lua",
    ".dir-locals.el",
    ".gdbinit",
    ".lldbinit",
    ".rprofile",
    "sitecustomize.py",
    "build.rs",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
];

pub(crate) fn runs_by_itself(path: &RelPath) -> bool {
    let path = format!("/{path}").to_lowercase();
    let starts_a_name = |start: usize| path[..start].ends_with('/');
    SELF_RUNNING_FILES
        .iter()
        .any(|file| path.ends_with(file) && starts_a_name(path.len() - file.len()))
        || SELF_RUNNING_FOLDERS.iter().any(|folder| {
            path.match_indices(folder).any(|(start, _)| {
                starts_a_name(start)
                    && matches!(path.as_bytes().get(start + folder.len()), None | Some(b'/'))
            })
        })
}

/// Whether any part of a path is `.git`, in any spelling that some file system takes for it.
pub(crate) fn is_in_git(path: &[u8]) -> bool {
    path.split(|byte| matches!(byte, b'/' | b'\\')).any(|name| {
        // NTFS drops a stream name and trailing dots and spaces; HFS+ drops invisible characters.
        let visible = name.chars().take_while(|&c| c != ':').filter(|&c| !is_ignored_by_hfs(c));
        let name: String = visible.map(|c| c.to_ascii_lowercase()).collect();
        matches!(name.trim_end_matches(['.', ' ']), ".git" | "git~1")
    })
}

fn is_ignored_by_hfs(c: char) -> bool {
    matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
}

/// Whether a link at `path` surely leads to somewhere in the project. `..` is allowed only at the
/// start, since after a name that is itself a link it could lead anywhere.
pub(crate) fn link_stays_inside(path: &RelPath, target: &[u8]) -> bool {
    let names = || {
        target
            .split(|byte| matches!(byte, b'/' | b'\\'))
            .filter(|name| !matches!(*name, b"" | b"."))
    };
    let ups = names().take_while(|name| *name == b"..").count();
    let absolute = matches!(target, [b'/' | b'\\', ..] | [_, b':', ..]);
    !absolute
        && ups <= path.ancestors().count()
        && names().skip(ups).all(|name| name != b"..")
        && !is_in_git(target)
}
