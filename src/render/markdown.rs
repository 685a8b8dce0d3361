//! A document as GitHub's Markdown, for a pull request's comment or a job's summary.

use super::{
    document::{Block, Document},
    safe::printable,
};
use crate::model::words::join;

pub(super) fn write(document: &Document) -> String {
    join(document.iter().map(block), "\n\n") + "\n"
}

fn block(block: &Block) -> String {
    let bullet = |text: &String| format!("- {}", escape(text));
    match block {
        Block::Heading { badge, title, aside } => {
            let aside = if aside.is_empty() { String::new() } else { format!(" ({})", escape(aside)) };
            format!("### {}: {}{aside}", escape(&badge.text), escape(title))
        }
        Block::Paragraph(text) => escape(text),
        Block::Footnote(text) => format!("*{}*", escape(text)),
        Block::Link { text, url } => format!("[{text}]({url})"),
        Block::Facts(facts) => {
            let fact = |(label, values): &(&str, Vec<String>)| match values.as_slice() {
                [only] => format!("- **{label}:** {}", escape(only)),
                _ => format!("- **{label}:**\n  {}", join(values.iter().map(bullet), "\n  ")),
            };
            join(facts.iter().map(fact), "\n")
        }
        Block::Table { header, rows } => {
            let head = [join(header, " | "), join(header.iter().map(|_| "---"), " | ")];
            let body = rows.iter().map(|row| join(row.iter().map(|cell| escape(&cell.text)), " | "));
            join(head.into_iter().chain(body).map(|cells| format!("| {cells} |")), "\n")
        }
        Block::Remark { badge, message, details } => {
            let details = details.iter().map(|(label, detail)| format!("\n> - {label}: {}", escape(detail)));
            format!("> **{}:** {}{}", escape(&badge.text), escape(message), join(details, ""))
        }
        Block::Listings(listings) => join(listings.iter().map(|(caption, text)| listing(caption, text)), "\n\n"),
        Block::List { title, items } => format!("### {title}\n\n{}", join(items.iter().map(bullet), "\n")),
    }
}

/// In a fence that is longer than any run of backticks inside it.
fn listing(caption: &str, text: &str) -> String {
    if text.is_empty() {
        return format!("{}.", escape(caption));
    }
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{}:\n\n{fence}\n{}\n{fence}", escape(caption), join(text.lines().map(printable), "\n"))
}

/// Text that shows as it is: no markup, HTML, link or mention.
fn escape(text: &str) -> String {
    let text = printable(text);
    let text = text.trim();
    // Where a list's marker would be, as in "1. " or "- ".
    let marker = text.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let starts_list = Some(at) == marker && matches!(c, '.' | ')' | '-' | '+');
        let starts_link = text[at..].starts_with("://") || c == '.' && text[..at].ends_with("www");
        if starts_list || starts_link || "\\`*_[]<>|~&#$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        if c == '@' {
            // A backslash does not stop a mention, but a zero-width space does.
            escaped.push_str("&#8203;");
        }
    }
    escaped
}
