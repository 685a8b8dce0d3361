//! `podberth check`, with the real helm, kubectl and git. The plans were made by OpenTofu: see `scripts/record-plans`.

use std::{env, fs, path::Path, process::Command};

use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Ran, Server, binary, podberth, run};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/changes");

/// A folder of the user's.
struct Repository(TempDir);

impl Repository {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    fn ask(&self, words: &str) -> Ran {
        let mut command = podberth(&[]);
        command.args(words.split(' ')).args(["--cluster", "prod", "--from", &format!("{FIXTURES}/snapshot")]);
        run(command.current_dir(&self.0))
    }

    /// Applies the diff, after which the change must pass.
    fn mend(&self, arguments: &str) {
        let diff = self.ask(&format!("check {arguments} -o diff")).exits(1);
        fs::write(self.0.path().join("fix.diff"), &diff.stdout).unwrap();
        self.git("apply fix.diff");
        self.ask(&format!("check {arguments}")).exits(0);
    }

    fn git(&self, words: &str) {
        run(Command::new("git").args(words.split(' ')).current_dir(&self.0)).exits(0);
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// Each as its code without `change-`, and its subject's name.
fn findings(answer: &Value) -> String {
    let told = |it: &Value| {
        format!(
            "{} {}",
            it["code"].as_str().unwrap().trim_start_matches("change-"),
            it["subject"]["name"].as_str().unwrap()
        )
    };
    answer["findings"].as_array().into_iter().flatten().map(told).collect::<Vec<_>>().join(", ")
}

fn deployment(name: &str, replicas: usize, cpu: &str, lane: &str) -> String {
    let namespace = if name == "checkout" { "shop" } else { "default" };
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}, namespace: {namespace}}}\nspec:\n  replicas: {replicas}\n  \
         selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    metadata: {{labels: {{app: {name}}}}}\n    spec:\n      \
         nodeSelector:\n        lane: {lane}  # agreed\n      containers:\n        - name: main\n          image: example/app:1\n          \
         resources: {{requests: {{cpu: {cpu}}}}}\n"
    )
}

fn pool(name: &str, lane: &str, instance_type: &str, cpu: usize) -> String {
    format!(
        "{{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: {name}}}, spec: {{limits: {{cpu: {cpu}}}, template: {{metadata: \
         {{labels: {{lane: {lane}}}}}, spec: {{nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}, \
         requirements: [{{key: node.kubernetes.io/instance-type, operator: In, values: [{instance_type}]}}]}}}}}}}}\n"
    )
}

fn hpa(min: usize, max: usize) -> String {
    format!(
        "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: a, namespace: shop}}, spec: {{minReplicas: {min}, \
         maxReplicas: {max}, scaleTargetRef: {{kind: Deployment, name: checkout}}}}}}\n"
    )
}

fn eksctl(groups: &str) -> String {
    format!(
        "{{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {{name: prod, region: eu-west-1}}, managedNodeGroups: [{groups}]}}\n"
    )
}

fn resource(kind: &str, spec: &str) -> String {
    let group = if kind == "Prometheus" { "monitoring.coreos.com" } else { "example.com" };
    format!("apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}\n")
}

