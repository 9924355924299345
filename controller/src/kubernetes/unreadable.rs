//! A job's status that a later release or a person has written. The job may run, and may need anything.

use serde_json::Value;

pub(crate) struct UnreadableStatus {
    pub fault: String,
    text: Box<str>,
    /// The most that the spec or any readable part of the status speaks of.
    pub parallelism: u32,
}

impl UnreadableStatus {
    pub(super) fn new(fault: String, text: &str, of_spec: Option<i64>) -> Self {
        let status: Value = serde_json::from_str(text).unwrap_or_default();
        let places = [
            "/parallelism",
            "/ledger/claim",
            "/ledger/release/spec/parallelism",
        ];
        let stated = places.map(|place| status.pointer(place).and_then(Value::as_i64));
        let most = stated
            .into_iter()
            .chain([of_spec])
            .flatten()
            .fold(1, i64::max);
        Self {
            fault,
            text: text.into(),
            parallelism: u32::try_from(most).unwrap_or(u32::MAX),
        }
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.text.contains(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_counts_with_the_highest_parallelism_that_can_be_made_out() {
        let parallelism =
            |text, of_spec| UnreadableStatus::new(String::new(), text, of_spec).parallelism;
        assert_eq!(
            parallelism(r#"{"ledger": {"format": "V9", "claim": 6}}"#, Some(2)),
            6
        );
        assert_eq!(parallelism(r#"{"ledger": "torn"}"#, Some(2)), 2);
        assert_eq!(parallelism("[]", None), 1);
    }
}
