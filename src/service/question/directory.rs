//! The names that a question in plain words could mention, as far as its caller may know of them.

use crate::{
    advice,
    input::sentence::{Directory, Known, Sort},
    model::{Kind, ZONE_LABEL},
    service::{error::Error, fleet::Fleet},
};

pub fn directory(fleet: &mut Fleet) -> Result<Directory, Error> {
    let (mut all, caller) = (Directory::new(), fleet.caller.clone());
    let is_shown = |namespace: &str| caller.namespaces().is_none_or(|own| own.has(namespace));
    let asked = fleet.ask_each(|cluster| {
        for id in advice::top_level(cluster).into_keys().filter(|id| is_shown(&id.namespace)) {
            // A ReplicaSet that has outlived its Deployment would hide that one's pods from the reader.
            if id.kind != Kind::ReplicaSet || cluster.pods_of(&id).next().is_some() {
                all.extend([Known::new(Sort::Namespace, &id.namespace), Known::workload(&id)]);
            }
        }
        let namespaces = cluster.objects.namespaces.keys().filter(|name| is_shown(name));
        all.extend(namespaces.map(|name| Known::new(Sort::Namespace, name)));
        for group in cluster.groups.iter().filter(|group| !group.id.name.is_empty()) {
            all.insert(Known::new(Sort::Group, &group.id.name));
            all.extend(group.scaling().into_iter().flat_map(|asg| &asg.zones).map(|it| Known::new(Sort::Zone, it)));
        }
        for node in cluster.existing().iter().map(|id| cluster.nodes.get(id)) {
            all.insert(Known::new(Sort::Node, &node.name));
            all.extend(node.label(ZONE_LABEL).map(|zone| Known::new(Sort::Zone, zone)));
        }
        Ok(())
    });
    match asked {
        Ok(_) | Err(Error::NoClusters) => Ok(all),
        Err(error) => Err(error),
    }
}
