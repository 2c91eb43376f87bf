//! The gate log and the call ledger.

use std::{io::Write, iter};

use pidesk_record::{
    gate::{JevReading, RiskClass},
    ledger::LedgerRow,
    session::GateRow,
};
use pidesk_store::Store;
use pidesk_table::{Cell, LineEnd, Writer};

use crate::{
    Result,
    json::{word, write_json_line},
};

const BATCH: u32 = 64;

pub(crate) type Column<Row> = (&'static str, fn(&Row) -> Cell);

pub(crate) const GATE_COLUMNS: &[Column<GateRow>] = &[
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

pub(crate) fn write_gate_csv(store: &Store, out: &mut dyn Write) -> Result<()> {
    write_csv(GATE_COLUMNS, gate_rows(store), out)
}

pub(crate) fn write_gate_jsonl(store: &Store, out: &mut dyn Write) -> Result<()> {
    gate_rows(store).try_for_each(|row| write_json_line(out, &row?))
}

pub(crate) fn write_ledger_csv(store: &Store, out: &mut dyn Write) -> Result<()> {
    write_csv(LEDGER_COLUMNS, ledger_rows(store), out)
}

pub(crate) fn write_ledger_jsonl(store: &Store, out: &mut dyn Write) -> Result<()> {
    ledger_rows(store).try_for_each(|row| write_json_line(out, &row?))
}

pub(crate) fn gate_rows(store: &Store) -> impl Iterator<Item = Result<GateRow>> {
    in_batches(|after| store.gates().after(after, BATCH), |row| row.seq)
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
    columns: &[Column<Row>],
    rows: impl Iterator<Item = Result<Row>>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut sheet = Writer::new(out, LineEnd::CrLf, columns.iter().map(|(name, _)| *name))?;
    for row in rows {
        let row = row?;
        sheet.row(columns.iter().map(|(_, cell)| cell(&row)))?;
    }
    Ok(sheet.finish()?)
}

fn probability(row: &GateRow, class: RiskClass) -> Cell {
    row.check.jev.as_ref().and_then(JevReading::probabilities).map(|read| read.of(class)).into()
}
