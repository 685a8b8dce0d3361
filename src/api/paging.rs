//! Page sizes, and tokens that say where a page ended.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use super::{ApiError, Limits};

/// Asking for too many is no error, since the rest are on the next page.
pub(super) fn size(asked: u32, usual: u32, limits: &Limits) -> u32 {
    limits.page_size.min(if asked == 0 { usual } else { asked })
}

pub(super) fn token(place: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(place).unwrap_or_default())
}

/// `None` for an empty token.
pub(super) fn place<T: DeserializeOwned>(field: &'static str, token: &str) -> Result<Option<T>, ApiError> {
    let place = || serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok();
    (!token.is_empty())
        .then(|| place().ok_or_else(|| ApiError::field(field, "is not one that this server gave")))
        .transpose()
}

/// Cuts a list that may have one more than a page, and gives the token of the next page.
pub(super) fn cut<T, P: Serialize>(items: &mut Vec<T>, size: u32, place: impl Fn(&T) -> P) -> String {
    let has_more = items.len() > size as usize;
    items.truncate(size as usize);
    items.last().filter(|_| has_more).map(|last| token(&place(last))).unwrap_or_default()
}
