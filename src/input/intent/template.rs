//! Reading around `{{ }}`.

/// In an outline, a key or value that a template or a `${variable}` decides.
pub const UNREAD: &str = "{{ }}";
/// The same in masked text, where it must be a plain YAML word.
const MASK: &str = "podberthUnread";

pub fn is_unread(text: &str) -> bool {
    text.contains("{{") || text.contains("${") || text.contains(MASK)
}

/// The template as YAML, line for line. What an action prints, and every value under a condition or in a loop, is
/// [`is_unread`].
pub fn mask(text: &str) -> String {
    let (mut out, mut open) = (String::new(), 0_usize);
    // The indentation of each list that is open.
    let mut lists: Vec<usize> = Vec::new();
    for line in text.lines() {
        let was_open = open > 0;
        let (masked, shift) = mask_line(line, &mut open);
        let content = masked.trim();
        let indent = shift.filter(|_| content == MASK).unwrap_or(masked.len() - masked.trim_start().len());
        if content == MASK {
            let form = if lists.contains(&indent) { "-".into() } else { format!("{MASK}:") };
            out.push_str(&format!("{:indent$}{form} {MASK}", ""));
        } else if !content.is_empty() && !content.starts_with('#') {
            lists.retain(|list| *list < indent);
            lists.extend(content.starts_with("- ").then_some(indent));
            out.push_str(&if was_open { without_value(&masked) } else { masked });
        }
        out.push('\n');
    }
    out
}

/// Also gives the indentation that an action asks for, and counts the blocks that are open.
fn mask_line(line: &str, open: &mut usize) -> (String, Option<usize>) {
    let (mut out, mut rest, mut shift) = (String::new(), line, None);
    while let Some((before, after)) = rest.split_once("{{") {
        let (action, after) = after.split_once("}}").unwrap_or((after, ""));
        out.push_str(before);
        rest = after;
        let words: Vec<&str> = action.trim_matches('-').split_whitespace().collect();
        let is_alone = out.trim().is_empty() && rest.trim().is_empty();
        match words[..] {
            ["if" | "with" | "range" | "define" | "block", ..] => *open += 1,
            ["end"] => *open = open.saturating_sub(1),
            ["else", ..] | [_, ":=" | "=", ..] => {}
            [first, ..] if first.starts_with("/*") => {}
            _ => {
                if let [.., "indent" | "nindent", width] = words[..] {
                    shift = width.parse::<u8>().ok().map(usize::from);
                }
                out.push_str(MASK);
                continue;
            }
        }
        out.push_str(if is_alone { "" } else { MASK });
    }
    (out + rest, shift)
}

fn without_value(line: &str) -> String {
    match line.split_once(": ") {
        Some((_, value)) if value.trim().is_empty() || value.trim().starts_with(['|', '>', '#']) => line.into(),
        Some((key, _)) if !key.contains(['{', '[']) => format!("{key}: {MASK}"),
        _ => match line.split_once("- ") {
            Some((indent, _)) if indent.trim().is_empty() && !line.trim_end().ends_with(':') => {
                format!("{indent}- {MASK}")
            }
            _ => line.into(),
        },
    }
}
