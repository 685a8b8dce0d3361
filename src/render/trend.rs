//! Trends as sparklines, and as CSV.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    format::RenderError,
    history::gap_texts,
    safe::printable,
    time::{provenance, stamp},
};
use crate::{
    model::words::{length_of_time, list},
    v1::{self, ForecastOutcome, Metric},
};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// For a step with no data. A space would let the line wrap.
const NO_DATA: char = '·';
const WIDEST_LINE: i64 = 45;
const MOST_GAPS: usize = 5;

fn metric_name(series: &v1::TrendSeries) -> String {
    series.metric().as_str_name().trim_start_matches("METRIC_").to_lowercase().replace('_', "-")
}

impl Readable for v1::TrendResponse {
    fn document(&self) -> Document {
        let step = self.step.map_or(1, |it| it.seconds.max(1));
        let aside = format!("{} to {}, in steps of {}", stamp(&self.since), stamp(&self.until), length_of_time(step));
        let mut document =
            vec![Block::Heading { badge: "TREND".into(), title: format!("cluster {}", self.cluster), aside }];
        let [start, end] = [self.since, self.until].map(|time| time.map_or(0, |it| it.seconds));
        let steps = ((end - start + step - 1) / step).max(1);
        let bar = step * ((steps + WIDEST_LINE - 1) / WIDEST_LINE);
        for series in self.series.chunk_by(|a, b| a.subject == b.subject) {
            let subject = series[0].subject.clone().unwrap_or_default();
            document.extend(
                (!subject.name.is_empty()).then(|| Block::Paragraph(format!("{} {}", subject.kind, subject.name))),
            );
            let rows = series.iter().map(|it| row(it, series, (start, end), bar)).collect();
            document.push(Block::Table { header: vec!["Series", "Last", "Mean", "Peak", "Over time"], rows });
        }
        document.extend(
            self.series.is_empty().then(|| Block::Paragraph("Nothing of that is recorded for this time.".into())),
        );

        let name = |forecast: &v1::Forecast| forecast.group.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        let forecast = |alike: &[v1::Forecast]| {
            let tone = match alike[0].outcome() {
                ForecastOutcome::AtMax => Tone::Bad,
                ForecastOutcome::ReachesMax => Tone::Doubtful,
                _ => Tone::Plain,
            };
            let room = if let [only] = alike { only.headroom.to_string() } else { String::new() };
            vec![list(alike.iter().map(name)).into(), room.into(), tone.on(&alike[0].message)]
        };
        if !self.forecasts.is_empty() {
            // With many groups, those that have no news share a line.
            let is_dull = |it: &v1::Forecast| self.forecasts.len() > 8 && it.outcome() > ForecastOutcome::ReachesMax;
            let rows = self.forecasts.chunk_by(|a, b| is_dull(a) && a.message == b.message).map(forecast).collect();
            document.push(Block::Table { header: vec!["Group", "Headroom", "Forecast"], rows });
        }
        let mut gaps: Vec<String> = gap_texts(&self.gaps).rev().map(|(_, text)| text).collect();
        if let earlier @ 1.. = gaps.len().saturating_sub(MOST_GAPS) {
            gaps.splice(MOST_GAPS.., [format!("and {earlier} earlier")]);
        }
        document.extend((!gaps.is_empty()).then(|| Block::Facts(vec![("Gaps", gaps)])));
        let legend = format!(
            "A bar is the peak of {} (for headroom, the low), from zero to the series' own peak; {NO_DATA} is no data.",
            length_of_time(bar)
        );
        let newest = self.snapshot.as_ref().map(provenance).unwrap_or_default();
        document.push(Block::Footnote(format!("{legend} {newest}")));
        document
    }
}

