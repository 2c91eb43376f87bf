//! A server's schema in the plain form that every model's API takes. One that is refused there
//! would fail every request of a session. The server still checks the arguments against its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::names::made_valid;

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
/// Some API refuses some value of each of these, so the model is told of them in words.
const IN_WORDS: [&str; 11] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];
const MAX_DEPTH: usize = 16;
/// References can make a small schema stand for a huge one. Beyond this, they are not followed.
const MAX_FOLLOWED_BYTES: usize = 32 * 1024;

type Object = Map<String, Value>;

/// The schema, and the server's name for each argument that had to be renamed.
pub(crate) fn portable(schema: &Value) -> (Value, BTreeMap<String, String>) {
    let mut top = Rewrite { root: schema, within: vec!["#"], followed_bytes: 0 }.node(schema, 0);
    // No choice may stand at the top, so any alternative's arguments are offered.
    while let Some(Value::Array(alternatives)) = top.remove("anyOf") {
        for mut alternative in alternatives.into_iter().map(into_object) {
            alternative.remove("required");
            offer_also(&mut top, alternative);
        }
    }
    let (own, schemas): (Vec<_>, Vec<_>) =
        top.remove("properties").map(into_object).unwrap_or_default().into_iter().unzip();
    let names = made_valid(&own);
    let needed: BTreeSet<_> = top
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    let required: Vec<_> = names
        .iter()
        .zip(&own)
        .filter(|(_, own)| needed.contains(own.as_str()))
        .map(|(name, _)| name)
        .collect();
    let properties: Object = names.iter().cloned().zip(schemas).collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    if let Some(others) = top.remove("additionalProperties") {
        schema["additionalProperties"] = others;
    }
    (schema, names.into_iter().zip(own).filter(|(name, own)| name != own).collect())
}

struct Rewrite<'a> {
    root: &'a Value,
    /// The references that are being followed, so that a cycle ends.
    within: Vec<&'a str>,
    followed_bytes: usize,
}

impl<'a> Rewrite<'a> {
    fn node(&mut self, schema: &'a Value, depth: usize) -> Object {
        let mut node = Object::new();
        let mut set = |name: &str, value: Option<Value>| {
            node.extend(value.map(|value| (name.to_owned(), value)))
        };
        set("type", kind(&schema["type"]));
        set("description", description(schema));
        let listed =
            schema.get("const").map(|only| json!([only])).or_else(|| schema.get("enum").cloned());
        set("enum", listed.filter(|values| values.as_array().is_some_and(|all| !all.is_empty())));
        if depth < MAX_DEPTH {
            self.add_parts(&mut node, schema, depth + 1);
        }
        let is_array = |kind: &Value| {
            kind == "array" || kind.as_array().is_some_and(|all| all.contains(&json!("array")))
        };
        if node.get("type").is_some_and(is_array) {
            node.entry("items").or_insert(json!({}));
        }
        node
    }

    fn add_parts(&mut self, node: &mut Object, schema: &'a Value, depth: usize) {
        let list = |name: &str| schema[name].as_array().map(Vec::as_slice).unwrap_or_default();
        if let Some(properties) = schema["properties"].as_object() {
            let rewritten =
                properties.iter().map(|(name, it)| (name.clone(), self.node(it, depth).into()));
            node.insert("properties".into(), Value::Object(rewritten.collect()));
        }
        match &schema["additionalProperties"] {
            others @ Value::Object(_) => {
                _ = node.insert("additionalProperties".into(), self.node(others, depth).into())
            }
            Value::Bool(true) => _ = node.insert("additionalProperties".into(), true.into()),
            _ => {}
        }
        if let Some(any) = self.any_of(list("prefixItems").iter().chain(list("items")), depth) {
            node.insert("items".into(), json!({"anyOf": any}));
        } else if schema["items"].is_object() {
            node.insert("items".into(), self.node(&schema["items"], depth).into());
        }
        node.extend(
            self.any_of(list("anyOf").iter().chain(list("oneOf")), depth)
                .map(|any| ("anyOf".into(), any)),
        );
        if let Some(reference) = schema["$ref"].as_str() {
            merge(node, self.follow(reference, depth));
        }
        list("allOf").iter().for_each(|part| merge(node, self.node(part, depth)));
        let is_known = |name: &&Value| {
            name.as_str().is_some_and(|name| {
                node.get("properties").is_some_and(|all| all.get(name).is_some())
            })
        };
        let required: BTreeSet<_> =
            list("required").iter().filter(is_known).filter_map(Value::as_str).collect();
        if !required.is_empty() {
            merge(node, into_object(json!({"required": required})));
        }
    }

    fn any_of(
        &mut self,
        alternatives: impl Iterator<Item = &'a Value>,
        depth: usize,
    ) -> Option<Value> {
        let all: Vec<_> = alternatives.map(|it| Value::Object(self.node(it, depth))).collect();
        (!all.is_empty()).then_some(all.into())
    }

    /// A reference that is not followed leaves only its type, and one to elsewhere is never fetched.
    fn follow(&mut self, reference: &'a str, depth: usize) -> Object {
        let Some(target) =
            reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer))
        else {
            return Object::new();
        };
        if self.within.contains(&reference) || self.followed_bytes > MAX_FOLLOWED_BYTES {
            return bare(target);
        }
        self.followed_bytes += target.to_string().len();
        self.within.push(reference);
        let node = self.node(target, depth);
        self.within.pop();
        node
    }
}

