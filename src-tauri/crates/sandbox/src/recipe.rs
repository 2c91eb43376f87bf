//! What each environment is built from.

use std::io;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pidesk_record::sandbox::Environment;
use pidesk_settings::SandboxSettings;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::data_recipe;
use crate::error::{Result, SandboxError};
use crate::route::TRUST_EXTRA_CA;
use crate::settings::MB;

const DEFAULT_DOCKERFILE: &str = include_str!("../recipe/Dockerfile");
pub(crate) const DEFAULT_INSTALLED: &str = "Debian with bash, coreutils, python3, jq, git, ripgrep, \
    make, sqlite3 and the usual tools for text and archives.";
/// The repository of the images that a set-up makes.
pub(crate) const PREPARED: &str = "pidesk-prepared";
/// The variables by which an image's packages come from the person's mirrors.
pub(crate) const MIRRORS: [&str; 3] =
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "npm_config_registry"];

/// A context is held in memory. Anything larger is data, which belongs in a mount.
const MAX_CONTEXT_MB: u64 = 200;
const PYTHON_VENV: &str = "/opt/pidesk/venv";

/// What is installed, in sentences for the model.
pub fn describe(environment: &Environment, settings: &SandboxSettings) -> String {
    const LOOK: &str = "Check with `command -v` what it has.";
    match Recipe::of(environment, settings) {
        Recipe::Default => DEFAULT_INSTALLED.to_owned(),
        Recipe::Named(name) => format!("The image {name}. {LOOK}"),
        Recipe::Dockerfile(_) => format!("An image built from the person's Dockerfile. {LOOK}"),
        Recipe::Packages(Packages { pip, is_data: true, .. }) => {
            format!(
                "{DEFAULT_INSTALLED} Python packages: {}.{}",
                pip.join(", "),
                data_recipe::GUIDE
            )
        }
        Recipe::Packages(Packages { apt, pip, npm, .. }) => {
            [("Debian packages", apt), ("Python packages", pip), ("Node.js, with the tools", npm)]
                .iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(kind, names)| format!(" {kind}: {}.", names.join(", ")))
                .fold(DEFAULT_INSTALLED.to_owned(), |text, sentence| text + &sentence)
        }
    }
}

/// Whether it is PiDesk's own image, with or without more packages. Layers fit all of those alike.
pub fn is_built_on_default(environment: &Environment, settings: &SandboxSettings) -> bool {
    matches!(Recipe::of(environment, settings), Recipe::Default | Recipe::Packages(_))
}

pub fn python_packages(environment: &Environment) -> Vec<String> {
    match Recipe::of(environment, &SandboxSettings::default()) {
        Recipe::Packages(Packages { pip, .. }) => pip.into_iter().map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

pub(crate) enum Recipe<'a> {
    Default,
    Named(&'a str),
    Packages(Packages<'a>),
    Dockerfile(&'a Path),
}

pub(crate) struct Packages<'a> {
    apt: Vec<&'a str>,
    pip: Vec<&'a str>,
    npm: Vec<&'a str>,
    is_data: bool,
}

/// An image's name and what to send to the engine to build it.
pub(crate) struct Build {
    pub tag: String,
    pub dockerfile: String,
    pub context: Vec<u8>,
}

impl<'a> Recipe<'a> {
    pub fn of(environment: &'a Environment, settings: &'a SandboxSettings) -> Self {
        let tidy = |names: &'a [String]| {
            let mut names: Vec<_> = names.iter().map(|name| name.trim()).collect();
            names.retain(|name| !name.is_empty());
            names.sort_unstable();
            names.dedup();
            names
        };
        match environment {
            Environment::Default => settings.image.as_deref().map_or(Self::Default, Self::Named),
            Environment::Image { name } => Self::Named(name.trim()),
            Environment::Dockerfile { path } => Self::Dockerfile(path),
            Environment::Data => Self::Packages(Packages {
                apt: data_recipe::APT.into(),
                pip: data_recipe::PIP.into(),
                npm: vec![],
                is_data: true,
            }),
            Environment::Packages { apt, pip, npm } => Self::Packages(Packages {
                apt: tidy(apt),
                pip: tidy(pip),
                npm: tidy(npm),
                is_data: false,
            }),
        }
    }
}

/// `scripts/setup` computes the same name.
pub(crate) fn default_tag() -> String {
    tag("pidesk-sandbox", DEFAULT_DOCKERFILE.as_bytes())
}

pub(crate) fn tag(repository: &str, content: &[u8]) -> String {
    format!("{repository}:{}", short_hash(content))
}

/// Begins the name of each image that is the one with this digest, but for the sandbox's user.
pub(crate) fn fitted_prefix(digest: &str) -> String {
    tag("pidesk-fitted", digest.trim_start_matches("sha256:").as_bytes()) + "-"
}

pub(crate) fn short_hash(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..6])
}

pub(crate) fn default_build() -> Result<Build> {
    generated_build(default_tag(), &[("Dockerfile", DEFAULT_DOCKERFILE.as_bytes())])
}

