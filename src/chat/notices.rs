//! Notices to webhooks as findings open and resolve. A webhook's place in the log moves only once a notice has arrived
//! or has been given up, so one whose fate is unknown is sent again.

use std::time::Duration;

use futures::future::{join, join_all};

use super::{
    config::{ChatConfig, Notice},
    link::{Links, View},
    message::message,
    notice_metrics,
    post::{self, PostError, Poster},
};
use crate::{
    api::convert,
    model::Sufferer,
    render::brief,
    service::{Audience, Error},
    store::{FindingEvent, NoticeOutcome, NoticeTurn, Store},
    v1,
};

const POLL: Duration = Duration::from_secs(2);
/// Slack takes one message a second on a webhook, whichever replica sends it.
const SPACING: Duration = Duration::from_secs(1);
/// Time for the post, and for the queries before and after it.
const LEASE: Duration = post::TIMEOUT.saturating_add(Duration::from_secs(15));
/// Long enough for someone to mend an outage or a wrong address, and lose nothing.
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);
/// A message that is refused for what it holds would only hold up the next.
const MOST_REFUSALS: u32 = 3;
/// In one message, which lists the first few and counts the rest.
const MOST_EVENTS: u32 = 500;

pub struct Notices {
    webhooks: Vec<Notice>,
    store: Store,
    poster: Poster,
    links: Links,
}

impl Notices {
    /// Gives each new webhook its place at the end of the log, so that it is not sent the past.
    pub async fn register(config: &ChatConfig, store: Store, poster: Poster, links: Links) -> Result<Self, String> {
        for notice in &config.notices {
            store.register_notice(&notice.name).await.map_err(|error| Error::from(error).to_string())?;
        }
        Ok(Self { webhooks: config.notices.clone(), store, poster, links })
    }

    /// It never returns.
    pub async fn keep_sending(&self) {
        let to_one = async |notice: &Notice| {
            loop {
                tokio::time::sleep(POLL).await;
                self.send_next(notice).await.unwrap_or_else(|error| error.log());
            }
        };
        let names = self.webhooks.iter().map(|notice| notice.name.clone()).collect();
        join(join_all(self.webhooks.iter().map(to_one)), notice_metrics::report(&self.store, names)).await;
    }

    async fn send_next(&self, notice: &Notice) -> Result<(), Error> {
        let store = &self.store;
        // Both were checked when the file was read.
        let (Ok(filter), Ok(url)) = (notice.filter(), notice.url.parse()) else { return Ok(()) };
        let Some(turn) = store.notice_turn(&notice.name, LEASE).await? else { return Ok(()) };
        let events = store.finding_events(&filter, (turn.sent, turn.last), MOST_EVENTS).await?;
        let through = events.get(MOST_EVENTS as usize - 1).map_or(turn.last, |event| event.id);
        let Some(link) = self.link(&events) else {
            return Ok(store.end_notice_turn(&turn, through, NoticeOutcome::Skipped, Duration::ZERO).await?);
        };
        let events: Vec<_> = events.into_iter().map(|it| convert::finding_event(it, &Audience::UNLIMITED)).collect();
        let told = v1::AskResponse { url: link, ..brief::notice(&events, turn.untold) };
        let (outcome, pause) = match self.poster.post(&url, &message(notice.format, &told)).await {
            Ok(()) => (NoticeOutcome::Delivered, SPACING),
            Err(failure) if is_hopeless(&turn, &failure) => {
                tracing::error!(webhook = notice.name, notice = told.title, "gave up on a notice: {failure}");
                (NoticeOutcome::GivenUp { events: events.len() }, failure.pause(0))
            }
            Err(failure) => {
                let pause = failure.pause(turn.failures);
                tracing::warn!(webhook = notice.name, retry_in = ?pause, "cannot post a notice: {failure}");
                (NoticeOutcome::Failed { was_refused: failure.blames_message() }, pause)
            }
        };
        Ok(store.end_notice_turn(&turn, through, outcome, pause).await?)
    }

    /// To the incident that the events tell of, or to all of that time if they tell of several. `None` if there is no event.
    fn link(&self, events: &[FindingEvent]) -> Option<String> {
        let is_incident =
            |it: &&FindingEvent| Sufferer::of(it.finding.code, it.finding.severity, &it.finding.subject).is_some();
        let mut incidents = events.iter().filter(is_incident);
        let Some(FindingEvent { finding: first, time, .. }) = incidents.next() else {
            return Some(self.links.to(View::Cluster(&events.first()?.finding.cluster), None));
        };
        let is_alone = incidents.all(|it| it.finding.subject == first.subject);
        let only = convert::object(first.subject.clone(), &Audience::UNLIMITED).filter(|_| is_alone);
        Some(self.links.to(View::Incidents(&first.cluster, only.as_ref()), Some(*time)))
    }
}

fn is_hopeless(turn: &NoticeTurn, failure: &PostError) -> bool {
    turn.delay >= GIVE_UP_AFTER || failure.blames_message() && turn.refusals + 1 >= MOST_REFUSALS
}
