//! What keeps a pod that has its node from running.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    Image,
    Configuration,
    OutOfMemory,
    Crashing,
    Volume,
    Network,
    Probe,
}

impl Ailment {
    /// The kubelet's words for each, in a container's status or an event. The first stands for the others.
    const WORDS: [(Self, &[&str]); 7] = [
        (Self::Image, &["ImagePullBackOff", "ErrImagePull", "InvalidImageName", "Back-off pulling image"]),
        (Self::Configuration, &["CreateContainerConfigError", "CreateContainerError"]),
        (Self::OutOfMemory, &["OOMKilled"]),
        (Self::Crashing, &["CrashLoopBackOff", "Back-off restarting"]),
        (Self::Volume, &["FailedMount", "FailedAttachVolume"]),
        (Self::Network, &["FailedCreatePodSandBox", "NetworkNotReady"]),
        (Self::Probe, &["Unhealthy"]),
    ];

    /// The one that the text tells of.
    pub fn in_text(text: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, words)| words.iter().any(|word| text.contains(word))).map(|(it, _)| *it)
    }

    pub fn from_reason(reason: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, words)| words.contains(&reason)).map(|(it, _)| *it)
    }

    pub fn reason(self) -> &'static str {
        Self::WORDS.iter().find(|(it, _)| *it == self).map_or("", |(_, words)| words[0])
    }

    pub fn is_crash(self) -> bool {
        matches!(self, Self::Crashing | Self::OutOfMemory)
    }

    /// What the pod does, and what to do about it.
    pub fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Image => {
                ("cannot pull its image", "Check the image's name, and the node's route and rights to the registry.")
            }
            Self::Configuration => {
                ("cannot create a container", "Check that the Secrets and ConfigMaps that it names exist.")
            }
            Self::OutOfMemory => ("runs out of memory", "Raise its memory limit."),
            Self::Crashing => ("keeps crashing", "The log of its last run tells why."),
            Self::Volume => ("cannot mount a volume", "Check who else has the volume, and the driver on that node."),
            Self::Network => ("gets no network", "Check the CNI's pod on that node, and the subnet's free addresses."),
            Self::Probe => ("fails a probe", "Check the probe, and the container's log."),
        }
    }

    /// Such as "keeps crashing (CrashLoopBackOff)".
    pub fn clause(self) -> String {
        format!("{} ({})", self.explanation().0, self.reason())
    }
}
