//! The auth file: a YAML list of tokens, each with the hash of its secret and what it may do. A slip in it must never
//! widen a token, so unknown fields and empty limits are refused.

use std::{fmt, path::Path};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio_rustls::rustls::crypto::aws_lc_rs;

use super::FileError;
use crate::{api::is_cluster_name, model::is_dns_label};

/// Lets a secret scanner, or a person, tell what a leaked one is.
const PREFIX: &str = "podberth_";
const LONGEST_NAME: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// May only send snapshots
    Ingest,
    /// May only ask
    Read,
    /// May do both, and delete clusters
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ingest => "ingest",
            Self::Read => "read",
            Self::Admin => "admin",
        })
    }
}

#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub(super) name: String,
    pub(super) sha256: String,
    pub(super) role: Role,
    /// Names, or starts of names that end in `*`. `None` is all.
    #[serde(default, deserialize_with = "stated")]
    pub(super) clusters: Option<Vec<String>>,
    /// `None` is all.
    #[serde(default, deserialize_with = "stated")]
    pub(super) namespaces: Option<Vec<String>>,
}

/// A key with no value is an empty list, and not the absence of a limit.
fn stated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    Option::<Vec<String>>::deserialize(deserializer).map(|list| Some(list.unwrap_or_default()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    tokens: Vec<Entry>,
}

/// A secret has 256 random bits, so a slow or salted hash would add nothing.
pub(super) fn hash(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}

impl Entry {
    /// A new token, and its secret. An empty list is no limit.
    pub fn create(
        name: String,
        role: Role,
        clusters: Vec<String>,
        namespaces: Vec<String>,
    ) -> Result<(Self, String), String> {
        let mut random = [0; 32];
        aws_lc_rs::default_provider().secure_random.fill(&mut random).map_err(|_| "the system gave no random bytes")?;
        let secret = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(random));
        let sha256 = hash(secret.as_bytes()).iter().fold(String::new(), |hex, byte| hex + &format!("{byte:02x}"));
        let [clusters, namespaces] = [clusters, namespaces].map(|list| Some(list).filter(|it| !it.is_empty()));
        let entry = Self { name, sha256, role, clusters, namespaces };
        entry.check().map(|()| (entry, secret))
    }

    pub(super) fn digest(&self) -> Option<[u8; 32]> {
        let digits: Vec<u32> = self.sha256.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
        let ([_, ..], []) = digits.as_chunks::<2>() else { return None };
        digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect::<Vec<_>>().try_into().ok()
    }

    fn check(&self) -> Result<(), String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
        if !(1..=LONGEST_NAME).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            return Err(format!("the name must be 1 to {LONGEST_NAME} letters, digits and -_.@"));
        }
        // The value is not repeated, since it may be the secret itself.
        if self.digest().is_none() {
            return Err("sha256 must be the 64 hex digits of the secret's hash".into());
        }
        for (field, list) in [("clusters", &self.clusters), ("namespaces", &self.namespaces)] {
            if list.as_ref().is_some_and(Vec::is_empty) {
                return Err(format!("{field} is empty; name some, or leave it out to allow all"));
            }
        }
        let is_pattern = |it: &str| it == "*" || is_cluster_name(it.strip_suffix('*').unwrap_or(it));
        if let Some(bad) = self.clusters.iter().flatten().find(|it| !is_pattern(it)) {
            return Err(format!("{bad:?} is not the name of a cluster, or the start of one and then *"));
        }
        if let Some(bad) = self.namespaces.iter().flatten().find(|it| !is_dns_label(it)) {
            return Err(format!("{bad:?} is not the name of a namespace"));
        }
        if self.namespaces.is_some() && self.role != Role::Read {
            return Err("only a read token can be limited to namespaces".into());
        }
        Ok(())
    }
}

impl fmt::Display for Entry {
    /// As an item of the list `tokens`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "- name: {}\n  sha256: {}\n  role: {}", json!(self.name), json!(self.sha256), self.role)?;
        self.clusters.iter().try_for_each(|list| writeln!(f, "  clusters: {}", json!(list)))?;
        self.namespaces.iter().try_for_each(|list| writeln!(f, "  namespaces: {}", json!(list)))
    }
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Entry>, FileError> {
    if bytes.trim_ascii().is_empty() {
        return Err(FileError::new(path, "is empty; for no tokens at all, write `tokens: []`"));
    }
    let Document { tokens } =
        serde_saphyr::from_slice(bytes).map_err(|error| FileError::new(path, error.without_snippet()))?;
    for (at, entry) in tokens.iter().enumerate() {
        let fault = |problem: String| FileError::new(path, format!("tokens[{at}] ({:?}): {problem}", entry.name));
        entry.check().map_err(fault)?;
        if let Some(twin) = tokens[..at].iter().position(|it| it.name == entry.name) {
            return Err(fault(format!("tokens[{twin}] has the same name")));
        }
        if let Some(twin) = tokens[..at].iter().position(|it| it.sha256.eq_ignore_ascii_case(&entry.sha256)) {
            return Err(fault(format!("tokens[{twin}] has the same secret")));
        }
    }
    Ok(tokens)
}

/// The text of an auth file with one more entry. Its comments stay, unless its list cannot be continued at the end.
pub fn with_entry(path: &Path, text: &str, entry: &Entry) -> Result<String, FileError> {
    let mut all = if text.trim().is_empty() { Vec::new() } else { parse(path, text.as_bytes())? };
    if all.iter().any(|it| it.name == entry.name) {
        return Err(FileError::new(path, format!("already has a token named {:?}", entry.name)));
    }
    all.push(entry.clone());
    let indent = text.lines().find_map(|line| line.split_once("- ").filter(|(before, _)| before.trim().is_empty()));
    let indent = indent.map_or("", |(before, _)| before);
    let appended = entry.to_string().lines().fold(text.trim_end().to_owned(), |text, line| text + "\n" + indent + line);
    Ok(match parse(path, appended.as_bytes()) {
        Ok(read) if read == all => appended + "\n",
        _ => all.iter().fold("tokens:\n".to_owned(), |text, entry| text + &entry.to_string()),
    })
}
