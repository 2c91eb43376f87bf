//! Arguments as models really send them: `"2"` for a number, `null` for "not given".

use serde_json::{Map, Value};

use super::ToolError;
use crate::text::cut;

const MAX_ECHOED_CHARS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(Option<&'a Map<String, Value>>);

impl<'a> Arguments<'a> {
    pub fn new(value: &'a Value) -> Result<Self, ToolError> {
        match value {
            Value::Object(fields) => Ok(Self(Some(fields))),
            Value::Null => Ok(Self(None)),
            other => Err(mismatch("the arguments", "an object", other)),
        }
    }

    pub fn get(self, field: &str) -> Option<&'a Value> {
        self.0?.get(field).filter(|value| !value.is_null())
    }

    pub fn text(self, field: &str) -> Result<String, ToolError> {
        self.optional_text(field)?.ok_or_else(|| {
            let given: Vec<_> = self.0.into_iter().flat_map(Map::keys).collect();
            ToolError::Arguments(format!("`{field}` is required; got the fields {given:?}"))
        })
    }

    pub fn optional_text(self, field: &str) -> Result<Option<String>, ToolError> {
        self.convert(field, "a string", |value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        })
    }

    /// Fractions are dropped, and anything below zero counts as zero.
    pub fn count(self, field: &str) -> Result<Option<usize>, ToolError> {
        self.convert(field, "a number", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
            number.is_finite().then_some(number as usize)
        })
    }

    pub fn limit(self, default: usize) -> Result<usize, ToolError> {
        Ok(self.count("limit")?.unwrap_or(default).max(1))
    }

    pub fn flag(self, field: &str) -> Result<bool, ToolError> {
        let read = |value: &Value| value.as_bool().or_else(|| value.as_str()?.parse().ok());
        Ok(self.convert(field, "true or false", read)?.unwrap_or(false))
    }

    fn convert<T>(
        self,
        field: &str,
        expected: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, ToolError> {
        let convert =
            |value| read(value).ok_or_else(|| mismatch(&format!("`{field}`"), expected, value));
        self.get(field).map(convert).transpose()
    }
}

pub(super) fn mismatch(what: &str, expected: &str, got: &Value) -> ToolError {
    let got = got.to_string();
    let got = cut(&got, MAX_ECHOED_CHARS).unwrap_or(&got);
    ToolError::Arguments(format!("{what} must be {expected}; got {got}"))
}
