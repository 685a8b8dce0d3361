//! `AskService`. It makes its calls through the API as the caller, so it can show nothing that the API would not.

mod backend;
mod calls;

use std::sync::Arc;

use jiff::Timestamp;
use tonic::{Code, Request, Response, Status};

use self::backend::Backend;
use super::link::Links;
use crate::{
    api::{
        error::MOST_NAMES,
        rpc::{Api, caller_of},
    },
    input::sentence::{self, Directory, Known, Query, Reading, Sort, Understanding},
    model::ObjectRef,
    render::{self, Format, brief},
    service::{Caller, Error, Fleet, compute},
    v1::{self, AskOutcome, ReplyFormat, ask_service_server::AskService},
};

const EXAMPLES: [&str; 8] = [
    "why is checkout pending in prod",
    "where can payments/api run",
    "how many replicas of checkout fit",
    "what is missing for gpu-trainer on group gpu",
    "what changed for checkout since yesterday",
    "what if we lose eu-west-1a",
    "audit prod",
    "or paste a manifest, or a FailedScheduling event",
];

pub struct Asker {
    pub api: Arc<Api>,
    pub links: Links,
}

#[tonic::async_trait]
impl AskService for Asker {
    async fn ask(&self, request: Request<v1::AskRequest>) -> Result<Response<v1::AskResponse>, Status> {
        let caller = caller_of(&request)?;
        let v1::AskRequest { text, cluster, format } = request.into_inner();
        let format = ReplyFormat::try_from(format).map_err(|_| Error::field("format", "is not a form of reply"))?;
        let mut response = self.answer(caller, text, cluster).await?;
        let reply = match format {
            ReplyFormat::Unspecified | ReplyFormat::Text => Ok(render::plain(&response)),
            ReplyFormat::Markdown => render::render(&response, Format::Markdown),
            ReplyFormat::Slack => render::render(&response, Format::Slack),
        };
        response.reply = reply.map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Response::new(response))
    }
}

impl Asker {
    /// `usual_cluster` is for a question that names none.
    pub(super) async fn answer(
        &self,
        caller: Caller,
        text: String,
        usual_cluster: String,
    ) -> Result<v1::AskResponse, Status> {
        answer(&Backend::Server(&self.api, caller), &self.links, text, &usual_cluster).await.or_else(as_answer)
    }
}

/// For a cluster that was read from files, or live.
pub async fn answer_locally(
    cluster: &str,
    fleet: &(dyn Fn() -> Fleet + Sync),
    text: String,
) -> Result<v1::AskResponse, Status> {
    let response = answer(&Backend::Local(cluster, fleet), &Links(String::new()), text, "").await.or_else(as_answer)?;
    Ok(v1::AskResponse { reply: render::plain(&response), ..response })
}

async fn answer(
    backend: &Backend<'_>,
    links: &Links,
    text: String,
    usual_cluster: &str,
) -> Result<v1::AskResponse, Error> {
    let clusters: Directory =
        backend.clusters().await?.clusters.iter().map(|it| Known::new(Sort::Cluster, &it.name)).collect();
    let (text, known) = (Arc::<str>::from(text), clusters.clone());
    let copy = text.clone();
    let named = compute(move || Ok(sentence::named_cluster(&copy, &known))).await?;
    let mut directory = backend.names_in(named.as_deref().unwrap_or(usual_cluster)).await?;
    directory.extend(clusters.iter().cloned());
    let in_usual_cluster = |it: Reading| {
        if it.cluster.is_empty() && it.query != Query::Clusters {
            Reading { cluster: usual_cluster.into(), ..it }
        } else {
            it
        }
    };
    let (reading, remarks, other) = match compute(move || Ok(sentence::read(&text, &directory, Timestamp::now())))
        .await?
    {
        Understanding::One { reading, remarks, other } => (in_usual_cluster(*reading), remarks, other.map(|it| *it)),
        Understanding::Several(all) => return Ok(ambiguous(all)),
        Understanding::Nothing => {
            let examples = EXAMPLES.map(String::from).into();
            return Ok(brief::other(AskOutcome::NotUnderstood, "podberth answers questions like these", examples));
        }
    };
    if reading.query == Query::Diff && reading.cluster.is_empty() && clusters.len() > 1 {
        return Ok(ambiguous(clusters.into_iter().map(|it| Reading { cluster: it.name, ..reading.clone() })));
    }
    let told = reading.to_string();
    let response = match calls::answer(backend, links, reading).await {
        Ok(response) => response,
        Err(error) => as_answer(error.clone()).map_err(|_| error)?,
    };
    Ok(brief::with_reading(response, told, &remarks, other.map(|it| it.to_string())))
}

fn ambiguous(choices: impl IntoIterator<Item = impl ToString>) -> v1::AskResponse {
    let choices = choices.into_iter().take(MOST_NAMES).map(|it| it.to_string()).collect();
    brief::other(AskOutcome::Ambiguous, "ask again with one of these", choices)
}

/// An error that the person can mend is an answer. The rest stay errors.
fn as_answer(error: Error) -> Result<v1::AskResponse, Status> {
    if let Error::Ambiguous { choices, .. } = &error {
        let as_typed = |it: &ObjectRef| format!("explain {}/{}/{}", it.kind, it.namespace, it.name).to_lowercase();
        return Ok(ambiguous(choices.iter().map(as_typed)));
    }
    let status = Status::from(error);
    match status.code() {
        Code::InvalidArgument | Code::NotFound | Code::OutOfRange => Ok(calls::refused(status.message())),
        _ => Err(status),
    }
}
