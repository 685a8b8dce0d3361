//! Which cluster to read, and as whom: as kubectl decides it.

use std::{env, path::PathBuf};

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use crate::{
    collect::{clues::Clues, error::CollectError},
    model::words,
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Settings {
    /// Also gives the name of the context. A kubeconfig that is there but broken is an error: falling back would read some other cluster.
    pub(super) async fn load(&self) -> Result<(Config, Clues, String), CollectError> {
        let Some(kubeconfig) = self.read()? else {
            let in_cluster = Config::incluster().ok().filter(|_| self.context.is_none());
            let nothing = "found no kubeconfig, and no service account of a pod; give --kubeconfig or set KUBECONFIG";
            return Ok((
                in_cluster.ok_or_else(|| CollectError::Settings(nothing.into()))?,
                Clues::default(),
                String::new(),
            ));
        };
        let wanted = self.context.clone().or(kubeconfig.current_context.clone()).unwrap_or_default();
        let Some(context) = kubeconfig.contexts.iter().find(|context| context.name == wanted) else {
            let lacks = if wanted.is_empty() { "current context".into() } else { format!("context {wanted:?}") };
            let names = words::list(kubeconfig.contexts.iter().map(|context| &context.name));
            let choice = if names.is_empty() { String::new() } else { format!("; --context can be one of {names}") };
            return Err(CollectError::Settings(format!("the kubeconfig has no {lacks}{choice}")));
        };
        let cluster = context.context.as_ref().map(|context| context.cluster.clone()).unwrap_or_default();
        let options = KubeConfigOptions { context: Some(wanted.clone()), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let config = config.map_err(|error| CollectError::Settings(format!("the kubeconfig is unusable: {error}")))?;
        let host = config.cluster_url.host().unwrap_or_default();
        let clues = Clues::from_kubeconfig(&cluster, host, config.auth_info.exec.as_ref());
        Ok((config, clues, wanted))
    }

    /// Of the files that KUBECONFIG lists, those that do not exist are skipped and the first to set a value wins.
    fn read(&self) -> Result<Option<Kubeconfig>, CollectError> {
        let listed = env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let mut paths = match (&self.kubeconfig, listed) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(paths)) => env::split_paths(&paths).collect(),
            (None, None) => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        };
        paths.retain(|path| self.kubeconfig.is_some() || path.exists());
        paths.iter().try_fold(None, |merged: Option<Kubeconfig>, path| {
            let next = Kubeconfig::read_from(path).and_then(|next| match merged {
                Some(merged) => merged.merge(next),
                None => Ok(next),
            });
            next.map(Some).map_err(|error| CollectError::Settings(format!("{}: {}", path.display(), describe(&error))))
        })
    }
}

fn describe(error: &KubeconfigError) -> String {
    match error {
        // The parser's own text quotes neighbouring lines, which may hold a token.
        KubeconfigError::Parse(error) => match error.location() {
            Some(location) => format!("not a valid kubeconfig, at line {}", location.line()),
            None => "not a valid kubeconfig".into(),
        },
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        other => other.to_string(),
    }
}
