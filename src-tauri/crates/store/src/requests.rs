//! Requests for packages and to connectors. Each row is read from the entries, and has no table.

use pidesk_record::{
    entry::{Body, CallStatus, Requested, Seq},
    requests::{RequestRow, as_command, verdict},
    session::GateFilter,
};

use crate::{Entries, Result};

pub struct Requests<'a> {
    pub(crate) entries: Entries<'a>,
}

impl Requests<'_> {
    /// Oldest first.
    pub fn after(&self, mut after: Seq, limit: u32) -> Result<Vec<RequestRow>> {
        let mut rows = Vec::new();
        while rows.len() < limit as usize
            && let Some(entry) = self.entries.next_of_kind("request", after)?
        {
            after = entry.seq;
            if let Body::Request(requested) = entry.body {
                rows.push(self.row(entry.seq, entry.time, *requested)?);
            }
        }
        Ok(rows)
    }

    /// Newest first.
    pub fn log(&self, filter: &GateFilter, limit: u32) -> Result<Vec<RequestRow>> {
        let search = filter.search.as_deref().map(str::to_lowercase);
        let (mut rows, mut before) = (Vec::new(), filter.before);
        while rows.len() < limit as usize
            && let Some(entry) = self.entries.newest_before("request", before)?
        {
            before = Some(entry.seq);
            if let Body::Request(it) = entry.body
                && filter.verdict.is_none_or(|wanted| wanted == verdict(it.granted))
                && search.iter().all(|text| as_command(&it.asked).to_lowercase().contains(text))
            {
                rows.push(self.row(entry.seq, entry.time, *it)?);
            }
        }
        Ok(rows)
    }

    fn row(&self, seq: Seq, time: String, requested: Requested) -> Result<RequestRow> {
        let Requested { origin, asked, granted, .. } = requested;
        let intent = self.entries.naming("tool_call", "gate", seq)?.map(|entry| entry.seq);
        let settled = intent.map(|intent| self.entries.naming("tool_result", "call", intent));
        let result = match settled.transpose()?.flatten().map(|entry| entry.body) {
            Some(Body::ToolResult(result)) => Some(result),
            _ => None,
        };
        let outcome = result.as_ref().map(|result| result.status);
        let came = result.as_ref().and_then(|result| result.installed());
        let (installed, files_changed) =
            came.map(|it| (it.packages.clone(), it.files.clone())).unwrap_or_default();
        Ok(RequestRow {
            seq,
            time,
            origin,
            asked,
            granted,
            choice: self.entries.decision_on(seq)?,
            ran: intent.is_some()
                && !matches!(outcome, Some(CallStatus::Held | CallStatus::NotRun)),
            outcome,
            installed,
            files_changed,
        })
    }
}
