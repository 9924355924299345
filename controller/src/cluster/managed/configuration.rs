//! Flink's options, and the ConfigMap that brings them into the pods.
//!
//! `start.sh` writes them into the image's own file, in that file's dialect, so no Secret's value is in here.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use weir_spec::{Renderer, SecretSetting};

use super::Blueprint;
use super::parts::Kind;

/// It is named after its revision, so that an old pod which restarts still finds its own.
pub(super) fn suffix(blueprint: &Blueprint<'_>) -> String {
    format!("config-{}", blueprint.revision)
}

/// How the variables begin through which a pod gets the cluster's options from Secrets.
pub(super) const SECRETS: &str = "WEIR_SECRET";

pub(super) fn secret_variables(stem: &str, settings: &[SecretSetting]) -> Vec<Value> {
    let variable = |(index, setting): (usize, &SecretSetting)| {
        let source = json!({"name": setting.secret, "key": setting.entry});
        json!({"name": format!("{stem}_{index}"), "valueFrom": {"secretKeyRef": source}})
    };
    settings.iter().enumerate().map(variable).collect()
}

/// One word for bash, whatever it holds.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The lines by which `start.sh` takes these options, and those from the variables of `stem`.
pub(super) fn option_lines<'a>(
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
    stem: &str,
    secrets: &[SecretSetting],
) -> Vec<String> {
    let secret = |(index, setting): (usize, &SecretSetting)| {
        format!("set_secret {} {stem}_{index}", quoted(&setting.key))
    };
    let options = options.into_iter().filter(|(key, _)| !key.is_empty());
    let options =
        options.map(|(key, value)| format!("set_option {} {}", quoted(key), quoted(value)));
    secrets
        .iter()
        .enumerate()
        .map(secret)
        .chain(options)
        .collect()
}

pub(super) fn config_map(blueprint: &Blueprint<'_>) -> (Kind, Value) {
    let mut data = json!({"start.sh": include_str!("start.sh"), "options.sh": script(blueprint)});
    if enables_plugins(blueprint) {
        data["plugins.sh"] = include_str!("plugins.sh").into();
    }
    for (name, content) in blueprint.spec.log_configuration.iter().flatten() {
        data[format!("log.{name}")] = content.as_str().into();
    }
    blueprint.object(Kind::ConfigMap, &suffix(blueprint), json!({"data": data}))
}

fn enables_plugins(blueprint: &Blueprint<'_>) -> bool {
    blueprint.renderer >= Renderer::V2 && !blueprint.resolved.file_systems.is_empty()
}

fn options(blueprint: &Blueprint<'_>) -> BTreeMap<String, String> {
    let (cluster, key) = (&blueprint.resolved, blueprint.key);
    let mut defaults = vec![
        ("jobmanager.bind-host", "0.0.0.0".to_owned()),
        ("taskmanager.bind-host", "0.0.0.0".to_owned()),
        ("rest.bind-address", "0.0.0.0".to_owned()),
        // TaskManagers start beside the JobManager, and should find it as soon as it is there.
        ("cluster.registration.error-delay", "1000".to_owned()),
        ("cluster.registration.max-timeout", "3000".to_owned()),
    ];
    if cluster.is_application() {
        // TaskManagers wait for their job, and with it for a JobManager. Flink's timers end at 248 days.
        defaults.push(("taskmanager.registration.timeout", "200 d".to_owned()));
    }
    if cluster.has_ha {
        // No job's folder has this name, since no name of a job has an underscore.
        let below = |dir: &String| format!("{}/{}/_ha", dir.trim_end_matches('/'), key.namespace);
        defaults.push(("high-availability.type", "kubernetes".to_owned()));
        defaults.extend(
            blueprint
                .spec
                .state_dir
                .as_ref()
                .map(|dir| ("high-availability.storageDir", below(dir))),
        );
    }
    defaults.retain(|(name, _)| !cluster.sets(name));
    let named = |(name, value): (&str, String)| (name.to_owned(), value);
    defaults
        .into_iter()
        .map(named)
        .chain(cluster.options.clone())
        .chain(owned(blueprint).into_iter().map(named))
        .collect()
}

