use super::*;
use crate::model::*;

fn read(text: &str) -> Pasted {
    let pasted = read_pasted("text", text.as_bytes()).unwrap();
    let stripped = strip_pasted("text", text.as_bytes()).unwrap();
    assert_eq!(read_pasted("text", stripped.as_bytes()).unwrap(), pasted, "{text} is sent as {stripped}");
    pasted
}

/// Such as `Scheduler/3: 2 Taint a=b, 1 Cordoned`.
fn gist(text: &str) -> String {
    let message = |message: &PastedMessage| {
        let reason = |it: &PastedReason| {
            let count = it.count.map(|count| count.to_string()).unwrap_or_default();
            words::join(format!("{count} {} {:?} {}", it.node_pool, it.kind, it.subject).split_whitespace(), " ")
        };
        let nodes = message.node_count.map(|count| format!("/{count}")).unwrap_or_default();
        let cut = if message.truncated { " ..." } else { "" };
        format!("{:?}{nodes}: {}{cut}", message.speaker, words::join(message.reasons.iter().map(reason), ", "))
    };
    words::join(read(text).messages.iter().map(message), " | ")
}

#[test]
fn each_version_of_each_reason_is_known() {
    let cases = [
        ("node(s) had taints that the pod didn't tolerate", "Taint"),
        ("node(s) had taint {a.io/b: c}, that the pod didn't tolerate", "Taint a.io/b=c"),
        ("node(s) had untolerated taint {node-role.kubernetes.io/master: }", "Taint node-role.kubernetes.io/master"),
        ("node(s) had untolerated taint(s)", "Taint"),
        ("node(s) didn't match node selector", "NodeAffinity"),
        ("node(s) didn't match Pod's node affinity", "NodeAffinity"),
        ("node(s) didn't match Pod's node affinity/selector", "NodeAffinity"),
        ("node(s) didn't match the requested hostname", "NodeName"),
        ("node(s) didn't match the requested node name", "NodeName"),
        ("node(s) didn't satisfy plugin(s) [NodeAffinity]", "NodeName"),
        ("node is filtered out by the prefilter result", "NodeName"),
        ("node(s) were unschedulable", "Cordoned"),
        ("node(s) didn't have free ports for the requested pod ports", "HostPort"),
        ("Insufficient nvidia.com/gpu", "Insufficient nvidia.com/gpu"),
        ("Insufficient pods", "TooManyPods"),
        ("Too many pods", "TooManyPods"),
        ("node(s) didn't match pod affinity/anti-affinity", "AnyPodAffinity"),
        ("node(s) didn't match pod affinity/anti-affinity rules", "AnyPodAffinity"),
        ("node(s) didn't match pod affinity rules", "PodAffinity"),
        ("node(s) didn't match pod anti-affinity rules", "PodAntiAffinity"),
        ("node(s) didn't satisfy existing pods anti-affinity rules", "Repelled"),
        ("node(s) didn't match pod topology spread constraints", "Spread"),
        ("node(s) didn't match pod topology spread constraints (missing required label)", "SpreadLabel"),
        ("node(s) had volume node affinity conflict", "VolumeLocation"),
        ("node(s) didn't match PersistentVolume's node affinity", "VolumeLocation"),
        ("node(s) had no available volume zone", "VolumeLocation"),
        ("node(s) exceed max volume count", "VolumeLimit"),
        ("node(s) had no available disk", "ClaimInUse"),
        ("node(s) didn't find available persistent volumes to bind", "VolumeUnavailable"),
        ("node(s) did not have enough free storage", "VolumeUnavailable"),
        ("pvc(s) bound to non-existent pv(s)", "VolumeMissing"),
        ("node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode", "ClaimInUse"),
        ("pod has unbound immediate PersistentVolumeClaims", "ClaimUnbound"),
        ("persistentvolumeclaim \"data.v1\" not found", "ClaimMissing data.v1"),
        ("cannot allocate all claims", "ResourceClaim"),
        ("node(s) lacked a plugin's blessing", "Unrecognised"),
    ];
    let preemption = "preemption: 0/12 nodes are available: 12 Preemption is not helpful for scheduling.";
    let tails = [
        String::new(),
        format!(" {preemption}"),
        format!(". {preemption}."),
        format!(" no new claims to deallocate, {preemption}"),
    ];
    for ((reason, wanted), tail) in cases.iter().flat_map(|case| tails.iter().map(move |tail| (case, tail))) {
        let text = format!("0/12 nodes are available: 10 {reason}, 2 Insufficient cpu.{tail}");
        assert_eq!(gist(&text), format!("Scheduler/12: 10 {wanted}, 2 Insufficient cpu"), "{text}");
    }
}

