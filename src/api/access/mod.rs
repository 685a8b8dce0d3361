//! Who may ask what. One layer tells who is calling and whether the route is theirs. A handler then gets its state only
//! through [`Locked`], which narrows the catalog to the caller's clusters and the answer to the caller's namespaces.

mod auth_file;
mod caller;
mod layer;
mod locked;
mod namespaces;
mod prose;
mod rules;
mod tls;
mod tokens;
mod veil;
mod watched;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use auth_file::{Entry, Role, with_entry};
pub use caller::Caller;
use futures::{Stream, future};
pub(super) use locked::{Locked, Unlock};
pub(super) use namespaces::Namespaces;
use tokio::net::TcpListener;
pub(super) use veil::veil;

use self::{layer::Guard, tls::Tls, tokens::Tokens, watched::Watched};

/// A file that cannot be used: which, where in it, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    path: PathBuf,
    problem: String,
}

impl FileError {
    fn new(path: &Path, problem: impl ToString) -> Self {
        Self { path: path.into(), problem: problem.to_string() }
    }
}

/// The server's certificate chain and key, and the authorities that must have signed its callers' certificates.
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Access {
    tokens: Option<Arc<Watched<Tokens>>>,
    tls: Option<Arc<Watched<Tls>>>,
    needs_certificate: bool,
    anonymous: Caller,
}

impl Access {
    pub fn load(auth_file: Option<PathBuf>, tls: Option<TlsFiles>) -> Result<Self, FileError> {
        let needs_certificate = tls.as_ref().is_some_and(|files| files.client_ca.is_some());
        let tls = tls.map(|it| [it.certificate, it.key].into_iter().chain(it.client_ca).collect());
        Ok(Self {
            tokens: auth_file.map(|path| Watched::load(vec![path])).transpose()?,
            tls: tls.map(Watched::load).transpose()?,
            needs_certificate,
            anonymous: Caller::unlimited("anonymous"),
        })
    }

    pub fn authenticates(&self) -> bool {
        self.tokens.is_some() || self.needs_certificate
    }

    pub fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub(super) fn guard<S>(&self, inner: S) -> Guard<S> {
        Guard { inner, access: self.clone() }
    }

    pub(super) fn connections(&self, listener: TcpListener) -> impl Stream<Item = io::Result<tls::Connection>> + use<> {
        tls::connections(listener, self.tls.clone())
    }

    /// Takes up changes to the files. It never returns.
    pub(super) async fn follow_files(&self) {
        let tokens = future::OptionFuture::from(self.tokens.as_deref().map(Watched::follow));
        let tls = future::OptionFuture::from(self.tls.as_deref().map(Watched::follow));
        future::join3(tokens, tls, future::pending::<()>()).await;
    }
}
