//! JSON: a list of objects, an object that holds such a list, or one object on each line.

use std::collections::HashMap;

use pidesk_protocol::board::ImportOptions;
use pidesk_record::jev::Named;
use serde_json::{Deserializer, Value, value::RawValue};

use super::{
    Imported, Table,
    limits::{MAX_CARDS, MAX_CELLS, MAX_COLUMNS, Reading, within},
};

pub(super) fn read(text: &str, options: &ImportOptions) -> Reading<Imported> {
    let values = Deserializer::from_str(text).into_iter().take(MAX_CARDS + 1);
    let values: Vec<&RawValue> = values.collect::<Result<_, _>>().map_err(invalid)?;
    let [only] = values[..] else { return table(&values, Vec::new()) };
    if let Ok(items) = serde_json::from_str::<Vec<_>>(only.get()) {
        return table(&items, Vec::new());
    }
    let members: Named<&RawValue> = serde_json::from_str(only.get()).unwrap_or_default();
    let lists: Named<Vec<&RawValue>> = members
        .iter()
        .filter_map(|(name, value)| Some((name, serde_json::from_str::<Vec<_>>(value.get()).ok()?)))
        .filter(|(_, items): &(_, Vec<&RawValue>)| items.iter().any(|i| i.get().starts_with('{')))
        .collect();
    let names = || lists.iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>();
    match (&options.sheet, &lists.0[..]) {
        (_, []) => table(&values, Vec::new()),
        (None, [(name, items)]) => table(items, vec![format!("Read the list \"{name}\".")]),
        (None, _) => Ok(Imported::ChooseSheet(names())),
        (Some(name), _) => match lists.get(name) {
            Some(items) => table(items, Vec::new()),
            None => Err(format!("it has no list \"{name}\", only {}", names().join(", "))),
        },
    }
}

fn table(items: &[&RawValue], notes: Vec<String>) -> Reading<Imported> {
    within("cards", items.len(), MAX_CARDS)?;
    let (mut names, mut columns) = (Vec::new(), HashMap::new());
    let mut rows: Vec<Vec<Option<String>>> = Vec::new();
    for (number, item) in (1..).zip(items) {
        let fields: Named<&RawValue> = serde_json::from_str(item.get())
            .map_err(|_| format!("item {number} is not an object; a board is a list of objects"))?;
        let mut row = Vec::new();
        for (name, value) in fields.iter() {
            let column = *columns.entry(name.to_owned()).or_insert_with(|| {
                names.push(name.trim().to_owned());
                names.len() - 1
            });
            within("columns", names.len(), MAX_COLUMNS)?;
            row.resize(names.len(), None);
            if row[column].replace(cell(value)?).is_some() {
                return Err(format!("item {number} has \"{name}\" twice"));
            }
        }
        if row.iter().flatten().any(|cell| !cell.trim().is_empty()) {
            rows.push(row);
        }
        within("cells", rows.len() * names.len(), MAX_CELLS)?;
    }
    if names.is_empty() {
        return Err("it is empty".into());
    }
    let whole = |mut row: Vec<Option<String>>| {
        row.resize(names.len(), None);
        row.into_iter().map(Option::unwrap_or_default).collect()
    };
    let rows = rows.into_iter().map(whole).collect();
    Table::new(names, rows, notes).map(Imported::Table)
}

/// A number keeps its digits, however many. What is nested stays JSON, on one line.
fn cell(value: &RawValue) -> Reading<String> {
    if !value.get().starts_with(['"', '[', '{', 'n']) {
        return Ok(value.get().to_owned());
    }
    Ok(match serde_json::from_str(value.get()).map_err(invalid)? {
        Value::Null => String::new(),
        Value::String(text) => text,
        nested => nested.to_string(),
    })
}

fn invalid(error: serde_json::Error) -> String {
    format!("it is not valid JSON: {error}")
}
