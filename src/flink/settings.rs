//! A `flinkConfiguration` as Flink will get it: flat, and all strings.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{canonical_key, catalogue, scope};
use crate::{FieldPath, Renderer, Segment, sql::Script};

/// Flink options, as they were written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    entries: Vec<Setting>,
    flawed: Vec<(Setting, Flaw)>,
}

/// One option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    pub key: String,
    pub value: String,
    /// Set if `key` is an old name.
    renamed_to: Option<String>,
    /// Where in `key` each dot is that stands for a level of nesting.
    levels: Vec<usize>,
    /// It is a `SET` of the job's script.
    is_in_sql: bool,
}

/// Why an entry is not passed on to Flink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Null,
    NestedList,
    LongKey,
}

impl Setting {
    fn new(key: String, value: String, levels: &[usize]) -> Self {
        let renamed_to = Some(canonical_key(&key))
            .filter(|name| *name != key)
            .map(str::to_owned);
        Self {
            key,
            value,
            renamed_to,
            levels: levels.to_vec(),
            is_in_sql: false,
        }
    }

    /// The option's current name.
    pub fn name(&self) -> &str {
        self.renamed_to.as_deref().unwrap_or(&self.key)
    }

    /// Its place, given that of the `flinkConfiguration`.
    pub fn path(&self, block: &FieldPath) -> FieldPath {
        if self.is_in_sql {
            return FieldPath::of("spec.sql").key(&self.key);
        }
        let starts = [0].into_iter().chain(self.levels.iter().map(|dot| dot + 1));
        let ends = self.levels.iter().copied().chain([self.key.len()]);
        let keys = starts
            .zip(ends)
            .map(|(start, end)| Segment::Key(self.key[start..end].into()));
        block.segments().iter().cloned().chain(keys).collect()
    }
}

impl Settings {
    /// The longest key, in bytes. Without a limit, a long prefix over many nested keys would
    /// flatten to gigabytes.
    pub(crate) const LONGEST_KEY: usize = 512;

    /// Flattens nested keys with dots, and renders values as Flink reads them. A list of scalars is
    /// joined with semicolons. What validation reports as unusable, such as a null, is left out.
    pub fn from_spec(options: &Map<String, Value>) -> Self {
        let mut settings = Self::default();
        settings.flatten(options, "", &mut Vec::new());
        settings
    }

    pub(crate) fn of(options: Option<&Map<String, Value>>) -> Self {
        options.map(Self::from_spec).unwrap_or_default()
    }

    /// Adds the options that a job's script sets.
    pub(crate) fn extend_from_sql(&mut self, script: &Script) {
        let set = |(key, value): &(String, String)| Setting {
            is_in_sql: true,
            ..Setting::new(key.clone(), value.clone(), &[])
        };
        self.entries.extend(script.options.iter().map(set));
    }

