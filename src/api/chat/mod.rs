//! Slash commands from Slack and Mattermost. The service proves who it is, and the command then asks as a token.

mod config;
mod notices;
mod verify;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};
pub use config::ChatConfig;
use config::{Command, Service};
use jiff::Timestamp;
use reqwest::{Client, Url, redirect::Policy};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::timeout};

use super::{
    ApiError,
    access::Access,
    ask::{self, Asker},
};
use crate::{
    render::brief,
    v1::{self, AskOutcome, ReplyFormat},
};

/// Slack waits three seconds, the way there and back included.
const AT_ONCE: Duration = Duration::from_millis(2200);
const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// Both services cut a message far below this.
const LARGEST_BODY: usize = 256 << 10;
/// Questions that may go on after their request has been answered.
const MOST_AT_WORK: usize = 16;

pub(super) struct Chat {
    config: ChatConfig,
    pub asker: Arc<Asker>,
    access: Access,
    deadline: Duration,
    /// There is one only if the file names somewhere to post.
    client: Option<Client>,
    at_work: Arc<Semaphore>,
}

/// The fields of a slash command that are read. Both services send the same.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    text: String,
    response_url: String,
    token: String,
}

type Reply = Result<Json<Value>, (StatusCode, &'static str)>;

impl Chat {
    pub fn new(config: ChatConfig, asker: Arc<Asker>, access: Access, deadline: Duration) -> Result<Arc<Self>, String> {
        let commands = [("slack", &config.slack), ("mattermost", &config.mattermost)];
        for (name, command) in commands.into_iter().filter_map(|(name, it)| Some((name, it.as_ref()?))) {
            access
                .asker(command.token.as_deref())
                .map_err(|error| format!("{name}.token in the chat file: {error}"))?;
        }
        let is_used = config.slack.is_some() || config.mattermost.is_some() || !config.notices.is_empty();
        // A redirect could lead to a host that is not listed.
        let client = is_used.then(|| Client::builder().redirect(Policy::none()).timeout(POST_TIMEOUT).build());
        let client = client.transpose().map_err(|error| error.to_string())?;
        Ok(Arc::new(Self { config, asker, access, deadline, client, at_work: Arc::new(Semaphore::new(MOST_AT_WORK)) }))
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        let handler = |service| {
            post(move |State(chat): State<Arc<Self>>, headers: HeaderMap, body: Bytes| {
                chat.command(service, headers, body)
            })
        };
        Router::new()
            .route("/chat/slack", handler(Service::Slack))
            .route("/chat/mattermost", handler(Service::Mattermost))
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .with_state(self.clone())
    }

    fn settings(&self, service: Service) -> Option<&Command> {
        match service {
            Service::Slack => self.config.slack.as_ref(),
            Service::Mattermost => self.config.mattermost.as_ref(),
        }
    }

    async fn command(self: Arc<Self>, service: Service, headers: HeaderMap, body: Bytes) -> Reply {
        let command = self.settings(service).ok_or((StatusCode::NOT_FOUND, "the chat file does not set this up"))?;
        let form: Form = serde_urlencoded::from_bytes(&body).unwrap_or_default();
        let verified = match service {
            Service::Slack => verify::slack(&command.secret, &headers, &body, Timestamp::now()),
            Service::Mattermost => {
                verify::is_same(&command.secret, &form.token).then_some(()).ok_or("the token is wrong")
            }
        };
        verified.map_err(|problem| (StatusCode::UNAUTHORIZED, problem))?;

        let note = |text: &str| Ok(Json(json!({"response_type": "ephemeral", "text": text})));
        let Ok(turn) = self.at_work.clone().try_acquire_owned() else {
            return note("podberth is busy. Ask again shortly.");
        };
        let (follow_up, chat) = (command.follow_up(&form.response_url), self.clone());
        let mut answer = Box::pin(async move { (chat.answer(service, form.text).await, turn).0 });
        if let Ok(message) = timeout(AT_ONCE, &mut answer).await {
            return Ok(Json(message));
        }
        let Some(url) = follow_up else {
            return note(
                "That takes longer than chat waits, and podberth may not post to this host: see followUpOrigins.",
            );
        };
        tokio::spawn(async move {
            if let Err(error) = self.post(url, &answer.await).await {
                tracing::warn!("cannot post a follow-up: {error}");
            }
        });
        note("Working on it.")
    }

    async fn answer(&self, service: Service, text: String) -> Value {
        let Some(command) = self.settings(service) else { return Value::Null };
        let request = v1::AskRequest { text, cluster: command.cluster.clone(), format: 0 };
        let ask = async { self.asker.answer(self.access.asker(command.token.as_deref())?, request).await };
        let answer = timeout(self.deadline, ask).await.unwrap_or_else(|_| Err(ApiError::Deadline.into()));
        let brief = answer.unwrap_or_else(|status| {
            brief::other(AskOutcome::Refused, "podberth failed", vec![status.message().into()])
        });
        let is_public = command.in_channel && matches!(brief.outcome(), AskOutcome::Good | AskOutcome::BadNews);
        let mut message = message(service, &brief);
        message["response_type"] = if is_public { "in_channel" } else { "ephemeral" }.into();
        message
    }

    /// The error holds nothing of the address, which is a secret.
    async fn post(&self, url: Url, message: &Value) -> Result<(), reqwest::Error> {
        let Some(client) = &self.client else { return Ok(()) };
        let sent = client.post(url).json(message).send().await;
        sent.and_then(reqwest::Response::error_for_status).map(drop).map_err(reqwest::Error::without_url)
    }
}

fn message(service: Service, brief: &v1::AskResponse) -> Value {
    let reply = |format| ask::reply(brief, format).unwrap_or_default();
    match service {
        Service::Slack => serde_json::from_str(&reply(ReplyFormat::Slack)).unwrap_or_default(),
        // Mattermost would otherwise turn Slack's mentions into its own.
        Service::Mattermost => json!({"text": reply(ReplyFormat::Markdown), "skip_slack_parsing": true}),
    }
}
