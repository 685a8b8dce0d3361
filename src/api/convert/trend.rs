//! Series, gaps and forecasts.

use jiff::Timestamp;

use super::{
    basic::{object, same_names},
    snapshot::{duration, snapshot, time},
};
use crate::{
    input::Half,
    model::{Forecast, Metric, Point, Series, Silence},
    service::{
        Audience,
        history::trend::{GroupForecast, Trend},
    },
    v1,
};

pub fn trend(trend: Trend, to: &Audience) -> v1::TrendResponse {
    v1::TrendResponse {
        cluster: trend.newest.cluster.to_string(),
        first_collection: Some(time(trend.earliest)),
        since: Some(time(trend.since)),
        until: Some(time(trend.until)),
        step: Some(duration(trend.step)),
        series: trend.series.into_iter().map(|it| series(it, to)).collect(),
        gaps: trend.gaps.into_iter().map(collection_gap).collect(),
        forecasts: trend.forecasts.into_iter().map(|it| forecast(it, to)).collect(),
        snapshot: Some(snapshot(&trend.newest, Timestamp::now())),
    }
}

fn metric(metric: Metric) -> i32 {
    same_names!(metric, Metric: PendingPods, PendingWorkloads, PendingTime, Requested, Allocatable, Nodes, Headroom,
        SpotShare, OpenFindings)
}

pub fn parse_metric(number: i32) -> Option<Metric> {
    Metric::ALL.into_iter().find(|it| metric(*it) == number)
}

fn series((series, shown, points): (Series, Metric, Vec<Point>), to: &Audience) -> v1::TrendSeries {
    let point = |it: Point| v1::TrendPoint {
        time: Some(time(it.time)),
        value: it.value,
        low: it.low,
        high: it.high,
        last: it.last,
    };
    v1::TrendSeries {
        subject: object(series.subject, to),
        metric: metric(shown),
        part: series.part.to_string(),
        points: points.into_iter().map(point).collect(),
    }
}

pub fn collection_gap((half, silence): (Half, Silence)) -> v1::CollectionGap {
    v1::CollectionGap {
        aws: half == Half::Aws,
        start: Some(time(silence.from)),
        end: silence.to.map(time),
        usual_interval: Some(duration(silence.usual)),
    }
}

fn forecast(GroupForecast { group, forecast, headroom }: GroupForecast, to: &Audience) -> v1::Forecast {
    use v1::ForecastOutcome as Outcome;
    let mut told = v1::Forecast {
        group: object(group, to),
        headroom: headroom as u32,
        message: forecast.to_string(),
        ..Default::default()
    };
    let outcome = match forecast {
        Forecast::AtMax => Outcome::AtMax,
        Forecast::NotGrowing => Outcome::NotGrowing,
        Forecast::CannotTell(_) => Outcome::CannotTell,
        Forecast::Reaches { at, nodes_a_day } => {
            (told.reaches_max_at, told.nodes_per_day) = (Some(time(at)), nodes_a_day);
            Outcome::ReachesMax
        }
    };
    v1::Forecast { outcome: outcome.into(), ..told }
}
