//! `podberth serve`.

use std::{env, io, path::PathBuf, time::Duration};

use anyhow::anyhow;
use clap::builder::BoolishValueParser;
use jiff::SignedDuration;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use super::{
    access::AccessArgs,
    exit::{Failure, Outcome},
    limits,
    logging::Logging,
    output, times,
    web::WebArgs,
};
use crate::{
    chat::ChatConfig,
    server::{self, Settings},
    store::{Address, RetentionChange, Sharing, Store, StoreError, private::PrivatePostgres},
    telemetry,
};

/// A connection that a cut-off call still holds is not worth waiting longer for.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on. Port 0 picks a free one; the address is printed once the server is ready
    #[arg(long, default_value = "127.0.0.1:50051", value_name = "HOST:PORT")]
    listen: String,
    /// A Postgres database to use, as postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// Use a database that holds another program's tables, and keep podberth's in the schema podberth. Needed only the
    /// first time
    #[arg(long, env = "PODBERTH_SHARE_DATABASE", hide_env_values = true, value_parser = BoolishValueParser::new())]
    share_database: bool,
    /// Run a private Postgres in this folder [default, with no database URL: $XDG_DATA_HOME/podberth, or
    /// ~/.local/share/podberth]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The deadline of a question whose caller sets none
    #[arg(long, default_value = "60s", value_parser = times::duration, value_name = "DURATION")]
    default_deadline: Duration,
    /// Keep every snapshot for this long. The database holds this for all replicas, until it is given again [default:
    /// what the database holds, at first 7d]
    #[arg(long, value_parser = times::age, value_name = "DURATION")]
    keep_all: Option<SignedDuration>,
    /// Keep the first snapshot of each hour for this long [default: what the database holds, at first 30d]
    #[arg(long, value_parser = times::age, value_name = "DURATION")]
    keep_hourly: Option<SignedDuration>,
    /// Keep the first snapshot of each day for this long. A cluster's newest is always kept [default: what the database
    /// holds, at first 400d]
    #[arg(long, value_parser = times::age, value_name = "DURATION")]
    keep_daily: Option<SignedDuration>,
    /// How often to prune snapshots that are past retention
    #[arg(long, default_value = "10m", value_parser = times::duration, value_name = "DURATION")]
    prune_every: Duration,
    /// How often to read the clusters' figures for the metrics
    #[arg(long, env = "PODBERTH_METRICS_EVERY", default_value = "15s", value_parser = times::duration, value_name = "DURATION")]
    metrics_every: Duration,
    /// The address at which people reach this server, for links in short answers [default: the listening address, if
    /// that is loopback]
    #[arg(long, env = "PODBERTH_PUBLIC_URL", value_parser = public_url, value_name = "URL")]
    public_url: Option<String>,
    /// Slack and Mattermost commands, and webhooks for notices, in YAML
    #[arg(long, env = "PODBERTH_CHAT_FILE", value_name = "FILE")]
    chat_file: Option<PathBuf>,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    limits: limits::Args,
    #[command(flatten)]
    web: WebArgs,
}

fn public_url(text: &str) -> Result<String, String> {
    let is_plain = |url: &reqwest::Url| url.query().or(url.fragment()).or(url.password()).is_none();
    let url = text.parse().ok().filter(|url: &reqwest::Url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.map(|url| url.as_str().trim_end_matches('/').into())
        .ok_or("expected an address such as https://podberth.example.com".into())
}

pub async fn run(args: Args) -> Result<Outcome, Failure> {
    // sqlx logs the parts of a URL and the lines of .pgpass that it does not understand, passwords included.
    args.logging.start(|target| !target.starts_with("sqlx_postgres::options"));
    telemetry::start().map_err(Failure::service)?;
    let stop = on_signal().map_err(Failure::service)?;
    let url = args.database_url.filter(|url| !url.is_empty() && args.data_dir.is_none());
    let address: Option<Address> = url.map(|url| url.parse()).transpose().map_err(Failure::usage)?;
    let (access, addresses) = args.access.load(&args.listen).await?;
    let chat = args.chat_file.map(|path| ChatConfig::read(&path)).transpose();
    let chat = chat.map_err(|problem| Failure::usage(anyhow!(problem)))?.unwrap_or_default();
    let listener = TcpListener::bind(&addresses[..]).await;
    let listener = listener.map_err(|error| Failure::service(anyhow!("cannot listen on {}: {error}", args.listen)))?;
    let settings = Settings {
        access,
        deadline: args.default_deadline,
        prune_every: args.prune_every,
        metrics_every: args.metrics_every,
        limits: args.limits.into(),
        allowed_origins: args.web.allow_origin,
        allowed_hosts: args.web.allow_host,
        public_url: args.public_url.unwrap_or_default(),
        chat,
    };

    let retention = RetentionChange { all: args.keep_all, hourly: args.keep_hourly, daily: args.keep_daily };
    let sharing = if args.share_database { Sharing::Allowed } else { Sharing::Refused };
    if let Some(address) = address {
        return serve(open(&address, sharing, retention), listener, settings, &stop).await;
    }
    let data_dir = args.data_dir.or_else(default_data_dir);
    let data_dir = data_dir.ok_or_else(|| Failure::usage(anyhow!("there is no home folder; give --data-dir")))?;
    let postgres = PrivatePostgres::start(&data_dir).await.map_err(Failure::service)?;
    let result = serve(open(postgres.address(), sharing, retention), listener, settings, &stop).await;
    postgres.stop().await;
    result
}

async fn open(address: &Address, sharing: Sharing, retention: RetentionChange) -> Result<Store, StoreError> {
    let store = Store::open(address, sharing).await?;
    store.adopt_findings().await?;
    store.change_retention(retention).await?;
    let retention = store.retention().await?;
    tracing::info!("the database keeps {retention}");
    Ok(store)
}

async fn serve(
    store: impl Future<Output = Result<Store, StoreError>>,
    listener: TcpListener,
    mut settings: Settings,
    stop: &CancellationToken,
) -> Result<Outcome, Failure> {
    let Some(store) = stop.run_until_cancelled(store).await else { return Ok(Outcome::Good) };
    let store = store.map_err(|error| match error {
        StoreError::Foreign { .. } => Failure::usage(error),
        _ => Failure::service(error),
    })?;
    let address = listener.local_addr().map_err(Failure::service)?;
    let scheme = if settings.access.has_tls() { "https" } else { "http" };
    if settings.public_url.is_empty() && address.ip().is_loopback() {
        settings.public_url = format!("{scheme}://{address}");
    }
    output::print(&format!("listening on {scheme}://{address}\n"))?;
    let served = server::serve(listener, store.clone(), settings, stop.cancelled()).await;
    _ = tokio::join!(tokio::time::timeout(CLOSE_TIMEOUT, store.close()), telemetry::stop());
    served.map(|()| Outcome::Good).map_err(Failure::service)
}

fn default_data_dir() -> Option<PathBuf> {
    let stated = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("podberth"))
}

/// Listens from now on, so that a signal during the start still stops Postgres.
pub(super) fn on_signal() -> io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
