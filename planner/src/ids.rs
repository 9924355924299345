//! Job and trigger ids. They are derived, so that a Flink job tells which FlinkJob it belongs to.
//!
//! Running jobs carry these ids: the derivation must never change.

use std::fmt;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

/// The first `N` bytes of a digest over `parts`.
pub fn fingerprint<const N: usize>(parts: &[&str]) -> [u8; N] {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part.as_bytes());
        context.update(&[0]);
    }
    let digest = context.finish();
    std::array::from_fn(|index| digest.as_ref().get(index).copied().unwrap_or(0))
}

/// A Flink job id: four bytes that vary, six for the FlinkJob's name and six for its uid.
///
/// The varying bytes lead because Flink names a savepoint after the first three.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JobId([u8; 16]);

/// Common to the Flink jobs of every FlinkJob that ever had one namespace and name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameTag([u8; 6]);

impl NameTag {
    /// A regular expression for the ids with this tag.
    pub fn pattern(self) -> String {
        format!("[0-9a-f]{{8}}{}[0-9a-f]{{12}}", hex::encode(self.0))
    }
}

impl JobId {
    /// Whether it is among the first 65,535 ids of some FlinkJob. One random id in 65,536 is.
    pub fn looks_derived(self) -> bool {
        let word = |at: usize| u32::from_be_bytes(std::array::from_fn(|index| self.0[at + index]));
        let serial = word(0).wrapping_sub(word(10)).rotate_right(8);
        (1..=0xffff).contains(&serial)
    }

    pub fn name_tag(self) -> NameTag {
        NameTag(std::array::from_fn(|index| self.0[4 + index]))
    }

    /// How the names of this job's savepoints begin.
    pub fn savepoint_prefix(self) -> String {
        format!("savepoint-{}-", hex::encode(&self.0[..3]))
    }

    /// The id of this job's `serial`th savepoint operation.
    pub(crate) fn trigger(self, serial: u32) -> String {
        hex::encode(fingerprint::<16>(&[&self.to_string(), &serial.to_string()]))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for JobId {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes))
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

/// One FlinkJob object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    name_tag: NameTag,
    uid_tag: [u8; 6],
}

impl Identity {
    pub fn new(namespace: &str, name: &str, uid: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid: uid.to_owned(),
            name_tag: NameTag(fingerprint(&[namespace, name])),
            uid_tag: fingerprint(&[uid]),
        }
    }

    pub fn name_tag(&self) -> NameTag {
        self.name_tag
    }

    /// Whether this object, and not a predecessor of the same name, started the job.
    pub fn started(&self, id: JobId) -> bool {
        id.0[10..] == self.uid_tag
    }

    pub(crate) fn job_id(&self, serial: u32) -> JobId {
        // Counting up from an offset keeps one object's savepoint prefixes distinct.
        let offset = u32::from_be_bytes(std::array::from_fn(|index| self.uid_tag[index]));
        let mut bytes = [0; 16];
        bytes[..4].copy_from_slice(&offset.wrapping_add(serial.rotate_left(8)).to_be_bytes());
        bytes[4..10].copy_from_slice(&self.name_tag.0);
        bytes[10..].copy_from_slice(&self.uid_tag);
        JobId(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_derivation_of_ids_never_changes() {
        let id = Identity::new("shop", "orders", "1234").job_id(1);
        assert_eq!(id.to_string(), "94e7de2d5095d33077c694e7dd2d7ca2");
    }

    #[test]
    fn a_derived_id_is_told_from_those_of_flink_and_of_other_operators() {
        let job = Identity::new("shop", "orders", "1234");
        assert!(job.job_id(1).looks_derived() && job.job_id(0xffff).looks_derived());
        for other in ["0".repeat(32), "5d3c1f0a9b7e4c21a8f06b1d2e9c7a43".into()] {
            assert!(!JobId::try_from(other).unwrap().looks_derived());
        }
    }

    #[test]
    fn a_successor_knows_its_predecessors_jobs_but_does_not_own_them() {
        let (first, second) = (
            Identity::new("shop", "orders", "1"),
            Identity::new("shop", "orders", "2"),
        );
        let id = first.job_id(7);
        assert_eq!(id.name_tag(), second.name_tag());
        assert!(first.started(id) && !second.started(id));
        assert_ne!(id.savepoint_prefix(), first.job_id(8).savepoint_prefix());
    }
}
