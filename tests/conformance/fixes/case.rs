//! One workload: made for real, explained if it sticks, and mended by the printed commands.

use std::slice;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::site::Site;
use crate::{
    advisor::{Advice, Advisor},
    generate::blocked::Blocked,
    json::Json,
};

/// How far a case got, which is kept even if it then fails.
#[derive(Default)]
pub struct Record {
    /// What podberth said of the stuck workload.
    pub advice: Option<Advice>,
    pub fix: Option<Value>,
    /// The commands that were run, with their output.
    pub transcript: String,
}

pub async fn run(site: &mut Site, advisor: &Advisor, case: &Blocked, record: &mut Record) -> Result<()> {
    let workload = &case.workload;
    site.create(&[slice::from_ref(&case.namespace), &case.nodes].concat()).await?;
    site.create(&case.neighbours).await?;
    site.finish(&case.neighbours).await?;
    if let Some(quota) = &case.quota {
        site.impose(quota).await?;
    }
    site.create(slice::from_ref(workload)).await?;
    let mut next_template = case.next_template.as_ref();
    let advice = loop {
        if site.sticks(workload).await? {
            let pods = site.pods().await?;
            let advice = advisor.explain(site.dump().await?, workload).await?;
            if site.pods().await? == pods {
                break record.advice.insert(advice);
            }
        } else if let Some(template) = next_template.take() {
            site.roll_out(workload, template).await?;
        } else {
            return Ok(());
        }
    };
    if advice.verdict().starts_with("FITS") {
        site.finish(slice::from_ref(workload)).await.context("podberth says that it needs no fix")?;
        record.advice = None;
        return Ok(());
    }
    let Some(fix) = advice.placement.items("/fixes").iter().find(|fix| fix["tried"] == true) else { return Ok(()) };
    let fix = &*record.fix.insert(fix.clone());

    for command in fix.items("/steps").iter().map(|step| step.text("/command")).filter(|it| !it.is_empty()) {
        record.transcript += &format!("$ {command}\n");
        let output = site.shell(command).await?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        record.transcript += &format!("{}{stderr}", String::from_utf8_lossy(&output.stdout));
        ensure!(output.status.success(), "a command failed: {}", stderr.trim());
    }
    let is_changed = |it: &&Value| fix.items("/changes").iter().any(|change| change.text("/target/name") == it.name());
    let changed: Vec<Value> = case.neighbours.iter().filter(is_changed).chain([workload]).cloned().collect();
    for workload in &changed {
        let stored = site.read(workload).await?;
        ensure!(
            untouched(&stored) == untouched(workload),
            "the steps changed more of {} than they say",
            workload.name()
        );
    }
    site.finish(&changed).await
}

/// What no fix of these cases is about, and a careless patch would lose.
fn untouched(workload: &Value) -> [Value; 6] {
    let pod = if workload["kind"] == "Pod" { workload } else { &workload["spec"]["template"] };
    let main = &pod["spec"]["containers"][0];
    let spec = &workload["spec"];
    [
        &spec["replicas"],
        &spec["parallelism"],
        &pod["metadata"]["labels"]["tier"],
        &main["name"],
        &main["env"],
        &pod["spec"]["terminationGracePeriodSeconds"],
    ]
    .map(Value::clone)
}
