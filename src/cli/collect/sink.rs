//! Where collected halves go. A server and a folder get the same lines.

use std::{fmt, fs, path::PathBuf};

use anyhow::anyhow;

use super::sender::Sender;
use crate::{
    cli::{exit::Failure, remote::Remote},
    collect::{Collected, folder},
    model::words::{count, join},
    v1,
};

pub enum Sink {
    Server(Box<Sender>),
    Folder(PathBuf),
}

pub enum Receipt {
    Stored(Box<v1::IngestResponse>),
    /// Each file, and how many objects it holds.
    Written(Vec<(PathBuf, usize)>),
}

impl Sink {
    pub fn server(remote: Remote, cluster: String, is_rebuilt: bool) -> Self {
        Self::Server(Box::new(Sender::new(remote, cluster, is_rebuilt)))
    }

    /// Spares the cluster a listing that could not be delivered.
    pub async fn check(&self) -> Result<(), Failure> {
        match self {
            Self::Server(sender) => sender.remote.ingester().await.map(drop),
            Self::Folder(path) => fs::create_dir_all(path)
                .map_err(|error| Failure::usage(anyhow!("cannot make the folder {}: {error}", path.display()))),
        }
    }

    pub async fn deliver(&self, halves: Vec<Collected>) -> Result<Receipt, Failure> {
        match self {
            Self::Server(sender) => sender.send(halves).await.map(|it| Receipt::Stored(it.into())),
            // In place, so that a signal cannot leave a draft behind.
            Self::Folder(path) => tokio::task::block_in_place(|| {
                let written = halves.into_iter().map(|half| {
                    let objects = half.objects.len();
                    let file = folder::write(path, half)
                        .map_err(|error| Failure::service(anyhow!("cannot write to {}: {error}", path.display())))?;
                    Ok((file, objects))
                });
                written.collect::<Result<_, _>>().map(Receipt::Written)
            }),
        }
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(response) => {
                let objects = count(response.kinds.iter().map(|kind| kind.object_count as usize).sum(), "object");
                let (changed, gone) = (response.changed_object_count, response.removed_object_count);
                let id = response.snapshot.unwrap_or_default().id;
                write!(f, "stored {objects} as snapshot {id}: {changed} new or changed, {gone} gone")
            }
            Self::Written(files) => {
                let files =
                    files.iter().map(|(path, objects)| format!("{} to {}", count(*objects, "object"), path.display()));
                write!(f, "wrote {}", join(files, " and "))
            }
        }
    }
}
