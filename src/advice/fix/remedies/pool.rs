//! A NodePool none of whose nodes would be the right machine.

use super::{context::Context, cost};
use crate::{
    engine::scale_up::karpenter,
    model::{Cause, EPHEMERAL_STORAGE, Edit, GroupEdit, GrowthGate, View},
};

pub(super) fn other_machines(context: &mut Context) {
    let Some((group, pod)) = context.group.filter(|group| group.is_editable()).zip(context.pod) else { return };
    let Some(pool) = group.pool().filter(|_| context.blocker.view != View::Present) else { return };
    match &context.blocker.cause {
        Cause::Resource(shortfall) if shortfall.resource == EPHEMERAL_STORAGE => {
            let class = context.cluster.objects.scalers.node_class(pool);
            if class.is_some_and(|it| !it.uses_instance_store && !it.is_windows()) && !pool.is_auto_mode() {
                context.offer(cost::MORE_MACHINES, &pool.node_class.id(), [Edit::UseInstanceStore]);
            }
        }
        Cause::Label(mismatch) if !karpenter::is_type_key(pool, &mismatch.requirement.key) => return,
        Cause::Label(_) | Cause::Resource(_) | Cause::Growth(GrowthGate::NoInstanceType) => {}
        _ => return,
    }
    let Some(widening) = karpenter::widening(context.cluster, group, pod).filter(|it| it.is_by_lists()) else { return };
    let cost = if widening.exclusions.iter().all(|it| it.slip.is_some()) { cost::SPELLING } else { cost::ADJUSTMENT };
    let widened = widening
        .exclusions
        .into_iter()
        .map(|it| GroupEdit::WidenPool { key: it.requirement.key, values: Vec::from_iter(it.value) });
    context.offer(cost, &group.reference(), widened);
}
