//! Reading findings back: their lives, and the log of their opening and resolving.

use jiff::Timestamp;
use sqlx::{Row, postgres::PgRow};

use super::{
    database::Store,
    error::StoreError,
    findings::{detail, level, severity},
    messages::StoredMessage,
    readings::storable,
    record::{from_sql, sql_time},
    traced::Traced,
};
use crate::model::{FindingCode, Message, ObjectRef, Severity};

/// An empty list lets all through.
#[derive(Clone, Debug, Default)]
pub struct FindingFilter {
    pub clusters: Vec<String>,
    pub codes: Vec<FindingCode>,
    pub namespaces: Vec<String>,
    pub least_severity: Option<Severity>,
}

impl FindingFilter {
    /// Never empty: a newer replica on the same database may have recorded codes that this one does not know.
    fn stored_codes(&self) -> Vec<&'static str> {
        let codes = if self.codes.is_empty() { FindingCode::ALL } else { &self.codes };
        codes.iter().map(|code| code.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedFinding {
    pub cluster: String,
    pub code: FindingCode,
    pub subject: ObjectRef,
    pub field: String,
    pub severity: Severity,
    pub message: Message,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FindingLife {
    /// Its place in the list, with `opened_at`.
    pub id: i64,
    pub finding: RecordedFinding,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub opened_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub recurrences: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FindingEvent {
    pub id: i64,
    pub time: Timestamp,
    pub finding: RecordedFinding,
    pub was_open: bool,
    pub is_open: bool,
}

/// A query over `series s` and `clusters c` with the filter as its first four parameters. Its first six columns name
/// the finding.
macro_rules! filtered {
    ($filter:expr, $columns:literal, $joins:literal, $rest:literal) => {
        sqlx::query(concat!(
            "SELECT c.name, s.metric, s.kind, s.namespace, s.name, s.part, ",
            $columns,
            " FROM series s JOIN clusters c ON c.id = s.cluster_id ",
            $joins,
            " WHERE s.family = 'finding' AND ($1 = '{}' OR c.name = ANY($1)) AND s.metric = ANY($2)
              AND ($3 = '{}' OR s.namespace = ANY($3)) ",
            $rest
        ))
        .bind($filter.clusters.iter().map(|it| storable(it)).collect::<Vec<_>>())
        .bind($filter.stored_codes())
        .bind($filter.namespaces.iter().map(|it| storable(it)).collect::<Vec<_>>())
        .bind($filter.least_severity.map_or(0, level))
    };
}

impl Store {
    /// Those that are open, or were resolved since a time, the latest to open first. `after` is the last of the page before.
    pub async fn findings(
        &self,
        filter: &FindingFilter,
        resolved_since: Option<Timestamp>,
        after: Option<(Timestamp, i64)>,
        limit: u32,
    ) -> Result<Vec<FindingLife>, StoreError> {
        let query = filtered!(
            filter,
            "last.value::smallint, last.detail, s.id, life.first, life.opened, nullif(last.valid_to, 'infinity'), life.openings - 1,
             (SELECT max(t) FROM (SELECT times FROM collections WHERE cluster_id = c.id AND hour <= last.valid_to
                                  ORDER BY hour DESC LIMIT 4) h, unnest(times) t WHERE t < last.valid_to)",
            "CROSS JOIN LATERAL (SELECT * FROM readings WHERE series_id = s.id ORDER BY valid_from DESC LIMIT 1) last
             CROSS JOIN LATERAL (
                 SELECT min(valid_from) AS first, max(valid_from) AS opened, count(*) AS openings
                 FROM (SELECT valid_from, lag(valid_to) OVER (ORDER BY valid_from) AS ended
                       FROM readings WHERE series_id = s.id) r
                 WHERE ended IS DISTINCT FROM valid_from
             ) life",
            "AND last.value >= $4 AND last.valid_to >= coalesce($5, 'infinity'::timestamptz)
             AND ($6 IS NULL OR (life.opened, s.id) < ($6, $7)) ORDER BY life.opened DESC, s.id DESC LIMIT $8"
        );
        let (time, id) = after.unzip();
        let query = query.bind(resolved_since.map(sql_time)).bind(time.map(sql_time)).bind(id).bind(i64::from(limit));
        let life = |row: &PgRow| {
            Ok(FindingLife {
                finding: finding(row, row.try_get(6)?, detail(row.try_get(7)?).text)?,
                id: row.try_get(8)?,
                first_seen: from_sql(row.try_get(9)?),
                opened_at: from_sql(row.try_get(10)?),
                resolved_at: row.try_get::<Option<_>, _>(11)?.map(from_sql),
                recurrences: row.try_get(12)?,
                last_seen: from_sql(row.try_get(13)?),
            })
        };
        Ok(query
            .fetch_all(&self.pool)
            .traced("SELECT readings")
            .await?
            .iter()
            .map(life)
            .collect::<sqlx::Result<_>>()?)
    }

    /// No event with this id or a lower one is still to come.
    pub async fn last_event_id(&self) -> Result<i64, StoreError> {
        Ok(sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM finding_events")
            .fetch_one(&self.pool)
            .traced("SELECT finding_events")
            .await?)
    }

    /// The first `limit` events after one id, up to and including another.
    pub async fn finding_events(
        &self,
        filter: &FindingFilter,
        (after, last): (i64, i64),
        limit: u32,
    ) -> Result<Vec<FindingEvent>, StoreError> {
        let query = filtered!(
            filter,
            "e.was, e.became, e.message, e.id, e.time, e.mentions",
            "JOIN finding_events e ON e.series_id = s.id",
            "AND greatest(e.was, e.became) >= $4 AND e.id > $5 AND e.id <= $6 ORDER BY e.id LIMIT $7"
        );
        let event = |row: &PgRow| {
            let (was, became): (i16, i16) = (row.try_get(6)?, row.try_get(7)?);
            let mentions = row.try_get::<Option<&str>, _>(11)?.and_then(|json| serde_json::from_str(json).ok());
            let text = StoredMessage { message: row.try_get(8)?, mentions };
            let finding = finding(row, if became == 0 { was } else { became }, text)?;
            Ok(FindingEvent {
                id: row.try_get(9)?,
                time: from_sql(row.try_get(10)?),
                finding,
                was_open: was > 0,
                is_open: became > 0,
            })
        };
        let rows = query
            .bind(after)
            .bind(last)
            .bind(i64::from(limit))
            .fetch_all(&self.pool)
            .traced("SELECT finding_events")
            .await?;
        Ok(rows.iter().map(event).collect::<sqlx::Result<_>>()?)
    }
}

fn finding(row: &PgRow, level: i16, message: StoredMessage) -> sqlx::Result<RecordedFinding> {
    let text = |column: usize| row.try_get::<&str, _>(column);
    let code = FindingCode::parse(text(1)?).ok_or_else(|| sqlx::Error::Decode("unknown finding code".into()))?;
    Ok(RecordedFinding {
        cluster: text(0)?.into(),
        code,
        subject: ObjectRef::new(text(2)?, text(3)?, text(4)?),
        field: text(5)?.into(),
        severity: severity(level).unwrap_or(Severity::Error),
        message: message.into_message(code.meaning()),
    })
}
