//! The options of each supported Flink, from the two tables generated from its jars.

use std::sync::LazyLock;

use rustc_hash::FxHashMap as HashMap;

use super::{ValueType, Version, shortcuts};

/// A key with one type, and the versions that read it so.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub key: &'static str,
    pub value_type: ValueType,
    /// An `x` for each supported version that has it.
    marks: &'static str,
    letters: u64,
}

impl Entry {
    pub fn is_in(&self, version: Version) -> bool {
        let mut versions = Version::SUPPORTED.iter().zip(self.marks.bytes());
        versions.any(|(supported, mark)| *supported == version && mark == b'x')
    }
}

/// Sorted by key.
static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |(key, rest): (&'static str, &'static str)| {
        let (marks, type_name) = rest.split_once('\t')?;
        let value_type = ValueType::named(type_name);
        Some(Entry {
            key,
            value_type,
            marks,
            letters: letters(key),
        })
    };
    rows(include_str!("options.tsv"))
        .filter_map(entry)
        .collect()
});

static RENAMES: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| rows(include_str!("renames.tsv")).collect());

pub(super) fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter_map(|line| line.split_once('\t'))
}

/// The current name of an option. Any key that is not an old name is returned as it is.
pub fn canonical_key(key: &str) -> &str {
    RENAMES.get(key).copied().unwrap_or(key)
}

/// The old names of the option with this current name.
pub(crate) fn old_names(current: &str) -> &'static [&'static str] {
    static OLD_NAMES: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let mut old_names: HashMap<_, Vec<_>> = HashMap::default();
        for (old, current) in rows(include_str!("renames.tsv")) {
            old_names.entry(current).or_default().push(old);
        }
        old_names
    });
    OLD_NAMES.get(current).map_or(&[], Vec::as_slice)
}

/// The option's current name if this Flink reads that, and otherwise the key as it is.
pub fn newest_name(key: &str, version: Version) -> &str {
    let current = Some(canonical_key(key));
    current
        .filter(|name| is_read_by(name, version.nearest_supported()))
        .unwrap_or(key)
}

/// The names under which a cluster's value would win over this key's, on some supported Flink.
pub fn other_names(key: &str) -> impl Iterator<Item = &str> {
    let current = canonical_key(key);
    let is_read_by_all = readers(current).count() == Version::SUPPORTED.len();
    let older = if is_read_by_all {
        &[]
    } else {
        old_names(current)
    };
    let names = [current].into_iter().chain(older.iter().copied());
    names.filter(move |name| *name != key)
}

/// The entries of exactly this key, in any version.
pub(crate) fn entries(key: &str) -> &'static [Entry] {
    static BY_KEY: LazyLock<HashMap<&str, &[Entry]>> = LazyLock::new(|| {
        let groups = ENTRIES.chunk_by(|one, next| one.key == next.key);
        groups.map(|group| (group[0].key, group)).collect()
    });
    BY_KEY.get(key).copied().unwrap_or_default()
}

/// The entries whose keys start so.
pub(crate) fn entries_below(prefix: &str) -> impl Iterator<Item = &'static Entry> {
    let rest = &ENTRIES[ENTRIES.partition_point(|entry| entry.key < prefix)..];
    rest.iter()
        .take_while(move |entry| entry.key.starts_with(prefix))
}

pub(crate) fn is_read_by(key: &str, version: Version) -> bool {
    entries(key).iter().any(|entry| entry.is_in(version))
}

/// The supported versions that read the key, oldest first.
pub(crate) fn readers(key: &str) -> impl DoubleEndedIterator<Item = Version> + use<> {
    let entries = entries(key);
    let versions = Version::SUPPORTED.iter().copied();
    versions.filter(move |version| entries.iter().any(|entry| entry.is_in(*version)))
}

/// Whether a supported Flink takes this value for the option; `None` if it has no such option.
pub fn accepts(version: Version, key: &str, value: &str) -> Option<bool> {
    // Where a key is declared twice, there is no telling which declaration will read it.
    let parses = |entry: &Entry| entry.value_type.normalise(value, version).is_some();
    let parsed = entries(key)
        .iter()
        .filter(|entry| entry.is_in(version))
        .map(parses)
        .max()?;
    Some(parsed && shortcuts(canonical_key(key), version).is_none_or(|words| words.contains(value)))
}

/// One spelling for all texts that mean the same to this option.
pub(crate) fn normalise(key: &str, value: &str) -> String {
    let current = canonical_key(key);
    if shortcuts(current, Version::NEWEST).is_some() && !value.contains('.') {
        return value.to_ascii_lowercase();
    }
    let types = entries(current).iter().map(|entry| entry.value_type);
    types
        .filter(|value_type| *value_type != ValueType::Text)
        .find_map(|value_type| value_type.normalise(value, Version::NEWEST))
        .unwrap_or_else(|| value.to_owned())
}

/// The key that is at most `edits` slips of the hand away, among the entries that pass `filter`.
pub(crate) fn misspelt(
    key: &str,
    edits: usize,
    filter: impl Fn(&Entry) -> bool,
) -> Option<&'static str> {
    // Most keys that get here are an application's own, so rule entries out cheaply first.
    let (wanted, wanted_letters) = (key.to_ascii_lowercase(), letters(key));
    ENTRIES
        .iter()
        .filter(|entry| entry.key.len().abs_diff(key.len()) <= edits)
        .filter(|entry| (entry.letters ^ wanted_letters).count_ones() as usize <= 2 * edits)
        .filter(|entry| filter(entry))
        .map(|entry| {
            (
                strsim::osa_distance(&wanted, &entry.key.to_ascii_lowercase()),
                entry.key,
            )
        })
        .filter(|(distance, _)| *distance <= edits)
        .min()
        .map(|(_, key)| key)
}

/// The set of letters in a key, and of those that occur twice. An edit changes at most two bits.
fn letters(key: &str) -> u64 {
    key.bytes()
        .filter(u8::is_ascii_alphabetic)
        .fold(0, |set, byte| {
            let once = 1 << (byte.to_ascii_lowercase() - b'a');
            set | once | (set & once) << 32
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_sorted_and_has_a_column_for_each_supported_version() {
        let versions: Vec<_> = Version::SUPPORTED.iter().map(Version::to_string).collect();
        assert!(include_str!("options.tsv").contains(&format!("of {} reads", versions.join(" "))));
        assert!(ENTRIES.len() > 1000 && ENTRIES.is_sorted_by_key(|entry| entry.key));
        assert!(
            ENTRIES
                .iter()
                .all(|entry| entry.marks.len() == versions.len())
        );
    }

    #[test]
    fn an_old_name_leads_to_a_current_one_in_one_step() {
        assert_eq!(
            canonical_key("state.backend.fs.checkpointdir"),
            "execution.checkpointing.dir"
        );
        assert!(
            RENAMES
                .values()
                .all(|current| !RENAMES.contains_key(current))
        );
    }

    #[test]
    fn an_option_that_another_falls_back_on_keeps_its_name() {
        for key in [
            "rest.port",
            "jobmanager.rpc.address",
            "security.ssl.keystore",
        ] {
            assert_eq!(canonical_key(key), key);
        }
    }
}
