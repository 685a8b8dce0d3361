//! The values that a label of a future node may have. Every selector operator is one of these sets, and so is the
//! intersection of any two.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    primitives::Str,
    selector::{Operator, Requirement},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueSet {
    /// In order. With none, the label must be absent.
    Only(Arc<[Str]>),
    /// With a bound, only whole numbers within it.
    AllBut { excluded: Arc<[Str]>, least: Option<i64>, most: Option<i64> },
}

impl ValueSet {
    pub fn any() -> Self {
        Self::between(None, None)
    }

    pub fn of(values: impl IntoIterator<Item = impl Into<Str>>) -> Self {
        Self::Only(sorted(values.into_iter().map(Into::into)))
    }

    pub fn absent() -> Self {
        Self::Only(Arc::default())
    }

    fn between(least: Option<i64>, most: Option<i64>) -> Self {
        Self::AllBut { excluded: Arc::default(), least, most }
    }

    pub fn contains(&self, value: &str) -> bool {
        match self {
            Self::Only(values) => values.iter().any(|own| own == value),
            Self::AllBut { excluded, least, most } => {
                is_within(value, *least, *most) && excluded.iter().all(|own| own != value)
            }
        }
    }

    /// Karpenter goes by the operator that would state the set: `NotIn` and `DoesNotExist` allow a node without the label.
    pub fn allows_absence(&self) -> bool {
        match self {
            Self::Only(values) => values.is_empty(),
            Self::AllBut { excluded, .. } => !excluded.is_empty(),
        }
    }

    /// The values that it names, whether to allow or to exclude them.
    pub fn named(&self) -> &[Str] {
        match self {
            Self::Only(values) | Self::AllBut { excluded: values, .. } => values,
        }
    }

    /// Its value, if it has only one.
    pub fn single(&self) -> Option<&Str> {
        match self {
            Self::Only(values) if values.len() == 1 => values.first(),
            _ => None,
        }
    }

    /// Some value of the set, as Karpenter gives a custom label that no pod has narrowed to one.
    pub fn example(&self) -> Option<Str> {
        match self {
            Self::Only(values) => values.first().cloned(),
            Self::AllBut { excluded, least, .. } => {
                let numbers = (least.unwrap_or(0)..=i64::MAX).take(excluded.len() + 1);
                numbers.map(|number| Str::from(number.to_string())).find(|value| self.contains(value))
            }
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(values), set) | (set, Self::Only(values)) => {
                if values.iter().all(|value| set.contains(value)) {
                    return Self::Only(values.clone());
                }
                Self::Only(values.iter().filter(|value| set.contains(value)).cloned().collect())
            }
            (Self::AllBut { excluded, least, most }, Self::AllBut { excluded: more, least: above, most: below }) => {
                let (least, most) = (*least.max(above), most.iter().chain(below).min().copied());
                if least.zip(most).is_some_and(|(least, most)| least > most) {
                    return Self::absent();
                }
                let excluded = excluded.iter().chain(more.iter()).filter(|value| is_within(value, least, most));
                Self::AllBut { excluded: sorted(excluded.cloned()), least, most }
            }
        }
    }

    /// Whether one node can meet both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let shares_a_value = match (self, other) {
            (Self::Only(values), set) | (set, Self::Only(values)) => values.iter().any(|value| set.contains(value)),
            _ => self.intersection(other) != Self::absent(),
        };
        shares_a_value || self.allows_absence() && other.allows_absence()
    }
}

fn sorted(values: impl Iterator<Item = Str>) -> Arc<[Str]> {
    let mut values: Vec<Str> = values.collect();
    values.sort();
    values.dedup();
    values.into()
}

fn is_within(value: &str, least: Option<i64>, most: Option<i64>) -> bool {
    let range = least.unwrap_or(i64::MIN)..=most.unwrap_or(i64::MAX);
    (least, most) == (None, None) || value.parse().is_ok_and(|number| range.contains(&number))
}

