//! The figures of one run: each told as it comes, and all as Markdown at the end.

use std::time::Instant;

use anyhow::Result;

use crate::figure::{Figure, Target, met, number};

/// The size that the targets are stated for.
const TARGET_NODES: usize = 5000;
/// For ten times the nodes, twelve times the time or memory.
const GROWTH_MARGIN: f64 = 1.2;

pub struct Report {
    machine: String,
    started: Instant,
    sizes: Vec<Size>,
    /// Which of `sizes` is being measured. The fleet has none.
    current: Option<usize>,
    rows: Vec<Row>,
    remarks: Vec<String>,
    failures: Vec<String>,
}

struct Size {
    nodes: usize,
    pods: usize,
    /// How many of podberth's answers were found equal to kube-scheduler's.
    agreed: usize,
}

struct Row {
    name: String,
    cells: Vec<Cell>,
}

struct Cell {
    size: Option<usize>,
    figure: Figure,
    target: Target,
}

impl Row {
    fn at(&self, size: Option<usize>) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.size == size)
    }

    fn growth(&self, last: usize) -> Option<f64> {
        let (small, large) = (self.at(Some(0))?.figure, self.at(Some(last))?.figure);
        (last > 0 && small.cost() > 0.0 && !matches!(large, Figure::Count(_) | Figure::Share(_)))
            .then(|| large.cost() / small.cost())
    }
}

impl Report {
    pub fn new(machine: String) -> Self {
        let (sizes, current, rows, remarks, failures) = Default::default();
        Self { machine, started: Instant::now(), sizes, current, rows, remarks, failures }
    }

    /// Sizes come smallest first.
    pub fn begin_size(&mut self, nodes: usize, pods: usize) {
        self.current = Some(self.sizes.len());
        self.sizes.push(Size { nodes, pods, agreed: 0 });
    }

    pub fn end_sizes(&mut self) {
        self.current = None;
    }

    pub fn progress(&self, text: &str) {
        let seconds = self.started.elapsed().as_secs();
        eprintln!("{:2}:{:02} {}: {text}", seconds / 60, seconds % 60, self.place());
    }

    pub fn add(&mut self, name: &str, figure: impl Into<Figure>, target: Target) {
        let cell = Cell { size: self.current, figure: figure.into(), target };
        let judged = match target {
            Target::None | Target::Baseline => String::new(),
            _ => format!(" (target {}; {})", target.text(cell.figure), target.outcome(cell.figure)),
        };
        self.progress(&format!("{name}: {}{judged}", cell.figure));
        match self.rows.iter_mut().find(|row| row.name == name) {
            Some(row) => row.cells.push(cell),
            None => self.rows.push(Row { name: name.into(), cells: vec![cell] }),
        }
    }

    /// Something that a reader of the table must know.
    pub fn remark(&mut self, text: &str) {
        self.progress(text);
        self.remarks.push(format!("- {}: {text}.", self.place()));
    }

    pub fn note_agreement(&mut self) {
        if let Some(size) = self.current {
            self.sizes[size].agreed += 1;
        }
    }

    pub fn note_failure<T>(&mut self, what: &str, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            let text = format!("{what} **failed**: {error:#}");
            self.progress(&text);
            self.failures.push(format!("- {}: {}", self.place(), text.lines().next().unwrap_or_default()));
        }
        result.ok()
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    fn place(&self) -> String {
        self.current.map_or_else(|| "Other clusters".into(), |size| format!("{} nodes", count(self.sizes[size].nodes)))
    }

    pub fn markdown(&self) -> String {
        let minutes = self.started.elapsed().as_secs_f64() / 60.0;
        let heading = format!("Measured on {}. The run took {minutes:.1} minutes.", self.machine);
        let notes = [self.size_notes(), self.remarks.clone(), self.failures.clone()].concat();
        let blocks = [vec![heading], self.table_by_size(), self.fleet_table(), notes];
        let blocks: Vec<_> = blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
        blocks.join("\n\n") + "\n"
    }

    fn table_by_size(&self) -> Vec<String> {
        let Some(last) = self.sizes.len().checked_sub(1) else { return Vec::new() };
        let line = |name: &str, figures: Vec<String>, growth: &str, target: &str, outcome: &str| {
            let growth = if last > 0 { format!(" {growth} |") } else { String::new() };
            format!("| {name} | {} |{growth} {target} | {outcome} |", figures.join(" | "))
        };
        let headings = self.sizes.iter().map(|size| format!("{} nodes", count(size.nodes))).collect();
        let mut lines = vec![
            line("Measure", headings, "Growth", "Target", "Result"),
            line("---", vec!["---:".into(); last + 1], "---:", "---", "---"),
        ];
        for row in self.rows.iter().filter(|row| row.at(None).is_none()) {
            let figure = |size| row.at(Some(size)).map_or_else(|| "none".into(), |cell| cell.figure.to_string());
            let growth = row.growth(last).map(|times| format!("{times:.1}×")).unwrap_or_default();
            let outcome = row.at(Some(last)).map_or("not measured".into(), |cell| cell.target.outcome(cell.figure));
            let target = row.cells[0].target.text(row.cells[0].figure);
            lines.push(line(&row.name, (0..=last).map(figure).collect(), &growth, &target, &outcome));
        }
        let own = self.rows.iter().filter(|row| !matches!(row.cells[0].target, Target::Baseline));
        let grown = own.filter_map(|row| Some((row.growth(last)?, &row.name)));
        if let Some((times, name)) = grown.max_by(|a, b| a.0.total_cmp(&b.0)) {
            let limit = GROWTH_MARGIN * self.sizes[last].nodes as f64 / self.sizes[0].nodes as f64;
            let (name, blanks) = (format!("Greatest growth ({name})"), vec![String::new(); last + 1]);
            lines.push(line(
                &name,
                blanks,
                &format!("{times:.1}×"),
                &format!("{}×", number(limit)),
                met(times <= limit),
            ));
        }
        lines
    }

    fn fleet_table(&self) -> Vec<String> {
        let line = |row: &Row| {
            let Cell { figure, target, .. } = *row.at(None)?;
            Some(format!("| {} | {figure} | {} | {} |", row.name, target.text(figure), target.outcome(figure)))
        };
        let mut lines: Vec<_> = self.rows.iter().filter_map(line).collect();
        if !lines.is_empty() {
            lines.insert(0, "| Other clusters | Measured | Target | Result |\n| --- | ---: | --- | --- |".into());
        }
        lines
    }

    fn size_notes(&self) -> Vec<String> {
        let note = |size: &Size| {
            let compared = match size.agreed {
                0 => "no answer was checked against kube-scheduler".into(),
                agreed => format!("{} answers named the same nodes as kube-scheduler", count(agreed)),
            };
            format!("- {} nodes and {} pods: {compared}.", count(size.nodes), count(size.pods))
        };
        let other = self.sizes.last().filter(|size| size.nodes != TARGET_NODES).map(|size| {
            format!("- The targets are meant for {} nodes, and are judged here at {}.", count(TARGET_NODES), size.nodes)
        });
        self.sizes.iter().map(note).chain(other).collect()
    }
}

pub fn count(count: usize) -> String {
    number(count as f64)
}
