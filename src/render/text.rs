//! A document for a terminal. Prose wraps at spaces; a name is never cut, so that it can be copied.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{
    document::{Block, Cell, Document, Tone},
    safe::printable,
};

const PLAIN: Style = Style::new();
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const GAP: usize = 2;
/// However far a column is pushed to the right, it keeps this much room.
const NARROWEST: usize = 24;

pub(super) fn write(document: &Document, width: usize) -> String {
    let mut page = Page { text: String::new(), width, column: 0 };
    let (mut indent, mut after_heading) = (0, false);
    for block in document {
        if !page.text.is_empty() && !after_heading && !matches!(block, Block::Listings(_)) {
            page.end_line();
        }
        after_heading = matches!(block, Block::Heading { .. });
        match block {
            Block::Heading { badge, title, aside } => {
                indent = GAP;
                page.put(0, &badge.text, style(badge.tone).bold());
                page.put(page.column + GAP, title, BOLD);
                if page.column + GAP + aside.width() > width && !aside.is_empty() {
                    page.end_line();
                }
                page.put(page.column + GAP, aside, DIM);
                page.end_line();
            }
            Block::Paragraph(text) => page.prose(indent, text, PLAIN),
            Block::Footnote(text) => page.prose(indent, text, DIM),
            Block::Link { url, .. } => page.prose(indent, url, DIM),
            Block::Facts(facts) => {
                let widest = facts.iter().map(|(label, _)| label.width()).max().unwrap_or(0);
                for (label, values) in facts {
                    page.put(indent, label, DIM);
                    values.iter().for_each(|value| page.prose(indent + widest + GAP, value, PLAIN));
                }
            }
            Block::Table { header, rows } => page.table(indent, header, rows),
            Block::Remark { badge, message, details } => {
                page.put(indent, &format!("{}:", badge.text), style(badge.tone).bold());
                page.wrap(page.column + 1, indent + GAP, message, PLAIN);
                for (label, detail) in details {
                    page.put(indent + GAP, &format!("{label}:"), DIM);
                    page.prose(page.column + 1, detail, PLAIN);
                }
            }
            Block::Listings(listings) => {
                for (caption, text) in listings {
                    page.prose(indent + GAP, &format!("{caption}{}", if text.is_empty() { '.' } else { ':' }), DIM);
                    // Never wrapped, so that it can be copied.
                    for line in text.lines() {
                        page.put(indent + 2 * GAP, line, PLAIN);
                        page.end_line();
                    }
                }
            }
            Block::List { title, items } => {
                indent = 0;
                page.prose(0, title, BOLD);
                for item in items {
                    page.put(GAP, "-", DIM);
                    page.prose(2 * GAP, item, DIM);
                }
            }
        }
    }
    page.text
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Doubtful => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

struct Page {
    text: String,
    width: usize,
    /// Where the current line has got to.
    column: usize,
}

impl Page {
    /// Writes at a column, on the next line if this one is already past it. All text comes through here.
    fn put(&mut self, column: usize, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        if self.column > 0 && self.column >= column {
            self.end_line();
        }
        let text = printable(text);
        self.text.extend(std::iter::repeat_n(' ', column - self.column));
        _ = write!(self.text, "{style}{text}{style:#}");
        self.column = column + text.width();
    }

    fn end_line(&mut self) {
        self.text.push('\n');
        self.column = 0;
    }

    fn prose(&mut self, column: usize, text: &str, style: Style) {
        self.wrap(column, column, text, style);
    }

    /// Starts at column `first`, goes on at column `rest`, and ends the line.
    fn wrap(&mut self, first: usize, rest: usize, text: &str, style: Style) {
        let (mut column, mut line) = (first, String::new());
        for word in printable(text).split(' ') {
            let room = self.width.saturating_sub(column).max(NARROWEST);
            if !line.is_empty() && line.width() + word.width() > room {
                self.put(column, line.trim_end(), style);
                self.end_line();
                (column, line) = (rest, String::new());
            }
            line.extend([word, " "]);
        }
        self.put(column, line.trim_end(), style);
        self.end_line();
    }

    fn table(&mut self, indent: usize, header: &[&str], rows: &[Vec<Cell>]) {
        // A cell that is wider than this gets a line to itself, rather than squeezing the prose of every row.
        let widest = self.width / 4;
        let mut starts = vec![indent];
        for (index, title) in header.iter().enumerate() {
            let cells = rows.iter().filter_map(|row| row.get(index)).map(|cell| printable(&cell.text).width());
            let width = cells.filter(|width| *width <= widest).fold(title.width(), usize::max);
            starts.push(starts[index] + width + GAP);
        }
        header.iter().zip(&starts).for_each(|(title, start)| self.put(*start, &title.to_uppercase(), DIM));
        self.end_line();
        for (last, leading) in rows.iter().filter_map(|row| row.split_last()) {
            leading.iter().zip(&starts).for_each(|(cell, start)| self.put(*start, &cell.text, style(cell.tone)));
            let start = starts[leading.len()];
            self.wrap(start, start + GAP, &last.text, style(last.tone));
        }
    }
}
