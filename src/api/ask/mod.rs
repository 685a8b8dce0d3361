//! `AskService`. It makes its call as the caller, through the other services, so it can show nothing that they would not.

mod link;

use jiff::{SignedDuration, Timestamp};
pub(super) use link::Links;
use tonic::{Code, Request, Response, Status};
use tonic_types::StatusExt;

use super::{
    ApiError,
    access::{Caller, Locked},
    advisor::Advisor,
    compute, convert,
    history::History,
};
use crate::{
    input::sentence::{Loss, Name, Sentence, Wish, read_sentence},
    model::{shifted, words},
    render::{
        self, Format,
        brief::{self, Focus},
    },
    v1::{
        self, AskOutcome, ReplyFormat, advisor_service_server::AdvisorService, ask_response::Answer,
        ask_service_server::AskService, history_service_server::HistoryService, point_in_time::Point,
        what_if_change::Change,
    },
};

const EXAMPLES: [&str; 7] = [
    "why is checkout pending in prod",
    "where can payments/api run",
    "what is missing for gpu-trainer on group gpu",
    "what changed for checkout since yesterday",
    "what if we lose eu-west-1a",
    "audit prod",
    "or paste a manifest, or a FailedScheduling event",
];

pub(super) struct Asker {
    pub advisor: Locked<Advisor>,
    pub history: Locked<History>,
    pub links: Links,
}

#[tonic::async_trait]
impl AskService for Asker {
    async fn ask(&self, request: Request<v1::AskRequest>) -> Result<Response<v1::AskResponse>, Status> {
        let caller = request.extensions().get::<Caller>().cloned();
        let caller = caller.ok_or_else(|| ApiError::Internal("a call has no caller".into()))?;
        self.answer(caller, request.into_inner()).await.map(Response::new)
    }
}

impl Asker {
    pub async fn answer(&self, caller: Caller, request: v1::AskRequest) -> Result<v1::AskResponse, Status> {
        let format =
            ReplyFormat::try_from(request.format).map_err(|_| ApiError::field("format", "is not a form of reply"))?;
        let mut response = match compute(move || Ok(read_sentence(&request.text, Timestamp::now()))).await? {
            Some(sentence) => match (Asking { asker: self, caller }).follow(sentence, request.cluster).await {
                Ok(response) => response,
                Err(status) => refusal(status)?,
            },
            None => brief::other(
                AskOutcome::NotUnderstood,
                "podberth answers questions like these",
                EXAMPLES.map(String::from).into(),
            ),
        };
        response.reply = reply(&response, format)?;
        Ok(response)
    }
}

pub(super) fn reply(brief: &v1::AskResponse, format: ReplyFormat) -> Result<String, ApiError> {
    let written = match format {
        ReplyFormat::Unspecified | ReplyFormat::Text => return Ok(render::plain(brief)),
        ReplyFormat::Markdown => render::render(brief, Format::Markdown),
        ReplyFormat::Slack => render::render(brief, Format::Slack),
    };
    written.map_err(|error| ApiError::Internal(error.to_string()))
}

/// What the person can mend is an answer. The rest stays an error.
fn refusal(status: Status) -> Result<v1::AskResponse, Status> {
    let choices = status.get_details_error_info().and_then(|mut info| info.metadata.remove("choices"));
    match (choices, status.code()) {
        (Some(choices), _) => {
            Ok(ambiguous(choices.split(',').map(|choice| choice.to_lowercase().replacen(' ', "/", 1)).collect()))
        }
        (_, Code::InvalidArgument | Code::NotFound | Code::OutOfRange) => Ok(refused(status.message().into())),
        _ => Err(status),
    }
}

fn ambiguous(choices: Vec<String>) -> v1::AskResponse {
    brief::other(AskOutcome::Ambiguous, "ask again with one of these", choices)
}

fn refused(problem: String) -> v1::AskResponse {
    brief::other(AskOutcome::Refused, "podberth cannot answer that", vec![problem])
}

struct Asking<'a> {
    asker: &'a Asker,
    caller: Caller,
}

/// Where and when a question is about. Empty names mean all.
struct Scope {
    cluster: String,
    namespace: String,
    time: Option<Timestamp>,
}

impl Scope {
    fn at(&self) -> Option<v1::PointInTime> {
        self.time.map(|time| v1::PointInTime { point: Some(Point::Time(convert::time(time))) })
    }

    fn namespace_of(&self, name: &Name) -> String {
        if name.namespace.is_empty() { self.namespace.clone() } else { name.namespace.clone() }
    }
}