#[test]
fn each_speaker_is_known() {
    let cases = [
        (
            "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found",
            "Scheduler/3: ClaimUnbound",
        ),
        ("no nodes available to schedule pods", "Scheduler: NoNodes"),
        ("0/9 nodes are available: 1 Too many pods, 2 node(s) had untol ...", "Scheduler/9: 1 TooManyPods ..."),
        ("1 node(s) were unschedulable, 2 Insufficient cpu", "Scheduler: 1 Cordoned, 2 Insufficient cpu"),
        ("Warning FailedScheduling 5s default-scheduler running PreBind plugin", "Scheduler: Unrecognised"),
        (
            "pod didn't trigger scale-up: 1 max cluster cpu, memory limit reached, 2 max node group size reached",
            "ClusterAutoscaler: 1 LimitReached, 2 GroupAtMaxSize",
        ),
        (
            "pod didn't trigger scale-up (it wouldn't fit if a new node is added): 1 in backoff after failed scale-up",
            "ClusterAutoscaler: 1 GroupUnready",
        ),
        ("pod didn't trigger scale-up: max total nodes in cluster reached", "ClusterAutoscaler: LimitReached"),
        ("pod didn't trigger scale-up:", "ClusterAutoscaler: NoGroup"),
        ("pod triggered scale-up: [{asg 0->1 (max: 5)}]", "ClusterAutoscaler: NodeComing"),
        (
            "Failed to schedule pod, incompatible with nodepool \"gpu\", daemonset overhead={\"cpu\":\"1\",\"pods\":\"2\"}, did \
             not tolerate gpu=1:NoSchedule; incompatible with nodepool \"app\", daemonset overhead={\"cpu\":\"1\"}, \
             incompatible requirements, label \"team\" does not have known values; all available instance types exceed \
             limits for nodepool: \"big\"",
            "Karpenter: gpu Taint gpu=1:NoSchedule, app NodeAffinity team, big LimitReached",
        ),
        (
            "Failed to schedule pod, did not tolerate taint (taint=a=b:NoSchedule); no instance type has enough resources",
            "Karpenter: Taint a=b:NoSchedule, NoInstanceType",
        ),
        ("Pod not supported on Fargate: fields not supported: HostNetwork", "Fargate: FargateUnsupported"),
        (
            "MatchNodeSelector failed: Fargate profile a cannot satisfy pod's node selector/affinity requirements",
            "Fargate: FargateSelector",
        ),
    ];
    cases.iter().for_each(|(text, wanted)| assert_eq!(gist(text), *wanted, "{text}"));
}

const MESSAGE: &str = "0/12 nodes are available: 10 node(s) had untolerated taint {a.io/b: c}, 2 node(s) didn't match Pod's \
    node affinity/selector. preemption: 0/12 nodes are available: 12 Preemption is not helpful for scheduling.";
const GIST: &str = "Scheduler/12: 10 Taint a.io/b=c, 2 NodeAffinity";

