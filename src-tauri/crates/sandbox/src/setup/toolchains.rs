//! Toolchains, each version in a volume that every project on the engine shares.
//!
//! A volume is filled under a name of its own. It counts once a second, empty one that is named
//! for the version points to it, so a toolchain is never seen half made.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use pidesk_environment::{Source, TOOLS, Tool, Version, Want, variables};
use pidesk_record::stack::{Stack, Toolchain};
use rattler_conda_types::ChannelConfig;

use super::job::{Command, Job};
use super::workshop::{Network, Workshop};
use crate::error::{Result, SandboxError};
use crate::recipe;
use crate::volumes;

pub(super) const SCRIPT: &str = include_str!("toolchains.sh");
pub(crate) const TOOLCHAIN_VOLUME_LABEL: &str = "pidesk.toolchain-volume";
const VERSION_LABEL: &str = "pidesk.toolchain-version";
const LISTING_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// Adds to `stack` those of `wants` that neither it nor the person's own image has.
pub(super) async fn provide(
    shop: &Workshop<'_>,
    wants: &BTreeMap<Tool, Want>,
    stack: &mut Stack,
) -> Result<()> {
    let mut wants: Vec<_> = wants.values().collect();
    wants.retain(|want| !stack.toolchains.iter().any(|it| it.name == want.tool.name()));
    if !wants.is_empty()
        && !recipe::is_built_on_default(shop.site.environment, &shop.docker.settings)
    {
        wants = lacked_by_image(shop, wants).await?;
    }
    let (from_conda, from_npm): (Vec<_>, Vec<_>) =
        wants.into_iter().partition(|want| matches!(want.tool.source(""), Source::Conda(_)));
    let mut conda =
        Conda { shop, tools: from_conda.iter().map(|want| want.tool).collect(), started: None };
    for want in from_conda {
        let (toolchain, remark) = conda.provide(want).await?;
        stack.toolchains.push(toolchain);
        stack.remarks.extend(remark);
    }
    for want in from_npm {
        let toolchain = provide_from_npm(shop, want, stack).await?;
        stack.toolchains.push(toolchain);
    }
    stack.toolchains.sort_by_key(|it| Tool::named(&it.name));
    Ok(())
}

async fn lacked_by_image<'w>(
    shop: &Workshop<'_>,
    mut wants: Vec<&'w Want>,
) -> Result<Vec<&'w Want>> {
    let programs: Vec<_> = wants.iter().map(|want| want.tool.programs()[0].to_owned()).collect();
    let script = r#"for program; do command -v "$program" >/dev/null || echo "$program"; done
        ! ls /lib/ld-musl-* >/dev/null 2>&1 || echo musl"#;
    let job = shop.start(shop.site.base, Network::Off, Vec::new(), Vec::new()).await?;
    let output = job
        .output(Command { doing: "Looking at the image", script, arguments: &programs, folder: "" })
        .await?;
    let lacking: Vec<_> = str::from_utf8(&output).unwrap_or_default().lines().collect();
    wants.retain(|want| lacking.contains(&want.tool.programs()[0]));
    if lacking.contains(&"musl") {
        // conda-forge's programs need glibc. `make_venv` gets uv from Python's own registry.
        wants.retain(|want| want.tool != Tool::Uv);
        if let Some(want) =
            wants.iter().find(|want| matches!(want.tool.source(""), Source::Conda(_)))
        {
            return Err(SandboxError::Invalid(format!(
                "The project needs {}, which {} lacks, and PiDesk can add it only to an image with glibc. \
                 Choose an image that has it, or the default one.",
                want.tool.title(),
                shop.site.base.name
            )));
        }
    }
    Ok(wants)
}

/// Starts its container only if a list or a toolchain is missing.
struct Conda<'s, 'a> {
    shop: &'s Workshop<'a>,
    tools: Vec<Tool>,
    /// With an empty volume for each of `tools`.
    started: Option<(Job<'a>, BTreeMap<Tool, String>)>,
}

impl<'a> Conda<'_, 'a> {
    async fn provide(&mut self, want: &Want) -> Result<(Toolchain, Option<String>)> {
        let (shop, tool) = (self.shop, want.tool);
        let (Source::Conda(package) | Source::Npm(package)) = tool.source("");
        let file = shop.data_folder.join("toolchains").join(package);
        let age =
            file.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        let choose = |listing: &str| {
            want.choose(&Vec::from_iter(listing.lines().filter_map(Version::parse)))
        };
        let known = choose(&fs::read_to_string(&file).unwrap_or_default());
        let choice = match known
            .filter(|it| it.remark.is_none() && age.is_some_and(|age| age < LISTING_LIFE))
        {
            Some(choice) => choice,
            None => {
                let doing = format!("Looking up the versions of {}", tool.title());
                let listing = self.call(&doing, "list_versions", vec![package.to_owned()]).await?;
                crate::binds::write_if_different(
                    &shop.data_folder.join("toolchains"),
                    package,
                    &listing,
                )?;
                File::options()
                    .append(true)
                    .open(&file)
                    .and_then(|it| it.set_modified(SystemTime::now()))
                    .ok();
                let none = || {
                    SandboxError::Invalid(format!(
                        "conda-forge has no {} for this computer.",
                        tool.title()
                    ))
                };
                choose(&listing).ok_or_else(none)?
            }
        };
        let version = choice.version.to_string();
        if let Some(toolchain) = find(shop, tool, &version).await? {
            return Ok((toolchain, choice.remark));
        }
        self.call(
            &format!("Downloading {} {version}", tool.title()),
            "from_conda",
            arguments(tool, &version),
        )
        .await?;
        let volume = self.job().await?.1[&tool].clone();
        Ok((publish(shop, tool, &version, &version, volume).await?, choice.remark))
    }

