"""What freeze.py puts in a release's database, and asks of it. A new table or stored form needs a place in this story.

In the cluster `shop`, the group `ci` has a node and loses it, and the node `system` is tainted now and then.
"""
import json
import pathlib
from collections.abc import Iterator
from typing import Any

Object = dict[str, Any]
INSTANCE_TYPES = pathlib.Path(__file__).resolve().parent.parent / "examples/clusters/builds/aws-instance-types.json"


def at(day: int, clock: str) -> str:
    return f"2025-03-{day:02}T{clock}:00Z"


# Of the cluster `shop`. The ages of retention count from it.
NEWEST = at(4, "06:40")
KEPT_SINCE = {"--keep-daily": at(1, "23:30"), "--keep-hourly": at(2, "23:30"), "--keep-all": at(3, "23:30")}
MUST_HOLD = {
    "snapshot that a late half superseded": "SELECT id FROM snapshots WHERE superseded",
    "snapshot whose halves have different times": (
        "SELECT s.id FROM snapshots s JOIN halves k ON k.id = kubernetes_half JOIN halves a ON a.id = aws_half "
        "WHERE k.taken_at <> a.taken_at"
    ),
    "pruned snapshot": "SELECT 1 FROM snapshots HAVING count(*) < max(id)",
    "content that came back": "SELECT content_id FROM spans GROUP BY 1 HAVING count(*) > 1",
    "memory of an empty group": "SELECT series_id FROM readings WHERE family = 'node' AND valid_to < 'infinity'",
    "resolved finding": "SELECT id FROM finding_events WHERE became = 0",
    "compressed object": "SELECT id FROM contents WHERE packed IS NOT NULL",
    "event that mentions an object": "SELECT id FROM finding_events WHERE mentions IS NOT NULL",
    "incident that has ended": "SELECT series_id FROM incidents WHERE ended_at < 'infinity'",
    "account of an incident": "SELECT series_id FROM turns WHERE account IS NOT NULL",
}


def node(name: str, labels: Object, spec: Object) -> Object:
    status = {"allocatable": {"cpu": "3920m", "memory": "15Gi", "pods": "58"}}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def deployment(namespace: str, name: str, pod: Object) -> Object:
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def kubernetes(*, tainted: bool = False, ci: bool = False) -> list[Object]:
    containers = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": "250m", "memory": "256Mi"}}}]
    web = {"nodeSelector": {"pool": "system"}, "containers": containers}
    command = ["./cluster-autoscaler", "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled"]
    autoscaler = {
        "tolerations": [{"key": "lane", "operator": "Exists"}],
        "containers": [{"name": "main", "image": "cluster-autoscaler:v1.34.1", "command": command}],
    }
    taints = [{"key": "lane", "value": "system", "effect": "NoSchedule"}] if tainted else []
    pod = web if tainted else web | {"nodeName": "system"}
    objects: list[Object] = [
        node("system", {"pool": "system"}, {"taints": taints}),
        deployment("kube-system", "cluster-autoscaler", autoscaler),
        deployment("shop", "web", web),
        deployment("ci", "build", {"nodeSelector": {"baked": "in"}, "containers": containers}),
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe", "namespace": "shop"}, "spec": pod},
    ]
    if ci:
        # Nothing in AWS tells of this label, so once the node is gone only the database knows it.
        labels = {"baked": "in", "node.kubernetes.io/instance-type": "m5.xlarge"}
        objects.append(node("ci-1", labels, {"providerID": "aws:///eu-west-1a/i-1"}))
    return objects


def crowd() -> list[Object]:
    """Just enough objects for the store to compress them."""
    spec = {"nodeName": "full", "containers": [{"name": "main", "image": "app"}]}
    names = ({"name": f"task-{number}", "namespace": "batch"} for number in range(2000))
    pods: list[Object] = [{"apiVersion": "v1", "kind": "Pod", "metadata": it, "spec": spec} for it in names]
    return [node("full", {}, {}), *pods]


def denial(taken_at: str) -> list[Object]:
    record = {"half": "kubernetes", "takenAt": taken_at, "denied": {"PersistentVolume": "list persistentvolumes"}}
    return [{"apiVersion": "podberth.io/v1", "kind": "Collection", **record}]


def aws(*, ci: bool = False, max_size: int = 3) -> list[Object]:
    member = {
        "InstanceId": "i-1", "InstanceType": "m5.xlarge", "AvailabilityZone": "eu-west-1a",
        "LifecycleState": "InService",
    }
    group = {
        "AutoScalingGroupName": "ci", "MinSize": 0, "MaxSize": max_size, "DesiredCapacity": int(ci),
        "AvailabilityZones": ["eu-west-1a"], "Instances": [member] if ci else [],
        "Tags": [{"Key": "k8s.io/cluster-autoscaler/enabled", "Value": "true"}],
        "LaunchTemplate": {"LaunchTemplateId": "lt-1", "Version": "1"},
    }
    template = {"LaunchTemplateId": "lt-1", "VersionNumber": 1, "LaunchTemplateData": {"InstanceType": "m5.xlarge"}}
    types = json.loads(INSTANCE_TYPES.read_text())
    return [{"AutoScalingGroups": [group]}, {"LaunchTemplateVersions": [template]}, types]