/// The options that neither the cluster nor its job may set otherwise.
pub(super) fn owned(blueprint: &Blueprint<'_>) -> Vec<(&'static str, String)> {
    let (cluster, key) = (&blueprint.resolved, blueprint.key);
    let mut owned = vec![
        ("blob.server.port", "6124".to_owned()),
        ("jobmanager.rpc.port", "6123".to_owned()),
        ("jobmanager.rpc.address", blueprint.name("jobmanager")),
        ("rest.port", "8081".to_owned()),
        ("web.upload.dir", "/weir/work".to_owned()),
        (
            "jobmanager.memory.process.size",
            format!("{}b", cluster.job_manager.memory),
        ),
        (
            "taskmanager.memory.process.size",
            format!("{}b", cluster.task_manager.memory),
        ),
        ("taskmanager.numberOfTaskSlots", cluster.slots.to_string()),
    ];
    if cluster.has_ha {
        owned.extend([
            ("high-availability.cluster-id", key.name.clone()),
            ("kubernetes.cluster-id", key.name.clone()),
            ("kubernetes.namespace", key.namespace.clone()),
        ]);
    }
    owned
}

fn script(blueprint: &Blueprint<'_>) -> String {
    let options = options(blueprint);
    let options = options
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()));
    let mut lines = option_lines(options, SECRETS, &blueprint.resolved.secret_settings);
    lines.push(format!("ha_epoch={}", quoted(blueprint.uid)));
    lines.push(r#"set_option taskmanager.host "$WEIR_POD_IP""#.into());
    lines.push(r#"set_option taskmanager.resource-id "$WEIR_POD_NAME""#.into());
    lines.push(r#"set_option rest.address "$WEIR_POD_IP""#.into());
    if blueprint.resolved.has_ha {
        // Each JobManager announces its own address when it becomes the leader.
        lines.push(
            r#"[[ $role != jobmanager ]] || set_option jobmanager.rpc.address "$WEIR_POD_IP""#
                .into(),
        );
    }
    if enables_plugins(blueprint) {
        let schemes = Vec::from_iter(blueprint.resolved.file_systems.iter().copied());
        lines.push(r#"source "$given/plugins.sh""#.into());
        lines.push(format!(
            "enable_plugins /weir/work/plugins {}",
            schemes.join(" ")
        ));
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use weir_tests::{run, scratch};

    /// The jars that Flink would load as plugins, from an image that has these beside the official one's.
    fn loaded(own: &[&str], schemes: &str) -> String {
        let home = scratch("image");
        let shipped = [
            "azure-fs-hadoop",
            "gs-fs-hadoop",
            "s3-fs-hadoop",
            "s3-fs-presto",
        ];
        let shipped = shipped.map(|name| format!("opt/flink-{name}-2.3.0.jar"));
        let files = shipped
            .iter()
            .map(String::as_str)
            .chain(["plugins/metrics/jmx.jar"]);
        for file in files.chain(own.iter().copied()).map(|file| home.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let script = format!(
            "set -euo pipefail\n{}\nfor start in 1 2; do unset FLINK_PLUGINS_DIR; enable_plugins $FLINK_HOME/work {schemes}; done
            cd ${{FLINK_PLUGINS_DIR:-$FLINK_HOME/plugins}} && ls -L */*.jar",
            include_str!("plugins.sh")
        );
        let listed = run(Command::new("bash").env("FLINK_HOME", home), &script).expect_success();
        Vec::from_iter(listed.lines().filter_map(|path| path.rsplit('/').next())).join(" ")
    }

    #[test]
    fn each_scheme_gets_one_plugin_beside_the_images_own() {
        assert_eq!(
            loaded(&[], "abfss gs oss s3 s3a wasb"),
            "flink-azure-fs-hadoop-2.3.0.jar flink-gs-fs-hadoop-2.3.0.jar flink-s3-fs-hadoop-2.3.0.jar jmx.jar"
        );
    }

    #[test]
    fn a_plugin_that_the_image_has_chosen_gets_no_rival() {
        let presto = ["plugins/own/flink-s3-fs-presto-2.3.0.jar"];
        assert_eq!(
            loaded(&presto, "s3"),
            "jmx.jar flink-s3-fs-presto-2.3.0.jar"
        );
    }
}
