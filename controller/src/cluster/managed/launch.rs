//! What an application's JobManager is started with: a ConfigMap with the job's id, options, files and arguments.

use base64::Engine;
use serde_json::{Value, json};
use url::Url;
use weir_planner::{Identity, Launch, Spec, Start};
use weir_spec::flink::{Version, canonical_key, newest_name};
use weir_spec::values::ArtifactUri;
use weir_spec::{Program, Renderer};

use super::Blueprint;
use super::configuration::{self, quoted};
use super::merge::merge;
use super::parts::Kind;
use super::workloads::{self, RUN_LABEL, Role};
use crate::artifacts::path_of;
use crate::program::{Invocation, PYTHON_FILES, SQL_RUNNER};

/// How the variables begin through which a pod gets the job's options from Secrets.
pub(super) const SECRETS: &str = "WEIR_JOB_SECRET";

/// Flink looks at a savepoint only if HA knows no checkpoint. It then finds nothing here and fails,
/// where the real path would rewind the job.
const NO_WAY_BACK: &str = "file:///weir/the-newest-checkpoint-is-missing-from-high-availability";

/// What a pod's spec needs for `start.sh` to find the ConfigMap of this name, and the job's Secrets.
pub(super) fn mount(spec: &Spec, config_map: &str) -> Value {
    json!({
        "containers": [{
            "name": "flink",
            "env": configuration::secret_variables(SECRETS, &spec.secret_settings),
            "volumeMounts": [{"name": "weir-launch", "mountPath": "/weir/launch"}],
        }],
        "volumes": [{"name": "weir-launch", "configMap": {"name": config_map}}],
    })
}

pub(super) struct Application<'a> {
    pub blueprint: &'a Blueprint<'a>,
    pub job: &'a Identity,
    pub launch: Launch<'a>,
    pub artifact_url: Option<&'a Url>,
}

