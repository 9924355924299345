//! What Weir knows about Flink itself: its versions, options, parsers and memory models.

pub(crate) mod catalogue;
pub(crate) mod file_systems;
pub(crate) mod keys;
pub mod memory;
mod parse;
pub(crate) mod scope;
mod settings;
mod value_type;
mod version;

pub use catalogue::{accepts, canonical_key, newest_name, other_names};
pub use parse::{parse_duration, parse_size};
pub use settings::Settings;
pub(crate) use settings::{Flaw, Setting};
pub use value_type::is_forst;
pub(crate) use value_type::{ValueType, shortcuts};
pub use version::Version;

pub(crate) use parse::{parse_boolean, parse_integer};