def ingests() -> Iterator[tuple[str, str, str, list[Object]]]:
    """The cluster, the path, the time and the standard input of each, in their order of arrival."""
    for taken_at, objects in [
        # Past all retention.
        (at(1, "22:00"), kubernetes(ci=True) + aws(ci=True)),
        # Thinned to the first of the day.
        (at(2, "00:00"), kubernetes(ci=True) + aws(ci=True)),
        (at(2, "09:00"), kubernetes(ci=True, tainted=True)),
        (at(2, "10:30"), kubernetes(ci=True)),
        # Thinned to the first of each hour. A kept snapshot uses the AWS half of one that goes.
        (at(3, "08:00"), kubernetes(ci=True)),
        (at(3, "08:20"), kubernetes() + aws()),
        (at(3, "09:00"), kubernetes()),
        # All kept, with a gap in collection.
        *((at(4, f"00:{minute}0"), kubernetes()) for minute in range(6)),
        (at(4, "06:00"), kubernetes() + denial(at(4, "06:00"))),
        (at(4, "06:10"), kubernetes()),
        (at(4, "06:30"), kubernetes(tainted=True)),
        (at(4, "06:40"), kubernetes(tainted=True)),
        # Late.
        (at(4, "00:25"), kubernetes(tainted=True)),
        (at(4, "06:20"), aws(max_size=5)),
    ]:
        yield "shop", "-", taken_at, objects
    # For their breadth of kinds, and for what is kept of user data.
    yield "builds", "examples/clusters/builds", at(4, "06:00"), []
    yield "prod", "examples/clusters/prod.yaml", at(4, "06:00"), []
    yield "crowd", "-", at(4, "06:00"), crowd()


def within(prefix: str, fields: str) -> list[str]:
    return [f"{prefix}.{field}" for field in fields.split()]


def questions(snapshot_ids: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Commands, and the parts of their answers that follow from what is stored: no wording, age or ranking."""
    halves = "id example kubernetes.takenAt kubernetes.allowListVersion aws.takenAt"
    verdict = within("placements", "snapshot.id verdict restartVerdict nodeCount fittingNodes")
    for cluster in ["shop", "builds", "prod", "crowd"]:
        listed = within("snapshots.snapshot", halves) + within("snapshots.kinds", "kind state detail objectCount")
        yield f"history snapshots --cluster {cluster}", listed + within("gaps", "aws start end")
    for snapshot in snapshot_ids:
        yield f"place -f tests/fixtures/releases/pod.yaml --at {snapshot}", verdict
    yield f"explain deploy/web --cluster shop --at {at(4, '00:27')}", verdict
    yield "explain deploy/reports --cluster prod", verdict
    # The first rests on the memory of a node, and the second on user data.
    for cluster in ["shop", "builds"]:
        yield f"audit --cluster {cluster} --code asg-label-tag-missing", within("findings", "id subject.name")

    change = "subject.name aspect key before after"
    yield f"history diff --cluster shop --since {at(2, '00:00')}", within("changes", change)
    turn = within("histories.regressions", "verdictBefore verdictAfter seenAt recoveredAt before.id after.id")
    yield "history why deploy/web --cluster shop", turn + within("histories.regressions.proofs.changes", change)
    turns = within("incidents.turns", "time cause changes.difference.key")
    yield f"history incidents deploy/web --cluster shop --since {at(1, '00:00')}", turns
    lives = "finding.id finding.code finding.severity firstSeen lastSeen openedAt resolvedAt recurrenceCount"
    yield f"history findings --since {at(1, '00:00')} --limit 1000", within("findings", lives)

    points = within("series", "subject.name metric part") + within("series.points", "time value low high last")
    every_metric = "pending-pods,pending-time,requested,allocatable,nodes,headroom,spot-share,open-findings"
    for metrics, subject, since, until, step in [
        (every_metric, "cluster", at(1, "00:00"), at(4, "06:40"), "1d"),
        ("nodes,headroom", "group", at(3, "07:00"), at(3, "10:00"), "1h"),
        ("pending-pods,requested", "namespace", at(4, "00:00"), at(4, "00:50"), "10m"),
    ]:
        stretch = f"--since {since} --until {until} --step {step}"
        yield f"history trend {metrics} --cluster shop --by {subject} {stretch}", points
