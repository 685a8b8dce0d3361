//! Several manifest files read as one, since a claim or a class in one file bears on a workload in another.

use crate::{
    input::{self, ReadError},
    model::{Manifest, Source, words},
};

/// `files` holds each file's name and text. Lines in the result are those of the file that they are in.
pub(super) fn read(files: &[(&str, &str)], default_namespace: &str) -> Result<Manifest, ReadError> {
    if let [(name, text)] = files {
        return input::read_manifest(name, text.as_bytes(), default_namespace);
    }
    // Stripping finds each file's own syntax errors, and turns YAML and JSON alike into JSON on the same lines.
    let (mut joined, mut lines_before, mut lines) = (Vec::new(), Vec::new(), 0u32);
    for (name, text) in files {
        let stripped = input::strip_manifest(name, text.as_bytes())?;
        lines_before.push(lines);
        lines = stripped.split(|byte| *byte == b'\n').fold(lines, |lines, _| lines.saturating_add(1));
        joined.extend(stripped);
        joined.push(b'\n');
    }
    let source = |line: u32| {
        let index = lines_before.partition_point(|before| *before < line).saturating_sub(1);
        Source { file: files[index].0.into(), line: line - lines_before[index] }
    };

    let all = words::list(files.iter().map(|(name, _)| name));
    let mut manifest = input::read_manifest(&all, &joined, default_namespace)?;
    // A finding about another object gives that object's place in its message.
    let relocated = |message: &str| {
        let (before, rest) = message.split_once(&format!("({all}:"))?;
        let (line, after) = rest.split_once(')')?;
        let Source { file, line } = source(line.parse().ok()?);
        Some(format!("{before}({file}:{line}){after}"))
    };
    for submitted in &mut manifest.workloads {
        submitted.source = source(submitted.source.line);
        for finding in &mut submitted.findings {
            if let Some(message) = relocated(&finding.message) {
                finding.message = message;
            }
        }
    }
    Ok(manifest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = "# a\n# b\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: c}]}\n";
    const RANGE: &str = "\n{\"apiVersion\": \"v1\", \"kind\": \"LimitRange\", \"metadata\": {\"name\": \"r\"},\n\
                         \"spec\": {\"limit\": []}}";

    #[test]
    fn places_are_those_in_each_file() {
        let manifest = read(&[("a", POD), ("empty", ""), ("b", RANGE), ("c", POD)], "shop").unwrap();
        let sources: Vec<_> = manifest.workloads.iter().map(|it| (it.source.file.as_str(), it.source.line)).collect();
        assert_eq!(sources, [("a", 3), ("c", 3)]);
        assert!(manifest.objects.limit_ranges.contains_key("shop"));
        assert!(manifest.workloads[0].findings[0].message.contains("LimitRange shop/r (b:2)"));

        assert!(read(&[("a", POD), ("b", "a: b\n c: [")], "shop").unwrap_err().to_string().starts_with("b:2"));
    }
}
