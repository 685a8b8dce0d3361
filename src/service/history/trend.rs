//! Trends. They are read from rollups, and never from a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::snapshots;
use crate::{
    advice::history::{self, FORECAST_WINDOW, TimeSteps},
    input::Half,
    model::{
        Forecast, Kind, Mark, Metric, ObjectRef, Point, Series, Silence, SnapshotInfo, shifted, step_start, words,
    },
    service::{
        error::Error,
        limits::Limit,
        state::Service,
        time::{PointInTime, just_before},
    },
    store::Store,
};

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const USUAL_STRETCH: SignedDuration = SignedDuration::from_hours(7 * 24);
const USUAL_STEPS: i64 = 100;
/// In minutes.
const ROUND_STEPS: [i64; 12] = [1, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 7 * 1440, 30 * 1440];
const LONGEST_STEP: i64 = 366 * 86_400;
const STEPS: Limit = Limit::new("trend_steps", 2500, "steps");
const POINTS: Limit = Limit::new("trend_points", 500_000, "points");

/// The store's id of each series.
type SeriesIds = BTreeMap<Series, i64>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrendSubject {
    Cluster,
    Group,
    Namespace,
}

pub struct TrendQuery {
    pub cluster: String,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub step: Option<SignedDuration>,
    pub by: TrendSubject,
    /// Of groups or namespaces. Empty means all.
    pub names: Vec<String>,
    /// Empty means all.
    pub metrics: BTreeSet<Metric>,
}

pub struct Trend {
    pub newest: SnapshotInfo,
    /// The time of the first snapshot.
    pub earliest: Timestamp,
    pub since: Timestamp,
    pub until: Timestamp,
    pub step: SignedDuration,
    pub series: Vec<(Series, Metric, Vec<Point>)>,
    pub gaps: Vec<(Half, Silence)>,
    pub forecasts: Vec<GroupForecast>,
}

pub struct GroupForecast {
    pub group: ObjectRef,
    pub forecast: Forecast,
    pub headroom: f64,
}

impl Service {
    pub async fn trend(&self, query: TrendQuery) -> Result<Trend, Error> {
        let (store, now) = (self.store(), Timestamp::now());
        let until = query.until.map_or(now, |until| until.min(now));
        let before_until = |length: SignedDuration| shifted(until, -length).max(Timestamp::UNIX_EPOCH);
        let since = query.since.unwrap_or(before_until(USUAL_STRETCH));
        if since >= until {
            return Err(Error::field("since", "must be in the past, and before until"));
        }
        let metrics = if query.metrics.is_empty() { Metric::ALL.into() } else { query.metrics };

        let newest = self.catalog.one(&query.cluster, PointInTime::Newest).await?;
        self.reviews.catch_up(Some(&newest.cluster)).await?;
        let earliest = store.first_collection(&newest).await?;
        if until < earliest && query.until.is_some() {
            let cluster = newest.cluster.to_string();
            return Err(Error::TimeOutOfRange { cluster, time: until, earliest, was_pruned: false });
        }
        let step = step(query.step, (since, until), store.hourly_before(&newest).await?)?;
        let (start, end) = (step_start(since, step), shifted(step_start(just_before(until), step), step));
        let step_count = (end.duration_since(start).as_secs() / step.as_secs()) as usize;
        if step_count > STEPS.maximum {
            return Err(Error::over(STEPS, "the trend, with its steps this short,"));
        }

        let mut all = store.gauges(&newest).await?;
        if let Some(own) = self.caller().namespaces() {
            if query.by == TrendSubject::Namespace {
                query.names.iter().try_for_each(|name| own.require(name))?;
            }
            all.retain(|series, _| !own.hides(&series.subject));
        }
        let chosen = choose(&all, query.by, &query.names)?;
        let mut wanted = Vec::new();
        for (series, id) in &chosen {
            wanted.extend(metrics.iter().filter(|it| it.source() == series.metric).map(|it| (series, *id, *it)));
        }
        if wanted.len() * step_count > POINTS.maximum {
            return Err(Error::over(POINTS, "the trend, with so many series,"));
        }
        let total = |metric: Metric| all.get(&Series::of_cluster(metric.source())).copied();
        let ids: BTreeSet<i64> =
            wanted.iter().flat_map(|(_, id, metric)| total(*metric).into_iter().chain([*id])).collect();
        let marks = store.marks(&Vec::from_iter(ids), step, (start, end)).await?;
        let marks_of = |id: Option<i64>| id.and_then(|id| marks.get(&id)).map_or(&[][..], Vec::as_slice);

        // The forecasts need their own stretch, which may begin earlier.
        let forecast_start = before_until(FORECAST_WINDOW);
        let first = start.min(forecast_start).max(Timestamp::UNIX_EPOCH);
        let schedules = snapshots::schedules(store, &newest, (first, end), now).await?;
        let (horizon, silences) = schedules.first().map_or((now, &[][..]), |it| (it.horizon, &it.silences));
        let steps = TimeSteps::new(start, end, step, horizon, silences);
        let mut shown = Vec::new();
        for (series, id, metric) in wanted {
            let points = history::points(metric, marks_of(Some(id)), marks_of(total(metric)), &steps, step);
            let is_total = series.subject.kind.as_str() == Series::CLUSTER && series.part.is_empty();
            if points.iter().any(|point| point.high != 0.0 || is_total || !metric.omits_zero()) {
                shown.push((series.clone(), metric, points));
            }
        }
        shown.sort_by_key(|(series, metric, _)| (series.subject.clone(), *metric));

        let mut forecasts = Vec::new();
        if metrics.contains(&Metric::Headroom) && query.by != TrendSubject::Namespace {
            let groups = if query.by == TrendSubject::Group { &chosen } else { &all };
            let (from, to) = (step_start(forecast_start, HOUR), until.min(horizon));
            forecasts = forecast(store, groups, (from, to), &TimeSteps::new(from, to, HOUR, horizon, silences)).await?;
        }
        let gaps = snapshots::gaps(&schedules, |silence| silence.to.is_none_or(|to| to > start));
        Ok(Trend { newest: newest.info(), earliest, since: start, until, step, series: shown, gaps, forecasts })
    }
}

