//! A control plane that holds the cluster before its API server starts.
//!
//! Unlike the tests' own, it leaves Go's garbage collector at its defaults, which decide the scheduler's memory.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tonic::transport::Channel;

use super::etcd;
use crate::{
    cluster::Layout,
    control_plane::{Api, program},
    process::Process,
    report::Report,
};

const TOKEN: &str = "bench-admin";
const POLL: Duration = Duration::from_millis(250);

pub struct Plane {
    /// The scheduler's own port, which serves its metrics.
    pub scheduler_api: Api,
    // In the order in which they must end.
    pub scheduler: Process,
    pub store: Store,
}

/// The API server and its etcd.
pub struct Store {
    pub api: Api,
    pub kubeconfig: PathBuf,
    // In the order in which they must end.
    _api_server: Process,
    _etcd: Process,
    folder: TempDir,
}

impl Store {
    pub async fn start(layout: &Layout, report: &Report) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("podberth-bench-plane-").tempdir()?;
        report.progress("loading etcd");
        let (etcd, etcd_url) = start_etcd(folder.path(), layout).await?;
        report.progress("starting kube-apiserver");
        let (api_server, api, kubeconfig) = start_api_server(folder.path(), &etcd_url).await?;
        Ok(Self { api, kubeconfig, _api_server: api_server, _etcd: etcd, folder })
    }
}

impl Plane {
    /// `extender` is an entry of the scheduler's configuration.
    pub async fn start(layout: &Layout, extender: Value, report: &Report) -> Result<Self> {
        let store = Store::start(layout, report).await?;
        report.progress("starting kube-scheduler");
        let (scheduler, scheduler_api) = start_scheduler(store.folder.path(), &store.kubeconfig, extender).await?;
        Ok(Self { scheduler_api, scheduler, store })
    }
}

async fn start_etcd(folder: &Path, layout: &Layout) -> Result<(Process, String)> {
    let url = format!("http://127.0.0.1:{}", free_port()?);
    let args = [
        format!("--data-dir={}/etcd", folder.display()),
        format!("--listen-client-urls={url}"),
        format!("--advertise-client-urls={url}"),
        format!("--listen-peer-urls=http://127.0.0.1:{}", free_port()?),
        format!("--quota-backend-bytes={}", 8_u64 << 30),
        "--unsafe-no-fsync".into(),
    ];
    let mut process = start("etcd", folder, &args)?;
    let channel = process.until(POLL, async |_| Ok(Channel::from_shared(url.clone())?.connect().await?)).await?;
    etcd::load(channel, layout).await.context("cannot load etcd")?;
    Ok((process, url))
}

async fn start_api_server(folder: &Path, etcd_url: &str) -> Result<(Process, Api, PathBuf)> {
    let (at, port) = (folder.display(), free_port()?);
    fs::write(folder.join("tokens.csv"), format!("{TOKEN},admin,1,system:masters\n"))?;
    let args = [
        format!("--etcd-servers={etcd_url}"),
        format!("--secure-port={port}"),
        format!("--cert-dir={at}"),
        format!("--token-auth-file={at}/tokens.csv"),
        format!("--service-account-key-file={at}/apiserver.key"),
        format!("--service-account-signing-key-file={at}/apiserver.key"),
        "--service-account-issuer=podberth-bench".into(),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        "--endpoint-reconciler-type=none".into(),
        "--authorization-mode=RBAC".into(),
        "--service-cluster-ip-range=127.96.0.0/16".into(),
        "--disable-admission-plugins=ServiceAccount".into(),
        "--enable-priority-and-fairness=false".into(),
        // A list of all pods can take longer than the usual minute.
        "--request-timeout=10m".into(),
        // Each of these would go through every pod now and then, while the scheduler is being timed.
        "--etcd-compaction-interval=0".into(),
        "--feature-gates=DetectCacheInconsistency=false,SizeBasedListCostEstimate=false".into(),
    ];
    let mut process = start("kube-apiserver", folder, &args)?;
    let kubeconfig = write_kubeconfig(folder, "apiserver", port, json!({"token": TOKEN}))?;
    let api = connect(&mut process, &kubeconfig).await?;
    Ok((process, api, kubeconfig))
}

async fn start_scheduler(folder: &Path, kubeconfig: &Path, extender: Value) -> Result<(Process, Api)> {
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig, "qps": 5000, "burst": 5000},
        "leaderElection": {"leaderElect": false},
        "percentageOfNodesToScore": 100,
        // The extender turns every node away, and the search for victims that would follow is not what is timed.
        "profiles": [{"schedulerName": "default-scheduler", "plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
        "extenders": [extender],
    });
    fs::write(folder.join("scheduler.json"), config.to_string())?;
    let (at, port) = (folder.display(), free_port()?);
    let args = [
        format!("--config={at}/scheduler.json"),
        format!("--cert-dir={at}"),
        format!("--secure-port={port}"),
        "--bind-address=127.0.0.1".into(),
        "--authorization-always-allow-paths=/metrics,/readyz".into(),
    ];
    let mut process = start("kube-scheduler", folder, &args)?;
    let api = connect(&mut process, &write_kubeconfig(folder, "kube-scheduler", port, json!({}))?).await?;
    Ok((process, api))
}

fn start(name: &str, folder: &Path, args: &[String]) -> Result<Process> {
    Process::start(&program(name), args, folder.join(format!("{name}.log")), Signal::SIGKILL)
}

/// The API server and the scheduler are each ready once they have read the whole cluster.
async fn connect(process: &mut Process, kubeconfig: &Path) -> Result<Api> {
    let ready = async |_: &Process| {
        let api = Api::connect(kubeconfig).await?;
        api.get_text("/readyz").await?;
        Ok(api)
    };
    process.until(POLL, ready).await
}

/// `server` names the certificate that the program makes for itself.
fn write_kubeconfig(folder: &Path, server: &str, port: u16, user: Value) -> Result<PathBuf> {
    let (url, authority) = (format!("https://127.0.0.1:{port}"), folder.join(format!("{server}.crt")));
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "bench", "cluster": {"server": url, "certificate-authority": authority}}],
        "users": [{"name": "bench", "user": user}],
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        "current-context": "bench",
    });
    let path = folder.join(format!("{server}.kubeconfig"));
    fs::write(&path, config.to_string())?;
    Ok(path)
}

/// Below the range from which the kernel numbers outgoing connections, so that none takes it before its server.
fn free_port() -> Result<u16> {
    let mut ports = (0..1000).map(|_| fastrand::u16(10_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).context("no free port on loopback")
}
