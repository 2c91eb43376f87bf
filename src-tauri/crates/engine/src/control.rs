//! What the person decides about a session, without waiting for its work.

use encoding_rs::Encoding;
use pidesk_protocol::api::Event;
use pidesk_record::{
    entry::{Body, Choice, Origin, Seq},
    gate::{GateCheck, Remembered, Verdict},
    model::ModelChoice,
    pending::Job,
    session::SessionOptions,
};
use pidesk_store::Slot;

use crate::{
    Error, Result,
    parts::{Files, Journal, Live},
    services::Services,
};

const MAX_TITLE_CHARS: usize = 200;

/// Settles a held command or request. For any other command, returns the job that runs it anyway.
pub(crate) fn decide(
    journal: &Journal,
    live: &Live,
    gate: Seq,
    choice: Choice,
) -> Result<Option<Job>> {
    let store = journal.store();
    let question = store.entry(gate)?.map(|entry| entry.body);
    if question.as_ref().is_some_and(|it| it.takes(choice)) && live.decide(gate, choice) {
        return Ok(None);
    }
    if matches!(question, Some(Body::Request(_))) {
        return Err(Error::refused("that request is not waiting for this decision"));
    }
    let row = store
        .gates()
        .get(gate)?
        .filter(|row| row.check.verdict != Verdict::Pass && choice == Choice::Run);
    let row = row.ok_or_else(|| Error::refused("that command is not waiting for this decision"))?;
    let is_starting = row.choice.is_some_and(|it| it != Choice::Refuse)
        && row.outcome.is_none()
        && live.now().working;
    if row.ran || is_starting || store.inbox().jobs()?.iter().any(|(_, job)| job.overrides(gate)) {
        return Err(Error::refused("that command was already run anyway"));
    }
    let private = row.origin == Origin::PersonPrivate;
    Ok(Some(Job::RunAnyway { gate, command: row.check.command, private }))
}

/// From now on the command that the verdict `gate` blocked passes in this session's project.
pub(crate) fn remember(journal: &Journal, files: &Files, gate: Seq) -> Result<()> {
    let check = journal
        .store()
        .gates()
        .get(gate)?
        .map(|row| row.check)
        .filter(GateCheck::can_be_remembered);
    let check = check.ok_or_else(|| Error::refused("that command cannot be remembered"))?;
    let (project, folder) = (files.project()?, files.workspace()?.working_directory().to_owned());
    let _claim = journal.claim()?;
    let note = format!("Remembered for this project: the command that was blocked at #{gate}");
    let GateCheck { command, scripts, builtin, .. } = check;
    files.config.remembered.add(Remembered {
        project,
        folder,
        command,
        scripts,
        rule: builtin.rule,
    })?;
    journal.note(note).map(drop)
}

/// With no choice, the session follows the settings again.
pub(crate) async fn pick_model(
    services: &Services,
    journal: &Journal,
    choice: Option<ModelChoice>,
) -> Result<()> {
    if let Some(choice) = &choice {
        let config = &services.config;
        services.models.check(&config.model_for(&config.settings()?.model, choice)?).await?;
    }
    journal.change_info(|info| info.model = choice)
}

pub(crate) fn rename(services: &Services, journal: &Journal, title: &str) -> Result<()> {
    let title = title.trim();
    if title.is_empty() || title.chars().count() > MAX_TITLE_CHARS {
        return Err(Error::refused(format!("a title has 1 to {MAX_TITLE_CHARS} characters")));
    }
    journal.change_info(|info| info.title = Some(title.to_owned()))?;
    services.announce(Event::Sessions);
    Ok(())
}

/// Options that are set stay with the session.
pub(crate) fn set_options(journal: &Journal, files: &Files, options: SessionOptions) -> Result<()> {
    if options == SessionOptions::default() {
        return Ok(());
    }
    let mut settings = files.settings()?.workspace;
    settings.apply(options.clone());
    files.workspace_under(&settings)?.check_working_directory()?;
    journal.change_info(|info| info.options = options.or(std::mem::take(&mut info.options)))
}

pub(crate) fn choose_encoding(
    journal: &Journal,
    files: &Files,
    path: &str,
    name: Option<String>,
) -> Result<()> {
    let (path, _) = files.workspace()?.locate(path)?;
    let Some(name) = name else {
        return journal.change_info(|info| _ = info.encodings.remove(&path));
    };
    // Only one that can be written too, since `edit` keeps a file in it.
    let encoding = Encoding::for_label(name.as_bytes()).filter(|it| it.output_encoding() == *it);
    let encoding = encoding.ok_or_else(|| {
        Error::refused(format!("there is no encoding named {name} to choose; one is windows-1252"))
    })?;
    journal.change_info(|info| _ = info.encodings.insert(path, encoding.name().to_owned()))
}

/// For a draft, clips or marks. Announced, they would have the window read the session at every key.
pub(crate) fn save_quietly(journal: &Journal, value: &impl Slot) -> Result<()> {
    let _claim = journal.claim()?;
    Ok(journal.store().commit(|commit| commit.set(value))?)
}

/// For work that takes minutes, in which the person has probably turned to something else.
pub(crate) fn tell_of_end(
    journal: &Journal,
    live: &Live,
    work: &str,
    ended: Result<()>,
) -> Result<()> {
    match &ended {
        Ok(()) => live.call_attention(journal, format!("{work} is ready."))?,
        Err(_) if live.cancel().is_cancelled() => {}
        Err(_) => live.call_attention(journal, format!("{work} failed."))?,
    }
    ended
}
