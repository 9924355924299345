//! What the state helper finds in storage that holds only the simulated jobs' snapshots.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::routes::millis;

/// The helper's description of each snapshot, by its path.
#[derive(Default)]
pub(super) struct Storage(BTreeMap<String, Value>);

impl Storage {
    pub fn write(&mut self, path: &str, kind: &str, id: u64) {
        let snapshot = json!({"path": path, "kind": kind, "id": id, "modified": millis()});
        self.0.insert(path.to_owned(), snapshot);
    }

    pub fn remove(&mut self, folder: &str) {
        let doomed = Vec::from_iter(self.below(folder).map(|(path, _)| path.clone()));
        doomed.iter().for_each(|path| drop(self.0.remove(path)));
        self.0.remove(folder);
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&String, &Value)> {
        let start = format!("{folder}/");
        (self.0.range(start.clone()..)).take_while(move |(path, _)| path.starts_with(&start))
    }

    /// No other Kubernetes cluster claims a simulated job.
    pub fn answer(&mut self, request: &Value) -> Value {
        match request["verb"].as_str() {
            Some("search") => return json!({"ok": self.search(request)}),
            Some("remove") => self.remove(request["directory"].as_str().unwrap_or_default()),
            _ => {}
        }
        json!({"ok": null})
    }

    /// Every directory is taken to be the job's own.
    fn search(&self, request: &Value) -> Value {
        let list = |field: &str| request[field].as_array().into_iter().flatten();
        let run = request["job"].as_str();
        let mut newest = BTreeMap::new();
        for (field, of_checkpoints) in [("checkpointDirs", true), ("savepointDirs", false)] {
            let directories = list(field).filter_map(|directory| directory["path"].as_str());
            for (path, snapshot) in directories.flat_map(|directory| self.below(directory)) {
                let (mark, location) = match of_checkpoints {
                    true => (run.map(str::to_owned), "runFolder"),
                    false => (run.map(|id| format!("-{}-", &id[..6])), "ownDirectory"),
                };
                if (snapshot["kind"] == "checkpoint") == of_checkpoints
                    && mark.is_none_or(|mark| path.contains(&mark))
                {
                    let best = newest.entry(snapshot["kind"].to_string());
                    let best = best.or_insert(Value::Null);
                    if best["modified"].as_u64() <= snapshot["modified"].as_u64() {
                        *best = snapshot.clone();
                        best["location"] = location.into();
                    }
                }
            }
        }
        let modified = |path: &Value| Some(self.0.get(path.as_str()?)?["modified"].clone());
        json!({
            "at": millis(),
            "snapshots": Value::from_iter(newest.into_values()),
            "paths": Value::from_iter(list("paths").map(modified)),
        })
    }
}