#[test]
fn only_what_gets_worse_is_found() {
    let quota = |cpu| {
        format!(
            "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: shop}}, spec: {{hard: {{requests.cpu: {cpu}}}}}}}\n"
        )
    };
    let web = |instance_type| {
        format!("{{name: web, instanceType: {instance_type}, labels: {{lane: web}}, minSize: 0, maxSize: 4}}")
    };
    let daemons =
        |cpu, lane| deployment("agent", 1, cpu, lane).replace("Deployment", "DaemonSet").replace("  replicas: 1\n", "");
    let critical = |text: String| text + "      priorityClassName: system-node-critical\n";
    let template = "{template: {spec: {containers: [{name: a, image: a}], nodeSelector: {lane: nowhere}}}}";
    let cases = [
        (vec![deployment("new", 1, "1", "apps")], ""),
        (vec![deployment("new", 1, "1", "arm")], "blocks-workload new"),
        (vec![deployment("new", 1, "1", "arm"), pool("arm", "arm", "m5.large", 8)], ""),
        (vec![deployment("one", 2, "3", "apps"), deployment("two", 1, "3", "apps")], "blocks-workload two"),
        (vec![deployment("stuck", 1, "1", "nowhere")], ""),
        (vec![deployment("stuck", 2, "1", "nowhere")], "blocks-workload stuck"),
        (vec![hpa(2, 9)], ""),
        (vec![hpa(2, 10)], "limits-scaling checkout"),
        (vec![hpa(10, 10)], "blocks-workload checkout"),
        (vec![hpa(10, 10), pool("apps", "apps", "m5.xlarge", 16)], ""),
        (vec![pool("apps", "shop", "m5.xlarge", 12)], "strands-workload checkout"),
        (vec![pool("apps", "shop", "m5.xlarge", 12), deployment("checkout", 2, "1", "shop")], ""),
        (
            vec![pool("apps", "shop", "m5.xlarge", 12), deployment("checkout", 2, "1", "apps")],
            "blocks-workload checkout",
        ),
        (vec![pool("apps", "apps", "m5.large", 12)], ""),
        (vec![pool("apps", "apps", "m5.large", 2)], "strands-workload checkout"),
        (
            vec![pool("apps", "apps", "m5.xlarge", 12).replace("name: default", "name: typo")],
            "strands-workload checkout",
        ),
        (vec![pool("apps", "apps", "m5.xlarge", 2)], "limits-scaling apps"),
        (
            vec![hpa(2, 10).replace("minReplicas", "\"minReplicas\"").replace("{apiVersion:", "{\"apiVersion\":")],
            "limits-scaling checkout",
        ),
        (vec![daemons("900m", "web")], ""),
        (vec![daemons("1", "web")], "blocks-workload agent, limits-scaling storefront"),
        (vec![pool("apps", "apps", "m7i.xlarge", 12)], "not-judged apps"),
        (vec![deployment("new", 1, "3500m", "apps")], ""),
        (vec![deployment("new", 1, "3500m", "apps"), daemons("900m", "apps")], "blocks-workload new"),
        (vec![critical(daemons("1500m", "web"))], "strands-workload storefront, disrupts agent"),
        (vec!["{kind: Deployment, replicaCount: 2}\n".into(), "format_version: 2\n".into(), hpa(2, 9)], ""),
        (vec![quota(1)], "blocks-restart checkout"),
        (vec![quota(2)], "limits-scaling checkout"),
        (vec![quota(3)], ""),
        (vec![eksctl(&web("m5.xlarge"))], ""),
        (vec![eksctl(&web("m5.large"))], "strands-workload storefront"),
        (
            vec![eksctl("{name: arm, instanceType: m5.large, labels: {lane: arm}}"), deployment("new", 1, "1", "arm")],
            "",
        ),
        (vec![resource("Prometheus", "{nodeSelector: {lane: apps}, resources: {requests: {cpu: 3}}, shards: 2}")], ""),
        (
            vec![resource("Prometheus", "{nodeSelector: {lane: apps}, resources: {requests: {cpu: 3}}, shards: 3}")],
            "blocks-workload prometheus-a",
        ),
        (vec![resource("Renderer", template)], "blocks-workload a"),
        (vec![resource("Database", "{instances: 3}")], "not-judged a"),
        (vec!["{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}".into()], ""),
    ];
    let faults = cases.into_iter().filter_map(|(documents, wanted)| {
        let ran =
            Repository::with(&[("a.yaml", &documents.join("---\n"))]).ask("check -f a.yaml --fail-on warning -o json");
        let is_right = ran.status == i32::from(!wanted.is_empty()) && findings(&ran.json()) == wanted;
        (!is_right).then(|| format!("{documents:?} should give {wanted:?}: {}{}", ran.stdout, ran.stderr))
    });
    assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn each_plan_is_judged_alike_from_files_and_by_a_server() {
    let server = Server::start();
    server.ingest_files(&format!("{FIXTURES}/snapshot"), "prod");
    let cases = [
        ("smaller-type", "strands-workload storefront", "module.group[\"web\"].aws_launch_template.this.instance_type"),
        ("larger-type", "", ""),
        ("destroyed", "strands-workload reports", "module.group[\"batch\"].aws_eks_node_group.this"),
        ("renamed", "", ""),
        ("relabelled", "blocks-restart storefront", "aws_eks_node_group.this: labels"),
        ("user-data", "strands-workload runner", "aws_launch_template.ci.user_data"),
        ("untagged", "limits-scaling runner", "aws_autoscaling_group.ci: tag"),
        ("profile", "strands-workload mailer", "aws_eks_fargate_profile.jobs: selector"),
        ("late-label", "not-judged web", ""),
        ("password", "", ""),
    ];
    for (name, wanted, field) in cases {
        let plan = format!("{FIXTURES}/plans/{name}.json");
        let local = Repository::with(&[]).ask(&format!("check -f {plan} -o json")).json();
        let served = server.run(&["check", "-f", &plan, "--max-age", "5000w", "-o", "json"]).json();
        assert_eq!((findings(&local), findings(&served)), (wanted.into(), wanted.into()), "{name}: {local:#}");
        assert!(local["findings"][0]["field"].as_str().unwrap_or_default().contains(field), "{name}: {local:#}");
    }
}

#[test]
fn a_plan_that_cannot_work_or_is_not_read_is_no_pass() {
    let plan = fs::read_to_string(format!("{FIXTURES}/plans/larger-type.json")).unwrap();
    let with_chart = plan.replace(
        "\"resource_changes\":[",
        r#""resource_changes":[{"address":"helm_release.a","type":"helm_release","change":{"actions":["update"]}},"#,
    );
    let mut for_arm: Value = serde_json::from_str(&plan).unwrap();
    for resource in for_arm["resource_changes"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|it| it["address"].to_string().contains("batch"))
    {
        resource["change"]["after"]["ami_type"] = "AL2023_ARM_64_STANDARD".into();
    }
    for (plan, words) in [(with_chart, "helm_release.a"), (for_arm.to_string(), "no node would boot")] {
        let answer = Repository::with(&[("plan.json", &plan)]).ask("check -f plan.json -o json").exits(1).json();
        assert!(answer["findings"][0]["message"].as_str().unwrap().contains(words), "{answer:#}");
    }
}

#[test]
fn a_diff_mends_manifests_resources_and_kustomize_folders_and_keeps_the_rest() {
    let manifest = format!("# Ours.\n{}", deployment("new", 1, "1", "Apps")).replace('\n', "\r\n");
    let prometheus = resource("Prometheus", "\n  nodeSelector: {lane: appps}");
    let repository = Repository::with(&[
        ("deploy/app.yaml", &manifest),
        ("deploy/monitoring/prometheus.yaml", &prometheus),
        ("deploy/more/kustomization.yaml", "resources: [other.yaml]\n"),
        ("deploy/more/other.yaml", &deployment("other", 1, "1", "APPS")),
    ]);
    let sarif = repository.ask("check -f deploy -o sarif").exits(1).json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"deploy/app.yaml".into(), &2.into())
    );
    repository.mend("-f deploy");
    assert_eq!(repository.read("deploy/app.yaml"), manifest.replace("Apps", "apps"));
    assert_eq!(repository.read("deploy/monitoring/prometheus.yaml"), prometheus.replace("appps", "apps"));
}

