//! The tools of `pidesk_workspace`, which work from the host and need no container.

use async_trait::async_trait;
use pidesk_conversation::bytes_in;
use pidesk_record::{
    entry::{CallStatus, Details, Seq},
    model::Image,
    sandbox::NOT_SYNCED,
};
use pidesk_workspace::{FileCall, FileTool, ToolError, ToolOutput};

use super::{
    dependencies::Dependency,
    tool::{Context, Entry, Leave, Outcome, Tool},
};
use crate::{
    Result,
    environment::hints::Manifests,
    parts::{Files, Parts},
    tasks::blocking,
};

/// One result gets an eighth of the window. Rows of digits, at a token a byte, still fit in half.
const WINDOW_SHARE: u64 = 8;

pub(super) fn entries() -> impl Iterator<Item = Entry> {
    FileTool::all().into_iter().map(|tool| Entry {
        tool: tool.map(|call| Box::new(call) as _),
        is_offered: |_| true,
        misread: CallStatus::Error,
    })
}

#[async_trait]
impl Tool for FileCall {
    async fn run(&self, context: &Context<'_>, _: Seq, _: Option<Leave>) -> Result<Outcome> {
        let room = context.window.map_or(usize::MAX, |tokens| bytes_in(tokens / WINDOW_SHARE));
        let Parts { journal, files, live, lease, .. } = context.parts;
        let behind = live.unless_stopped(lease.catch_up()).await?.err();
        let mut workspace = files.workspace()?;
        let mut _copy = None;
        if let Some(inside) = Dependency::named(self.path(), journal, &workspace)? {
            match Box::pin(inside.copy_for(self, context.parts)).await? {
                Ok((of_copy, folder)) => (workspace, _copy) = (of_copy, Some(folder)),
                Err(text) => return Ok(Outcome::new(CallStatus::Error, text)),
            }
        }
        let workspace = workspace.with_output_for(room);
        let manifests = Manifests::named_in(self.path(), journal, files)?;
        let (call, mut seen, cancel) =
            (self.clone(), context.seen.clone(), context.parts.live.cancel());
        let (output, seen) =
            blocking(move || Ok((workspace.run(&call, &mut seen, &cancel), seen))).await?;
        if !self.only_reads() && behind.is_none() {
            // For a server that watches its files. After a failure, the next command sends them.
            let _ = live.unless_stopped(lease.catch_up()).await;
        }
        let mut outcome = match output {
            Ok(ToolOutput { text, images, details }) => Outcome {
                images: images
                    .into_iter()
                    .map(|it| Image { mime: it.mime_type, data: it.base64 })
                    .collect(),
                details: Some(Details::File(details)),
                ..Outcome::new(
                    CallStatus::Ok,
                    manifests.hint().into_iter().fold(text, |text, hint| text + "\n" + &hint),
                )
            },
            Err(error @ ToolError::Stale { .. }) => {
                Outcome::new(CallStatus::Stale, error.to_string())
            }
            Err(error) => Outcome::new(CallStatus::Error, error.to_string()),
        };
        if let Some(error) = behind {
            outcome.add_line(&format!(
                "{NOT_SYNCED} the files may lack what was last written in the sandbox. {error}]"
            ));
        }
        Ok(Outcome { fingerprints: seen.into_updates(), ..outcome })
    }

    fn after_crash(&self, files: &Files) -> Result<Option<&'static str>> {
        files.workspace()?.tidy_after_crash(self);
        Ok(None)
    }
}
