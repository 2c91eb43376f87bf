//! Exports, which need no ownership and so work while a turn runs.

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use pidesk_export::Record;
use pidesk_protocol::{
    api::ExportFormat,
    losses::Loss,
    preview::{FileRef, PreviewContent, PreviewCursor},
};
use pidesk_record::{
    answer::{AnswerFile, AnswerFiles},
    changes::NotCovered,
    entry::Seq,
    model::Image,
    pending::Pending,
};

use crate::{
    Result, Session,
    answers::{self, Shelf},
    drafts::export_file,
    losses,
    tasks::blocking,
};

pub(crate) async fn to_stream(
    session: &Arc<Session>,
    format: ExportFormat,
    out: &mut dyn Write,
) -> Result<()> {
    make_ready(session, format).await;
    write(session, format, out)
}

/// The file appears whole or not at all.
pub(crate) async fn to_file(
    session: Arc<Session>,
    format: ExportFormat,
    path: PathBuf,
) -> Result<()> {
    make_ready(&session, format).await;
    blocking(move || {
        export_file(&session.files.config.marks, &path, |file| write(&session, format, file))
    })
    .await
}

/// After a crash, finds out what the last command changed, for the formats that tell.
async fn make_ready(session: &Arc<Session>, format: ExportFormat) {
    use ExportFormat::{Bundle, GateLogCsv, GateLogJsonl, Html, Markdown};
    let was_at_work = |pending: Pending| pending.container || pending.checkpoint.is_some();
    if matches!(format, Markdown | Html | Bundle | GateLogCsv | GateLogJsonl)
        && session.journal.pending().is_ok_and(was_at_work)
    {
        // A record that cannot be written to, as on a full disk, is still exported as it is.
        let _ = session.catch_up_on_checkpoints().await;
    }
}

fn write(session: &Session, format: ExportFormat, out: &mut dyn Write) -> Result<()> {
    let files = Exported(session);
    Ok(pidesk_export::write(
        &Record::take(session.id(), session.journal.store(), &files)?,
        format,
        out,
    )?)
}

struct Exported<'a>(&'a Session);

impl pidesk_export::Files for Exported<'_> {
    fn write_patch(&self, out: &mut dyn Write) -> io::Result<Vec<NotCovered>> {
        let Some(history) = &self.0.files.history else { return Ok(Vec::new()) };
        history.write_patch(out).map_err(io::Error::other)
    }

    fn losses(&self) -> io::Result<Vec<Loss>> {
        losses::list(&self.0.journal, &self.0.files, 0).map_err(io::Error::other)
    }

    fn of_answer(&self, end: Seq) -> io::Result<AnswerFiles> {
        Ok(answers::of_turn(&self.0.journal, &self.0.files, end)
            .map_err(io::Error::other)?
            .unwrap_or_default())
    }

    fn picture(&self, answer: Seq, path: &str) -> Option<Image> {
        let file = FileRef { path: path.to_owned(), answer: Some(answer) };
        match answers::preview(&self.0.journal, &self.0.files, &file, PreviewCursor::default())
            .ok()?
            .content
        {
            PreviewContent::Image { image } => {
                Some(Image { mime: image.mime_type, data: image.base64 })
            }
            _ => None,
        }
    }

    fn open(&self, file: &AnswerFile) -> Option<File> {
        let (view, path) = Shelf::of(&self.0.files).ok()?.open(file).ok()?;
        view.open_file(&path).ok()
    }

    fn folder(&self) -> PathBuf {
        let project = self.0.journal.info().ok().and_then(|info| info.project).map(PathBuf::from);
        let lasting_workspace =
            || self.0.files.history.as_ref().and_then(|_| self.0.files.layout.workspace().ok());
        project
            .filter(|project| project.is_dir())
            .or_else(lasting_workspace)
            .unwrap_or_else(std::env::temp_dir)
    }
}
