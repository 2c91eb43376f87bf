//! The configuration of git in the sandbox, built from the few settings that it needs.

use std::env;

use bstr::{BStr, BString, ByteSlice};
use gix::config::File;

use super::{
    attributes::PERSONAL_ATTRIBUTES,
    config::Config,
    conversions::{self, Conversions, FILTER_SCRIPT},
};
use crate::rules::GIT;

/// What decides how the repository is read, and what `git status` shows.
const KEPT: [&str; 12] = [
    "core.fileMode",
    "core.ignoreCase",
    "core.repositoryFormatVersion",
    "core.sparseCheckout",
    "core.sparseCheckoutCone",
    "core.symlinks",
    "diff.ignoreSubmodules",
    "extensions.objectFormat",
    "extensions.partialClone",
    "index.sparse",
    "status.showUntrackedFiles",
    "submodule.active",
];
/// The same for sections that come by name, such as `[remote "origin"]`.
const KEPT_BY_NAME: [(&str, &[&str]); 3] = [
    ("branch", &["remote", "merge"]),
    ("remote", &["url", "fetch", "promisor", "partialCloneFilter"]),
    ("submodule", &["url", "active", "ignore"]),
];
const MAY_HOLD_URL: [&str; 3] = ["url", "remote", "partialClone"];
/// Each with the variable that overrides it.
const IDENTITY: [(&str, &str); 4] = [
    ("author.name", "GIT_AUTHOR_NAME"),
    ("author.email", "GIT_AUTHOR_EMAIL"),
    ("committer.name", "GIT_COMMITTER_NAME"),
    ("committer.email", "GIT_COMMITTER_EMAIL"),
];
const NEUTRAL_NAME: &str = "PiDesk";
const NEUTRAL_EMAIL: &str = "pidesk@sandbox.invalid";

/// All but the line ends, which are known once the files have been read.
pub(super) fn build(person: &Config, conversions: &Conversions) -> gix::Result<Vec<u8>> {
    let mut sandbox = Builder(File::default());
    sandbox.set("core.bare", "false")?;
    // The index may hold one that was made for the original's place, which git would warn of.
    sandbox.set("core.untrackedCache", "false")?;
    sandbox.set("core.safecrlf", "false")?;
    sandbox.set("core.attributesFile", format!("{GIT}/{PERSONAL_ATTRIBUTES}"))?;
    for key in KEPT {
        person.value(key).map_or(Ok(()), |value| sandbox.set(key, value))?;
    }
    copy_named_sections(person, &mut sandbox)?;
    copy_identity(person, &mut sandbox)?;
    let script = format!(r#"sh "$(git rev-parse --git-common-dir)/{FILTER_SCRIPT}""#);
    if conversions.may_fail() {
        // The one hook that git runs before it removes a file.
        sandbox.set("core.fsmonitor", format!("{script} look $PPID"))?;
        sandbox.set("core.fsmonitorHookVersion", "2")?;
    }
    for (name, kind) in conversions::filters(person) {
        let name = Some(name.as_bstr());
        for direction in ["clean", "smudge"] {
            let command = format!("{script} {direction} {} %f", kind.word());
            sandbox.add("filter", name, direction, command.as_bytes())?;
        }
        sandbox.add("filter", name, "required", b"true")?;
    }
    Ok(sandbox.0.to_bstring().into())
}

fn copy_named_sections(person: &Config, sandbox: &mut Builder) -> gix::Result<()> {
    for (kind, keys) in KEPT_BY_NAME {
        for section in person.0.sections_by_name(kind).into_iter().flatten() {
            // A name with a colon is a URL.
            let name = section.header().subsection_name().filter(|name| !name.contains(&b':'));
            for key in keys.iter().filter(|_| name.is_some()) {
                for value in section.values(key) {
                    sandbox.add(kind, name, key, &value)?;
                }
            }
        }
    }
    Ok(())
}

fn copy_identity(person: &Config, sandbox: &mut Builder) -> gix::Result<()> {
    let variable = |name| env::var(name).ok().filter(|it| !it.is_empty()).map(BString::from);
    let setting = |key| person.value(key).filter(|value| !value.is_empty());
    sandbox.set("user.name", setting("user.name").unwrap_or_else(|| NEUTRAL_NAME.into()))?;
    let email = setting("user.email").or_else(|| variable("EMAIL"));
    sandbox.set("user.email", email.unwrap_or_else(|| NEUTRAL_EMAIL.into()))?;
    IDENTITY.into_iter().try_for_each(|(key, name)| {
        variable(name).or_else(|| setting(key)).map_or(Ok(()), |value| sandbox.set(key, value))
    })
}

struct Builder(File);

impl Builder {
    fn set(&mut self, key: &str, value: impl AsRef<[u8]>) -> gix::Result<()> {
        let (section, key) = key.split_once('.').unwrap_or_default();
        self.add(section, None, key, value.as_ref())
    }

    fn add(
        &mut self,
        section: &str,
        name: Option<&BStr>,
        key: &str,
        value: &[u8],
    ) -> gix::Result<()> {
        let is_url = MAY_HOLD_URL.contains(&key);
        if let Some(value) = if is_url { without_credentials(value) } else { Some(value.into()) } {
            self.0.section_mut_or_create_new(section, name)?.push(key, Some(value.as_bstr()))?;
        }
        Ok(())
    }
}

/// Without the user, who can be a token too, the password and the query. `None` if they cannot be
/// told from the rest, as in the command line of a remote helper.
fn without_credentials(url: &[u8]) -> Option<Vec<u8>> {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let (user, place) = rest.split_at(rest.rfind_byte(b'@').map_or(0, |at| at + 1));
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.:/".contains(byte);
    if !scheme.iter().all(is_plain) || url.contains_str("::") || user.find_byteset("?#").is_some() {
        return None;
    }
    let place = &place[..place.find_byteset("?#").unwrap_or(place.len())];
    Some([scheme, if user == b"git@" { user } else { b"" }, place].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_only_its_place() {
        for (url, kept) in [
            ("https://me:se/c@ret@host/a.git", Some("https://host/a.git")),
            ("https://secret@host/a.git?token=secret#secret", Some("https://host/a.git")),
            ("ssh://git@host:22/a.git", Some("ssh://git@host:22/a.git")),
            ("git@host:a.git", Some("git@host:a.git")),
            ("me:secret@host:a.git", Some("host:a.git")),
            ("../library", Some("../library")),
            ("https://host/a.git?user=me@host&token=secret", None),
            ("ext::sshpass -p secret ssh host %S a.git", None),
        ] {
            assert_eq!(without_credentials(url.as_bytes()), kept.map(Vec::from), "{url}");
        }
    }
}
