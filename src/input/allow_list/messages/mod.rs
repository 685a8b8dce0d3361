//! What is kept of other programs' messages, any of which may quote a pod, a request or a credential.
//!
//! Each source has a list of the phrases that it is known to use, and whatever else it says is withheld. Names and
//! figures are kept only up to the first unknown word, since from there on the text may be a quotation.

mod collecting;
mod creating;
mod launching;
mod queueing;
mod scheduling;
mod supplying;

use std::{cmp::Reverse, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::model::{Coverage, Str, WITHHELD, words};

const LONGEST: usize = 8000;
const PUNCTUATION: &str = " ,.:;()[]-";
/// Of punctuation between two phrases.
const LONGEST_GAP: usize = 5;

/// What a phrase may leave open where that could be any word. Later ones are used by earlier ones.
const NAMES: &[(&str, &str)] = &[
    ("<names>", r#""<name>"(?:, "<name>")*"#),
    ("<amounts>", "<name>=<quantity>(?:,<name>=<quantity>)*"),
    ("<resources>", r#"\{(?:"<name>":"<quantity>",?)*\}"#),
    ("<taint>", "<name>(?:=<value>)?:(?:NoSchedule|NoExecute|PreferNoSchedule)"),
    ("<values>", "<value>(?: <value>)*"),
    ("<field>", r"(?:spec|metadata)(?:\.[A-Za-z]+|\[[0-9]+\])*"),
    ("<requests>", r"spec(?:\.[A-Za-z]+|\[[0-9]+\])*\.resources\.(?:requests|limits)(?:\[<name>\])?"),
    ("<name>", "[A-Za-z0-9](?:[-A-Za-z0-9_./]*[A-Za-z0-9])?"),
    ("<value>", "[-A-Za-z0-9_.]*"),
    ("<plural>", r"[a-z0-9]+s(?:\.[a-z0-9]+)*"),
    ("<word>", "(?:[A-Z][a-z]+)+"),
    ("<quantity>", r"[0-9]+(?:\.[0-9]+)?(?:[KMGTPE]i|[numkMGTPE])?"),
    ("<number>", "[0-9]+"),
];

/// What is known by its form alone, wherever it stands.
const IDENTIFIERS: &[(&str, &str)] = &[
    ("<action>", "(?:autoscaling|ec2|eks|iam|kms|pricing|servicequotas|ssm|sts):(?:[A-Z][a-z]+)+"),
    ("<aws-id>", "(?:ami|cr|eni|i|lt|sg|snap|subnet|vol|vpc)-(?:[0-9a-f]{17}|[0-9a-f]{8})"),
    ("<instance-type>", r"[a-z]{1,4}[0-9][-a-z0-9]{0,6}\.(?:nano|micro|small|medium|metal|[0-9]{0,3}x?large)"),
    ("<zone>", "[a-z]{2}(?:-gov)?-(?:north|south|east|west|central){1,2}-[0-9][a-z]?"),
    ("<status>", "[1-5][0-9]{2}"),
];

/// Why a controller could not create a pod.
pub static CREATING: LazyLock<Wording> = LazyLock::new(|| Wording::new("", &[creating::PHRASES, NETWORK]));
/// Why a pod has no node. Each reason may follow the number of nodes or groups that it holds for.
pub static SCHEDULING: LazyLock<Wording> = LazyLock::new(|| Wording::new("(?:[0-9]+ )?", &[scheduling::PHRASES]));
/// Why AWS, Karpenter or the autoscaler could not start a node.
pub static LAUNCHING: LazyLock<Wording> = LazyLock::new(|| Wording::new("", &[launching::PHRASES, launching::CODES]));
/// Why Kueue has not admitted a workload.
pub static QUEUEING: LazyLock<Wording> = LazyLock::new(|| Wording::new("", &[queueing::PHRASES]));
/// Why a node is not ready.
pub static READINESS: LazyLock<Wording> = LazyLock::new(|| Wording::new("", &[supplying::READINESS]));
/// Why a claim got no volume.
static PROVISIONING: LazyLock<Wording> =
    LazyLock::new(|| Wording::new("", &[supplying::PROVISIONING, launching::CODES, NETWORK]));
/// Why a collector could not list a kind.
static COLLECTING: LazyLock<Wording> = LazyLock::new(|| Wording::new("", &[collecting::PHRASES, NETWORK]));

const NETWORK: &[&str] = &[
    "connection refused",
    "Connection refused",
    "connection reset",
    "Connection reset",
    "connection closed",
    "context deadline exceeded",
    "no such host",
    "no route to host",
    "failed to lookup address",
    "certificate has expired",
    "certificate signed by unknown authority",
    "invalid peer certificate",
    "timed out",
    "i/o timeout",
    "Client.Timeout exceeded",
];

pub struct Wording {
    /// Any phrase, at the start of a text.
    next: Regex,
    /// A phrase with no name in it, anywhere.
    nameless: Regex,
}

impl Wording {
    fn new(before_each: &str, lists: &[&[&str]]) -> Self {
        let mut phrases = lists.concat();
        // The first that matches is taken, and one may be the start of another.
        phrases.sort_by_key(|phrase| Reverse(phrase.len()));
        let any_of = |start: &str, phrases: &[&str]| {
            let written = words::join(phrases.iter().map(|phrase| regex::escape(phrase)), "|");
            let blanks = NAMES.iter().chain(IDENTIFIERS);
            let choice = blanks.fold(written, |all, (blank, form)| all.replace(&regex::escape(blank), form));
            Regex::new(&format!(r"(?-u){start}{before_each}(?:{choice})\b{{end-half}}")).expect("the lists are fixed")
        };
        let next = any_of(&format!("^[{}]{{0,{LONGEST_GAP}}}?", regex::escape(PUNCTUATION)), &phrases);
        phrases.retain(|phrase| !NAMES.iter().any(|(blank, _)| phrase.contains(blank)));
        Self { next, nameless: any_of(r"\b{start-half}", &phrases) }
    }

    /// The known phrases of a message. Doing it again changes nothing.
    pub fn keep(&self, message: &str) -> Str {
        let message = words::join(message.split_whitespace(), " ");
        let (mut kept, mut rest, mut may_be_quoting) = (String::new(), message.as_str(), false);
        loop {
            let next = if may_be_quoting { None } else { self.next.find(rest) };
            may_be_quoting = next.is_none();
            let found = next.or_else(|| self.nameless.find(rest));
            let Some(phrase) = found.filter(|phrase| kept.len() + phrase.len() < LONGEST) else { break };
            add_gap(&mut kept, &rest[..phrase.start()]);
            kept += phrase.as_str();
            rest = &rest[phrase.end()..];
        }
        add_gap(&mut kept, rest);
        kept.trim().into()
    }

    /// For the allow-list.
    pub fn refine(&self, message: &mut Value) -> bool {
        let Some(text) = message.as_str() else { return false };
        *message = self.keep(text).as_str().into();
        true
    }
}

fn add_gap(kept: &mut String, gap: &str) {
    if gap.len() <= LONGEST_GAP && gap.chars().all(|c| PUNCTUATION.contains(c)) {
        kept.push_str(gap);
    } else {
        kept.extend([if kept.is_empty() { "" } else { " " }, WITHHELD, " "]);
    }
}

pub fn of_event(reason: &str) -> &'static Wording {
    match reason {
        "FailedCreate" => &CREATING,
        "InsufficientCapacityError" => &LAUNCHING,
        "ProvisioningFailed" => &PROVISIONING,
        _ => &SCHEDULING,
    }
}

/// With what may be stored of its permission or its error.
pub fn trim_coverage(coverage: Coverage) -> Coverage {
    match coverage {
        Coverage::Denied(permission) => Coverage::Denied(COLLECTING.keep(&permission)),
        Coverage::Failed(error) => Coverage::Failed(COLLECTING.keep(&error)),
        other => other,
    }
}