fn step(
    asked: Option<SignedDuration>,
    (since, until): (Timestamp, Timestamp),
    hourly_before: Option<Timestamp>,
) -> Result<SignedDuration, Error> {
    let is_kept = |step: &SignedDuration| {
        step.as_mins() % 60 == 0 || hourly_before.is_none_or(|it| it <= step_start(since, *step))
    };
    let Some(asked) = asked else {
        let is_enough = |step: &SignedDuration| step.as_secs() * USUAL_STEPS >= until.duration_since(since).as_secs();
        let round = ROUND_STEPS.into_iter().map(SignedDuration::from_mins).filter(is_kept).find(is_enough);
        return Ok(round.unwrap_or(SignedDuration::from_secs(LONGEST_STEP)));
    };
    if asked.subsec_nanos() != 0 || asked.as_secs() % 60 != 0 || !(60..=LONGEST_STEP).contains(&asked.as_secs()) {
        return Err(Error::field("step", "must be whole minutes, from one minute to a year"));
    }
    if !is_kept(&asked) {
        let before = hourly_before.unwrap_or_default();
        return Err(Error::field("step", format!("must be whole hours: before {before}, nothing finer is kept")));
    }
    Ok(asked)
}

fn subject_of(series: &Series) -> TrendSubject {
    match series.subject.kind.as_str() {
        Series::CLUSTER => TrendSubject::Cluster,
        _ if series.subject.kind == Kind::Namespace => TrendSubject::Namespace,
        _ => TrendSubject::Group,
    }
}

fn choose(all: &SeriesIds, by: TrendSubject, names: &[String]) -> Result<SeriesIds, Error> {
    let noun = match by {
        TrendSubject::Group => "group",
        TrendSubject::Namespace => "namespace",
        TrendSubject::Cluster if names.is_empty() => "cluster",
        TrendSubject::Cluster => return Err(Error::field("names", "are only for a trend by group or by namespace")),
    };
    let of_kind = || all.iter().filter(|(series, _)| subject_of(series) == by);
    let known: BTreeSet<&str> = of_kind().map(|(series, _)| series.subject.name.as_str()).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name.as_str())) {
        let near =
            words::similar(name, known).first().map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(Error::field("names", format!("holds {name:?}, and nothing is recorded of such a {noun}{near}")));
    }
    let is_named = |series: &Series| names.is_empty() || names.iter().any(|name| *name == series.subject.name);
    Ok(of_kind().filter(|(series, _)| is_named(series)).map(|(series, id)| (series.clone(), *id)).collect())
}

/// For each group among the gauges that has a max size at the end of the stretch.
async fn forecast(
    store: &Store,
    gauges: &SeriesIds,
    (from, to): (Timestamp, Timestamp),
    steps: &TimeSteps,
) -> Result<Vec<GroupForecast>, Error> {
    let with_nodes = |(series, headroom): (&Series, &i64)| {
        let nodes = gauges.get(&Series { metric: Metric::Nodes, ..series.clone() })?;
        (series.metric == Metric::Headroom && subject_of(series) == TrendSubject::Group)
            .then(|| (series.subject.clone(), *headroom, *nodes))
    };
    let groups: Vec<(ObjectRef, i64, i64)> = gauges.iter().filter_map(with_nodes).collect();
    let last_hour = step_start(just_before(to), HOUR);
    let end = shifted(last_hour, HOUR);
    let headrooms = store.marks(&groups.iter().map(|it| it.1).collect::<Vec<_>>(), HOUR, (last_hour, end)).await?;
    let sizes = store.marks(&groups.iter().map(|it| it.2).collect::<Vec<_>>(), HOUR, (from, end)).await?;
    let one = |(group, headroom, nodes): (ObjectRef, i64, i64)| {
        let headroom = Mark::over(headrooms.get(&headroom)?, last_hour, end).then?;
        let hourly = history::points(Metric::Nodes, sizes.get(&nodes)?, &[], steps, HOUR);
        Some(GroupForecast { group, forecast: history::forecast(&hourly, headroom, to), headroom })
    };
    let mut all: Vec<_> = groups.into_iter().filter_map(one).collect();
    all.sort_by_key(|it| match &it.forecast {
        Forecast::AtMax => (0, None),
        Forecast::Reaches { at, .. } => (1, Some(*at)),
        Forecast::CannotTell(_) => (2, None),
        Forecast::NotGrowing => (3, None),
    });
    Ok(all)
}
