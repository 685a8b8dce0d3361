//! Writes the cluster straight into etcd, as if restored from a backup.
//!
//! Through the API server each pod would take two calls, one for its status, and most of the run's time.

use anyhow::{Result, bail};
use http::uri::PathAndQuery;
use serde::Deserialize;
use tokio::task::JoinSet;
use tonic::{Request, client::Grpc, transport::Channel};
use tonic_prost::ProstCodec;

use crate::cluster::Layout;

/// etcd takes 128 operations and 1.5 MiB in a transaction.
const MOST_PUTS: usize = 128;
const FULL_BYTES: usize = 1 << 20;
const IN_FLIGHT: usize = 4;

/// These three are the part of `etcdserverpb` that is needed.
#[derive(prost::Message)]
struct Transaction {
    #[prost(message, repeated, tag = "2")]
    success: Vec<Operation>,
}

#[derive(prost::Message)]
struct Operation {
    #[prost(message, optional, tag = "2")]
    put: Option<Put>,
}

#[derive(prost::Message)]
struct Put {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Deserialize)]
struct Object<'a> {
    kind: &'a str,
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
}

pub async fn load(channel: Channel, layout: &Layout) -> Result<()> {
    let (sender, mut transactions) = tokio::sync::mpsc::channel(IN_FLIGHT);
    let layout = layout.clone();
    let generator = tokio::task::spawn_blocking(move || {
        let (mut success, mut bytes) = (Vec::new(), 0);
        layout.objects(0, &mut |object| {
            let put = put(object)?;
            bytes += put.value.len();
            success.push(Operation { put: Some(put) });
            if success.len() == MOST_PUTS || bytes > FULL_BYTES {
                sender.blocking_send(Transaction { success: std::mem::take(&mut success) })?;
                bytes = 0;
            }
            Ok(())
        })?;
        anyhow::Ok(sender.blocking_send(Transaction { success })?)
    });
    let mut calls = JoinSet::new();
    while let Some(transaction) = transactions.recv().await {
        if calls.len() == IN_FLIGHT {
            calls.join_next().await.transpose()?.transpose()?;
        }
        calls.spawn(commit(channel.clone(), transaction));
    }
    calls.join_all().await.into_iter().collect::<Result<()>>()?;
    generator.await?
}

async fn commit(channel: Channel, transaction: Transaction) -> Result<()> {
    let (mut grpc, path) = (Grpc::new(channel), PathAndQuery::from_static("/etcdserverpb.KV/Txn"));
    grpc.ready().await?;
    grpc.unary(Request::new(transaction), path, ProstCodec::<Transaction, ()>::default()).await?;
    Ok(())
}

/// The API server reads JSON from its storage as well as protobuf.
fn put(object: &str) -> Result<Put> {
    let value: String = object.lines().map(str::trim_ascii_start).collect();
    let Object { kind, metadata } = serde_json::from_str(&value)?;
    let resource = match kind {
        "Node" => "minions".into(),
        "PriorityClass" => "priorityclasses".into(),
        "Namespace" | "Pod" | "Deployment" | "ReplicaSet" | "DaemonSet" | "PodDisruptionBudget" => {
            kind.to_lowercase() + "s"
        }
        _ => bail!("the key of a {kind} in etcd is not known"),
    };
    let namespace = metadata.namespace.map(|name| format!("{name}/")).unwrap_or_default();
    Ok(Put { key: format!("/registry/{resource}/{namespace}{}", metadata.name), value })
}
