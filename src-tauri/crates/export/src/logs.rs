//! The gate log and the call ledger.

use std::{io::Write, iter};

use pidesk_record::{
    gate::{JevReading, RiskClass, Verdict},
    ledger::LedgerRow,
    requests::{RequestRow, as_command, verdict},
    session::GateRow,
};
use pidesk_store::Store;
use pidesk_table::{Cell, LineEnd, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    json::{word, write_json_line},
};

const BATCH: u32 = 64;

type Column<Row> = (&'static str, fn(&Row) -> Cell);

const GATE_COLUMNS: &[Column<GateRow>] = &[
    ("seq", |row| row.seq.into()),
    ("time", |row| (&row.time).into()),
    ("origin", |row| word(row.origin).into()),
    ("command", |row| (&row.check.command).into()),
    ("verdict", |row| word(row.check.verdict).into()),
    ("override", |row| word(row.choice).into()),
    ("ran", |row| row.ran.into()),
    ("outcome", |row| word(row.outcome).into()),
    ("exit_code", |row| row.exit_code.into()),
    ("files_changed", |row| row.files_changed.join("\n").into()),
    ("files_changed_total", |row| row.files_changed_total.into()),
    ("builtin_verdict", |row| word(row.check.builtin.verdict).into()),
    ("builtin_rule", |row| row.check.builtin.rule.as_ref().into()),
    ("builtin_class", |row| word(row.check.builtin.class).into()),
    ("builtin_reason", |row| row.check.builtin.reason.as_ref().into()),
    ("builtin_version", |row| (&row.check.builtin.version).into()),
    ("jev_destructive", |row| probability(row, RiskClass::Destructive)),
    ("jev_remote_exec", |row| probability(row, RiskClass::RemoteExec)),
    ("jev_exfiltration", |row| probability(row, RiskClass::Exfiltration)),
    ("threshold_destructive", |row| row.check.thresholds.destructive.into()),
    ("threshold_remote_exec", |row| row.check.thresholds.remote_exec.into()),
    ("threshold_exfiltration", |row| row.check.thresholds.exfiltration.into()),
    ("jev_model", |row| match &row.check.jev {
        Some(JevReading::Answered { model, .. }) => model.into(),
        _ => Cell::default(),
    }),
    ("jev_error", |row| match &row.check.jev {
        Some(JevReading::Unavailable { cause, .. }) => cause.into(),
        _ => Cell::default(),
    }),
    ("jev_latency_ms", |row| row.check.jev.as_ref().map(JevReading::latency_ms).into()),
    ("jev_request_id", |row| row.check.jev.as_ref().and_then(JevReading::request_id).into()),
    ("scripts", |row| {
        let scripts = row.check.scripts.iter().map(|seen| format!("{} {}", seen.path, seen.sha256));
        scripts.collect::<Vec<_>>().join("\n").into()
    }),
];

const LOSS_COLUMNS: &[Column<GateRow>] = &[
    ("lost", |row| {
        row.lost.items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n").into()
    }),
    ("lost_total", |row| row.lost.total.into()),
];

/// Those that a command has no use for come last in the sheet.
const REQUEST_COLUMNS: &[Column<LoggedRequest>] = &[
    ("seq", |it| it.row.seq.into()),
    ("time", |it| (&it.row.time).into()),
    ("origin", |it| word(it.row.origin).into()),
    ("command", |it| (&it.command).into()),
    ("verdict", |it| word(it.verdict).into()),
    ("override", |it| word(it.row.choice).into()),
    ("ran", |it| it.row.ran.into()),
    ("outcome", |it| word(it.row.outcome).into()),
    ("files_changed", |it| it.row.files_changed.join("\n").into()),
    ("files_changed_total", |it| (it.row.files_changed.len() as u64).into()),
    ("granted", |it| word(it.row.granted).into()),
    ("installed", |it| it.row.installed.join("\n").into()),
];

const LEDGER_COLUMNS: &[Column<LedgerRow>] = &[
    ("id", |row| row.id.into()),
    ("time", |row| (&row.time).into()),
    ("after_seq", |row| row.after_seq.into()),
    ("consumer", |row| (&row.call.consumer).into()),
    ("model", |row| (&row.call.model).into()),
    ("status", |row| row.call.status.into()),
    ("error", |row| row.call.error.as_ref().into()),
    ("latency_ms", |row| row.call.latency_ms.into()),
    ("input_tokens", |row| row.call.input_tokens.into()),
    ("output_tokens", |row| row.call.output_tokens.into()),
    ("cost_usd", |row| row.call.cost_usd.into()),
    ("request_id", |row| row.call.request_id.as_ref().into()),
];

/// A row of the gate log.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Logged {
    Command(Box<GateRow>),
    Request(Box<LoggedRequest>),
}

/// With the two fields that a reader of the log expects of every row.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct LoggedRequest {
    command: String,
    verdict: Verdict,
    #[serde(flatten)]
    row: RequestRow,
}

