//! `models` and `login`.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use parking_lot::Mutex;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{
        BeginSignIn, CancelPull, FinishSignIn, ListModelSources, PullModel, ReadBuiltIn,
        ReadKeyStatus, RemoveModel,
    },
    offers::{BuiltIn, BuiltInModel, Download, ModelInfo, ModelSource},
    settings::{KeyName, KeySource},
    sizes::gigabytes,
};
use pidesk_record::provider::Provider;
use serde_json::{Value, json};

use crate::{
    output::{self, Exit},
    work::Signals,
};

const SHOW_PROGRESS_EVERY: Duration = Duration::from_secs(2);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Models {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(Subcommand)]
enum Change {
    /// Download a built-in model and llama.cpp, or go on with a download that stopped
    Pull {
        /// Without it, the best one for this computer's memory
        name: Option<String>,
    },
    /// Delete a built-in model that was downloaded
    Remove { name: String },
}

impl Models {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        match self.change {
            None => list(desk, self.json).await?,
            Some(Change::Pull { name }) => pull(desk, name).await?,
            Some(Change::Remove { name }) => desk.query(RemoveModel { name }).await?,
        }
        Ok(Exit::Done)
    }
}

async fn list(desk: &Desk, as_json: bool) -> Result<()> {
    let (sources, in_force) =
        (desk.query(ListModelSources {}).await?, desk.config().settings()?.model);
    let is_chosen = |source: &ModelSource, model: &ModelInfo| {
        in_force.reaches(&source.choice(&model.id)) && in_force.model_id() == model.id
    };
    for problem in sources.iter().filter_map(|source| source.problem.as_ref()) {
        output::remark(format!("pidesk-cli: {problem}"));
    }
    let mut absent = desk.query(ReadBuiltIn {}).await?.models;
    absent.retain(|model| !model.is_downloaded);
    if as_json {
        let row = |source: &ModelSource, model: &ModelInfo| {
            let mut row = json!(model);
            row["provider"] = json!(source.provider);
            row["base_url"] = json!(source.base_url);
            row["ready"] = true.into();
            row["chosen"] = is_chosen(source, model).into();
            row
        };
        let ready = sources.iter().flat_map(|it| it.models.iter().map(|model| row(it, model)));
        return Ok(output::line(Value::from_iter(ready.chain(absent.iter().map(absent_row))))?);
    }
    for source in sources.iter().filter(|source| !source.models.is_empty()) {
        let address = source.base_url.as_ref().map(|url| format!(" PI_BASE_URL={url}"));
        let variables = format!("PI_PROVIDER={}{}", source.provider, address.unwrap_or_default());
        output::line(format!("{} ({variables})", source.name))?;
        let width = source.models.iter().map(|model| model.id.len()).max().unwrap_or(0);
        for model in &source.models {
            let mark = if is_chosen(source, model) { '*' } else { ' ' };
            output::line(format!("{mark} {:width$}  {}", model.id, model.summary()).trim_end())?;
        }
    }
    if !absent.is_empty() {
        output::line("Built in, to download with `pidesk-cli models pull NAME`")?;
    }
    for model in absent {
        output::line(format!("  {:16} {}", model.name, model.summary()))?;
    }
    Ok(())
}

fn absent_row(model: &BuiltInModel) -> Value {
    json!({
        "id": model.name,
        "provider": Provider::Local,
        "ready": false,
        "chosen": false,
        "download_bytes": model.bytes,
        "recommended": model.is_recommended,
        "obstacle": model.obstacle,
    })
}

async fn pull(desk: &Desk, name: Option<String>) -> Result<()> {
    let built_in = desk.query(ReadBuiltIn {}).await?;
    let named = |model: &&BuiltInModel| match &name {
        Some(name) => model.name.eq_ignore_ascii_case(name),
        None => model.is_recommended,
    };
    let model = built_in.models.iter().find(named);
    if let Some(model) = model.filter(|model| !model.is_downloaded && model.obstacle.is_none()) {
        let size = gigabytes(built_in.bytes_to_get(model));
        output::remark(format!("Getting {}: {size} to download. {}", model.name, BuiltIn::CAVEAT));
    }
    let name = model.map(|model| model.name.clone()).or(name).unwrap_or_default();

    let (mut events, mut signals, show) =
        (desk.subscribe(), Signals::listen()?, progress_on_stderr());
    let mut pulling = pin!(desk.query(PullModel { name: name.clone() }));
    loop {
        tokio::select! {
            pulled = &mut pulling => break pulled?,
            () = signals.next() => {
                desk.query(CancelPull {}).await?;
                bail!("stopped; the same command goes on from here");
            }
            _ = events.recv() => desk.query(ReadBuiltIn {}).await?.download.into_iter().for_each(&show),
        }
    }
    let in_force = desk.config().settings()?.model;
    Ok(output::line(match in_force.provider == Some(Provider::Local) && in_force.model == name {
        true => format!("{name} is ready, and is the model in use."),
        false => format!("{name} is ready. Use it with PI_PROVIDER=local PI_MODEL={name}"),
    })?)
}

/// A line for each stage, and one every few seconds within it.
pub fn progress_on_stderr() -> impl Fn(Download) + Sync {
    let last = Mutex::new((String::new(), Instant::now()));
    move |now: Download| {
        let mut last = last.lock();
        if last.0 != now.label || now.total_bytes > 0 && last.1.elapsed() > SHOW_PROGRESS_EVERY {
            output::remark(&now);
            *last = (now.label, Instant::now());
        }
    }
}

#[derive(Args)]
pub struct Login {}

impl Login {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        require_keyring(desk, "the key; make one on OpenRouter's site and set OPENROUTER_API_KEY")
            .await?;
        let page = desk.query(BeginSignIn {}).await?;
        output::remark(format!(
            "Sign in with OpenRouter at this address, in a browser on this computer:\n{page}"
        ));
        // The address has been shown, so a browser that does not start is no obstacle.
        let _ = open::that_detached(&page);
        match desk.query(FinishSignIn {}).await?.source {
            Some(KeySource::Keyring) => output::line("Signed in. The key is in the OS keyring.")?,
            Some(KeySource::Environment) => {
                output::line("Signed in, but a key in the environment wins over the new one.")?;
            }
            _ => bail!("the OS keyring did not take the key; set OPENROUTER_API_KEY instead"),
        }
        Ok(Exit::Done)
    }
}

/// What a sign-in brings would otherwise be lost as this process ends.
pub async fn require_keyring(desk: &Desk, what_and_instead: &str) -> Result<()> {
    let status = desk.query(ReadKeyStatus { name: KeyName::Model(Provider::Openrouter) }).await?;
    match status.keyring_problem {
        Some(_) => bail!("there is no OS keyring to keep {what_and_instead}"),
        None => Ok(()),
    }
}
