//! Changing the workspace from review, in a way that can be taken back.

use pidesk_protocol::{api::Revised, changes::Revision};
use pidesk_record::{changes::Capped, entry::Body, pending::Pending};

use crate::{Result, parts::Parts, tasks::blocking};

pub(crate) async fn revise(
    Parts { journal, files, checkpointer, lease, .. }: &Parts,
    revision: Revision,
) -> Result<Revised> {
    let history = files.required_history()?;
    checkpointer.make_reviewable().await?;
    // A mistyped name should not cost the sandbox its processes.
    let (checked, asked) = (history.clone(), revision.clone());
    blocking(move || Ok(checked.check_revision(&asked)?)).await?;
    lease.discard().await;
    let from = checkpointer.snapshot().await?;
    // Until it is in the record, recovery puts the files back.
    journal.change_pending(|pending| pending.restore = Some(from))?;
    let asked = revision.clone();
    let revised = blocking(move || Ok(history.revise(&asked)?)).await;
    let files: Capped<_> = revised.inspect_err(|_| journal.distrust())?.into_iter().collect();
    let body = match (revision, files.items.first()) {
        (Revision::Settle { kept, .. }, Some(file)) => {
            Body::Settle { from, path: file.path.clone(), kept }
        }
        _ => Body::Discard { from, files: files.clone() },
    };
    let seq = journal.commit(|commit| {
        let seq = commit.append(body)?.seq;
        commit.update(|it: &mut Pending| (it.restore, it.checkpoint) = (None, Some(seq)))?;
        Ok(seq)
    })?;
    checkpointer.take_now(seq).await?;
    Ok(Revised { files, undo: from })
}
