//! Characters that a terminal would act on rather than show.

use std::fmt::Write;

/// Controls, which include the start of every escape sequence, and the marks that reorder or break lines.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(super) fn is_active_within_lines(c: char) -> bool {
    c != '\n' && is_active(c)
}

/// One line, with each active character spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The same JSON, with the active characters that JSON allows in strings escaped too.
pub(super) fn json(json: String) -> String {
    if !json.contains(is_active_within_lines) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_active_within_lines(c) { _ = write!(escaped, "\\u{:04x}", c as u32) } else { escaped.push(c) }
    }
    escaped
}
