//! A random history: incidents with planted causes, and harmless changes all the while.

use fastrand::Rng;
use podberth::v1::{Aspect, ChangeRole};

use super::world::World;

/// A change by its role, its subject's name and its aspect.
pub type Named = (ChangeRole, String, Aspect);

/// Times are places in the history.
#[derive(Debug)]
pub struct Turn {
    pub time: usize,
    pub cause: &'static str,
    pub peak: usize,
    /// Each with its time.
    pub changes: Vec<(Named, usize)>,
}

pub struct Story {
    pub snapshots: Vec<String>,
    /// Of all its incidents.
    pub turns: Vec<Turn>,
    world: World,
    planted: Vec<(Named, usize)>,
    random: Rng,
}

impl Story {
    pub fn new(seed: u64) -> Self {
        let (snapshots, turns, planted) = Default::default();
        let mut story = Self { snapshots, turns, planted, world: World::new(), random: Rng::with_seed(seed) };
        story.pass();
        for left in (0..story.random.usize(1..=2)).rev() {
            story.incident(left == 0);
        }
        story
    }

    /// Two snapshots or more, with noise.
    fn pass(&mut self) {
        for _ in 0..self.random.usize(2..=3) {
            self.world.noise.iter_mut().for_each(|it| *it += u32::from(self.random.u8(..3) == 0));
            let waiting = self.world.settle();
            let open = self.turns.last_mut().filter(|turn| !turn.cause.is_empty());
            assert_eq!(open.is_some(), waiting > 0, "the story is not as it was meant");
            open.into_iter().for_each(|turn| turn.peak = turn.peak.max(waiting));
            self.snapshots.push(self.world.snapshot());
        }
    }

    fn plant(&mut self, role: ChangeRole, subject: &str, aspect: Aspect, change: impl FnOnce(&mut World)) {
        change(&mut self.world);
        self.planted.push(((role, subject.into(), aspect), self.snapshots.len()));
        if role == ChangeRole::Trap {
            self.pass();
        }
    }

    /// What has been planted since the last turn takes effect.
    fn turn(&mut self, cause: &'static str) {
        self.turns.push(Turn {
            time: self.snapshots.len(),
            cause,
            peak: 0,
            changes: std::mem::take(&mut self.planted),
        });
        self.pass();
    }

    fn grow(&mut self, replicas: usize, cause: &'static str) {
        self.plant(ChangeRole::Trigger, "web", Aspect::Replicas, |it| it.replicas = replicas);
        self.turn(cause);
    }

    fn incident(&mut self, may_last: bool) {
        use ChangeRole::{Mend, Trap, Trigger};
        let (key, more) = (format!("lane-{}", self.snapshots.len()), self.random.usize(1..=2));
        let mend: (&str, Aspect, fn(&mut World)) = match self.random.u8(..8) {
            0 => {
                self.plant(Trigger, "web", Aspect::NodeSelector, |it| it.selector = "mian");
                self.turn("label");
                ("web", Aspect::NodeSelector, |it| it.selector = "main")
            }
            1 => {
                self.plant(Trigger, "web", Aspect::Requests, |it| it.cpu = 5);
                self.turn("resources");
                ("web", Aspect::Requests, |it| it.cpu = 1)
            }
            kind @ (2 | 3) => {
                if kind == 3 {
                    self.world.replicas = 0;
                    self.pass();
                }
                self.plant(Trap, "main", Aspect::Taint, |it| it.taint = Some(key));
                self.grow(2 + more, "taint");
                ("main", Aspect::Taint, |it| it.taint = None)
            }
            4 => {
                self.plant(Trap, "cores", Aspect::Limit, |it| it.quota = 2);
                self.grow(2 + more, "admission");
                ("cores", Aspect::Limit, |it| it.quota = 1000)
            }
            5 => {
                self.plant(Trap, "first", Aspect::Replicas, |it| it.neighbours[0] = 5);
                self.grow(2 + more, "resources");
                ("web", Aspect::Replicas, |it| it.replicas = 2)
            }
            6 => {
                self.plant(Trap, "first", Aspect::Replicas, |it| it.neighbours[0] = 3);
                self.plant(Trap, "second", Aspect::Replicas, |it| it.neighbours[1] = 2);
                self.grow(4, "resources");
                ("first", Aspect::Replicas, |it| it.neighbours[0] = 1)
            }
            _ => {
                self.plant(Trap, "main", Aspect::Taint, |it| it.taint = Some(key.clone()));
                self.grow(2 + more, "taint");
                self.plant(Mend, "web", Aspect::Tolerations, |it| it.toleration = Some(key));
                self.plant(Trigger, "web", Aspect::Requests, |it| it.cpu = 5);
                self.turn("resources");
                ("web", Aspect::Requests, |it| it.cpu = 1)
            }
        };
        // More pods wait for a while.
        if self.random.bool() {
            let (replicas, peak) = (self.world.replicas, self.random.usize(5..40));
            for size in [peak, replicas] {
                self.world.replicas = size;
                self.pass();
            }
        }
        if may_last && self.random.u8(..4) == 0 {
            return;
        }
        self.plant(Mend, mend.0, mend.1, mend.2);
        self.turn("");
        self.world.reset();
        self.pass();
    }
}