/// `siblings` are the series of the same subject.
fn row(series: &v1::TrendSeries, siblings: &[v1::TrendSeries], (start, end): (i64, i64), bar: i64) -> Vec<Cell> {
    let peak = series.points.iter().map(|point| point.high).fold(0.0, f64::max);
    let mut line = vec![None::<f64>; ((end - start + bar - 1) / bar).max(1) as usize];
    for point in &series.points {
        let at = usize::try_from((point.time.map_or(0, |it| it.seconds) - start) / bar).ok();
        let Some(held) = at.and_then(|at| line.get_mut(at)) else { continue };
        // It is the dips of headroom that matter.
        *held = Some(match series.metric() {
            Metric::Headroom => held.map_or(point.low, |held| held.min(point.low)),
            _ => held.map_or(point.high, |held| held.max(point.high)),
        });
    }
    // The lowest bar is for zero alone.
    let draw = |value: Option<f64>| value.map_or(NO_DATA, |value| BARS[((7.0 * value / peak).ceil() as usize).min(7)]);
    let last = |series: &v1::TrendSeries| series.points.last().and_then(|point| point.last);
    let mut now = last(series).map_or("-".into(), |value| amount(series, value));
    let offered =
        siblings.iter().find(|it| it.metric() == Metric::Allocatable && it.part == series.part).and_then(last);
    if let (Metric::Requested, Some(value), Some(offered)) =
        (series.metric(), last(series), offered.filter(|it| *it > 0.0))
    {
        now += &format!(" ({:.0}%)", 100.0 * value / offered);
    }
    let name = format!("{} {}", metric_name(series), series.part.rsplit('/').next().unwrap_or_default());
    vec![
        name.trim_end().into(),
        now.into(),
        amount(series, series.points.iter().map(|it| it.value).sum::<f64>() / series.points.len().max(1) as f64).into(),
        amount(series, peak).into(),
        line.into_iter().map(draw).collect::<String>().into(),
    ]
}

fn amount(series: &v1::TrendSeries, value: f64) -> String {
    let short = |value: f64| format!("{value:.1}").trim_end_matches(".0").to_owned();
    match (series.metric(), series.part.as_str()) {
        (Metric::SpotShare, _) => format!("{:.0}%", 100.0 * value),
        (Metric::PendingTime, _) if value >= 3600.0 => format!("{}h", short(value / 3600.0)),
        (Metric::PendingTime, _) => format!("{}m", short(value / 60.0)),
        (_, "memory") => format!("{}Gi", short(value / f64::from(1 << 30))),
        _ => short(value),
    }
}

/// One line for each point.
pub fn csv(trend: &v1::TrendResponse) -> Result<String, RenderError> {
    let failed = |error: &dyn std::fmt::Display| RenderError(error.to_string());
    // A spreadsheet would run a cell that begins like a formula.
    let text =
        |text: &str| format!("{}{}", if text.starts_with(['=', '+', '-', '@']) { "'" } else { "" }, printable(text));
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let header = ["time", "cluster", "kind", "name", "metric", "part", "value", "low", "high", "last"];
    writer.write_record(header).map_err(|error| failed(&error))?;
    for series in &trend.series {
        let subject = series.subject.clone().unwrap_or_default();
        let names =
            [&trend.cluster, &subject.kind, &subject.name, &metric_name(series), &series.part].map(|it| text(it));
        for point in &series.points {
            let figures = [Some(point.value), Some(point.low), Some(point.high), point.last];
            let figures = figures.map(|it| it.map(|figure| figure.to_string()).unwrap_or_default());
            writer
                .write_record([&stamp(&point.time)].into_iter().chain(&names).chain(&figures))
                .map_err(|error| failed(&error))?;
        }
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| failed(&error))?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trend(name: &str) -> v1::TrendResponse {
        let time = |hour: i64| Some(pbjson_types::Timestamp { seconds: hour * 3600, nanos: 0 });
        let point =
            |(hour, value)| v1::TrendPoint { time: time(hour), value, low: value, high: value, last: Some(value) };
        let series = v1::TrendSeries {
            subject: Some(v1::ObjectRef { kind: "NodeGroup".into(), name: name.into(), ..Default::default() }),
            metric: Metric::Nodes.into(),
            part: String::new(),
            points: [(0, 0.0), (1, 1.0), (3, 70.0)].map(point).into(),
        };
        let step = Some(pbjson_types::Duration { seconds: 3600, nanos: 0 });
        v1::TrendResponse {
            cluster: "prod".into(),
            since: time(0),
            until: time(4),
            step,
            series: vec![series],
            ..Default::default()
        }
    }

    #[test]
    fn zero_a_little_and_no_data_look_different() {
        assert!(format!("{:?}", trend("ci").document()).contains("▁▂·█"));
    }

    #[test]
    fn a_name_stays_text_in_a_spreadsheet() {
        let csv = csv(&trend("=1+1,\"x\"")).unwrap();
        assert_eq!(csv.lines().nth(3), Some(r#"1970-01-01T03:00:00Z,prod,NodeGroup,"'=1+1,""x""",nodes,,70,70,70,70"#));
    }
}