impl From<&Requirement> for ValueSet {
    fn from(requirement: &Requirement) -> Self {
        let values = requirement.values.iter().cloned();
        let bound = requirement.values.first().and_then(|value| value.parse::<i64>().ok());
        match (&requirement.operator, bound) {
            (Operator::In, _) => Self::of(values),
            (Operator::NotIn, _) => Self::AllBut { excluded: sorted(values), least: None, most: None },
            (Operator::Exists, _) => Self::any(),
            (Operator::Gt, Some(bound)) => Self::between(Some(bound.saturating_add(1)), None),
            (Operator::Gte, Some(bound)) => Self::between(Some(bound), None),
            (Operator::Lt, Some(bound)) => Self::between(None, Some(bound.saturating_sub(1))),
            (Operator::Lte, Some(bound)) => Self::between(None, Some(bound)),
            _ => Self::absent(),
        }
    }
}

/// A set for each label that something is said of. Copies share their memory until one is narrowed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requirements(Arc<BTreeMap<Str, ValueSet>>);

impl Requirements {
    pub fn get(&self, key: &str) -> Option<&ValueSet> {
        self.0.get(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Str, &ValueSet)> {
        self.0.iter()
    }

    /// Narrows the key's set.
    pub fn add(&mut self, key: impl Into<Str>, set: &ValueSet) {
        let key = key.into();
        let own = self.0.get(&key);
        let narrowed = own.map_or_else(|| set.clone(), |own| own.intersection(set));
        if own != Some(&narrowed) {
            Arc::make_mut(&mut self.0).insert(key, narrowed);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(key, set)| self.add(key.clone(), set));
    }

    /// Whether the sets overlap for each key that both have.
    pub fn overlap(&self, other: &Self) -> bool {
        other.iter().all(|(key, set)| self.get(key).is_none_or(|own| own.overlaps(set)))
    }

    /// Whether a node like this can meet what is `wanted`. It has a label that is not stated here only if `is_open`.
    pub fn can_meet(&self, wanted: &Self, is_open: impl Fn(&str) -> bool) -> bool {
        wanted.iter().all(|(key, set)| match self.get(key) {
            Some(own) => own.overlaps(set),
            None => set.allows_absence() || is_open(key),
        })
    }
}

impl<Key: Into<Str>> FromIterator<(Key, ValueSet)> for Requirements {
    fn from_iter<I: IntoIterator<Item = (Key, ValueSet)>>(sets: I) -> Self {
        let mut requirements = Self::default();
        sets.into_iter().for_each(|(key, set)| requirements.add(key, &set));
        requirements
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUES: [&str; 6] = ["1", "2", "3", "4", "a", "b"];

    fn requirements() -> Vec<Requirement> {
        let of = |operator, values: &[&str]| Requirement {
            key: "k".into(),
            operator,
            values: values.iter().map(|value| Str::from(*value)).collect(),
        };
        let lists =
            [Operator::In, Operator::NotIn].map(|it| [&["2"][..], &["a", "3", "1"]].map(|list| of(it.clone(), list)));
        let bounds = [Operator::Gt, Operator::Gte, Operator::Lt, Operator::Lte]
            .map(|it| ["2", "3"].map(|bound| of(it.clone(), &[bound])));
        let rest = [of(Operator::Exists, &[]), of(Operator::DoesNotExist, &[])];
        lists.into_iter().chain(bounds).flatten().chain(rest).collect()
    }

    #[test]
    fn an_intersection_holds_the_values_that_both_requirements_accept() {
        for one in requirements() {
            assert_eq!(ValueSet::from(&one).allows_absence(), one.accepts(None), "{one}");
            for other in requirements() {
                let (left, right) = (ValueSet::from(&one), ValueSet::from(&other));
                let both = left.intersection(&right);
                assert_eq!(both, right.intersection(&left), "{one} and {other}");
                for value in VALUES {
                    let is_accepted = one.accepts(Some(value)) && other.accepts(Some(value));
                    assert_eq!(both.contains(value), is_accepted, "{value} in {one} and {other}");
                    assert!(!is_accepted || left.overlaps(&right), "{one} and {other}");
                }
                assert!(both.example().is_none_or(|value| both.contains(&value)), "{one} and {other}");
            }
        }
    }
}
