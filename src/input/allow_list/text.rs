//! Scalars that are rewritten into one form, whichever they came in.

use jiff::Timestamp;

use super::*;

const LONGEST_MESSAGE: usize = 1000;

/// For text that YAML may have taken as a number or a boolean.
pub(super) const TEXT: Keep = Refined(&Scalar, |value| {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
    true
});

/// The AWS CLI prints ISO 8601 with an offset, or in its first version seconds since 1970. Kept to the second, in UTC.
pub(super) const TIME: Keep = Refined(&Scalar, |value| {
    let written = value.as_str().and_then(|text| text.parse::<Timestamp>().ok()).map(|time| time.as_second());
    let seconds = written.or(value.as_f64().map(|seconds| seconds as i64));
    seconds.and_then(|it| Timestamp::from_second(it).ok()).map(|time| *value = time.to_string().into()).is_some()
});

/// An error from AWS, which may name a role or a key, and may end in an encoded account of the whole request.
pub(in crate::input) const MESSAGE: Keep = Refined(&Scalar, |value| {
    let Some(text) = value.as_str() else { return false };
    let words = text.split_whitespace().map(|word| match word {
        _ if word.contains("arn:aws") => "(ARN)",
        _ if word.len() > 120 => "(encoded)",
        _ => word,
    });
    let message: String = words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_MESSAGE).collect();
    *value = message.trim_end().into();
    true
});
