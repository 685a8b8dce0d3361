//! The words that the reader knows. Each list has spaces between its words, in lower case and without apostrophes.

/// Labels, which tell what sort of thing the name beside them is.
pub const CLUSTER: &str = "cluster clusters context --cluster --context";
pub const NAMESPACE: &str = "namespace namespaces ns -n --namespace";
pub const GROUP: &str = "group groups nodegroup nodegroups node-group node-groups nodepool nodepools node-pool pool pools \
    asg asgs ng mng provisioner";
pub const ZONE: &str = "zone zones az azs";
pub const NODE: &str = "node nodes instance instances machine machines host hosts box boxes";
pub const KINDS: &str = "deploy deployment deployments sts statefulset statefulsets ds daemonset daemonsets rs replicaset \
    job jobs cj cronjob cronjobs cron rollout";
pub const WORKLOAD: &str = "pod pods po app apps service svc workload replica replicas";

pub const SUPPOSING: &str = "if what-if whatif happens happen breaks break safe safely survive survives suppose impact \
    affected affect blast radius simulate would hypothetically tolerate handle risk risky consequences scenario planning \
    plan thinking considering want wanna gonna tomorrow tonight before strand stranded displaced homeless effect \
    imagine assume assuming pretend supposing screwed exposed exposure resilient withstand cope afford wants hurt hurts worst";
pub const LOSE: &str = "lose lost losing loses loss fails fail failed failure goes went down dies die died outage away \
    disappears disappear disappeared vanish vanishes vanished reclaimed reclaims reclaim interrupted interruption \
    interruptions yanked pulled dark offline unavailable gone without dries dried";
pub const REMOVE: &str = "remove removed removing removal delete deleted deleting deletion drop dropped dropping kill killed \
    killing nuke nuked nuking decommission decommissioning decom retire retiring rid destroy destroying terminate \
    terminated terminating tear axe scrap shut shutting sunset ditch";
pub const DRAIN: &str = "drain drained draining cordon cordoned cordoning evacuate reboot rebooting recycle evict \
    patch patching maintenance retirement";
pub const RESIZE: &str = "scale scaled scaling resize resized resizing shrink shrinking shrank shrunk cut reduce reduced \
    reducing grow grew bump bumped bumping increase increased raise raised lower lowered set cap capped capping downsize \
    autoscale pin";
pub const SWITCH: &str = "switch switched switching move moved moving migrate migrated migrating swap swapped swapping \
    replace replaced replacing convert upgrade upgrading upgraded instead use used went go change changed changing";
pub const ARM: &str = "arm arm64 graviton aarch64";
pub const X86: &str = "amd64 x86 x86_64 intel";

pub const CHANGED: &str = "changed change changes diff different differences broke happened history regressed regression \
    worked timeline modified touched touch happend edited tweaked altered changelog delta culprit blame compare compared";
pub const WHERE: &str = "where wheres anywhere somewhere eligible placement placements candidates candidate";
pub const MOST: &str = "max maximum most headroom capacity ceiling upper room squeeze cram largest biggest highest";
pub const WAITING: &str = "pending stuck unschedulable unscheduled waiting waits blocked blocking hanging hung sitting \
    failedscheduling";
pub const EXPLAIN: &str = "why whys y explain status wrong schedule schedules scheduled scheduling run runs running fit fits \
    stopping keeping holding preventing start starting started missing need needs lack lacks fix place placed placing \
    land landing come coming ok okay healthy deal matter reason cause debug diagnose investigate look help happening \
    launch launching spin spinning stalled rolling ready fine toleration tolerations taint taints selector";
pub const AUDIT: &str = "audit audits findings problems problem issues issue check health healthcheck trouble broken \
    misconfigured misconfigurations misconfiguration misconfigs scan sweep review lint sanity risks worry worried \
    concerning warnings errors fishy fire attention lurking checkup unhealthy";
pub const PAST: &str = "was were wasnt werent did didnt couldnt had looked failed";
/// What podberth is never the one to do.
pub const ACTIONS: &str = "restart rollback logs log exec ssh page approve merge write create build open tail";

/// What no question to podberth is about.
pub const ELSEWHERE: &str =
    "password passwords login credentials vpn url dashboard certificate readme permission owns owner rotate token";

/// Common words that are nobody's typo for a name, and no part of one.
pub const COMMON: &str = "a able about above absorb across actual actually add added adding advance afternoon after again \
    against ago ahead alert alerts all allowed almost alone already alright also always am an and another answer any \
    anybody anymore anyone anything apparently are arent argo argocd around as ask asking assigned at autoscaler \
    autoscaling available aws back bad based basically be because been behind being best better between big bit bot both \
    btw bunch but by call came can cannot cant care case checking cheers could couldnt count couple cpu current currently \
    date day days dear decide describe describing details did didnt do does doesnt doing done dont during each earlier \
    eks either else end enough entire error etc even evening ever every everyone everything exactly exist exists expect \
    expected failing far fast feel few figure find first folks following for forever free friends from full further fyi \
    generally get gets getting give given goin going good got great guys had half has hasnt have havent having he hello \
    helm here hey hi high hit hitting hiya hmm hold hope hosting hour hours how hows huh i id idea ideas ill im in info \
    inside into is isnt it its ive just k8s karpenter keep keeps kind know kube kubectl kubernetes labels large last late \
    lately later left less let lets level like limit limits line list little live lives lol long looking looks lot lots \
    made main make makes many may maybe me mean memory might min mind mins minute minutes moment month more morning much \
    must my myself name named never new next night no none nope normal not nothing notice noticed now number of off oh \
    old on once one ones only onto or other others our ours out over overall overview own part past people per perhaps \
    pinged please pls plz point possible possibly pretty previous probably properly push pushed put qq question quick \
    quickly quite ran rather re real really recent recently release remind report rest right rn rundown s said same say \
    saying says scheduler see seeing seem seems seen she short should shouldnt show showing shows since sit size sizes \
    small so some someone something soon sorry sort spot stand state stay still stop stopped stuff such suddenly summary \
    support sure t take taken takes taking team tell test than thank thanks that thats the their them then there theres \
    these they theyre thing things think this those though through thx time times to today too top total tried try trying \
    turn two ty type types u ugh um under understand unable unhappy until up upon urgent us using very via wait was \
    wasnt way we wed week weekend weird well were weve what whatever whats when whether which while who whole will wise \
    with within wondering wont work working workloads works worse wouldnt wtf yeah yes yesterday yet yo you your \
    environments envs miss missed somebody options werent mess messed home";

/// The lists whose words say what is asked.
pub const CUES: [&str; 14] =
    [SUPPOSING, LOSE, REMOVE, DRAIN, RESIZE, SWITCH, ARM, X86, CHANGED, WHERE, MOST, WAITING, EXPLAIN, AUDIT];
pub const LABELS: [&str; 7] = [CLUSTER, NAMESPACE, GROUP, ZONE, NODE, KINDS, WORKLOAD];
