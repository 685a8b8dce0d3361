//! A private Postgres, run from the machine's own programs on a Unix socket in the data folder.
//!
//! It is an ordinary, durable Postgres. Whatever ended the last run, the next one starts from what was committed.

mod folder;
mod launch;
mod programs;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use folder::Folder;
use launch::Launcher;
use tokio::{process::Child, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Address;

const RESTART_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RESTART_PAUSE: Duration = Duration::from_secs(30);

const HOW_TO_INSTALL: &str = "\
Install it with one of these, or pass --database-url to use a server that you have:
  Debian, Ubuntu:              apt-get install postgresql
  Fedora, RHEL, Amazon Linux:  dnf install postgresql-server
  macOS:                       brew install postgresql@17
  anywhere, without root:      conda install -c conda-forge postgresql";

#[derive(Debug, thiserror::Error)]
pub enum PrivateError {
    #[error("cannot {step} {}: {cause}", path.display())]
    Io { step: &'static str, path: PathBuf, cause: io::Error },
    #[error("another podberth is using {}. Stop it, or give this one its own --data-dir", .0.display())]
    InUse(PathBuf),
    #[error("Postgres {wanted} was not found{others}.\n{HOW_TO_INSTALL}")]
    NotInstalled { wanted: String, others: String },
    #[error("Postgres does not run as root, and there is no user postgres or nobody to run it as")]
    NoAccount,
    #[error("{} belongs to another user (id {owner}). Run as that user, or choose another --data-dir", path.display())]
    NotOwned { path: PathBuf, owner: u32 },
    #[error("{} is too long a path for a Unix socket. Choose a shorter --data-dir", .0.display())]
    PathTooLong(PathBuf),
    #[error("a Postgres that an earlier run left in {} does not stop", .0.display())]
    Lingering(PathBuf),
    #[error("{program} failed. The end of {} is:\n{tail}", log.display())]
    Failed { program: &'static str, log: PathBuf, tail: String },
}

impl PrivateError {
    fn io(step: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Io { step, path, cause }
    }
}

/// A running Postgres, which is started again if it dies.
pub struct PrivatePostgres {
    address: Address,
    stop: DropGuard,
    supervisor: JoinHandle<()>,
}

impl PrivatePostgres {
    pub async fn start(data_dir: &Path) -> Result<Self, PrivateError> {
        let folder = Folder::claim(data_dir)?;
        let installation = programs::find(&folder)?;
        let launcher = Launcher::new(folder, installation);
        let postmaster = launcher.launch().await?;
        let (address, stop) = (launcher.address(), CancellationToken::new());
        let supervisor = tokio::spawn(supervise(launcher, postmaster, stop.clone()));
        Ok(Self { address, stop: stop.drop_guard(), supervisor })
    }

    /// Good only in this process, and until [`Self::stop`].
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Waits until Postgres has written everything out and gone.
    pub async fn stop(self) {
        drop(self.stop);
        _ = self.supervisor.await;
    }
}

async fn supervise(launcher: Launcher, mut postmaster: Child, stop: CancellationToken) {
    while let Some(ended) = stop.run_until_cancelled(postmaster.wait()).await {
        let how = ended.map_or_else(|error| error.to_string(), |status| status.to_string());
        tracing::error!("the private Postgres ended ({how}); starting it again");
        let mut pause = RESTART_PAUSE;
        postmaster = loop {
            if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
            match launcher.launch().await {
                Ok(postmaster) => break postmaster,
                Err(error) => tracing::error!("{error}"),
            }
            pause = LONGEST_RESTART_PAUSE.min(pause * 2);
        };
    }
    launch::shut_down(postmaster).await;
}
