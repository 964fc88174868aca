//! Derives `bootstrap.schema.json` from the manifest's types and their doc comments. That is done in
//! a test, so that a first build need not wait for schemars. After changing a key, run
//!
//! ```sh
//! BLESS=1 cargo test -p bootlace --lib schema
//! ```
//!
//! Schemars does not know `Spanned`, so a field that holds one names its plain type in `with`.

use std::{env, fs};

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::Manifest;
use super::check::RESERVED;

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code)]
pub(super) enum StringOr<T> {
    String(String),
    Table(T),
}

pub(super) fn variable_name() -> Value {
    json!({ "type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$", "not": { "enum": RESERVED } })
}

pub(super) fn one_key_of(keys: &[&str]) -> Value {
    keys.iter()
        .map(|key| json!({ "required": [key] }))
        .collect()
}

/// TOML has no null: a key that holds nothing is left out.
fn remove_null(schema: &mut Schema) {
    for (key, null) in [
        ("type", json!("null")),
        ("anyOf", json!({ "type": "null" })),
    ] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| *choice != null);
        }
    }
    if let Some([only]) = schema
        .get("type")
        .and_then(Value::as_array)
        .map(Vec::as_slice)
    {
        schema.insert("type".to_owned(), only.clone());
    }
}

#[test]
fn the_checked_in_schema_is_current() {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(remove_null));
    let schema = settings.into_generator().into_root_schema_for::<Manifest>();
    let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/bootstrap.schema.json");
    if env::var_os("BLESS").is_some() {
        fs::write(path, &text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "the schema is out of date: run `BLESS=1 cargo test -p bootlace --lib schema`"
    );
}
