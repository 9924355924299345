//! Ledgers as they are stored in users' clusters. A line of `ledgers/` may be added, but never changed.

use serde_json::{Value, json};
use weir_planner::Ledger;

/// These only served to guess a lost run's last checkpoint, which is now looked up in storage.
fn drop_guesses(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|name, _| name != "lastSeen" && name != "unconfirmed");
        fields.values_mut().for_each(drop_guesses);
    }
}

#[test]
fn every_stored_ledger_opens_whole() {
    for line in include_str!("ledgers/v1.jsonl").lines() {
        let mut stored: Value = serde_json::from_str(line).unwrap();
        let ledger: Ledger = serde_json::from_value(stored.clone()).unwrap();
        drop_guesses(&mut stored);
        assert_eq!(json!(ledger), stored);
    }
}