impl Application<'_> {
    /// The ConfigMap, and the JobManager's Deployment that mounts it.
    pub fn objects(&self, replicas: u32) -> Vec<(Kind, Value)> {
        let (blueprint, id) = (self.blueprint, self.launch.job.to_string());
        let (spec, suffix) = (&self.launch.release.spec, format!("run-{}", &id[..8]));
        let labelled = json!({"labels": {RUN_LABEL: id}});
        let data =
            json!({"application.sh": include_str!("application.sh"), "launch.sh": self.script()});
        let mut fields = json!({"metadata": labelled, "data": data});
        if let Program::Sql(_) = spec.program {
            let runner = base64::engine::general_purpose::STANDARD.encode(SQL_RUNNER);
            fields["binaryData"] = json!({"sql-runner.jar": runner});
        }
        let (kind, mut deployment) = workloads::deployment(blueprint, Role::JobManager, replicas);
        let pod = mount(spec, &blueprint.name(&suffix));
        let template = json!({"metadata": labelled, "spec": pod});
        merge(
            &mut deployment,
            &json!({"metadata": labelled, "spec": {"template": template}}),
        );
        vec![
            blueprint.object(Kind::ConfigMap, &suffix, fields),
            (kind, deployment),
        ]
    }

    fn invocation(&self) -> Invocation<'_> {
        let release = self.launch.release;
        Invocation {
            spec: &release.spec,
            dirs: &release.dirs,
            supplies_interval: release.supplies_interval,
        }
    }

    fn script(&self) -> String {
        let (spec, invocation) = (&self.launch.release.spec, self.invocation());
        let (owned, added) = (configuration::owned(self.blueprint), self.added_options());
        let mut options = invocation.options(&self.job.name);
        options.retain(|key, _| owned.iter().all(|(name, _)| *name != canonical_key(key)));
        options.extend(added.iter().map(|(key, value)| (*key, value.as_str())));
        let mut secrets = spec.secret_settings.clone();
        // A variable is read once, so it goes under the one name that this Flink prefers.
        for setting in secrets.iter_mut().filter(|_| spec.renderer >= Renderer::V2) {
            setting.key = newest_name(&setting.key, self.blueprint.resolved.version).to_owned();
        }
        let mut lines = configuration::option_lines(options, SECRETS, &secrets);

        lines.push(format!("ha_epoch={}", self.launch.job));
        if let Some(url) = self.artifact_url {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let port = url.port_or_known_default().unwrap_or_default();
            lines.push(format!(
                "controller_host={} controller_port={port}",
                quoted(host)
            ));
        }
        for (uri, digest) in self.launch.release.files() {
            let file = format!("{} {}", quoted(&self.path_in_pod(uri)), quoted(digest));
            lines.push(match uri.is_local() {
                true => format!("check_file {file}"),
                false => format!("fetch_file {file} {}", quoted(&path_of(self.job, digest))),
            });
        }
        let words = self
            .command_line()
            .into_iter()
            .chain(invocation.arguments());
        let words: Vec<_> = words.map(|word| quoted(&word)).collect();
        lines.push(format!("program=({})", words.join(" ")));
        lines.join("\n") + "\n"
    }

    fn path_in_pod(&self, uri: &ArtifactUri) -> String {
        self.invocation().path_of(uri).unwrap_or_default()
    }

    fn takes_jars(&self) -> bool {
        Some(self.blueprint.resolved.version) >= Version::parse("1.19")
    }

    /// Those that a session cluster gets in the run call, or has no use for.
    fn added_options(&self) -> Vec<(&'static str, String)> {
        let spec = &self.launch.release.spec;
        let mut options = vec![
            ("parallelism.default", spec.parallelism.to_string()),
            ("$internal.application.id", self.launch.job.to_string()),
        ];
        let of_cluster = |key| self.blueprint.resolved.options.get(key).map(String::as_str);
        let python_files = self
            .invocation()
            .python_files(None, of_cluster(PYTHON_FILES));
        options.extend(python_files.map(|files| (PYTHON_FILES, files)));
        if let Program::Jar(uri) = &spec.program
            && !self.takes_jars()
        {
            const KEY: &str = "pipeline.classpaths";
            let own = format!("file://{}", uri.url().path());
            let paths = [
                Some(own.as_str()),
                spec.settings.get(KEY).or(of_cluster(KEY)),
            ];
            options.push((KEY, Vec::from_iter(paths.into_iter().flatten()).join(";")));
        }
        options
    }

    /// Up to the program's own arguments.
    fn command_line(&self) -> Vec<String> {
        let spec = &self.launch.release.spec;
        let mut words = Vec::new();
        let mut add = |more: &[&str]| words.extend(more.iter().map(|word| (*word).to_owned()));
        // This flag takes every bare word after it, so it must not come last.
        match &spec.program {
            Program::Jar(_) if !self.takes_jars() => {}
            Program::Jar(uri) if uri.is_local() => {
                add(&["--jars", &format!("local://{}", uri.url().path())])
            }
            Program::Jar(uri) => add(&["--jars", &format!("local://{}", self.path_in_pod(uri))]),
            Program::Sql(_) => add(&["--jars", "local:///weir/launch/sql-runner.jar"]),
            Program::Python { .. } => {}
        }
        add(&["--job-id", &self.launch.job.to_string()]);
        if let Some(class) = self.invocation().entry_class() {
            add(&["--job-classname", class]);
        }
        match self.launch.start {
            Start::Empty => {}
            Start::From(path) => add(&["--fromSavepoint", path]),
            Start::Resume => add(&["--fromSavepoint", NO_WAY_BACK]),
        }
        let by_option = spec
            .settings
            .get("execution.state-recovery.ignore-unclaimed-state");
        if spec.allow_non_restored_state
            || by_option.is_some_and(|on| on.eq_ignore_ascii_case("true"))
        {
            add(&["--allowNonRestoredState"]);
        }
        add(&["--"]);
        words
    }
}
