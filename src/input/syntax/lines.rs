//! The lines that the YAML parser is given, without what surrounds YAML in a dump or a chat message.

use std::{
    cell::Cell,
    collections::VecDeque,
    io::{BufRead, Read},
};

use super::{read_line, skip_log};
use crate::input::{error::Stop, limits::Excess};

/// What a person may not see in a line, or may not know to be wrong.
const SUSPECTS: [(&str, &str); 3] = [
    ("{{", "has {{ }}: if this is a template, render it first"),
    ("\u{a0}", "has a no-break space, as text copied from a web page does: replace it with a plain one"),
    ("// ", "has a // comment, which neither JSON nor YAML allows"),
];
/// How many lines before a syntax error its cause is looked for.
const NEAR: u64 = 3;
/// The parser holds a line at four bytes a character, and a value whole, before either can be counted.
const LONGEST_VALUE: usize = 32 << 20;

pub(super) struct Lines<'r> {
    reader: &'r mut dyn BufRead,
    /// Of the next line.
    number: u64,
    failure: Option<Stop>,
    /// Bytes read since the caller last set this to zero.
    unparsed: &'r Cell<usize>,
    /// The latest few, each with its line.
    suspects: VecDeque<(u64, &'static str)>,
}

impl<'r> Lines<'r> {
    pub fn new(reader: &'r mut dyn BufRead, first_line: u64, unparsed: &'r Cell<usize>) -> Self {
        Self { reader, unparsed, number: first_line, failure: None, suspects: VecDeque::new() }
    }

    /// The parser takes a failure to read for the end of the text, and cannot know what made a line wrong.
    pub fn explain(self, parsed: Result<(), Stop>) -> Result<(), Stop> {
        match (self.failure, parsed) {
            (Some(failure), _) => Err(failure),
            (None, Err(Stop::Fault { line: Some(line), cause })) => {
                let suspect = self.suspects.iter().rfind(|(at, _)| (*at..=at + NEAR).contains(&line));
                let hint = suspect.map(|(at, hint)| format!("; line {at} {hint}")).unwrap_or_default();
                Err(Stop::at(line, cause + &hint))
            }
            (None, parsed) => parsed,
        }
    }

    /// What is left out leaves as many lines behind.
    fn read(&mut self) -> Result<Option<Vec<char>>, Stop> {
        let mut line = Vec::new();
        if !read_line(&mut Read::take(&mut *self.reader, LONGEST_VALUE as u64 + 1), &mut line)? {
            return Ok(None);
        }
        let skipped = skip_log(&line, self.reader)?;
        self.unparsed.set(self.unparsed.get() + line.len() + skipped.unwrap_or(0) as usize);
        if self.unparsed.get() > LONGEST_VALUE {
            return Err(Excess::bytes("one line or value of YAML", "yaml_value_bytes", LONGEST_VALUE).at(self.number));
        }
        if let Some(more) = skipped {
            self.number += more + 1;
            return Ok(Some(vec!['\n'; more as usize + 1]));
        }
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}');
        if let Some((_, hint)) = SUSPECTS.iter().find(|(text, _)| line.contains(text)) {
            self.suspects.push_back((self.number, hint));
            self.suspects.drain(..self.suspects.len().saturating_sub(16));
        }
        self.number += 1;
        // A Markdown code fence parts documents.
        Ok(Some(if line.starts_with("```") { "---\n" } else { line }.chars().collect()))
    }
}

impl Iterator for Lines<'_> {
    type Item = Vec<char>;

    fn next(&mut self) -> Option<Vec<char>> {
        self.read().map_err(|failure| self.failure = Some(failure)).ok().flatten()
    }
}
