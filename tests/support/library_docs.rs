//! The parts of the manual that are generated from the library's private tables. It is compiled among the unit tests.

mod generated;

use self::generated::{check_page, table};
use crate::model::{FindingCode, Half, Kind};

#[test]
fn the_finding_codes_are_current() {
    let section = |title: &str, codes: Vec<FindingCode>| {
        let rows = codes.iter().map(|code| vec![format!("`{code}`"), code.meaning().to_owned()]);
        format!("\n## {title}\n\n{}", table(&["Code", "Meaning"], rows))
    };
    let (audited, others): (Vec<FindingCode>, Vec<_>) =
        FindingCode::ALL.iter().partition(|code| FindingCode::of_audits().any(|it| it == **code));
    let (checked, placed) = others.into_iter().partition(|code: &FindingCode| code.as_str().starts_with("change-"));
    let sections = [
        section("In an audit", audited),
        section("Only in place and explain", placed),
        section("Only in a check", checked),
    ];
    check_page("docs/reference/findings.md", &sections.concat());
}

#[test]
fn the_kinds_are_current() {
    // Kinds that share a half and an API version stand in one row.
    let mut rows: Vec<(Half, &str, Vec<&str>)> = Vec::new();
    for kind in Kind::ALL {
        match rows.iter_mut().find(|(half, version, _)| *half == kind.half() && *version == kind.api_version()) {
            Some((_, _, names)) => names.push(kind.name()),
            None => rows.push((kind.half(), kind.api_version(), vec![kind.name()])),
        }
    }
    let rows = rows.into_iter().map(|(half, version, names)| {
        let half = if half == Half::Aws { "AWS" } else { "Kubernetes" };
        vec![half.to_owned(), format!("`{version}`"), names.join(", ")]
    });
    check_page("docs/reference/input.md", &format!("\n{}", table(&["Half", "API version", "Kinds"], rows)));
}
