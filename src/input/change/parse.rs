//! A value as one of the structs that a change is read into.

use serde_json::Value;

/// The error names the field, and quotes no value.
pub fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let cause = error.inner().to_string();
        let cause = cause.rsplit_once(", expected ").map_or(cause.clone(), |(_, wanted)| format!("expected {wanted}"));
        format!("{}: {cause}", error.path())
    })
}