#[test]
fn a_message_survives_its_surroundings() {
    for text in [
        format!("  Warning  FailedScheduling  2m (x5 over 9m)  default-scheduler  {MESSAGE}\r\n"),
        format!("why is this stuck?\n```{MESSAGE}```\nany idea?"),
        format!("&gt; {}", MESSAGE.replace('\'', "’").replace(", ", ",\n&gt; ")),
        format!("\u{1b}[33m{MESSAGE}\u{1b}[0m"),
        format!("{{\"message\": \"{MESSAGE}\", \"reason\": \"Unschedulable\"}}"),
        format!("    message: '{}'\n    reason: Unschedulable", MESSAGE.replace('\'', "''").replace(": ", ":\n      ")),
    ] {
        assert_eq!(gist(&text), GIST, "{text}");
    }
    for width in 20..MESSAGE.len() {
        let lines = MESSAGE.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
        assert_eq!(gist(&words::join(lines, "\n")), GIST, "wrapped at {width}");
    }
}

#[test]
fn events_name_their_pods() {
    let pods = |text: String| words::join(read(&text).pods.iter().map(PastedPod::id), ", ");
    assert_eq!(pods(format!("5m  Warning  FailedScheduling  pod/web-1  {MESSAGE}")), "Pod web-1");
    assert_eq!(pods(format!("5m (x2 over 9m)  Warning  FailedScheduling  Pod/web-1  {MESSAGE}")), "Pod web-1");
    let table =
        "NAMESPACE  LAST SEEN  TYPE  REASON  OBJECT  MESSAGE\nshop  9m  Normal  Pulled  pod/other  Pulled image";
    assert_eq!(pods(format!("{table}\nshop  5m  Warning  FailedScheduling  pod/web-1  {MESSAGE}")), "Pod shop/web-1");
}

fn description() -> String {
    format!(
        "$ kubectl describe pod web-1\nName:  web-1\nNamespace:  shop\nNode:  <none>\nAnnotations:  a: hunter2\n\
         Status:  Pending\nControlled By:  ReplicaSet/web-5d\nContainers:\n  main:\n    Environment:\n      \
         PASSWORD:  hunter2\n      NOTE:  0/1 nodes are available: 1 hunter2\n             Events:\n             \
         Warning Failed pod didn't trigger scale-up: hunter2\nVolumes:\n  v:\n    Name:  hunter2\nEvents:\n  \
         Type  Reason  Age  From  Message\n  Warning  FailedScheduling  2m  default-scheduler  {MESSAGE}\n  \
         Normal  NotTriggerScaleUp  1m  cluster-autoscaler  pod didn't trigger scale-up: 1 Insufficient cpu\n"
    )
}

#[test]
fn a_description_gives_its_pod_and_events_and_nothing_else() {
    let owner = Some(("ReplicaSet".into(), "web-5d".into()));
    let pod = PastedPod { namespace: "shop".into(), name: "web-1".into(), owner, node: Str::default(), ailment: None };
    let plain = description();
    for text in [plain.clone(), format!("> {}", plain.replace('\n', "\n> ")), format!("{plain}      TOKEN:  hunter2\n")]
    {
        assert_eq!(read(&text).pods, std::slice::from_ref(&pod));
        assert_eq!(gist(&text), format!("{GIST} | ClusterAutoscaler: 1 Insufficient cpu"));
        assert!(!strip_pasted("text", text.as_bytes()).unwrap().contains("hunter2"));
    }
    let error = read_pasted("text", b"Environment:\n  PASSWORD: hunter2").unwrap_err().to_string();
    assert!(error.contains("names no pod") && !error.contains("hunter2"));
}

#[test]
fn what_is_sent_is_not_cleaned_or_searched_a_second_time() {
    let event = "5m Warning FailedScheduling pod/web-1";
    for message in ["the claim of pod/web-1 is not found", "no answer from gpu-scheduler in time"] {
        let text = format!("{event} running the PreBind plugin named Volumes: {message}");
        assert_eq!(read(&text).messages.len(), 1);
    }
    let found = read(&format!("{event} !persistentvolumeclaim \"a\" not found pod/web-1 at all"));
    assert_eq!(found.messages[0].reasons[0].subject, "a");
    assert_eq!(read("0/1 nodes are available: 1 a &amp;gt; b").messages[0].reasons[0].text, "a &gt; b");
}

