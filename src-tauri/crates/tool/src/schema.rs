//! Schemas in the plain form that every provider, and llama.cpp's grammars, can take.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

pub(crate) fn of<Arguments: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft07().with_transform(RecursiveTransform(simplify)).with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    // The type's own comment is for its reader; the tool has a description.
    schema.remove("description");
    schema.into()
}

/// What is optional is left out of `required`, and needs no `null` among its types.
fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "default", "minimum"] {
        schema.remove(keyword);
    }
    // Serde still refuses unknown fields, where the type says so.
    if schema.get("additionalProperties").is_some_and(Value::is_boolean) {
        schema.remove("additionalProperties");
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some([only, null]) = kind.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *kind = only.clone();
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}
