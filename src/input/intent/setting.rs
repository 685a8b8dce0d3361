//! A setting's value into tolerations, selectors and affinity terms. One bad item does not hide the others.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    key::{Form, Key},
    outline::FIELDS,
    template::UNREAD,
};
use crate::{
    input::syntax::push_key,
    model::{Constraint, PreferredPodTerm, Setting, SettingKind, Str, words},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NUMBERS: [&str; 4] = ["weight", "maxSkew", "minDomains", "tolerationSeconds"];

pub fn read(key: &Key, value: &Value, path: String) -> Setting {
    let kind = match key.form {
        Form::Tolerations => SettingKind::Tolerations,
        Form::NodeSelector => SettingKind::NodeSelector,
        Form::NodeAffinity | Form::NodeTerms => SettingKind::NodeAffinity,
        Form::PodAffinity => SettingKind::PodAffinity,
        Form::PodAntiAffinity => SettingKind::PodAntiAffinity,
        Form::Spread => SettingKind::Spread,
        Form::Affinity | Form::Stray => SettingKind::AnyAffinity,
    };
    let mut reader = SettingReader(Setting {
        document: Default::default(),
        kind,
        file: Str::default(),
        path: path.clone(),
        layer: 0,
        adds: key.adds,
        constraints: Vec::new(),
        unread: Vec::new(),
        malformed: Vec::new(),
        unquoted: Vec::new(),
    });
    match key.form {
        _ if value == UNREAD => reader.0.unread.push(path),
        _ if value["enabled"] == false && key.form != Form::NodeSelector => {}
        Form::Stray => reader.fault(path, "belongs under nodeAffinity, podAffinity or podAntiAffinity"),
        Form::Affinity => reader.fault(path, NOT_A_MAP),
        Form::Tolerations => reader.each(path, value, Constraint::Toleration),
        Form::Spread => reader.each(path, value, Constraint::Spread),
        Form::NodeSelector => reader.labels(path, value),
        Form::NodeTerms if is_blank(value) => {}
        Form::NodeTerms => reader.one(path, &json!({"nodeSelectorTerms": value}), Constraint::RequiredNodes),
        Form::NodeAffinity | Form::PodAffinity | Form::PodAntiAffinity => reader.affinity(key.form, path, value),
    }
    reader.0
}

const NOT_A_MAP: &str = "must be a map, not a list: write its keys with no \"- \" before them";

struct SettingReader(Setting);

impl SettingReader {
    fn fault(&mut self, path: String, message: impl Into<String>) {
        self.0.malformed.push((path, message.into()));
    }

    fn labels(&mut self, path: String, value: &Value) {
        if value.is_array() {
            return self.fault(path, NOT_A_MAP);
        }
        // To Helm, null takes a key away.
        for (key, value) in value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            self.one(under(&path, key), value, |value| Constraint::NodeLabel { key: key.into(), value });
        }
    }

    fn affinity(&mut self, form: Form, path: String, value: &Value) {
        let Value::Object(fields) = value else {
            if !is_blank(value) {
                self.fault(path, NOT_A_MAP);
            }
            return;
        };
        if !fields.keys().any(|key| key.contains("During") || key == UNREAD || key == "nodeSelectorTerms") {
            // A chart's own short form, of which only those for nodes say enough.
            if form == Form::NodeAffinity {
                self.preset(path, value);
            }
            return;
        }
        let apart = form == Form::PodAntiAffinity;
        for (key, value) in
            fields.iter().filter(|(key, value)| !is_blank(value) || ![REQUIRED, PREFERRED].contains(&key.as_str()))
        {
            let inner = under(&path, key);
            match (key.as_str(), form) {
                (UNREAD, _) => self.0.unread.push(path.clone()),
                (REQUIRED, Form::NodeAffinity) => self.one(inner, value, Constraint::RequiredNodes),
                (PREFERRED, Form::NodeAffinity) => self.each(inner, value, Constraint::PreferredNodes),
                (REQUIRED, _) => self.each(inner, value, |term| Constraint::Pods { apart, weight: None, term }),
                (PREFERRED, _) => self.each(inner, value, |it: PreferredPodTerm| Constraint::Pods {
                    apart,
                    weight: Some(it.weight),
                    term: it.pod_affinity_term,
                }),
                ("enabled", _) => {}
                _ => self.fault(inner, format!("is not a field here: use {REQUIRED} or {PREFERRED}")),
            }
        }
    }

    /// Bitnami's `{type, key, values}`, and Argo CD's `{type, matchExpressions}`.
    fn preset(&mut self, path: String, value: &Value) {
        let tests = match (&value["matchExpressions"], &value["key"]) {
            (tests, _) if !is_blank(tests) => tests.clone(),
            (_, key) if !is_blank(key) => json!([{"key": key, "operator": "In", "values": value["values"]}]),
            _ => return,
        };
        let term = json!({"matchExpressions": tests});
        match value["type"].as_str() {
            Some("hard") => self.one(path, &json!({"nodeSelectorTerms": [term]}), Constraint::RequiredNodes),
            Some("soft") => self.one(path, &json!({"weight": 1, "preference": term}), Constraint::PreferredNodes),
            Some(UNREAD) => self.0.unread.push(path),
            _ => {}
        }
    }

    fn each<T: DeserializeOwned + serde::Serialize>(
        &mut self,
        path: String,
        value: &Value,
        constraint: impl Fn(T) -> Constraint,
    ) {
        match value {
            Value::Array(items) => {
                for (at, item) in items.iter().enumerate().filter(|(_, item)| !is_blank(item)) {
                    self.one(format!("{path}[{at}]"), item, &constraint);
                }
            }
            // Some charts take a single item. A map with none of an item's fields is a chart's own form.
            Value::Object(fields) if !fields.keys().any(|key| key == UNREAD || is_field(key)) => {}
            _ if is_blank(value) => {}
            _ => self.one(path, value, constraint),
        }
    }

    fn one<T: DeserializeOwned + serde::Serialize>(
        &mut self,
        path: String,
        value: &Value,
        constraint: impl Fn(T) -> Constraint,
    ) {
        if value.to_string().contains(UNREAD) {
            return self.0.unread.push(path);
        }
        let Some(value) = self.tidy(&path, "", value) else { return };
        // serde would take a list for the fields of a struct.
        if value.is_array() {
            return self.fault(path, NOT_A_MAP);
        }
        match serde_path_to_error::deserialize::<_, T>(&value) {
            Ok(typed) => match dropped(&path, &value, &json!(typed)) {
                Some(field) => self.fault(field, "is not a field here: check its indentation"),
                None => self.0.constraints.push((path, constraint(typed))),
            },
            Err(error) => {
                let inner = error.path().to_string();
                let wanted = if error.inner().to_string().ends_with("a sequence") { ": it must be a list" } else { "" };
                let path = if inner == "." { path } else { format!("{path}.{inner}") };
                self.fault(path, format!("has the wrong type{wanted}"));
            }
        }
    }

    /// Drops nulls and gives each scalar the type of its field. `None` if a field is unknown.
    fn tidy(&mut self, path: &str, key: &str, value: &Value) -> Option<Value> {
        match value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(at, item)| self.tidy(&format!("{path}[{at}]"), key, item)).collect()
            }
            Value::Object(fields) => {
                let mut tidied = serde_json::Map::new();
                for (name, value) in fields.iter().filter(|(name, _)| *name != "enabled" || key == "matchLabels") {
                    if key != "matchLabels" && !is_field(name) {
                        let near = words::similar(name, FIELDS.split(' '));
                        let hint = near.first().map(|near| format!(": did you mean {near}?")).unwrap_or_default();
                        self.fault(under(path, name), format!("is not a field{hint}"));
                        return None;
                    }
                    if !value.is_null() {
                        tidied.insert(name.clone(), self.tidy(&under(path, name), name, value)?);
                    }
                }
                Some(tidied.into())
            }
            Value::String(text) if NUMBERS.contains(&key) => {
                Some(text.parse::<i64>().map_or(value.clone(), Value::from))
            }
            Value::Bool(_) | Value::Number(_) if !NUMBERS.contains(&key) && (!key.is_empty() || self.is_selector()) => {
                self.0.unquoted.push(path.into());
                Some(value.to_string().into())
            }
            _ => Some(value.clone()),
        }
    }

    fn is_selector(&self) -> bool {
        self.0.kind == SettingKind::NodeSelector
    }
}

/// The first field that was written and that decoding left out, as it does one at the wrong depth.
fn dropped(path: &str, written: &Value, decoded: &Value) -> Option<String> {
    match written {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| dropped(&format!("{path}[{at}]"), item, &decoded[at]))
        }
        Value::Object(fields) => fields.iter().filter(|(_, value)| !is_blank(value)).find_map(|(key, value)| {
            decoded.get(key).map_or(Some(under(path, key)), |decoded| dropped(&under(path, key), value, decoded))
        }),
        _ => None,
    }
}

fn is_field(name: &str) -> bool {
    FIELDS.split(' ').any(|known| known == name)
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || *value == json!([]) || *value == json!({})
}

fn under(path: &str, key: &str) -> String {
    let mut path = path.to_owned();
    push_key(&mut path, key);
    path
}
