//! Notices to webhooks as findings open and resolve. The cursor moves before the post, so a notice can be lost in a
//! crash and is never repeated.

use std::time::Duration;

use futures::future::{join_all, pending};

use super::{Chat, config::Notice, message};
use crate::{
    api::{ApiError, convert},
    render::brief,
    store::Store,
};

/// Slack takes one message a second on a webhook.
const INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// In one message, which lists the first few and counts the rest.
const MOST_EVENTS: u32 = 500;

impl Chat {
    /// Gives each new webhook its place at the end of the log, so that it is not sent the past.
    pub async fn register_notices(&self, store: &Store) -> Result<(), ApiError> {
        for notice in &self.config.notices {
            store.register_notice(&notice.name).await?;
        }
        Ok(())
    }

    /// It never returns.
    pub async fn send_notices(&self, store: &Store) {
        let keep_sending = async |notice: &Notice| {
            let mut pause = INTERVAL;
            loop {
                tokio::time::sleep(pause).await;
                pause = match self.send_next(store, notice).await {
                    Ok(true) => INTERVAL,
                    Ok(false) => (2 * pause).min(LONGEST_PAUSE),
                    Err(error) => {
                        error.log_cause();
                        INTERVAL
                    }
                };
            }
        };
        join_all(self.config.notices.iter().map(keep_sending)).await;
        pending().await
    }

    /// False if the webhook did not take it.
    async fn send_next(&self, store: &Store, notice: &Notice) -> Result<bool, ApiError> {
        let (Ok(filter), Ok(url)) = (notice.filter(), notice.url.parse()) else { return Ok(false) };
        let Some(turn) = store.notice_turn(&notice.name).await? else { return Ok(true) };
        let events = store.finding_events(&filter, (turn.sent, turn.last), MOST_EVENTS).await?;
        store
            .move_notice(&notice.name, events.get(MOST_EVENTS as usize - 1).map_or(turn.last, |event| event.id))
            .await?;
        let events: Vec<_> = events.into_iter().map(convert::finding_event).collect();
        let Some(first) = events.first().and_then(|event| event.finding.as_ref()) else { return Ok(true) };
        let told = crate::v1::AskResponse {
            url: self.asker.links.to("cluster", &first.cluster, None, None),
            ..brief::notice(&events)
        };
        let Err(error) = self.post(url, &message(notice.format, &told)).await else { return Ok(true) };
        // After a timeout it may have arrived.
        let is_undelivered = error.is_connect() || error.is_status();
        tracing::warn!(notice = notice.name, will_retry = is_undelivered, "cannot post a notice: {error}");
        if is_undelivered {
            store.move_notice(&notice.name, turn.sent).await?;
        }
        Ok(false)
    }
}