    async fn call(
        &mut self,
        doing: &str,
        function: &str,
        mut arguments: Vec<String>,
    ) -> Result<String> {
        (self.shop.log)(&format!("{doing}.\n"));
        arguments.insert(
            0,
            ChannelConfig::default_with_root_dir(Default::default()).channel_alias.to_string(),
        );
        let script = format!("{SCRIPT}\nget_micromamba \"$1\"; shift; {function} \"$@\"");
        let output = self
            .job()
            .await?
            .0
            .output(Command { doing, script: &script, arguments: &arguments, folder: "" })
            .await?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    async fn job(&mut self) -> Result<&(Job<'a>, BTreeMap<Tool, String>)> {
        let started = match self.started.take() {
            Some(started) => started,
            None => {
                let (mut empty, mut mounts) = (BTreeMap::new(), Vec::new());
                for &tool in &self.tools {
                    let volume = self.shop.new_layer(tool.name(), &[""]).await?;
                    mounts.push(volumes::mount(Some(&volume), &folder(tool), false));
                    empty.insert(tool, volume);
                }
                (
                    self.shop
                        .start(&self.shop.default_image().await?, Network::On, mounts, Vec::new())
                        .await?,
                    empty,
                )
            }
        };
        Ok(self.started.insert(started))
    }
}

async fn provide_from_npm(shop: &Workshop<'_>, want: &Want, stack: &Stack) -> Result<Toolchain> {
    let (tool, wanted) = (want.tool, want.npm_version());
    if let Some(toolchain) = find(shop, tool, &wanted).await? {
        return Ok(toolchain);
    }
    let doing = format!("Downloading {} {wanted}", tool.title());
    (shop.log)(&format!("{doing}.\n"));
    let volume = shop.new_layer(tool.name(), &[""]).await?;
    let mut mounts = volumes::toolchain_mounts(&stack.toolchains);
    mounts.push(volumes::mount(Some(&volume), &folder(tool), false));
    let job = shop.start(shop.site.base, Network::On, mounts, variables(stack, true)).await?;
    shop.configure(&job).await?;
    let (script, arguments) = (format!("{SCRIPT}\nfrom_npm \"$@\""), arguments(tool, &wanted));
    let version = job
        .output(Command { doing: &doing, script: &script, arguments: &arguments, folder: "" })
        .await?;
    publish(shop, tool, &wanted, String::from_utf8_lossy(&version).trim(), volume).await
}

fn folder(tool: Tool) -> String {
    format!("{TOOLS}/{}", tool.name())
}

fn arguments(tool: Tool, version: &str) -> Vec<String> {
    let (Source::Conda(package) | Source::Npm(package)) = tool.source(version);
    let folder = folder(tool);
    [folder.as_str(), package, version]
        .iter()
        .chain(tool.programs())
        .map(|it| (*it).to_owned())
        .collect()
}

fn pointer_name(tool: Tool, wanted: &str) -> String {
    let recipe = [SCRIPT, &tool.programs().concat()].concat();
    recipe::tag(&format!("pidesk-{}-{wanted}", tool.name()), recipe.as_bytes())
        .replace(':', "-ready-")
}

async fn find(shop: &Workshop<'_>, tool: Tool, wanted: &str) -> Result<Option<Toolchain>> {
    let Some(pointer) = volumes::find(shop.docker, &pointer_name(tool, wanted)).await? else {
        return Ok(None);
    };
    let toolchain = pointed_to(tool, &pointer.labels);
    if volumes::find(shop.docker, &toolchain.volume).await?.is_some() {
        return Ok(Some(toolchain));
    }
    volumes::remove(shop.docker, &pointer.name).await.map(|()| None)
}

/// If another process was quicker, its volume is taken and this one is dropped.
async fn publish(
    shop: &Workshop<'_>,
    tool: Tool,
    wanted: &str,
    version: &str,
    volume: String,
) -> Result<Toolchain> {
    let labels = HashMap::from([
        (TOOLCHAIN_VOLUME_LABEL.to_owned(), volume.clone()),
        (VERSION_LABEL.to_owned(), version.to_owned()),
    ]);
    let toolchain = pointed_to(
        tool,
        &volumes::create(shop.docker, &pointer_name(tool, wanted), labels).await?.labels,
    );
    if toolchain.volume == volume {
        shop.keep(&volume);
        shop.ledger.forget(&volume)?;
    }
    Ok(toolchain)
}

fn pointed_to(tool: Tool, labels: &HashMap<String, String>) -> Toolchain {
    let label = |name| labels.get(name).cloned().unwrap_or_default();
    Toolchain {
        name: tool.name().to_owned(),
        version: label(VERSION_LABEL),
        volume: label(TOOLCHAIN_VOLUME_LABEL),
    }
}
