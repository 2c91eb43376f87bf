//! What the person is told of an Apply that was cut short, or that met trouble.

use anyhow::Result;
use pidesk_engine::Desk;
use pidesk_protocol::{api, changes::Recovered};
use pidesk_record::{changes::ApplyReport, session::SessionId};

use crate::output;

pub async fn remark_recovered(desk: &Desk, id: &SessionId) -> Result<Option<Recovered>> {
    let recovered = desk.query(api::TakeRecoveredApply { session: id.clone() }).await?;
    if let Some(Recovered { was_undo, report }) = &recovered {
        let what = if *was_undo { "undo" } else { "Apply" };
        let outcome = if report.applied.is_empty() { "taken back" } else { "finished" };
        output::remark(format!("The last {what} was cut short, and has been {outcome}."));
        remark_troubles(report);
    }
    Ok(recovered)
}

pub fn remark_troubles(report: &ApplyReport) {
    for path in &report.flagged {
        output::remark(format!(
            "{path} runs by itself: read it before you open or push the project."
        ));
    }
    report.refused.iter().for_each(|refusal| output::remark(format!("Refused {refusal}")));
    for path in &report.displaced {
        output::remark(format!("A save came just as its file was replaced. It is kept as {path}"));
    }
}
