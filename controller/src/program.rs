//! What Flink is told about a job, in a run or plan call or as an application boots.

use std::collections::BTreeMap;

use weir_planner::{Dirs, Spec};
use weir_spec::{
    Program, PythonEntry, Renderer, flink::other_names, sql::Statement, values::ArtifactUri,
};

/// Built from `SqlRunner.java` beside it. A test keeps the two in step.
pub(crate) const SQL_RUNNER: &[u8] = include_bytes!("../sql-runner/sql-runner.jar");

/// Built from the sources beside it, likewise.
pub(crate) const STATE_HELPER: &[u8] = include_bytes!("../state-helper/state-helper.jar");
pub(crate) const STATE_HELPER_CLASS: &str = "dev.weir.state.StateHelper";

pub(crate) const PYTHON_FILES: &str = "python.files";

/// The name under which a Python program's main file is in its jar. Its own may be one that cannot be imported.
pub(crate) const BUNDLED_MAIN: &str = "weir_main";

pub(crate) struct Invocation<'a> {
    pub spec: &'a Spec,
    pub dirs: &'a Dirs,
    pub supplies_interval: bool,
}

impl Invocation<'_> {
    pub fn is_python(&self) -> bool {
        matches!(self.spec.program, Program::Python { .. })
    }

    pub fn entry_class(&self) -> Option<&str> {
        match self.spec.program {
            // Flink knows it by its name, and adds its jar to the class path.
            Program::Python { .. } => Some("org.apache.flink.client.python.PythonDriver"),
            _ => self.spec.entry_class.as_deref(),
        }
    }

    /// Those of that class's `main()`.
    pub fn arguments(&self) -> Vec<String> {
        let entry = match &self.spec.program {
            Program::Jar(_) => return self.spec.args.clone(),
            Program::Sql(script) => {
                let words = |one: &Statement| {
                    [
                        one.role.as_str().into(),
                        one.line.to_string(),
                        one.text.clone(),
                    ]
                };
                return script.statements.iter().flat_map(words).collect();
            }
            Program::Python { entry, .. } => entry,
        };
        let (flag, value) = match entry {
            PythonEntry::Module(name) => ("-pym", name.clone()),
            PythonEntry::File(uri) => self
                .path_of(uri)
                .map_or_else(|| ("-pym", BUNDLED_MAIN.into()), |path| ("-py", path)),
        };
        [
            vec![flag.into(), value, "--".into()],
            self.spec.args.clone(),
        ]
        .concat()
    }

    /// Where the JobManager has one of the program's files. None if that is only in an uploaded jar.
    pub fn path_of(&self, uri: &ArtifactUri) -> Option<String> {
        Some(match self.spec.program {
            _ if uri.is_local() => uri.path(),
            _ if !self.spec.is_application => return None,
            Program::Jar(_) => "/weir/work/program/job.jar".into(),
            _ => format!("/weir/work/program/{}", uri.file_name()),
        })
    }

    /// The value of `python.files`: the program's own, its `jar`, and the job's option or else its cluster's.
    pub fn python_files(&self, jar: Option<String>, of_cluster: Option<&str>) -> Option<String> {
        let Program::Python { files, .. } = &self.spec.program else {
            return None;
        };
        let configured = self.spec.settings.get(PYTHON_FILES).or(of_cluster);
        let paths = files.iter().filter_map(|uri| self.path_of(uri)).chain(jar);
        let paths: Vec<_> = paths.chain(configured.map(str::to_owned)).collect();
        (!paths.is_empty()).then(|| paths.join(","))
    }

    /// Flink prefers an option's newest name, so under an old one alone a job's value would lose to its cluster's.
    pub fn names_of<'k>(&self, key: &'k str) -> impl Iterator<Item = &'k str> + use<'k> {
        let has_others = self.spec.renderer >= Renderer::V2;
        [key]
            .into_iter()
            .chain(other_names(key).filter(move |_| has_others))
    }

    /// The job's own options, and the controller's for those that it does not set.
    pub fn options<'a>(&'a self, job_name: &'a str) -> BTreeMap<&'a str, &'a str> {
        let checkpoints = self.dirs.checkpoints.as_deref();
        let supplied = [
            ("pipeline.name", Some(job_name)),
            (
                "execution.checkpointing.interval",
                self.supplies_interval.then_some("1 min"),
            ),
            ("execution.checkpointing.dir", checkpoints),
            // The same option, as Flink before 1.20 calls it.
            ("state.checkpoints.dir", checkpoints),
            (
                "execution.checkpointing.externalized-checkpoint-retention",
                checkpoints.map(|_| "RETAIN_ON_CANCELLATION"),
            ),
        ];
        // A directory of the job's own is repeated under both names, as this Flink may know only the other.
        let is_wanted = |key: &str| {
            !self.spec.sets(key) || (key.ends_with(".dir") && self.spec.settings.get(key).is_some())
        };
        let supplied = supplied.into_iter().filter(|(key, _)| is_wanted(key));
        let settings = &self.spec.settings;
        let renamed = (settings.iter()).flat_map(|(key, _)| self.names_of(key).skip(1));
        supplied
            .chain(renamed.map(|key| (key, settings.get(key))))
            .filter_map(|(key, value)| Some((key, value?)))
            .chain(settings.iter())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_jobs_own_option_wins_under_any_name() {
        let written = json!({
            "clusterName": "c", "jarUri": "https://example.com/a.jar",
            "flinkConfiguration": {"state": {"checkpoints.dir": "s3://own"}, "pipeline.name": "mine", "state.backend": "rocksdb"},
        });
        let spec = Spec::new(serde_json::from_value(written).unwrap()).unwrap();
        let dirs = Dirs {
            checkpoints: Some("s3://own".into()),
            ..Dirs::default()
        };
        let program = Invocation {
            spec: &spec,
            dirs: &dirs,
            supplies_interval: true,
        };
        let expected = [
            ("execution.checkpointing.dir", "s3://own"),
            (
                "execution.checkpointing.externalized-checkpoint-retention",
                "RETAIN_ON_CANCELLATION",
            ),
            ("execution.checkpointing.interval", "1 min"),
            ("pipeline.name", "mine"),
            ("state.backend", "rocksdb"),
            ("state.backend.fs.checkpointdir", "s3://own"),
            ("state.backend.type", "rocksdb"),
            ("state.checkpoints.dir", "s3://own"),
        ];
        assert_eq!(program.options("orders"), BTreeMap::from(expected));
    }
}