fn bare(schema: &Value) -> Object {
    into_object(match schema["type"].as_str().filter(|kind| TYPES.contains(kind)) {
        Some("array") => json!({"type": "array", "items": {}}),
        Some(kind) => json!({"type": kind}),
        None => json!({}),
    })
}

fn kind(given: &Value) -> Option<Value> {
    let is_given = |kind: &&str| {
        given == kind || given.as_array().is_some_and(|all| all.contains(&json!(kind)))
    };
    match TYPES.into_iter().filter(is_given).collect::<Vec<_>>()[..] {
        [] => None,
        [only] => Some(only.into()),
        ref several => Some(several.into()),
    }
}

fn description(schema: &Value) -> Option<Value> {
    let given =
        |name: &&str| Some(format!("{name}: {}", schema.get(name).filter(|it| !it.is_null())?));
    let limits: Vec<_> = IN_WORDS.iter().filter_map(given).collect();
    let limits = (!limits.is_empty()).then(|| format!("({})", limits.join(", ")));
    let parts: Vec<_> =
        schema["description"].as_str().map(String::from).into_iter().chain(limits).collect();
    (!parts.is_empty()).then(|| parts.join(" ").into())
}

/// Makes `node` stand for both. Where they differ, it keeps its own.
fn merge(node: &mut Object, other: Object) {
    for (name, value) in other {
        match (name.as_str(), node.get_mut(&name), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                more.into_iter().for_each(|(name, schema)| _ = own.entry(name).or_insert(schema))
            }
            ("required", Some(Value::Array(own)), Value::Array(mut more)) => {
                more.retain(|name| !own.contains(name));
                own.extend(more);
            }
            (_, None, value) => _ = node.insert(name, value),
            (_, Some(_), _) => {}
        }
    }
}

/// An argument that alternatives describe differently, as a union's tag, takes any of their forms.
fn offer_also(top: &mut Object, mut alternative: Object) {
    if let Some(Value::Array(nested)) = alternative.remove("anyOf") {
        top.entry("anyOf")
            .or_insert(json!([]))
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.extend(nested.clone()));
    }
    let Value::Object(own) = top.entry("properties").or_insert(json!({})) else { return };
    for (name, schema) in alternative.remove("properties").map(into_object).unwrap_or_default() {
        let known = own.entry(name).or_insert_with(|| schema.clone());
        if *known != schema {
            match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(forms) => forms.push(schema),
                None => *known = json!({"anyOf": [known.take(), schema]}),
            }
        }
    }
}

fn into_object(value: Value) -> Object {
    match value {
        Value::Object(object) => object,
        _ => Object::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_some_api_refuses_is_rewritten_and_its_meaning_kept() {
        let cases = [
            (json!({}), json!({"type": "object", "properties": {}})),
            (
                json!({"$schema": "x", "required": ["tags", "gone", "tags"], "additionalProperties": false, "properties": {
                    "tags": {"type": "array"}, "any": true, "n": {"type": "int", "required": true},
                    "code": {"type": ["string", "null"], "pattern": "\\p{L}", "description": "A code."},
                    "pair": {"type": "array", "items": [{"type": "string"}, {"const": 1}]}}}),
                json!({"type": "object", "required": ["tags"], "properties": {
                    "tags": {"type": "array", "items": {}}, "any": {}, "n": {},
                    "code": {"type": ["string", "null"], "description": "A code. (pattern: \"\\\\p{L}\")"},
                    "pair": {"type": "array", "items": {"anyOf": [{"type": "string"}, {"enum": [1]}]}}}}),
            ),
            (
                json!({"oneOf": [
                    {"properties": {"do": {"const": "add"}, "text": {"type": "string"}}, "required": ["text"]},
                    {"properties": {"do": {"const": "drop"}}}]}),
                json!({"type": "object", "properties": {
                    "do": {"anyOf": [{"enum": ["add"]}, {"enum": ["drop"]}]}, "text": {"type": "string"}}}),
            ),
            (
                json!({"allOf": [{"$ref": "#/$defs/Tree"}], "required": ["definitions"], "$defs": {"Tree": {"type": "object",
                    "properties": {"definitions": {"$ref": "#/$defs/Tree"}, "far": {"$ref": "https://h.test/s"}}}}}),
                json!({"type": "object", "required": ["definitions"], "properties": {"definitions": {"type": "object"}, "far": {}}}),
            ),
        ];
        for (given, expected) in cases {
            assert_eq!(portable(&given), (expected, BTreeMap::new()), "{given}");
        }
    }

    #[test]
    fn an_argument_with_an_odd_name_is_offered_under_another() {
        let (schema, renamed) =
            portable(&json!({"properties": {"ids[]": {}, "id": {}}, "required": ["ids[]"]}));
        assert_eq!(
            schema,
            json!({"type": "object", "properties": {"ids__": {}, "id": {}}, "required": ["ids__"]})
        );
        assert_eq!(renamed, BTreeMap::from([("ids__".into(), "ids[]".into())]));
    }

    #[test]
    fn references_that_multiply_do_not_multiply_the_schema() {
        let level = |n: usize| {
            let uses: Object = (0..20)
                .map(|at| (format!("p{at}"), json!({"$ref": format!("#/$defs/d{}", n + 1)})))
                .collect();
            (format!("d{n}"), json!({"type": "object", "properties": uses}))
        };
        let given = json!({"$ref": "#/$defs/d0", "$defs": (0..20).map(level).collect::<Object>()});
        assert!(portable(&given).0.to_string().len() < 2 * MAX_FOLLOWED_BYTES);
    }
}
