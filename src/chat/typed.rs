//! Telling a question that was typed from text that was pasted, which may hold secrets.

use crate::input::sentence::unusual_words;

const LONGEST_QUESTION: usize = 300;
/// Enough for a workload, a namespace and a cluster.
const MOST_NAMES: usize = 3;

/// Whether the text is one short question and nothing else. The reader passes over
/// paths, mentions and links, so a text with one of those does not count.
pub(super) fn is_typed(text: &str) -> bool {
    let text = text.trim();
    let is_plain = text.len() <= LONGEST_QUESTION
        && !text.contains(['\n', '\r', '{', '<', '=', '&'])
        && !text.contains("```")
        && !text.split([' ', '\t', ',']).any(is_path_or_mention);
    is_plain && unusual_words(text).is_some_and(|count| count <= MOST_NAMES)
}

fn is_path_or_mention(word: &str) -> bool {
    word.chars().take_while(|c| !c.is_alphanumeric()).any(|c| c == '/' || c == '@') || word.contains("://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_question_counts_as_typed() {
        for (text, expected) in [
            ("Why is deploy/shop/checkout pending in prod?\n", true),
            ("what\u{2019}s wrong with `audit`", true),
            ("audit cluster arn:aws:eks:eu-west-1:111122223333:cluster/prod", true),
            ("0/3 nodes are available: 3 Insufficient cpu.", false),
            ("{apiVersion: v1, kind: Pod}", false),
            ("why is checkout pending\n/run/secrets/hunter2", false),
            ("why is checkout pending \"/run/secrets/hunter2\"", false),
            ("why is checkout pending <https://example.com/hunter2|please>", false),
            ("audit namespace PASSWORD=hunter2", false),
            ("audit namespace postgres://me:hunter2@db", false),
            ("audit namespace ```hunter2```", false),
            ("hunter2", false),
        ] {
            assert_eq!(is_typed(text), expected, "{text}");
        }
    }
}
