#!/usr/bin/env python3
"""Writes src/input/manifest/schema.txt: the fields of every kind that a manifest is checked against.

They come from the k8s-openapi crate, which is generated from each release's OpenAPI document. A field is valid if any
release that the crate covers has it. Run this from the project's root after updating that crate.
"""
import json
import pathlib
import re
import subprocess

KINDS = {
    "core/v1": "Pod Namespace PersistentVolumeClaim PersistentVolume LimitRange ResourceQuota",
    "apps/v1": "Deployment ReplicaSet DaemonSet StatefulSet",
    "batch/v1": "Job CronJob",
    "storage/v1": "StorageClass",
    "scheduling/v1": "PriorityClass",
    "node/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
}
SCALARS = {
    "String": "text", "Time": "text", "ByteString": "text", "bool": "bool", "i32": "int32", "i64": "int64",
    "Quantity": "quantity", "IntOrString": "share", "FieldsV1": "any",
}
# Argo's Rollout is a custom resource, so the crate does not have it.
types = {
    "Rollout": {"apiVersion": "text", "kind": "text", "metadata": "ObjectMeta", "spec": "RolloutSpec", "status": "any"},
    "RolloutSpec": {
        "analysis": "any", "minReadySeconds": "int32", "paused": "bool", "progressDeadlineAbort": "bool",
        "progressDeadlineSeconds": "int32", "replicas": "int32", "restartAt": "text", "revisionHistoryLimit": "int32",
        "rollbackWindow": "any", "selector": "LabelSelector", "strategy": "any", "template": "PodTemplateSpec",
        "workloadRef": "any",
    },
}


def type_of(release: pathlib.Path, rust: str, seen: dict[str, str]) -> str:
    if inner := re.fullmatch(r"(?:Option|std::boxed::Box)<(.*)>", rust):
        return type_of(release, inner[1], seen)
    if inner := re.fullmatch(r"std::vec::Vec<(.*)>", rust):
        return f"[{type_of(release, inner[1], seen)}]"
    if inner := re.fullmatch(r"std::collections::BTreeMap<std::string::String, (.*)>", rust):
        return f"{{{type_of(release, inner[1], seen)}}}"
    *module, name = rust.split("::")
    if name not in SCALARS:
        add(release, "/".join(module[1:]), name, seen)
    return SCALARS.get(name, name)


def add(release: pathlib.Path, module: str, name: str, seen: dict[str, str]) -> None:
    if name in seen:
        assert seen[name] == module, f"two types are called {name}"
        return
    seen[name] = module
    (source,) = (text for path in (release / module).glob("*.rs") if path.stem.replace("_", "") == name.lower()
                 for text in [path.read_text()])
    rust_types = dict(re.findall(r"^    pub (\w+): (.*),$", source, re.MULTILINE))
    fields = types.setdefault(name, {})
    for key, field in re.findall(r'"([\w$-]+)" => Field::Key_(\w+),', source):
        if key == "status":
            fields[key] = "any"
        else:
            fields[key] = type_of(release, rust_types.get(field, "String"), seen)


metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1", "--no-default-features"]))
crate = next(package for package in metadata["packages"] if package["name"] == "k8s-openapi")
releases = sorted(pathlib.Path(crate["manifest_path"]).parent.glob("src/v1_*"))
for release in releases:
    seen: dict[str, str] = {}
    for group, names in KINDS.items():
        for name in names.split():
            add(release, f"api/{group}", name, seen)

first, last = (release.name[1:].replace("_", ".") for release in (releases[0], releases[-1]))
lines = [f"# Kubernetes {first} to {last}. Written by scripts/generate_schema.py; do not edit."]
for name, fields in sorted(types.items()):
    lines.append(" ".join([name, *(f"{key}:{kind}" for key, kind in sorted(fields.items()))]))
pathlib.Path("src/input/manifest/schema.txt").write_text("\n".join(lines) + "\n")
