//! Capacity, groups, cost and what-ifs that add.
//!
//! In the snapshot, checkout has 2 pods of 1 core in the NodePool apps, which may have three m5.xlarge. storefront has one pod
//! of 3 cores in the group web, which may have four.

use serde_json::{Value, json};

use crate::server::{Ran, Server, podberth, run_with_input};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/changes/snapshot");

/// `more` are added to the snapshot.
fn ask(words: &str, more: &[Value]) -> Ran {
    let mut command = podberth(&[]);
    command.args(words.split(' ')).args(["--cluster", "prod", "--from", SNAPSHOT]);
    command.args(if more.is_empty() { &[][..] } else { &["--from", "-"] });
    run_with_input(&mut command, more.iter().map(|it| format!("{it}\n")).collect::<String>().as_bytes())
}

fn prices(hourly_by_type: &[(&str, &str)]) -> Value {
    let product = |(name, hourly): &(&str, &str)| {
        let terms = json!({"OnDemand": {"a": {"priceDimensions": {"a": {"pricePerUnit": {"USD": hourly}}}}}});
        json!({"product": {"attributes": {"instanceType": name}}, "publicationDate": "2026-12-01T00:00:00Z", "terms": terms})
    };
    json!({"PriceList": Vec::from_iter(hourly_by_type.iter().map(|it| product(it).to_string()))})
}

#[test]
fn capacity_names_what_ends_it_and_explain_agrees_on_either_side() {
    for (name, now, most, end) in [("checkout", 3, 9, "limits cpu to 12"), ("storefront", 1, 4, "max size of 4")] {
        let answer = ask(&format!("capacity {name} -o json"), &[]).exits(0).json();
        let capacity = &answer["capacities"][0];
        assert_eq!([&capacity["mostReplicasNow"], &capacity["mostReplicas"]], [now, most], "{capacity}");
        assert!(capacity.get("cost").is_none());
        ask(&format!("capacity {name}"), &[]).says(end);
        ask(&format!("explain {name} --replicas {most}"), &[]).exits(0);
        ask(&format!("explain {name} --replicas {}", most + 1), &[]).exits(1).says(end);
    }
}

#[test]
fn a_vcpu_quota_stops_the_launch_that_would_pass_it() {
    // The cluster's nodes have 14 vCPUs, and each new one has 4.
    for (limit, storefronts, checkouts) in [(17, 1, 3), (18, 2, 6), (22, 3, 9)] {
        let of = |code, limit| json!({"ServiceCode": "ec2", "QuotaCode": code, "Value": limit});
        // The pool would otherwise go on with spot.
        let quota = [json!({"Quotas": [of("L-1216C47A", limit), of("L-34B43A08", 0)]})];
        let most =
            |name| ask(&format!("capacity {name} -o json"), &quota).json()["capacities"][0]["mostReplicas"].take();
        assert_eq!([most("storefront"), most("checkout")], [storefronts, checkouts], "at {limit}");
        ask("explain storefront --replicas 4", &quota).exits(1).says("L-1216C47A");
    }
}

#[test]
fn a_full_subnet_ends_a_pool() {
    let subnet = |free| {
        let one = |zone, free| json!({"SubnetId": format!("subnet-{zone}"), "AvailabilityZone": format!("eu-west-1{zone}"), "AvailableIpAddressCount": free});
        [json!({"Subnets": [one("a", free), one("b", 0)]})]
    };
    ask("capacity checkout", &subnet(1)).says("UP TO 6").says("subnet-a");
    ask("capacity checkout", &subnet(200)).says("UP TO 9");
}

#[test]
fn a_scale_up_a_fix_and_a_what_if_show_their_cost_if_every_price_is_known() {
    let both = [prices(&[("m5.xlarge", "0.2"), ("m6g.xlarge", "0.1")])];
    let cost = |words: &str, pointer: &str, prices: &[Value]| {
        ask(&format!("{words} -o json"), prices).json().pointer(pointer).map(|it| it["monthly"].clone())
    };
    assert_eq!(cost("explain storefront --replicas 3", "/placements/0/cost", &both), Some(json!(292.0)));
    assert_eq!(cost("explain storefront --replicas 5", "/placements/0/fixes/0/cost", &both), Some(json!(146.0)));
    assert_eq!(cost("what-if --architecture web=arm64", "/impacts/0/cost", &both), Some(json!(-73.0)));
    assert_eq!(cost("what-if --architecture web=arm64", "/impacts/0/cost", &[prices(&[("m5.xlarge", "0.2")])]), None);
    ask("capacity storefront", &both).says("438").says("2026-12-01");
}

#[test]
fn a_new_group_takes_in_the_pods_that_it_suits() {
    let replace = |settings: &str| ask(&format!("what-if --remove-group web --add-group new={settings}"), &[]);
    replace("m5.xlarge,label=lane=web").exits(0).says("1 node (m5.xlarge) in new");
    for unfit in ["m5.large,label=lane=web", "m5.xlarge", "m5.xlarge,label=lane=web,taint=a=b:NoSchedule"] {
        replace(unfit).exits(1).says("stranded");
    }
    replace("m9.huge").exits(2).complains("m9.huge");
    replace("m5.xlarge,size=3,max=2").exits(2).complains("at most 2");
    ask("what-if --add-group web=m5.xlarge", &[]).exits(2).complains("web");
}

#[test]
fn a_group_is_shown_with_its_tenants_and_what_the_autoscaler_lacks() {
    ask("groups web", &[])
        .exits(0)
        .says("1 (0 to 4)")
        .says("default/storefront")
        .says("not know of the label lane=web");
    ask("groups wbe", &[]).exits(2).complains("web");
}

#[test]
fn a_server_gives_the_same_answers_as_files() {
    let server = Server::start();
    server.ingest_files(SNAPSHOT, "prod");
    for (words, pointer) in [("capacity checkout", "/capacities/0/limits"), ("groups", "/groups/0/summary")] {
        let words = format!("{words} -o json --max-age 36500d");
        let served = server.run(&Vec::from_iter(words.split(' '))).exits(0).json();
        assert_eq!(served.pointer(pointer).unwrap(), ask(&words, &[]).json().pointer(pointer).unwrap());
    }
}