#[test]
fn a_diff_keeps_a_workload_in_the_lane_where_it_runs() {
    let repository = Repository::with(&[("a.yaml", &deployment("checkout", 2, "1", "zzz"))]);
    repository.mend("-f a.yaml");
    assert_eq!(repository.read("a.yaml"), deployment("checkout", 2, "1", "apps"));
}

#[test]
fn a_kustomize_folder_gets_no_diff_that_its_own_patches_would_undo() {
    let undoing = "resources: [a.yaml, ../base]\npatches:\n- target: {name: new}\n  patch: '- {op: add, path: /spec/template/spec/nodeSelector/lane, value: Apps}'\n";
    let with = |kustomization| {
        Repository::with(&[
            ("base/kustomization.yaml", "configMapGenerator: [{name: a}]"),
            ("prod/kustomization.yaml", kustomization),
            ("prod/a.yaml", &deployment("new", 1, "1", "Apps")),
        ])
    };
    with("resources: [a.yaml, ../base]").mend("-f prod");
    assert_eq!(
        with(undoing).ask("check -f prod -o diff").exits(1).complains("sets the field in another way").stdout,
        ""
    );
}

#[test]
fn a_diff_to_a_file_above_says_where_to_apply_it() {
    let repository = Repository::with(&[("a.yaml", &deployment("new", 1, "1", "Apps")), ("below/.keep", "")]);
    let mut command = podberth(&["check", "-f", "../a.yaml", "-o", "diff", "--from", &format!("{FIXTURES}/snapshot")]);
    let ran = run(command.current_dir(repository.0.path().join("below"))).exits(1).complains("apply the diff in");
    assert!(ran.stdout.starts_with("--- a/a.yaml\n"), "{ran:?}");
}

#[test]
fn explain_names_the_charts_key_too() {
    let repository = chart(
        &deployment("stuck", 1, "1", "{{ .Values.worker.nodeSelector.lane }}"),
        "worker: {nodeSelector: {lane: nowhere}}",
    );
    let answer = repository.ask("explain deploy/stuck --chart chart --values values.yaml -o json").exits(1).stdout;
    assert!(answer.contains("In values.yaml, set worker.nodeSelector."), "{answer}");
}

fn chart(template: &str, values: &str) -> Repository {
    Repository::with(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: new, version: 1.0.0}"),
        ("chart/values.yaml", "nodeSelector: {}\nworker:\n  nodeSelector: {lane: Apps}\n"),
        ("chart/templates/app.yaml", template),
        ("values.yaml", values),
    ])
}

