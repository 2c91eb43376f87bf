//! The ways in which a prompt or a file reaches a session's inbox, besides being typed.

use std::{fs, path::PathBuf, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use pidesk_protocol::{input::ImageSource, sizes::format_size};
use pidesk_record::{
    entry::{Body, Entry, Seq},
    model::Image,
    pending::{Job, TurnLimits},
    review::{Comment, Marks},
    session::Delivery,
};

use crate::{
    Error, Result, Session, parts::Journal, project::import, review::comments::prompt_of,
    rewind::rewind,
};

const MAX_IMAGE_BYTES: u64 = 64 << 20;

pub(crate) fn prompt_at(journal: &Journal, seq: Seq) -> Result<Entry> {
    let prompt = journal.store().entries().last_prompt(seq)?;
    prompt.ok_or_else(|| Error::refused(format!("no prompt comes before entry {seq}")))
}

/// The new prompt is checked first, so that a refusal costs no rewind.
pub(crate) async fn resend(session: &Arc<Session>, prompt: Seq, text: &str) -> Result<()> {
    let Entry { parent: Some(before), body: Body::User { images, .. }, .. } =
        prompt_at(&session.journal, prompt)?
    else {
        return Err(Error::refused(format!("entry {prompt} is no prompt")));
    };
    let job = session.job_for(text, images, Delivery::FollowUp, TurnLimits::default()).await?;
    let parts = session.lock_idle().await?;
    rewind(&parts.journal, &parts.files, &parts.checkpointer, &parts.lease, before).await?;
    session.enqueue(&job)
}

pub(crate) async fn send_comments(session: &Arc<Session>, comments: &[Comment]) -> Result<()> {
    if comments.is_empty() {
        return Err(Error::refused("there is no comment to send"));
    }
    let prompt = prompt_of(comments);
    let job =
        session.job_for(&prompt, Vec::new(), Delivery::FollowUp, TurnLimits::default()).await?;
    session.submit(|commit| {
        commit.update(|marks: &mut Marks| marks.comments.retain(|it| !comments.contains(it)))?;
        commit.enqueue(&job)
    })
}

pub(crate) async fn attach_when_free(session: &Arc<Session>, files: Vec<PathBuf>) -> Result<()> {
    match session.lock_if_free().await? {
        Some(parts) => Box::pin(import::attach((&*parts).into(), files)).await.map(drop),
        None => session.enqueue(&Job::Attach { files }),
    }
}

pub(crate) fn fit_image(source: ImageSource) -> Result<Image> {
    let (name, bytes) = match source {
        ImageSource::Base64(data) => {
            let bytes = STANDARD.decode(data).map_err(|cause| Error::refused(cause.to_string()))?;
            ("what was pasted".to_owned(), bytes)
        }
        ImageSource::File(path) => {
            let name = path.display().to_string();
            let failed = || Error::io(format!("read {name}"));
            let found = fs::metadata(&path).map_err(failed())?;
            if !found.is_file() || found.len() > MAX_IMAGE_BYTES {
                let limit = format_size(MAX_IMAGE_BYTES);
                return Err(Error::refused(format!("{name} is not an image of up to {limit}")));
            }
            let bytes = fs::read(&path).map_err(failed())?;
            (name, bytes)
        }
    };
    let image = pidesk_workspace::fit_picture(&name, &bytes)?;
    Ok(Image { mime: image.mime_type, data: image.base64 })
}