#[test]
fn the_form_that_is_sent_is_checked_like_any_other() {
    let cases = [
        ("pod\tshop\tNot a name\t\t\t\n".into(), 2),
        ("scheduler\t\u{1b}[2J\n".into(), 2),
        ("scheduler\ta\nkubelet\ta\n".into(), 3),
        (format!("scheduler\t{}\n", "a".repeat(40_000)), 2),
        ("scheduler\ta\n".repeat(30), 22),
        ("pod\t\ta\t\t\t\n".repeat(300), 202),
    ];
    for (lines, line) in cases {
        let error = read_pasted("text", format!("{}{lines}", stripped::HEADING).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(&format!("line {line} ")), "{error}");
    }
    assert_eq!(read(&"Name: a\nNamespace: b\n".repeat(300)).pods.len(), MOST_PODS);
}

#[test]
fn no_text_makes_the_parser_panic() {
    let whole =
        description() + "Failed to schedule pod, incompatible with nodepool \"a\", daemonset overhead={}; é’…\u{1b}[";
    let (chars, mut random): (Vec<char>, _) = (whole.chars().collect(), fastrand::Rng::with_seed(4));
    let mut understood = 0;
    for _ in 0..1500 {
        let mut text = String::new();
        for _ in 0..random.usize(1..6) {
            let start = random.usize(..chars.len());
            text.extend(chars[start..].iter().take(random.usize(..200)));
            text.extend(random.choice(['é', '\n', '{', '"', '.', '9', ':', '>', '𝄞']).filter(|_| random.bool()));
        }
        understood += usize::from(strip_pasted("text", text.as_bytes()).is_ok());
    }
    assert!(understood > 300, "{understood}");
}

#[test]
fn events_after_the_assignment_tell_what_stops_the_pod_now() {
    let read = |later: &str| {
        let text = format!("Normal  Scheduled  9m  default-scheduler  Successfully assigned shop/web-0 to a1\n{later}");
        let stripped = strip_pasted("text", text.as_bytes()).unwrap();
        let pod = read_pasted("text", stripped.as_bytes()).unwrap().pods.remove(0);
        assert_eq!((pod.id().full_name(), pod.node.as_str()), ("Pod shop/web-0".into(), "a1"));
        pod.ailment
    };
    let (mount, started) =
        ("Warning  FailedMount  8m  kubelet  hunter2\n", "Normal  Started  7m  kubelet  Started container app\n");
    let crash = "Warning  BackOff  7m  kubelet  Back-off restarting failed container app\n";
    let texts = [mount.into(), format!("{mount}{started}"), format!("{crash}{started}")];
    assert_eq!(texts.map(|it: String| read(&it)), [Some(Ailment::Volume), None, Some(Ailment::Crashing)]);
}

#[test]
fn a_refusal_that_is_newer_than_the_assignment_is_of_a_later_pod_of_that_name() {
    let placed = "2d1h  Normal  Scheduled  pod/db-0  Successfully assigned shop/db-0 to a1\n";
    let refused =
        |age| format!("{age}  Warning  FailedScheduling  pod/db-0  0/3 nodes are available: 3 Insufficient cpu.\n");
    let node = |lines: [&str; 2]| read_pasted("text", lines.concat().as_bytes()).unwrap().pods.remove(0).node;
    assert_eq!([node([placed, &refused("30s")]), node([&refused("30s"), placed])], ["", ""]);
    assert_eq!([node([placed, &refused("3d")]), node([&refused("2d1h"), placed])], ["a1", "a1"]);
}
