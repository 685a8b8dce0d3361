//! A generated cluster on disk: `first/`, `next/` with 1% of its pods replaced, and some `questions/`.

use std::{fs, path::Path};

use anyhow::Result;

use crate::cluster::{Layout, Obstacle, Question};

pub fn write_all(layout: &Layout, folder: &Path) -> Result<()> {
    layout.write(0, &folder.join("first"))?;
    layout.write(1, &folder.join("next"))?;
    let questions = folder.join("questions");
    fs::create_dir_all(&questions)?;
    for question in Question::PODS.into_iter().chain([Question::Replicas]) {
        fs::write(questions.join(format!("{}.yaml", question.name().replace(' ', "-"))), layout.manifest(question, 0))?;
    }
    for (number, obstacle) in Obstacle::ALL.into_iter().enumerate() {
        fs::write(
            questions.join(format!("blocked-{}.yaml", obstacle.name())),
            layout.manifest(Question::Blocked, number),
        )?;
    }
    Ok(())
}
