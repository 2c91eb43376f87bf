//! Arguments as models really send them: `"2"` for a number, `null` for "not given", one item or a
//! string of JSON for a list.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const MAX_ECHOED_BYTES: usize = 200;

/// The message is the result that the model gets.
#[derive(Debug, thiserror::Error)]
#[error("invalid arguments: {0}")]
pub struct BadArguments(pub String);

pub(crate) fn read<T: DeserializeOwned>(schema: &Value, sent: &Value) -> Result<T, BadArguments> {
    let mut arguments = if sent.is_null() { Map::new().into() } else { sent.clone() };
    let mut faults = Vec::new();
    fit(&mut arguments, schema, "the arguments", &mut faults);
    if !arguments.is_object() {
        // Serde would take a list for the fields in their order.
        return Err(BadArguments(faults.concat()));
    }
    // The type has the last word, as it may take more than its schema offers.
    serde_json::from_value(arguments).map_err(|error| {
        BadArguments(faults.into_iter().next().unwrap_or_else(|| error.to_string()))
    })
}

/// Brings `value` into the shape that `schema` asks for, and names what cannot be.
fn fit(value: &mut Value, schema: &Value, name: &str, faults: &mut Vec<String>) {
    let Some(kind) = schema["type"].as_str() else { return };
    if let Err(expected) = convert(value, kind) {
        let got = value.to_string();
        let got = &got[..got.floor_char_boundary(MAX_ECHOED_BYTES)];
        return faults.push(format!("{name} must be {expected}; got {got}"));
    }
    match (value, &schema["properties"]) {
        (Value::Array(items), _) => {
            let name = format!("each of {name}");
            items.iter_mut().for_each(|item| fit(item, &schema["items"], &name, faults));
        }
        (Value::Object(fields), Value::Object(known)) => {
            let given: Vec<_> = fields.keys().cloned().collect();
            fields.retain(|_, field| !field.is_null());
            for (name, field) in fields.iter_mut() {
                if let Some(schema) = known.get(name) {
                    fit(field, schema, &format!("`{name}`"), faults);
                }
            }
            let required = schema["required"].as_array().into_iter().flatten();
            let missing = required.filter_map(Value::as_str).filter(|it| !fields.contains_key(*it));
            faults
                .extend(missing.map(|it| format!("`{it}` is required; got the fields {given:?}")));
        }
        _ => {}
    }
}

/// The error says what was expected.
fn convert(value: &mut Value, kind: &str) -> Result<(), &'static str> {
    let number = || {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.filter(|number| number.is_finite()).ok_or("a number")
    };
    *value = match (kind, &*value) {
        ("object", Value::Object(_))
        | ("array", Value::Array(_))
        | ("string", Value::String(_)) => return Ok(()),
        ("object", _) => return Err("an object"),
        ("string", Value::Number(_) | Value::Bool(_)) => value.to_string().into(),
        ("string", _) => return Err("a string"),
        ("number", _) => number()?.into(),
        // A count: fractions are dropped, and anything below zero is zero.
        ("integer", _) => (number()? as u64).into(),
        ("boolean", _) => {
            value.as_bool().or_else(|| value.as_str()?.parse().ok()).ok_or("true or false")?.into()
        }
        ("array", _) => {
            let inside = value.as_str().and_then(|json| serde_json::from_str(json).ok());
            match inside.unwrap_or_else(|| value.take()) {
                list @ Value::Array(_) => list,
                item => vec![item].into(),
            }
        }
        _ => return Ok(()),
    };
    Ok(())
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    struct Sample {
        /// What it is
        /// called
        name: String,
        count: Option<usize>,
        #[serde(default)]
        tags: Vec<String>,
    }

    fn sample(sent: Value) -> Result<Sample, String> {
        read(&crate::schema::of::<Sample>(), &sent).map_err(|error| error.0)
    }

    #[test]
    fn the_schema_is_plain() {
        let properties = json!({
            "name": {"type": "string", "description": "What it is called"},
            "count": {"type": "integer"},
            "tags": {"type": "array", "items": {"type": "string"}},
        });
        let expected = json!({"type": "object", "properties": properties, "required": ["name"]});
        assert_eq!(crate::schema::of::<Sample>(), expected);
    }

    #[test]
    fn near_misses_are_taken() {
        for tags in [json!(["a"]), json!("a"), json!("[\"a\"]")] {
            let expected = Sample { name: "7".into(), count: Some(2), tags: vec!["a".into()] };
            assert_eq!(sample(json!({"name": 7, "count": " 2.9", "tags": tags})), Ok(expected));
        }
        assert_eq!(sample(json!({"name": "", "count": null, "tags": null})), Ok(Sample::default()));
    }

    #[test]
    fn what_is_wrong_is_named() {
        for (sent, fault) in [
            (json!(null), "`name` is required; got the fields []"),
            (json!(["a"]), "the arguments must be an object; got [\"a\"]"),
            (json!({"name": "a", "count": "inf"}), "`count` must be a number; got \"inf\""),
            (json!({"name": "a", "tags": [{}]}), "each of `tags` must be a string; got {}"),
        ] {
            assert_eq!(sample(sent), Err(fault.to_owned()));
        }
    }
}
