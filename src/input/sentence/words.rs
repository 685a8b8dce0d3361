//! A chat message as words, without the marks that chat and habit add.

/// Words that carry no meaning for the grammar. Any other that is not a keyword is a name.
const FILLERS: &str = "a about actually again all am an and any anything anywhere app are arent at be been being but by can \
    cannot cant could currently did didnt do does doesnt entire for from get getting give go going got has have having hello \
    hey hi how i in into is isnt it its just keep keeps let lets list me my no not now of ok on or our out please pls pod pods \
    possible quick really right s service show so still tell thanks that the there these they this to up us was we were what \
    whats which whole will with wont workload would you your";

#[derive(Clone, Debug)]
pub struct Word {
    /// As typed. The names of clusters and groups may have capitals.
    pub text: String,
    /// In lower case and without apostrophes, to compare with the grammar's words. Empty if it was quoted.
    pub key: String,
}

impl Word {
    /// `list` has spaces between its words.
    pub fn is(&self, list: &str) -> bool {
        list.split(' ').any(|word| word == self.key)
    }

    pub fn is_filler(&self) -> bool {
        self.is(FILLERS)
    }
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
    const MARKS: &str = "?!.,;:()*_~>\u{2014}\u{2026}";
    const QUOTES: [char; 3] = ['`', '"', '\''];
    let word = |typed: &str| {
        let is_emoji = typed.starts_with(':') && typed.ends_with(':');
        let typed = typed.trim_matches(|c| MARKS.contains(c));
        let is_quoted = typed.len() > 2 && typed.starts_with(QUOTES) && typed.ends_with(QUOTES);
        let text = typed.trim_matches(|c| MARKS.contains(c) || QUOTES.contains(&c));
        let text = text.strip_suffix("'s").unwrap_or(text);
        let key = if is_quoted { String::new() } else { text.to_lowercase().replace('\'', "") };
        let is_noise = text.starts_with(['@', '/']) || !text.contains(char::is_alphanumeric) || key == "podberth";
        (!is_noise && !is_emoji).then(|| Word { text: text.into(), key })
    };
    text.split([' ', '\t', '\n', '\r', ',']).filter_map(word).collect()
}
