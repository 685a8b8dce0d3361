//! The AWS CLI's objects into the inventory.

mod auto_scaling;
mod eks;
mod instances;
mod launch;

pub(in crate::input) use auto_scaling::*;
pub(in crate::input) use eks::*;
pub(in crate::input) use instances::*;
pub(in crate::input) use launch::*;

use super::*;

pub(super) fn in_inventory(file: impl FnOnce(&mut Inventory) + Send + 'static) -> Decoded {
    Ok(Box::new(|snapshot| file(Arc::make_mut(&mut snapshot.objects.aws))))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Tag {
    key: Str,
    value: Str,
}

fn tags(list: Vec<Tag>) -> Labels {
    list.into_iter().map(|tag| (tag.key, tag.value)).collect()
}