#[test]
fn a_charts_diff_goes_to_the_key_that_reaches_the_field() {
    const CHART: &str = "--chart chart --values values.yaml";
    let template = deployment("new", 1, "1", "{{ .Values.worker.nodeSelector.lane }}");
    let repository = chart(&template, "# Ours.\nworker:\n    level: 1  # keep\n");
    for question in ["check", "place"] {
        let answer = repository.ask(&format!("{question} {CHART} -o json")).exits(1).stdout;
        assert!(answer.contains("In values.yaml, set worker.nodeSelector."), "{answer}");
    }
    repository.mend(CHART);
    assert_eq!(
        repository.read("values.yaml"),
        "# Ours.\nworker:\n    level: 1  # keep\n    nodeSelector:\n        lane: apps\n"
    );

    let misplaced = chart(&template, "# Ours.\nnodeSelector:\n  lane: apps\n");
    misplaced.mend(CHART);
    assert_eq!(misplaced.read("values.yaml"), "# Ours.\nworker:\n  nodeSelector:\n    lane: apps\n");

    let fixed = chart(&deployment("new", 1, "1", "Apps"), "").ask(&format!("check {CHART} -o diff")).exits(1);
    assert_eq!(fixed.complains("No key of the chart's values reaches nodeSelector of new").stdout, "");
}

#[test]
fn a_kind_of_the_users_own_is_judged_once_it_is_described() {
    let repository = Repository::with(&[
        ("a.yaml", &resource("Database", "{instances: 3, nodeSelector: {lane: apps}}")),
        (
            "kinds.yaml",
            "[{group: example.com, kinds: [Database], pods: [{at: spec, name: '{name}-db', replicas: [instances], requests: {cpu: '3'}}]}]",
        ),
    ]);
    assert_eq!(findings(&repository.ask("check -f a.yaml --kinds kinds.yaml -o json").json()), "blocks-workload a-db");
}

#[test]
fn what_is_broken_is_named_with_exit_status_2() {
    let plan = fs::read_to_string(format!("{FIXTURES}/plans/renamed.json")).unwrap();
    let files = [
        ("cut.json", &plan[..plan.len() / 2], "cut.json:1"),
        ("failed.json", &plan.replace("\"errored\":false", "\"errored\":true"), "failed.json:1: the plan failed"),
        (
            "state.json",
            r#"{"format_version": "1.0", "terraform_version": "1.11.5", "values": {}}"#,
            "state.json:1: this is a state",
        ),
        (
            "hpa.yaml",
            &hpa(1, 2).replace("maxReplicas: 2", "maxReplicas: hunter2"),
            "hpa.yaml:1: spec.maxReplicas: expected",
        ),
        ("pool.yaml", &pool("a", "a", "a", 1).replace("cpu: 1", "cpu: many"), "pool.yaml:1: spec.limits"),
        ("empty.yaml", "", "empty.yaml: there is nothing to check"),
        ("plan.out", "PK\u{3}\u{4}\0\0", "plan.out"),
    ];
    for (name, text, words) in files {
        let ran = Repository::with(&[(name, text)]).ask(&format!("check -f {name}")).exits(2).complains(words);
        assert!(!ran.stderr.contains("hunter2"));
    }
    chart("{{ .Values.a.b }}", "")
        .ask("check --chart chart")
        .exits(2)
        .complains("chart: helm failed")
        .complains("templates/app.yaml");
    chart("", "").ask("check --chart absent").exits(2).complains("absent: No such file");
    chart("", "").ask("check -f chart").exits(2).complains("give it with --chart");
}

#[test]
fn the_actions_script_writes_the_comment_the_marks_and_the_diff() {
    let repository = Repository::with(&[("my app.yaml", &deployment("new", 1, "1", "Apps"))]);
    let path = format!("{}:{}", binary().parent().unwrap().display(), env::var("PATH").unwrap());
    let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/check-pull-request"));
    script.arg("out").current_dir(&repository.0).env_clear().env("PATH", path).env("GITHUB_STEP_SUMMARY", "summary.md");
    script.env("CHECK_FILES", "my app.yaml\n").env("CHECK_FROM", format!("{FIXTURES}/snapshot"));
    repository.git("init -q");
    run(&mut script).exits(1);
    assert!(repository.read("summary.md").contains("The diff is left out"));
    assert_eq!(repository.read("out/check.diff"), "");

    repository.git("add *.yaml");
    repository.git("-c user.name=a -c user.email=a@example.com commit -qm a");
    run(&mut script).exits(1);
    let summary = repository.read("summary.md");
    assert!(summary.starts_with("### HARMFUL") && summary.contains("```diff\n--- a/my app.yaml"), "{summary}");
    assert!(repository.read("out/check.sarif").contains("my%20app.yaml"));
}
