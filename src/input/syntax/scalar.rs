//! The type of an unquoted YAML scalar, as kubectl sees it: YAML 1.1 in go-yaml's reading.

use serde_json::Value;

use crate::input::trim::number;

pub(in crate::input) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    }
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0i64.checked_sub_unsigned(size).map(Value::from) } else { Some(size.into()) }
}

fn float(text: &str) -> Option<Value> {
    text.parse::<f64>().ok().filter(|value| value.is_finite()).map(number)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_get_the_type_that_kubectl_gives_them() {
        let typed = [
            ("on", json!(true)),
            ("n", json!(false)),
            ("~", json!(null)),
            ("0644", json!(420)),
            ("089", json!(89)),
            ("-0x10", json!(-16)),
            ("1_000", json!(1000)),
            ("3.0", json!(3)),
            ("1e3", json!(1000)),
            (".5", json!(0.5)),
        ];
        for (text, expected) in typed {
            assert_eq!(resolve(text), expected, "{text}");
        }
        for text in ["tRue", "1.2.3", "100m", "1E", "-", "+inf", "12:30", "2026-01-02", "7e99999", "0x", "0+1", "0é"] {
            assert_eq!(resolve(text), json!(text));
        }
    }
}
