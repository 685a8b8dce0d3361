//! A chat message as words, without the marks that chat and habit add.

use super::vocabulary::{ACTIONS, COMMON, CUES, LABELS};

#[derive(Clone, Debug)]
pub struct Word {
    /// As typed. The names of clusters and groups may have capitals.
    pub text: String,
    /// In lower case and without apostrophes, to compare with the vocabulary. Empty once it is known to be a name.
    pub key: String,
    /// It was in quotes or part of a path, and so is meant as a name.
    pub is_marked: bool,
    pub line: usize,
    /// Counts the sentences of the message, and its lines.
    pub sentence: usize,
}

impl Word {
    /// `list` has spaces between its words.
    pub fn is(&self, list: &str) -> bool {
        list.split(' ').any(|word| word == self.key)
    }

    pub fn is_ordinary(&self) -> bool {
        self.number().is_some() || CUES.iter().chain(&LABELS).chain(&[COMMON, ACTIONS]).any(|list| self.is(list))
    }

    /// Such as `20`, `x20`, `1k` or `twenty`.
    pub fn number(&self) -> Option<u32> {
        const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve";
        const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety hundred";
        let place = |list: &str| list.split(' ').position(|it| it == self.key).map(|at| at as u32);
        let digits = self.key.trim_matches('x');
        let thousands = || digits.strip_suffix('k')?.parse::<u32>().ok()?.checked_mul(1000);
        digits.parse().ok().or_else(thousands).or_else(|| place(SMALL)).or_else(|| Some(20 + 10 * place(TENS)?))
    }

    /// Takes a misspelt cue or label for the word that was meant.
    pub fn correct(&mut self) {
        let known = CUES.iter().chain(&LABELS).flat_map(|list| list.split(' '));
        let mut near = known
            .filter(|it| it.len() >= 5 && self.key.starts_with(&it[..1]) && it.len().abs_diff(self.key.len()) <= 1);
        if let Some(meant) = near.find(|it| !self.is_marked && strsim::osa_distance(it, &self.key) == 1) {
            self.key = meant.into();
        }
    }

    /// The parts of `deploy/shop/checkout` or `cluster=prod`.
    pub fn parts(&self) -> Vec<Self> {
        let is_path = self.text.contains('/');
        let part = |text: &str| {
            let stem = text.strip_suffix(".apps").or(text.strip_suffix(".batch")).unwrap_or(text);
            Self { text: stem.into(), key: key_of(stem), is_marked: self.is_marked || is_path, ..*self }
        };
        self.text.split(['/', '=', ':']).filter(|text| !text.is_empty()).map(part).collect()
    }
}

fn key_of(text: &str) -> String {
    text.to_lowercase().replace("we're", "we").replace('\'', "")
}

/// Takes out mentions, turns links back into what was typed, and straightens quotes.
pub fn plain(message: &str) -> String {
    let (mut text, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('<') {
        text.push_str(before);
        let is_markup = |inside: &str| inside.starts_with(['@', '#', '!']) || inside.starts_with("http");
        rest = match after.split_once('>').filter(|(inside, _)| is_markup(inside) && !inside.contains(['\n', '<'])) {
            Some((link, after)) if link.starts_with("http") => {
                text.push_str(link.split_once('|').map_or(link, |(_, label)| label));
                after
            }
            Some((_, after)) => after,
            None => {
                text.push('<');
                after
            }
        };
    }
    text.push_str(rest);
    let text =
        text.replace(['\u{201c}', '\u{201d}'], "\"").replace(['\u{2018}', '\u{2019}'], "'").replace('\u{a0}', " ");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

pub fn split(text: &str) -> Vec<Word> {
    const MARKS: &str = "?!.,;:()[]*_~>#\u{2026}";
    const QUOTES: [char; 3] = ['`', '"', '\''];
    let word = |line: usize, sentence: usize, typed: &str| {
        let is_emoji = typed.starts_with(':') && typed.ends_with(':');
        let typed = typed.trim_matches(|c: char| MARKS.contains(c) || !c.is_ascii() && !c.is_alphanumeric());
        let is_marked = typed.len() > 2 && typed.starts_with(QUOTES) && typed.ends_with(QUOTES);
        let text = typed.trim_matches(|c| MARKS.contains(c) || QUOTES.contains(&c));
        let text = text.strip_suffix("'s").unwrap_or(text);
        let is_noise = text.starts_with(['@', '/']) || text.contains("://") || !text.contains(char::is_alphanumeric);
        let word = Word { text: text.into(), key: key_of(text), is_marked, line, sentence };
        (!is_noise && !is_emoji && word.key != "podberth").then_some(word)
    };
    let text = text.replace("...", " ").replace("--- ", " ").replace(". ", "?");
    let sentences = text.lines().enumerate().flat_map(|(line, text)| text.split(['?', ';']).map(move |it| (line, it)));
    let of_sentence = |(sentence, (line, text)): (usize, (usize, &str))| {
        let typed = text.split([' ', '\t', ',', '\u{2014}', '\u{2013}', '\u{2026}']);
        Vec::from_iter(typed.filter_map(|it| word(line, sentence, it)))
    };
    sentences.enumerate().flat_map(of_sentence).collect()
}
