//! Reading and changing JSON whose shape a server decides.

use serde_json::Value;

/// Null, absent and empty all mean that nothing was said.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn count(json: &Value, path: &str) -> u64 {
    json.pointer(path).and_then(Value::as_u64).unwrap_or(0)
}

/// Adds to the text under `name`. What a server sent may be anything, and then stays as it is.
pub(crate) fn append(object: &mut Value, name: &str, more: &str) {
    match object.as_object_mut().map(|fields| fields.entry(name).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(more),
        Some(other) => *other = more.into(),
        None => {}
    }
}

/// Leaves out the fields that are `null`, at the top.
pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
