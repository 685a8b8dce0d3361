//! A manifest or kubectl's output inside a message.

use super::{question::Query, words::plain};
use crate::input::{
    error::ReadError,
    manifest::{Operators, strip_manifest},
    pasted::strip_pasted,
};

/// A manifest or a scheduling message, and the words around it.
pub fn split(text: &str) -> Option<(Query, String)> {
    let (around, inside) = match text.split("```").collect::<Vec<_>>()[..] {
        [before, inside, after] => {
            let language = ["yaml\n", "yml\n", "json\n"].iter().find_map(|language| inside.strip_prefix(language));
            (format!("{before} {after}"), language.unwrap_or(inside))
        }
        _ => (String::new(), text),
    };
    if inside.contains("apiVersion") && inside.contains("kind") && !inside.contains("FailedScheduling") {
        let start = ["{", "---", "apiVersion:", "kind:"].iter().filter_map(|mark| inside.find(mark)).min()?;
        let (before, manifest) = inside.split_at(if around.is_empty() { start } else { 0 });
        return Some((Query::Manifest(manifest.into()), around + before));
    }
    let marks = ["nodes are available", "FailedScheduling", "trigger scale-up", "Failed to schedule pod", "Namespace:"];
    // Output has a colon or a path in it, and a person who says "FailedScheduling" has neither.
    let first = marks
        .iter()
        .filter_map(|mark| inside.find(mark))
        .min()
        .filter(|_| inside.contains(['/', '\n']) || inside.contains(": "))?;
    // With no fence, the question is what comes before the output. A description's own lines have a colon after their first word.
    let is_output = |line: &&str| {
        line.split_whitespace().next().is_some_and(|word| word.ends_with(':') && word.starts_with(char::is_uppercase))
    };
    let opening: Vec<&str> = inside[..first].lines().take_while(|line| !is_output(line)).collect();
    // On a single line, it may also follow the output's last sentence, or its closing quote.
    let last = marks.iter().filter_map(|mark| inside.rfind(mark)).max().filter(|_| !inside.contains('\n'));
    let after_output = |last: usize| [". ", "\" ", "` "].into_iter().find_map(|end| inside[last..].split_once(end));
    let closing = last.and_then(after_output).map_or("", |(_, rest)| rest);
    Some((Query::Pasted(inside.into()), if around.is_empty() { opening.join("\n") + " " + closing } else { around }))
}

/// The message as it may leave the machine, without the secrets and environment values of what is pasted in it.
pub fn stripped(message: &str) -> Result<String, ReadError> {
    let text = plain(message);
    let (kept, around) = match split(&text) {
        Some((Query::Manifest(it), around)) => {
            (strip_manifest("the manifest", it.as_bytes(), &Operators::default())?, around)
        }
        Some((Query::Pasted(it), around)) => (strip_pasted("the text", it.as_bytes())?, around),
        _ => return Ok(message.into()),
    };
    Ok(format!("{around} ```{kept}```"))
}
