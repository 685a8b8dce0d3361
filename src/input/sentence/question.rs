//! A question as it was read, and the plain sentence that stands for it.

use std::fmt;

use jiff::Timestamp;

use super::names::Known;
use crate::model::{Str, words::join};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Supposed {
    LoseZone(Str),
    LoseSpot,
    Drain(Str),
    Remove(Str),
    Resize(Str, u32),
    SetMaxSize(Str, u32),
    SetInstanceType(Str, Str),
    SetArchitecture(Str, &'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Explain { workload: Known, group: Option<Str>, replicas: Option<u32> },
    Where(Known),
    Capacity(Known),
    Why(Known),
    Diff,
    WhatIf(Vec<Supposed>),
    Audit,
    Groups(Option<Str>),
    Clusters,
    Manifest(String),
    Pasted(String),
}

/// Empty names stand for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub query: Query,
    pub cluster: Str,
    pub namespace: Str,
    pub time: Option<Timestamp>,
}

/// What came of reading a text.
#[derive(Debug)]
pub enum Understanding {
    Nothing,
    /// `remarks` tell what was guessed or left out. `other` is a reading that came second.
    One {
        reading: Box<Reading>,
        remarks: Vec<String>,
        other: Option<Box<Reading>>,
    },
    Several(Vec<Reading>),
}

impl fmt::Display for Supposed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LoseZone(zone) => write!(f, "lose zone {zone}"),
            Self::LoseSpot => f.write_str("lose all spot capacity"),
            Self::Drain(node) => write!(f, "drain node {node}"),
            Self::Remove(group) => write!(f, "remove group {group}"),
            Self::Resize(group, size) => write!(f, "resize group {group} to {size}"),
            Self::SetMaxSize(group, size) => write!(f, "set the max of group {group} to {size}"),
            Self::SetInstanceType(group, name) => write!(f, "switch group {group} to {name}"),
            Self::SetArchitecture(group, name) => write!(f, "switch group {group} to {name}"),
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = |it: &Known| {
            join(
                [it.kind.to_lowercase().as_str(), &it.namespace, &it.name].into_iter().filter(|it| !it.is_empty()),
                "/",
            )
        };
        match &self.query {
            Query::Explain { workload, group, replicas } => {
                write!(f, "explain {}", path(workload))?;
                replicas.iter().try_for_each(|replicas| write!(f, " at {replicas} replicas"))?;
                group.iter().try_for_each(|group| write!(f, " on group {group}"))
            }
            Query::Where(workload) => write!(f, "where can {} run", path(workload)),
            Query::Capacity(workload) => write!(f, "how many replicas of {} fit", path(workload)),
            Query::Why(workload) => write!(f, "what changed for {}", path(workload)),
            Query::Diff => f.write_str("what changed"),
            Query::WhatIf(changes) => write!(f, "what if we {}", join(changes, " and ")),
            Query::Audit => f.write_str("audit"),
            Query::Groups(None) => f.write_str("list groups"),
            Query::Groups(Some(group)) => write!(f, "describe group {group}"),
            Query::Clusters => f.write_str("list clusters"),
            Query::Manifest(_) => f.write_str("where can the pasted manifest run"),
            Query::Pasted(_) => f.write_str("explain the pasted text"),
        }?;
        let places = [("namespace", &self.namespace), ("cluster", &self.cluster)].into_iter();
        places.filter(|(_, name)| !name.is_empty()).try_for_each(|(label, name)| write!(f, " in {label} {name}"))?;
        let relation = if matches!(self.query, Query::Why(_) | Query::Diff) { "since" } else { "as of" };
        self.time.iter().try_for_each(|time| write!(f, " {relation} {time:.0}"))
    }
}