impl Asking<'_> {
    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.extensions_mut().insert(self.caller.clone());
        request
    }

    async fn follow(&self, sentence: Sentence, usual_cluster: String) -> Result<v1::AskResponse, Status> {
        let Sentence { mut wish, cluster, namespace, mut places, time } = sentence;
        let fleet = self.asker.advisor.list_clusters(self.request(<_>::default())).await?.into_inner();
        let names = || fleet.clusters.iter().map(|it| it.name.as_str());
        let known = |typed: &str| {
            names().find(|name| *name == typed).or_else(|| names().find(|name| name.eq_ignore_ascii_case(typed)))
        };

        // "What is wrong with prod" names no workload.
        if let Wish::Explain(name, None) | Wish::Why(name) = &wish
            && cluster.is_none()
            && places.is_empty()
            && name.kind.is_empty()
            && name.namespace.is_empty()
            && known(&name.name).is_some()
        {
            places.push(name.name.clone());
            wish = if matches!(wish, Wish::Why(_)) { Wish::Diff } else { Wish::Audit };
        }
        let named = cluster.or_else(|| Some(places.remove(places.iter().position(|place| known(place).is_some())?)));
        let is_about_workload = matches!(wish, Wish::Explain(..) | Wish::Where(_) | Wish::Why(_));
        // An audit of a namespace that does not exist would pass for a clean one.
        let named = named.or_else(|| places.pop_if(|_| !is_about_workload));
        let cluster = named.map_or(usual_cluster, |typed| known(&typed).map_or(typed.clone(), String::from));
        let scope = Scope { cluster, namespace: namespace.unwrap_or_default().to_lowercase(), time };
        if places.len() > usize::from(is_about_workload) {
            return Ok(refused(format!("say what {} is, as in \"in namespace {}\"", words::list(&places), places[0])));
        }
        match wish {
            Wish::Explain(name, group) => self.explain(&scope, &name, places.pop(), group, false).await,
            Wish::Where(name) => self.explain(&scope, &name, places.pop(), None, true).await,
            Wish::Why(name) => {
                self.why(
                    Scope { namespace: places.pop().map_or(scope.namespace, |it| it.to_lowercase()), ..scope },
                    name,
                )
                .await
            }
            Wish::Diff if scope.cluster.is_empty() && fleet.clusters.len() > 1 => {
                Ok(ambiguous(names().map(|name| format!("what changed in {name}")).collect()))
            }
            Wish::Diff => self.diff(scope).await,
            Wish::WhatIf(losses) => self.what_if(scope, losses).await,
            Wish::Audit => self.audit(scope).await,
            Wish::Manifest(manifest) => self.place(scope, manifest).await,
            Wish::Pasted(pasted_text) => {
                let (cluster, namespace) = (scope.cluster.clone(), scope.namespace.clone());
                let request =
                    v1::ExplainRequest { pasted_text, cluster, namespace, at: scope.at(), ..Default::default() };
                Ok(self.explained(
                    &scope,
                    self.asker.advisor.explain(self.request(request)).await?.into_inner(),
                    None,
                    false,
                ))
            }
            Wish::Clusters => Ok(self.with(brief::clusters(&fleet), ("", "", None), None, Answer::Clusters(fleet))),
        }
    }

    fn with(
        &self,
        brief: v1::AskResponse,
        view: (&str, &str, Option<&v1::ObjectRef>),
        at: Option<Timestamp>,
        answer: Answer,
    ) -> v1::AskResponse {
        v1::AskResponse { url: self.asker.links.to(view.0, view.1, view.2, at), answer: Some(answer), ..brief }
    }

    /// `place` is a namespace, or else a group.
    async fn explain(
        &self,
        scope: &Scope,
        name: &Name,
        place: Option<String>,
        group: Option<String>,
        is_where: bool,
    ) -> Result<v1::AskResponse, Status> {
        let ask = async |namespace: String| {
            let (kind, name, cluster) = (name.kind.clone(), name.name.clone(), scope.cluster.clone());
            let request = v1::ExplainRequest { kind, namespace, name, cluster, at: scope.at(), ..Default::default() };
            self.asker.advisor.explain(self.request(request)).await.map(Response::into_inner)
        };
        let Some(place) = place else {
            return Ok(self.explained(scope, ask(scope.namespace_of(name)).await?, group, is_where));
        };
        Ok(match ask(place.to_lowercase()).await {
            Err(status) if status.code() == Code::NotFound && group.is_none() => {
                self.explained(scope, ask(scope.namespace_of(name)).await?, Some(place), is_where)
            }
            response => self.explained(scope, response?, group, is_where),
        })
    }

    fn explained(
        &self,
        scope: &Scope,
        response: v1::ExplainResponse,
        group: Option<String>,
        is_where: bool,
    ) -> v1::AskResponse {
        let all = &response.placements;
        // "Why" is about where it is worst, and "where" about where it is best.
        let mut choice =
            if is_where { all.first().map(|it| (it, Focus::Where)) } else { all.last().map(|it| (it, Focus::Cause)) };
        if let Some(wanted) = group {
            let groups = || all.iter().flat_map(|it| it.groups.iter().map(move |group| (it, group)));
            choice = groups()
                .rfind(|(_, group)| group.name.eq_ignore_ascii_case(&wanted))
                .map(|(it, group)| (it, Focus::Group(group)));
            if choice.is_none() {
                let known =
                    words::list(groups().map(|(_, group)| &group.name).collect::<std::collections::BTreeSet<_>>());
                return refused(format!(
                    "{wanted:?} is no cluster, namespace or group of that workload; the groups are {known}"
                ));
            }
        }
        let Some((it, focus)) = choice else { return refused("nothing was found".into()) };
        let view = if it.cluster.is_empty() {
            ("", "", None)
        } else {
            ("workload", it.cluster.as_str(), it.workload.as_ref())
        };
        self.with(
            brief::placement(it, focus, all, &response.skipped_clusters),
            view,
            scope.time,
            Answer::Explain(response.clone()),
        )
    }

    async fn place(&self, scope: Scope, manifest: String) -> Result<v1::AskResponse, Status> {
        let (cluster, default_namespace) = (scope.cluster.clone(), scope.namespace.clone());
        let request = v1::PlaceRequest { manifest, cluster, default_namespace, at: scope.at(), ..Default::default() };
        let response = self.asker.advisor.place(self.request(request)).await?.into_inner();
        let best = || render::by_workload(&response.placements).map(|choices| &choices[0]);
        let Some(it) = best().find(|it| !render::is_good(it.verdict())).or(best().next()) else {
            return Ok(refused("the manifest has no workload".into()));
        };
        let told = brief::placement(it, Focus::Where, &response.placements, &response.skipped_clusters);
        Ok(self.with(told, ("place", "", None), None, Answer::Place(response)))
    }

    async fn audit(&self, scope: Scope) -> Result<v1::AskResponse, Status> {
        let namespaces = Vec::from_iter(Some(scope.namespace.clone()).filter(|it| !it.is_empty()));
        let request =
            v1::AuditRequest { cluster: scope.cluster.clone(), namespaces, at: scope.at(), ..Default::default() };
        let response = self.asker.advisor.audit(self.request(request)).await?.into_inner();
        let view = (if scope.cluster.is_empty() { "" } else { "cluster" }, scope.cluster.as_str(), None);
        Ok(self.with(brief::audit(&response), view, scope.time, Answer::Audit(response)))
    }

    async fn what_if(&self, scope: Scope, losses: Vec<Loss>) -> Result<v1::AskResponse, Status> {
        let change = |loss| match loss {
            Loss::Zone(zone) => Change::LoseZone(zone),
            Loss::Group(group) => Change::RemoveGroup(group),
            Loss::Node(node) => Change::DrainNode(node),
            Loss::Spot => Change::LoseSpot(true),
        };
        let changes = losses.into_iter().map(|loss| v1::WhatIfChange { change: Some(change(loss)) }).collect();
        let request = v1::WhatIfRequest { at: scope.at(), cluster: scope.cluster, changes, max_items: 0 };
        let response = self.asker.advisor.what_if(self.request(request)).await?.into_inner();
        let Some(worst) = response.impacts.first() else { return Ok(refused("no cluster has that".into())) };
        Ok(self.with(
            brief::impact(worst, &response),
            ("cluster", &worst.cluster, None),
            scope.time,
            Answer::WhatIf(response.clone()),
        ))
    }

    async fn why(&self, scope: Scope, name: Name) -> Result<v1::AskResponse, Status> {
        let (namespace, since) = (scope.namespace_of(&name), scope.time.map(convert::time));
        let request =
            v1::WhyRequest { kind: name.kind, namespace, name: name.name, cluster: scope.cluster, since, at: None };
        let response = self.asker.history.why(self.request(request)).await?.into_inner();
        let Some(worst) = response.histories.first() else { return Ok(refused("nothing was found".into())) };
        let view = ("workload", worst.cluster.as_str(), worst.workload.as_ref());
        Ok(self.with(brief::history(worst, &response), view, None, Answer::Why(response.clone())))
    }

    async fn diff(&self, scope: Scope) -> Result<v1::AskResponse, Status> {
        let since = scope.time.unwrap_or(shifted(Timestamp::now(), SignedDuration::from_hours(-24)));
        let namespaces = Vec::from_iter(Some(scope.namespace.clone()).filter(|it| !it.is_empty()));
        let scope = Scope { time: Some(since), ..scope };
        let request = v1::DiffRequest { before: scope.at(), cluster: scope.cluster, namespaces, ..Default::default() };
        let response = self.asker.history.diff(self.request(request)).await?.into_inner();
        Ok(self.with(
            brief::diff(&response),
            ("history", &response.cluster, None),
            None,
            Answer::Diff(response.clone()),
        ))
    }
}
