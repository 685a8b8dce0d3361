//! Cuts pasted text into the heads of described pods, and events each on one line.

use crate::model::{PastedPod, is_dns_label, is_dns_subdomain, is_label_value};

/// The parts of a description that may hold anything, the environment among them.
const PRIVATE: [&str; 8] = [
    "Annotations",
    "Containers",
    "Init Containers",
    "Ephemeral Containers",
    "Command",
    "Args",
    "Environment",
    "Environment Variables from",
];
/// Words with a colon that a wrapped message may start a line with.
const WITHIN_MESSAGES: [&str; 5] = ["preemption", "available", "up", "Fargate", "failed"];

pub fn split(text: &str) -> (Vec<PastedPod>, Vec<String>) {
    let (mut pods, mut records) = (Vec::<PastedPod>::new(), Vec::<String>::new());
    let lines: Vec<String> = text.lines().map(clean).collect();
    // The indentation of the private part that is open, and whether the last record may go on.
    let (mut private, mut is_open) = (None, false);
    // A description has one head, however many names its volumes have.
    let mut is_in_description = false;
    for (at, line) in lines.iter().enumerate() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        let (key, value) = field(content).unwrap_or_default();
        let is_outside = private.is_none_or(|private| indent <= private);
        let has_namespace = || lines[at + 1..].iter().take(2).any(|next| next.trim().starts_with("Namespace:"));
        // Chat may put words, or a fence, before the first line.
        let name = content.rsplit_once("Name:").map(|(_, name)| name.trim()).filter(|it| is_dns_subdomain(it));
        match (key, name, pods.last_mut().filter(|_| is_in_description && is_outside)) {
            (_, Some(name), _) if is_outside && (has_namespace() || key == "Name" && at == 0) => {
                pods.push(PastedPod { name: name.into(), ..PastedPod::default() });
                (private, is_in_description) = (None, true);
            }
            ("Namespace", _, Some(pod)) if is_dns_label(value) && private.is_none() => pod.namespace = value.into(),
            ("Node", _, Some(pod)) if private.is_none() => {
                pod.node = value.split('/').next().filter(|it| is_dns_subdomain(it)).unwrap_or_default().into();
            }
            ("Controlled By", _, Some(pod)) => {
                let owner = value.split_once('/').filter(|(kind, name)| is_label_value(kind) && is_dns_subdomain(name));
                pod.owner = owner.map(|(kind, name)| (kind.into(), name.into()));
            }
            ("Events", ..) if is_outside => (private, is_in_description) = (None, false),
            _ if PRIVATE.contains(&key) => private = private.or(Some(indent)),
            _ if private.is_some() && !(is_event(content) && indent <= private.unwrap_or(0).max(2)) => {}
            _ if content.is_empty() => {}
            _ => {
                private = None;
                match records.last_mut().filter(|record| is_open && goes_on(record, content)) {
                    Some(record) => record.extend([" ", content]),
                    None => records.push(content.into()),
                }
                is_open = true;
                continue;
            }
        }
        is_open = false;
    }
    (pods, records)
}

/// Without colours, quoting and a chat's typography.
fn clean(line: &str) -> String {
    let mut parts = line.split('\u{1b}');
    let mut line = parts.next().unwrap_or_default().to_owned();
    line.extend(parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest)));
    let entities = [("&gt;", ">"), ("&lt;", "<"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&")];
    for (from, to) in entities.into_iter().chain([("\\\"", "\""), ("n''t", "n't"), ("d''s", "d's"), ("**", "")]) {
        line = line.replace(from, to);
    }
    let plain = |c| match c {
        '`' | '\u{200b}' | '\u{feff}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        // The frames of k9s and of tables.
        '│' | '|' => Some(' '),
        _ if c.is_whitespace() || c.is_control() => Some(' '),
        _ => Some(c),
    };
    let mut line: String = line.replace('…', "...").chars().filter_map(plain).collect();
    if line.trim_start().starts_with('>') {
        let quote = line.len() - line.trim_start_matches(['>', ' ']).len();
        line.drain(..line[..quote].rfind('>').map_or(0, |at| at + 1));
    }
    line
}

/// `Key: value`, where the key is a few words.
fn field(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':').filter(|(_, value)| value.is_empty() || value.starts_with(' '))?;
    (key.split(' ').count() <= 3).then_some((key, value.trim()))
}

pub fn is_event(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().take(8).collect();
    let is_reason = |word: &str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic);
    field(line).is_none_or(|(key, _)| key.starts_with("Warning ") || key.starts_with("Normal "))
        && words.windows(2).any(|pair| matches!(pair[0], "Warning" | "Normal") && is_reason(pair[1]))
}

fn goes_on(record: &str, line: &str) -> bool {
    let tail = &record[record.floor_char_boundary(record.len().saturating_sub(400))..];
    let is_in_taint = tail.rfind('{') > tail.rfind('}');
    let is_field = field(line).is_some_and(|(key, _)| {
        !key.contains(' ')
            && !key.contains('{')
            && !WITHIN_MESSAGES.iter().any(|word| word.ends_with(key) || key.ends_with(word))
    });
    let is_variable =
        line.split_once('=').is_some_and(|(key, _)| key.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    !is_event(line) && !is_variable && (is_in_taint || !is_field)
}

/// The pod in a line of `kubectl get events` or `kubectl events`, with the namespace that `-A` puts first.
pub fn pod_of_event(record: &str) -> Option<PastedPod> {
    let words: Vec<_> = record.split_whitespace().take(12).collect();
    let name = words.iter().find_map(|word| word.strip_prefix("pod/").or(word.strip_prefix("Pod/")));
    let name = name.map(|name| name.trim_end_matches([':', ','])).filter(|name| is_dns_subdomain(name))?;
    let is_age = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) || word == "<unknown>";
    let namespace = match words[..] {
        [first, second, ..] if is_age(second) && is_dns_label(first) && is_event(record) => first,
        _ => "",
    };
    Some(PastedPod { namespace: namespace.into(), name: name.into(), ..PastedPod::default() })
}
