//! "yesterday", "since Tuesday", "2 hours ago", "in the last day". Days are UTC's.

use jiff::{SignedDuration, Timestamp};

use super::words::Word;
use crate::model::{shifted, step_start};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Removes the first time that the words give.
pub fn take(words: &mut Vec<Word>, now: Timestamp) -> Option<Timestamp> {
    let (mut start, (time, length)) = (0..words.len()).find_map(|at| Some((at, read(words, at, now)?)))?;
    let end = start + length + usize::from(words.get(start + length).is_some_and(|word| word.is("ago")));
    while start > 0 && words[start - 1].is("since after at as of on in over during the last past this") {
        start -= 1;
    }
    words.drain(start..end);
    Some(time)
}

/// The time that starts at this word, and how many words it has.
fn read(words: &[Word], at: usize, now: Timestamp) -> Option<(Timestamp, usize)> {
    let (word, next) = (&words[at], words.get(at + 1));
    let follows = |list| at > 0 && words[at - 1].is(list);
    let back = |count: i64, unit: i64| Some(shifted(now, SignedDuration::from_secs(count.checked_mul(-unit)?)));
    if word.is("yesterday") || word.is("night") && follows("last") {
        return Some((shifted(now, -DAY), 1));
    }
    if word.is("today") || word.is("morning") && follows("this") {
        return Some((step_start(now, DAY), 1));
    }
    if let Some(day) = WEEKDAYS.iter().position(|day| word.is(day)) {
        // 1970 began on a Thursday.
        let today = now.as_second() / 86_400 + 3;
        return Some((step_start(back((today - day as i64).rem_euclid(7), 86_400)?, DAY), 1));
    }
    if let Ok(time) = word.text.parse().or_else(|_| format!("{}T00:00:00Z", word.text).parse()) {
        return Some((time, 1));
    }
    let count = if word.is("a an one") { Some(1) } else { word.key.parse::<u32>().ok().map(i64::from) };
    if let Some((count, unit)) = count.zip(next.and_then(|next| seconds(&next.key))) {
        return Some((back(count, unit)?, 2));
    }
    let digits = word.key.find(|c: char| !c.is_ascii_digit())?;
    let count = if digits == 0 && follows("last past") { 1 } else { word.key[..digits].parse().ok()? };
    Some((back(count, seconds(&word.key[digits..])?)?, 1))
}

fn seconds(unit: &str) -> Option<i64> {
    match unit.strip_suffix('s').unwrap_or(unit) {
        "m" | "min" | "minute" => Some(60),
        "h" | "hr" | "hour" => Some(3600),
        "d" | "day" => Some(86_400),
        "w" | "week" => Some(7 * 86_400),
        _ => None,
    }
}
