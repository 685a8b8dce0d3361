//! A Helm chart with its values, rendered by the user's `helm`.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use serde_json::{Value, json};

use crate::{
    cli::{exit::Failure, tool},
    input::{self, Operators, rewrite::first_document},
    v1,
};

#[derive(clap::Args)]
pub struct ChartArgs {
    /// A Helm chart, as a folder or an archive. Your own helm renders it on this machine
    #[arg(long, value_name = "DIR")]
    chart: Option<PathBuf>,
    /// A values file for the chart. May be repeated, and a fix goes into the last
    #[arg(long, requires = "chart", value_name = "FILE")]
    values: Vec<PathBuf>,
    /// The name of the chart's release, which its workloads' names usually start with [default: the chart's name]
    #[arg(long, requires = "chart", value_name = "NAME")]
    release: Option<String>,
}

pub struct Chart {
    pub path: PathBuf,
    values: Vec<PathBuf>,
    release: String,
    pub namespace: String,
    pub rendered: String,
}

impl ChartArgs {
    pub fn open(self, namespace: &str) -> Result<Option<Chart>, Failure> {
        let Some(path) = self.chart else { return Ok(None) };
        // Helm would take any other name for that of a chart in a repository.
        for file in self.values.iter().chain([&path]) {
            fs::metadata(file).map_err(|error| Failure::usage(anyhow!("{}: {error}", file.display())))?;
        }
        let release = match self.release {
            Some(release) => release,
            None => shown(&path, "chart")?["name"].as_str().unwrap_or("release").to_lowercase(),
        };
        let chart = Chart { path, values: self.values, release, namespace: namespace.into(), rendered: String::new() };
        Ok(Some(Chart { rendered: chart.render(None)?, ..chart }))
    }
}

fn shown(chart: &Path, what: &str) -> Result<Value, Failure> {
    let text = tool::run("helm", ["show".as_ref(), what.as_ref(), "--".as_ref(), chart.as_os_str()], "", chart)?;
    Ok(first_document(&text))
}

impl Chart {
    /// `last` stands in for the file that a fix goes into.
    pub fn render(&self, last: Option<&Value>) -> Result<String, Failure> {
        let mut arguments: Vec<OsString> =
            ["template", "--skip-tests", "--namespace", &self.namespace].map(Into::into).into();
        let kept = self.values.len().saturating_sub(last.is_some().into());
        let files = self.values[..kept].iter().map(|file| file.as_os_str()).chain(last.map(|_| "-".as_ref()));
        arguments.extend(files.flat_map(|file| ["--values".into(), file.into()]));
        arguments.extend(["--".into(), self.release.as_str().into(), self.path.as_os_str().into()]);
        tool::run("helm", arguments, &last.map(Value::to_string).unwrap_or_default(), &self.path)
    }

    /// The last values file, or else the chart's own.
    pub fn values_file(&self) -> PathBuf {
        self.values.last().cloned().unwrap_or_else(|| self.path.join("values.yaml"))
    }

    /// What holds unless the last values file says otherwise, the subcharts' defaults included.
    pub fn lower_values(&self) -> Value {
        let mut all = json!({});
        for subchart in fs::read_dir(self.path.join("charts")).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if let (Ok(Value::String(name)), Ok(values)) =
                (shown(&subchart, "chart").map(|mut it| it["name"].take()), shown(&subchart, "values"))
            {
                all[name] = values;
            }
        }
        let files =
            self.values.iter().rev().skip(1).rev().filter_map(|file| input::read_text(fs::File::open(file).ok()?).ok());
        shown(&self.path, "values")
            .into_iter()
            .chain(files.map(|text| first_document(&text)))
            .for_each(|it| overlay(&mut all, &it));
        all
    }

    /// What each template rendered, under the template's path.
    pub fn templates(&self) -> Vec<(String, String)> {
        let named = |part: &str| {
            let (template, text) = part.split_once('\n')?;
            let within = template.split_once('/')?.1.trim_end();
            Some((self.path.join(within).display().to_string(), text.to_owned()))
        };
        let text = format!("\n{}", self.rendered);
        text.split("\n---\n# Source: ").filter_map(named).collect()
    }

    /// As `place` sends them.
    pub fn manifests(&self, operators: &Operators) -> Result<Vec<v1::ManifestFile>, Failure> {
        let strip = |(file_name, text): (String, String)| {
            let manifest = input::strip_manifest(&file_name, text.as_bytes(), operators).map_err(Failure::usage)?;
            Ok(v1::ManifestFile { manifest, file_name })
        };
        self.templates().into_iter().map(strip).collect()
    }
}

/// As Helm lays one file of values over another.
pub fn overlay(lower: &mut Value, upper: &Value) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) => {
            upper.iter().for_each(|(key, value)| overlay(lower.entry(key).or_insert(Value::Null), value));
        }
        (lower, upper) => lower.clone_from(upper),
    }
}
