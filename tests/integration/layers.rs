//! Imports run one way.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// Names that give away input, output or a clock. The core must stay a pure function of its arguments.
const IMPURE: &[&str] =
    &["tonic", "prost", "sqlx", "kube", "aws_config", "tokio", "fs", "net", "process", "env", "Instant", "SystemTime"];

/// Each module, the modules that it may use, and the crates and parts of `std` that it may not.
const LAYERS: &[(&str, &[&str], &[&str])] = &[
    ("v1", &[], &["sqlx"]),
    ("model", &[], IMPURE),
    ("engine", &["model"], IMPURE),
    ("advice", &["model", "engine"], IMPURE),
    ("input", &["model"], &["tonic", "sqlx"]),
    ("example", &[], IMPURE),
    ("collect", &["model", "input"], &["tonic", "prost", "sqlx"]),
    ("telemetry", &[], &["sqlx", "prost"]),
    ("store", &["model", "input", "telemetry"], &["tonic", "prost"]),
    ("api", &["model", "engine", "advice", "input", "store", "render", "telemetry", "v1"], &["sqlx"]),
    ("render", &["model", "v1"], &["sqlx", "tokio"]),
    (
        "cli",
        &["model", "engine", "input", "example", "collect", "store", "api", "render", "telemetry", "v1"],
        &["sqlx"],
    ),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|end| *end == "rs").map(|_| path.into())),
    }
}

/// Without comments, and without the tests at the end, which may use anything.
fn code(text: &str) -> String {
    let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The first name of each path that starts with `root`, as `a` and `b` in `root::{a::x, b::{y, z}}`.
fn named_under<'a>(root: &str, code: &'a str) -> BTreeSet<&'a str> {
    let word = |text: &'a str| text.trim_start().split(|c| !is_word(c)).next().unwrap();
    let mut names = BTreeSet::new();
    for rest in code.split(&format!("{root}::")).skip(1) {
        names.insert(word(rest));
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (..=0, _) => break,
                (1, '{' | ',') => _ = names.insert(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

fn faults(module: &str, code: &str) -> Vec<String> {
    let (_, allowed, banned) = LAYERS.iter().find(|(name, ..)| *name == module).expect("every module is in the table");
    let modules = named_under("crate", code).into_iter().filter(|used| *used != module && !allowed.contains(used));
    let uses = |name: &&str| {
        code.match_indices(&format!("{name}::")).any(|(at, _)| !code[..at].ends_with(is_word))
            || named_under("std", code).contains(name)
    };
    let clock = (*banned == IMPURE && code.contains("::now(")).then_some("a clock");
    modules.chain(banned.iter().copied().filter(uses)).chain(clock).map(String::from).collect()
}

#[test]
fn each_module_uses_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in sources(&root) {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().next().unwrap().to_str().unwrap();
        if !["lib", "main"].contains(&module) && !relative.iter().any(|part| part == "tests") {
            let faults = faults(module, &code(&fs::read_to_string(&file).unwrap()));
            found.extend(faults.iter().map(|used| format!("{} uses {used}", file.display())));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn an_import_against_the_grain_is_noticed() {
    let code = "use crate::{\n    model::{api, b},\n    store::Store,\n};\nuse std::{fmt, fs};\nTimestamp::now()";
    assert_eq!(faults("engine", code), ["store", "fs", "a clock"]);
    assert_eq!(faults("api", "sqlx::query(crate::collect::x)"), ["collect", "sqlx"]);
}
