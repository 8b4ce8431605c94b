//! A reply's JSON Schema: the forms that providers take, and whether a reply follows it.

use serde_json::{Value, json};

use crate::stream::Field;

/// Keywords that make Anthropic refuse a schema. The harness checks the reply against them anyway.
const UNSUPPORTED_KEYWORDS: &[&str] = &[
    "$schema",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minLength",
    "minimum",
    "multipleOf",
    "uniqueItems",
];

/// Whether an object anywhere in `text` has the shape of `schema`. The harness still judges the reply.
pub(crate) fn is_followed(schema: &Value, text: &str) -> bool {
    text.match_indices('{').take(1000).any(|(at, _)| {
        let value = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next();
        matches!(value, Some(Ok(value)) if fits(schema, &value))
    })
}

fn fits(schema: &Value, value: &Value) -> bool {
    let any = |keyword: &str, test: &dyn Fn(&Value) -> bool| {
        schema[keyword].as_array().is_none_or(|all| all.iter().any(test))
    };
    let has_type = match schema["type"].text() {
        "object" => value.is_object(),
        "array" => value.is_array() && value.items().len() as u64 >= schema["minItems"].count(),
        "string" => value.is_string(),
        "integer" | "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ => true,
    };
    // Asking again for a null would only cost money.
    let may_be_null = |name: &str| schema["properties"][name]["type"].items().contains(&json!("null"));
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    has_type
        && any("enum", &|word| word == value)
        && any("anyOf", &|choice| fits(choice, value))
        && schema["required"].items().iter().all(|name| value.get(name.text()).is_some() || may_be_null(name.text()))
        && properties.all(|(name, property)| value[name].is_null() || fits(property, &value[name]))
        && value.items().iter().all(|item| fits(&schema["items"], item))
}

/// `schema` as OpenAI takes it: closed objects whose every property is required. An optional one becomes nullable.
pub(crate) fn strict(schema: &Value) -> Value {
    let Some(mut strict_schema) = schema.as_object().cloned() else { return schema.clone() };
    if let Some(items) = strict_schema.get_mut("items") {
        *items = strict(items);
    }
    if let Some(Value::Array(choices)) = strict_schema.get_mut("anyOf") {
        choices.iter_mut().for_each(|choice| *choice = strict(choice));
    }
    if let Some(Value::Object(properties)) = strict_schema.get_mut("properties") {
        let required = schema["required"].as_array();
        for (name, property) in properties.iter_mut() {
            *property = strict(property);
            if !required.is_some_and(|names| names.iter().any(|other| other == name)) {
                allow_null(property);
            }
        }
        let names = properties.keys().cloned().collect();
        strict_schema.insert("required".into(), names);
        strict_schema.insert("additionalProperties".into(), json!(false));
    }
    Value::Object(strict_schema)
}

fn allow_null(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(kind @ Value::String(_)) = schema.get_mut("type") {
        *kind = json!([kind.take()]);
    }
    for (key, null) in [("type", json!("null")), ("enum", json!(null)), ("anyOf", json!({"type": "null"}))] {
        if let Some(Value::Array(allowed)) = schema.get_mut(key)
            && !allowed.contains(&null)
        {
            allowed.push(null);
        }
    }
}

/// Rewrites a schema into the subset that Anthropic takes.
pub(crate) fn narrow(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|keyword, _| !UNSUPPORTED_KEYWORDS.contains(&keyword.as_str()));
    if let Some(least) = schema.get_mut("minItems") {
        *least = least.count().min(1).into();
    }
    if let Some(variants) = schema.remove("oneOf") {
        schema.insert("anyOf".into(), variants);
    }
    if schema.contains_key("properties") {
        schema.insert("additionalProperties".into(), false.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(narrow),
            ("anyOf" | "allOf", Value::Array(variants)) => variants.iter_mut().for_each(narrow),
            ("items", items) => narrow(items),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_tells_keywords_from_properties_of_the_same_name() {
        let number = json!({"type": "integer", "minimum": 0});
        let mut schema = json!({"properties": {"format": {"items": {"oneOf": [number]}}}});
        narrow(&mut schema);
        let properties = json!({"format": {"items": {"anyOf": [{"type": "integer"}]}}});
        assert_eq!(schema, json!({"properties": properties, "additionalProperties": false}));
    }

    #[test]
    fn a_reply_follows_a_schema_only_with_its_keys_and_its_words() {
        let row = json!({"type": "object", "required": ["id"], "properties": {"id": {"enum": ["R1"]}}});
        let properties = json!({"rows": {"type": "array", "items": row}, "note": {"type": "string"}});
        let schema = json!({"type": "object", "required": ["rows"], "properties": properties});
        for honest in [r#"{"rows": []}"#, r#"So {a}: ```{"rows": [{"id": "R1", "more": 1}], "note": null}```"#] {
            assert!(is_followed(&schema, honest), "{honest}");
        }
        for wrong in ["Fine.", r#"{"name": "shell"}"#, r#"{"rows": [{"id": "R1: all"}]}"#, r#"{"rows": "R1"}"#] {
            assert!(!is_followed(&schema, wrong), "{wrong}");
        }
    }

    #[test]
    fn optional_properties_become_required_and_nullable_at_every_depth() {
        let row = json!({"type": "object", "properties": {"type": {"type": "string", "enum": ["a"]}}});
        let schema = json!({"type": "object", "required": ["next"], "properties": {
            "next": {"type": "string"},
            "rows": {"type": "array", "items": row},
            "check": {"anyOf": [{"type": "string"}, row]},
        }});

        let row = json!({
            "type": "object", "required": ["type"], "additionalProperties": false,
            "properties": {"type": {"type": ["string", "null"], "enum": ["a", null]}},
        });
        let expected = json!({
            "type": "object", "required": ["next", "rows", "check"], "additionalProperties": false,
            "properties": {
                "next": {"type": "string"},
                "rows": {"type": ["array", "null"], "items": row},
                "check": {"anyOf": [{"type": "string"}, row, {"type": "null"}]},
            },
        });
        assert_eq!(strict(&schema), expected);
        assert_eq!(strict(&expected), expected);
    }
}
