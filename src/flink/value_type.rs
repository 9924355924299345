//! The types of Flink's options, and which text each one takes.

use super::{Version, keys, parse};

/// The type of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    Text,
    Boolean,
    Integer,
    Long,
    Decimal,
    Duration,
    Size,
    Map,
    /// The values, with `|` between them.
    Enum(&'static str),
    EnumList(&'static str),
}

impl ValueType {
    /// From the name in the catalogue. Any text is a list of strings, so that is `Text` too.
    pub fn named(name: &'static str) -> Self {
        match name {
            "Boolean" => Self::Boolean,
            "Integer" => Self::Integer,
            "Long" => Self::Long,
            "Float" | "Double" => Self::Decimal,
            "Duration" => Self::Duration,
            "MemorySize" => Self::Size,
            "Map" => Self::Map,
            _ => (name.strip_prefix("Enum:").map(Self::Enum))
                .or(name.strip_prefix("List:Enum:").map(Self::EnumList))
                .unwrap_or(Self::Text),
        }
    }

    /// One spelling for each value, or `None` if this version of Flink refuses the text.
    pub fn normalise(self, text: &str, version: Version) -> Option<String> {
        match self {
            Self::Boolean => parse::parse_boolean(text).map(|value| value.to_string()),
            Self::Integer => Some(i32::try_from(parse::parse_integer(text)?).ok()?.to_string()),
            Self::Long => parse::parse_integer(text).map(|value| value.to_string()),
            Self::Decimal => parse::parse_decimal(text).map(|value| value.to_string()),
            Self::Size => parse::parse_size(text).ok().map(|bytes| bytes.to_string()),
            Self::Duration => parse::parse_nanos(text, version).map(|nanos| match nanos {
                _ if nanos % 1_000_000 == 0 => format!("{}ms", nanos / 1_000_000),
                _ => format!("{nanos}ns"),
            }),
            Self::Enum(values) => enum_value(values, text).map(str::to_owned),
            Self::Map if is_bare(text) && !text.contains(':') => None,
            Self::EnumList(values) if is_bare(text) && !text.contains(':') => {
                let items = text
                    .split(';')
                    .map(str::trim)
                    .filter(|item| !item.is_empty());
                let items: Option<Vec<_>> = items.map(|item| enum_value(values, item)).collect();
                items.map(|items| items.join(";"))
            }
            Self::Text | Self::Map | Self::EnumList(_) => Some(text.to_owned()),
        }
    }
}

/// Flink tries a list or map as YAML first, and then in a quoting syntax of its own. Only text that
/// uses neither is judged.
fn is_bare(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " _.;=/-".contains(c);
    let is_null = text.trim().eq_ignore_ascii_case("null");
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_plain) && !is_null
}

fn enum_value(values: &'static str, text: &str) -> Option<&'static str> {
    let wanted = text.to_uppercase();
    values
        .split('|')
        .find(|value| value.eq_ignore_ascii_case(&wanted))
}

/// The words that a string option takes. Flink checks them only when it uses the option.
pub(crate) struct Shortcuts {
    pub words: &'static [&'static str],
    /// Spellings that work too, but are not worth suggesting.
    synonyms: &'static [&'static str],
    pub or_class_name: bool,
}

impl Shortcuts {
    pub fn contains(&self, text: &str) -> bool {
        let mut words = self.words.iter().chain(self.synonyms);
        let is_class_name = text.contains('.') || text.ends_with("Factory");
        words.any(|word| word.eq_ignore_ascii_case(text)) || self.or_class_name && is_class_name
    }
}

/// The shortcuts of the option with this current name, if it has any.
pub(crate) fn shortcuts(key: &str, version: Version) -> Option<Shortcuts> {
    let (words, synonyms, or_class_name): (&[&str], &[&str], bool) = match key {
        keys::STATE_BACKEND if version.major < 2 => {
            (&["hashmap", "rocksdb"], &["filesystem", "jobmanager"], true)
        }
        keys::STATE_BACKEND => (&["hashmap", "rocksdb", "forst"], &[], true),
        keys::CHECKPOINT_STORAGE => (&["filesystem", "jobmanager"], &[], true),
        keys::HA_TYPE => (&["kubernetes", "zookeeper", "none"], &["standalone"], true),
        "jobmanager.execution.failover-strategy" => (&["region", "full"], &[], false),
        "restart-strategy.type" => (
            &[
                "exponential-delay",
                "fixed-delay",
                "failure-rate",
                "disable",
            ],
            &[
                "exponentialdelay",
                "fixeddelay",
                "failurerate",
                "none",
                "off",
            ],
            false,
        ),
        _ => return None,
    };
    Some(Shortcuts {
        words,
        synonyms,
        or_class_name,
    })
}

/// Whether this value of `state.backend.type`, a short name or a factory's class, chooses ForSt.
pub fn is_forst(backend: &str) -> bool {
    backend.to_ascii_lowercase().contains("forst")
}
