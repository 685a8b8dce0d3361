//! JSON as kubectl prints it, and the random names in it.

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Serializer, Value, ser::PrettyFormatter};

pub fn pretty(value: &Value) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b"    "));
    value.serialize(&mut serializer).expect("a value is JSON");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// Sorted and indented as an item of a List.
pub fn item(mut object: Value) -> String {
    object.sort_all_objects();
    pretty(&object).replace('\n', "\n        ")
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

pub fn uid(random: &mut Rng) -> String {
    let hex = format!("{:032x}", random.u128(..));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

pub fn digest(random: &mut Rng) -> String {
    format!("{:032x}{:032x}", random.u128(..), random.u128(..))
}

/// `number` in the letters that Kubernetes ends generated names with. Numbers below 27 to the `length` stay distinct.
pub fn suffix(number: u64, length: u32) -> String {
    const LETTERS: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
    (0..length).map(|place| char::from(LETTERS[(number / 27_u64.pow(place) % 27) as usize])).collect()
}
