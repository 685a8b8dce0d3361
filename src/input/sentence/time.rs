//! "yesterday", "since Tuesday", "2 hours ago", "in the last day", "at 14:30". Days and clocks are UTC's.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use super::words::Word;
use crate::model::{shifted, step_start};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const WEEKDAYS: [&str; 7] =
    ["monday mon", "tuesday tue tues", "wednesday", "thursday thu thurs", "friday fri", "saturday weekend", "sunday"];

const MONTHS: [&str; 12] = [
    "january jan",
    "february feb",
    "march mar",
    "april apr",
    "may",
    "june jun",
    "july jul",
    "august aug",
    "september sep sept",
    "october oct",
    "november nov",
    "december dec",
];

/// Removes every time that the words give, and gives the earliest. In "yesterday at 3pm", the clock is of that day.
pub fn take(words: &mut Vec<Word>, now: Timestamp) -> Option<Timestamp> {
    let clock = words.iter().position(|word| time_of_day(&word.key).is_some());
    let clock = clock.and_then(|at| time_of_day(&words.remove(at).key));
    let mut times = Vec::new();
    while let Some((mut start, (time, length))) = (0..words.len()).find_map(|at| Some((at, read(words, at, now)?))) {
        let end = start + length + usize::from(words.get(start + length).is_some_and(|word| word.is("ago")));
        while start > 0 && words[start - 1].is("since after at on in over during the last past this a couple") {
            start -= 1;
        }
        words.drain(start..end);
        times.push(time);
    }
    let earliest = times.into_iter().min();
    let Some(clock) = clock else { return earliest };
    let time = shifted(step_start(earliest.unwrap_or(now), DAY), clock);
    Some(if time > now { shifted(time, -DAY) } else { time })
}

/// `14:30`, `3pm` or `3:15pm`.
fn time_of_day(word: &str) -> Option<SignedDuration> {
    let (clock, half) = word
        .strip_suffix("am")
        .map(|it| (it, Some(0)))
        .or(word.strip_suffix("pm").map(|it| (it, Some(12))))
        .unwrap_or((word, None));
    let (hours, minutes) = clock.split_once(':').or(half.map(|_| (clock, "00")))?;
    let (hours, minutes) =
        (hours.parse::<u8>().ok().filter(|it| *it < 24)?, minutes.parse::<u8>().ok().filter(|it| *it < 60)?);
    Some(SignedDuration::from_mins(i64::from(half.map_or(hours, |half| hours % 12 + half)) * 60 + i64::from(minutes)))
}

/// The time that starts at this word, and how many words it has.
fn read(words: &[Word], at: usize, now: Timestamp) -> Option<(Timestamp, usize)> {
    let (word, next) = (&words[at], words.get(at + 1));
    let follows = |list| at > 0 && words[at - 1].is(list);
    let back = |count: i64, unit: i64| Some(shifted(now, SignedDuration::from_secs(count.checked_mul(-unit)?)));
    if word.is("yesterday yday overnight") || word.is("night") && follows("last") {
        return Some((shifted(now, -DAY), 1));
    }
    if word.is("today lunch") || word.is("morning afternoon") && follows("this") {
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
    if let Some(day) = next.and_then(|next| day_of_year(word, next, now).or_else(|| day_of_year(next, word, now))) {
        return Some((day, 2));
    }
    let vague = [("a an", 1), ("couple", 2), ("few several", 3)]
        .into_iter()
        .find(|(list, _)| word.is(list) || word.is("of") && follows(list));
    let count = vague.map(|(_, count)| count).or(word.number().map(i64::from));
    if let Some((count, unit)) = count.zip(next.and_then(|next| seconds(&next.key))) {
        return Some((back(count, unit)?, 2));
    }
    let digits = word.key.find(|c: char| !c.is_ascii_digit())?;
    let count = if digits == 0 && follows("last past this") { 1 } else { word.key[..digits].parse().ok()? };
    Some((back(count, seconds(&word.key[digits..])?)?, 1))
}

/// The last such day. `day` may be `28` or `28th`.
fn day_of_year(month: &Word, day: &Word, now: Timestamp) -> Option<Timestamp> {
    let month = MONTHS.iter().position(|it| month.is(it))? + 1;
    let day: u8 = day.key.trim_end_matches(char::is_alphabetic).parse().ok()?;
    let year = TimeZone::UTC.to_datetime(now).year();
    let mut days =
        [year, year - 1].into_iter().flat_map(|year| format!("{year}-{month:02}-{day:02}T00:00:00Z").parse());
    days.find(|it| *it <= now)
}

fn seconds(unit: &str) -> Option<i64> {
    match unit.strip_suffix('s').unwrap_or(unit) {
        "m" | "min" | "minute" => Some(60),
        "h" | "hr" | "hour" => Some(3600),
        "d" | "day" => Some(86_400),
        "w" | "week" => Some(7 * 86_400),
        "month" => Some(30 * 86_400),
        _ => None,
    }
}