impl Packages<'_> {
    pub fn tag(&self) -> Result<String> {
        let content =
            self.files().iter().fold(self.dockerfile()?, |all, (_, content)| all + content);
        Ok(tag("pidesk-environment", content.as_bytes()))
    }

    pub fn build(&self, certificates: &[u8]) -> Result<Build> {
        let dockerfile = self.dockerfile()?;
        let mut files = vec![("Dockerfile", dockerfile.as_bytes()), ("ca.pem", certificates)];
        files.extend(self.files().iter().map(|(path, content)| (*path, content.as_bytes())));
        generated_build(self.tag()?, &files)
    }

    fn files(&self) -> &'static [(&'static str, &'static str)] {
        if self.is_data { &data_recipe::FILES } else { &[] }
    }

    fn dockerfile(&self) -> Result<String> {
        let mut text = format!("FROM {}\nCOPY ca.pem /opt/pidesk/extra-ca.pem\n", default_tag());
        text.extend(MIRRORS.map(|name| format!("ARG {name}\n")));
        let mut apt = self.apt.clone();
        if !self.npm.is_empty() {
            apt.extend(["nodejs", "npm"]);
        }
        if !apt.is_empty() {
            text += &install_step(
                "apt-get update && DEBIAN_FRONTEND=noninteractive \
                 apt-get install --yes --no-install-recommends \"$@\" \
                 && apt-get clean && rm -rf /var/lib/apt/lists/*",
                &apt,
            )?;
        }
        if !self.pip.is_empty() {
            text += &format!("ENV PATH={PYTHON_VENV}/bin:$PATH MPLBACKEND=Agg\n");
            let install = format!(
                "python3 -m venv --system-site-packages {PYTHON_VENV} \
                 && {PYTHON_VENV}/bin/pip install --no-cache-dir \"$@\""
            );
            text += &install_step(&install, &self.pip)?;
        }
        if !self.npm.is_empty() {
            text += "ENV NODE_PATH=/usr/local/lib/node_modules\n";
            text += &install_step("npm install --global \"$@\" && rm -rf ~/.npm", &self.npm)?;
        }
        if self.is_data {
            text += data_recipe::LAST_STEPS;
        }
        Ok(text)
    }
}

/// Names are passed as arguments, so none is ever read as shell or Dockerfile syntax.
fn install_step(install: &str, names: &[&str]) -> Result<String> {
    let is_option = |name: &&&str| name.starts_with('-') || name.contains(char::is_control);
    if let Some(name) = names.iter().find(is_option) {
        return Err(SandboxError::Invalid(format!("{name:?} is not a package name.")));
    }
    let script = format!("extra_ca=/opt/pidesk/extra-ca.pem; {TRUST_EXTRA_CA}; {install}");
    let arguments = [&["sh", "-c", &script, "sh"], names].concat();
    Ok(format!("RUN {}\n", serde_json::Value::from(arguments)))
}

/// A tar archive of files that are held in memory.
pub(crate) fn pack_files<'a>(
    files: impl IntoIterator<Item = (String, &'a [u8])>,
) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, path.trim_start_matches('/'), content)?;
    }
    archive.into_inner()
}

fn generated_build(tag: String, files: &[(&str, &[u8])]) -> Result<Build> {
    let files = files.iter().map(|(name, content)| ((*name).to_owned(), *content));
    let context = pack_files(files).map_err(SandboxError::file(Path::new("Dockerfile")))?;
    Ok(Build { tag, dockerfile: "Dockerfile".to_owned(), context })
}

/// Packs the Dockerfile's folder. The name is a hash of all of it, so any edit builds anew.
pub(crate) fn dockerfile_build(path: &Path) -> Result<Build> {
    let path = dunce::canonicalize(path).map_err(SandboxError::file(path))?;
    let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), path.is_file()) else {
        return Err(SandboxError::Invalid(format!("{} is not a file.", path.display())));
    };
    let context = pack_context(folder, &path).map_err(SandboxError::file(folder))?;
    let dockerfile = name.to_string_lossy().into_owned();
    let identity = [dockerfile.as_bytes(), &Sha256::digest(&context)].concat();
    Ok(Build { tag: tag("pidesk-environment", &identity), dockerfile, context })
}

fn pack_context(folder: &Path, dockerfile: &Path) -> io::Result<Vec<u8>> {
    let ignored = dockerignore(folder)?;
    let mut files = Vec::new();
    let mut size = 0;
    // With no `!` pattern, nothing beneath an ignored folder can come back.
    let may_hold_files = |entry: &walkdir::DirEntry| {
        ignored.num_whitelists() > 0
            || entry.path() == dockerfile
            || !ignored.matched(entry.path(), true).is_ignore()
    };
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(may_hold_files)
    {
        let entry = entry?;
        let kind = entry.file_type();
        let is_ignored =
            ignored.matched_path_or_any_parents(entry.path(), kind.is_dir()).is_ignore();
        let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
        if is_special || (is_ignored && entry.path() != dockerfile) {
            continue;
        }
        size += entry.metadata()?.len();
        if size > MAX_CONTEXT_MB * MB {
            return Err(io::Error::other(format!(
                "the Dockerfile's folder holds more than {MAX_CONTEXT_MB} MB; \
                 list what the build does not need in .dockerignore"
            )));
        }
        files.push(entry.into_path());
    }
    let mut archive = tar::Builder::new(Vec::new());
    archive.mode(tar::HeaderMode::Deterministic);
    archive.follow_symlinks(false);
    for file in &files {
        archive
            .append_path_with_name(file, file.strip_prefix(folder).map_err(io::Error::other)?)?;
    }
    archive.into_inner()
}

/// Docker's patterns are Git's, except that each starts at the root.
fn dockerignore(folder: &Path) -> io::Result<Gitignore> {
    let text = match std::fs::read_to_string(folder.join(".dockerignore")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    let mut builder = GitignoreBuilder::new(folder);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (negation, pattern) = line.strip_prefix('!').map_or(("", line), |rest| ("!", rest));
        let rooted = format!("{negation}/{}", pattern.trim_start_matches("./").trim_matches('/'));
        builder.add_line(None, &rooted).map_err(io::Error::other)?;
    }
    builder.build().map_err(io::Error::other)
}