impl Logged {
    fn request(row: RequestRow) -> Self {
        let (command, verdict) = (as_command(&row.asked), verdict(row.granted));
        Self::Request(Box::new(LoggedRequest { command, verdict, row }))
    }

    pub fn seq(&self) -> u64 {
        match self {
            Self::Command(row) => row.seq,
            Self::Request(request) => request.row.seq,
        }
    }

    pub fn cell(&self, column: &str) -> Cell {
        match self {
            Self::Command(row) if names(LOSS_COLUMNS).contains(&column) => {
                cell(LOSS_COLUMNS, column, row)
            }
            Self::Command(row) => cell(GATE_COLUMNS, column, row),
            Self::Request(request) => cell(REQUEST_COLUMNS, column, request),
        }
    }
}

/// A session without requests or losses keeps the released columns, so its older bundles still verify.
pub(crate) fn gate_header(store: &Store) -> Result<Vec<&'static str>> {
    let mut header = names(GATE_COLUMNS);
    if store.entries().newest("request")?.is_some() {
        let mut more = names(REQUEST_COLUMNS);
        more.retain(|name| !header.contains(name));
        header.extend(more);
    }
    if !store.entries().with_losses()?.is_empty() {
        header.extend(names(LOSS_COLUMNS));
    }
    Ok(header)
}

pub(crate) fn write_gate_csv(store: &Store, out: &mut dyn Write) -> Result<()> {
    write_csv(&gate_header(store)?, gate_log(store), Logged::cell, out)
}

pub(crate) fn write_gate_jsonl(store: &Store, out: &mut dyn Write) -> Result<()> {
    gate_log(store).try_for_each(|row| write_json_line(out, &row?))
}

pub(crate) fn write_ledger_csv(store: &Store, out: &mut dyn Write) -> Result<()> {
    let cell = |row: &LedgerRow, column: &str| cell(LEDGER_COLUMNS, column, row);
    write_csv(&names(LEDGER_COLUMNS), ledger_rows(store), cell, out)
}

pub(crate) fn write_ledger_jsonl(store: &Store, out: &mut dyn Write) -> Result<()> {
    ledger_rows(store).try_for_each(|row| write_json_line(out, &row?))
}

pub(crate) fn gate_rows(store: &Store) -> impl Iterator<Item = Result<GateRow>> {
    in_batches(|after| store.gates().after(after, BATCH), |row| row.seq)
}

pub(crate) fn request_rows(store: &Store) -> impl Iterator<Item = Result<RequestRow>> {
    in_batches(|after| store.requests().after(after, BATCH), |row| row.seq)
}

/// Commands and requests, in the order of their entries.
pub(crate) fn gate_log(store: &Store) -> impl Iterator<Item = Result<Logged>> {
    let mut commands = gate_rows(store).map(|row| Ok(Logged::Command(Box::new(row?)))).peekable();
    let mut requests = request_rows(store).map(|row| row.map(Logged::request)).peekable();
    // An error comes at once.
    let place = |next: Option<&Result<Logged>>| {
        next.map_or(u64::MAX, |row| row.as_ref().map_or(0, Logged::seq))
    };
    iter::from_fn(move || match place(commands.peek()) < place(requests.peek()) {
        true => commands.next(),
        false => requests.next(),
    })
}

pub(crate) fn ledger_rows(store: &Store) -> impl Iterator<Item = Result<LedgerRow>> {
    in_batches(|after| store.ledger().after(after, BATCH), |row| row.id)
}

fn in_batches<Row>(
    read_after: impl Fn(u64) -> pidesk_store::Result<Vec<Row>>,
    key: fn(&Row) -> u64,
) -> impl Iterator<Item = Result<Row>> {
    let (mut after, mut batch) = (0, Vec::new().into_iter());
    iter::from_fn(move || {
        if batch.as_slice().is_empty() {
            match read_after(after) {
                Ok(rows) => batch = rows.into_iter(),
                Err(error) => return Some(Err(error.into())),
            }
        }
        batch.next().inspect(|row| after = key(row)).map(Ok)
    })
}

fn write_csv<Row>(
    header: &[&'static str],
    rows: impl Iterator<Item = Result<Row>>,
    cell: impl Fn(&Row, &str) -> Cell,
    out: &mut dyn Write,
) -> Result<()> {
    let mut sheet = Writer::new(out, LineEnd::CrLf, header.iter().copied())?;
    for row in rows {
        let row = row?;
        sheet.row(header.iter().map(|column| cell(&row, column)))?;
    }
    Ok(sheet.finish()?)
}

fn names<Row>(columns: &[Column<Row>]) -> Vec<&'static str> {
    columns.iter().map(|(name, _)| *name).collect()
}

fn cell<Row>(columns: &[Column<Row>], column: &str, row: &Row) -> Cell {
    columns.iter().find(|(name, _)| *name == column).map(|(_, cell)| cell(row)).unwrap_or_default()
}

fn probability(row: &GateRow, class: RiskClass) -> Cell {
    row.check.jev.as_ref().and_then(JevReading::probabilities).map(|read| read.of(class)).into()
}