    /// The value of an option, whichever of its names is asked for and whichever was written. As in
    /// Flink, the current name wins.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.find(key).map(|setting| setting.value.as_str())
    }

    /// Each key as it was written, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .map(|setting| (setting.key.as_str(), setting.value.as_str()))
    }

    /// The options under their current names, with one spelling for each value. Two configurations
    /// that mean the same give equal maps.
    pub fn canonical(&self) -> BTreeMap<String, String> {
        let mut canonical = BTreeMap::new();
        for setting in &self.entries {
            if setting.renamed_to.is_none() || !canonical.contains_key(setting.name()) {
                canonical.insert(
                    setting.name().to_owned(),
                    catalogue::normalise(&setting.key, &setting.value),
                );
            }
        }
        canonical
    }

    /// Those of a job's that its own cluster gets.
    pub(crate) fn cluster_level(&self, renderer: Renderer) -> Self {
        let entries = self
            .entries
            .iter()
            .filter(|setting| scope::is_handed_to_cluster(setting.name(), renderer));
        Self {
            entries: entries.cloned().collect(),
            flawed: Vec::new(),
        }
    }

    pub(crate) fn overridden_by(&self, other: &Self) -> Self {
        let names: std::collections::HashSet<_> = other.entries.iter().map(Setting::name).collect();
        let kept = self
            .entries
            .iter()
            .filter(|setting| !names.contains(setting.name()));
        Self {
            entries: kept.chain(&other.entries).cloned().collect(),
            flawed: Vec::new(),
        }
    }

    pub(crate) fn find(&self, key: &str) -> Option<&Setting> {
        if self.entries.is_empty() {
            return None;
        }
        let name = canonical_key(key);
        let current = self.entries.iter().rfind(|setting| setting.key == name);
        current.or_else(|| self.entries.iter().find(|setting| setting.name() == name))
    }

    pub(crate) fn entries(&self) -> &[Setting] {
        &self.entries
    }

    pub(crate) fn flawed(&self) -> &[(Setting, Flaw)] {
        &self.flawed
    }

    /// Adds an option that wins over an earlier one of the same key.
    pub(crate) fn push(&mut self, key: &str, value: &str) {
        self.entries
            .push(Setting::new(key.to_owned(), value.to_owned(), &[]));
    }

    fn flatten(&mut self, options: &Map<String, Value>, prefix: &str, levels: &mut Vec<usize>) {
        for (name, value) in options {
            let key = [prefix, name].concat();
            let rendered = match value {
                _ if key.len() > Self::LONGEST_KEY => Err(Flaw::LongKey),
                Value::Object(nested) => {
                    levels.push(key.len());
                    self.flatten(nested, &format!("{key}."), levels);
                    levels.pop();
                    continue;
                }
                Value::Array(items) => render_list(items).ok_or(Flaw::NestedList),
                scalar => render(scalar).ok_or(Flaw::Null),
            };
            match rendered {
                Ok(value) => self.entries.push(Setting::new(key, value, levels)),
                Err(flaw) => self
                    .flawed
                    .push((Setting::new(key, String::new(), levels), flaw)),
            }
        }
    }
}

fn render(scalar: &Value) -> Option<String> {
    match scalar {
        Value::String(text) => Some(text.clone()),
        // The API server stores 2.0 as 2, and a file must mean what the stored object does.
        Value::Number(number) if number.is_f64() => number.as_f64().map(|float| float.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(scalar.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// The one list syntax that every supported Flink reads.
fn render_list(items: &[Value]) -> Option<String> {
    let quote = |item: String| match item.contains([';', '\'', '"']) {
        true => format!("'{}'", item.replace('\'', "''")),
        false => item,
    };
    let items: Option<Vec<_>> = items.iter().map(|item| render(item).map(quote)).collect();
    items.map(|items| items.join(";"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(options: Value) -> Settings {
        Settings::from_spec(options.as_object().unwrap())
    }

    #[test]
    fn nested_keys_and_scalars_become_flat_strings() {
        let flat = settings(json!({"a": {"b.c": 2.0, "d": true}, "e": ["x", "y;z"], "f": null}));
        let expected = [("a.b.c", "2"), ("a.d", "true"), ("e", "x;'y;z'")];
        assert_eq!(flat.iter().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_option_is_found_under_either_name_and_the_current_one_wins() {
        let (old, new) = ("state.checkpoints.dir", "execution.checkpointing.dir");
        assert_eq!(settings(json!({old: "a"})).get(new), Some("a"));
        assert_eq!(settings(json!({new: "b"})).get(old), Some("b"));
        let both = settings(json!({old: "a", new: "b"}));
        assert_eq!(
            (both.get(old), both.canonical()[new].as_str()),
            (Some("b"), "b")
        );
    }

    #[test]
    fn configurations_that_mean_the_same_are_canonically_equal() {
        let one = settings(json!({
            "execution": {"checkpointing": {"interval": "1min", "mode": "exactly_once"}},
            "state.backend.incremental": "TRUE",
            "state.backend": "RocksDB",
            "taskmanager.memory.process.size": "2g",
        }));
        let other = settings(json!({
            "execution.checkpointing.interval": "60 s",
            "execution.checkpointing.mode": "EXACTLY_ONCE",
            "execution.checkpointing.incremental": true,
            "state.backend.type": "rocksdb",
            "taskmanager.memory.process.size": "2048 mb",
        }));
        assert_eq!(one.canonical(), other.canonical());
        let own = |value: &str| settings(json!({"app.window": value})).canonical();
        assert_ne!(own("1min"), own("60 s"));
    }
}
