//! The command line.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

/// Runs FlinkJobs on Apache Flink
#[derive(clap::Parser, Debug)]
#[command(name = "weir-controller", version)]
pub struct Args {
    /// Serve only this namespace; repeat it for several [default: all]
    #[arg(
        long = "namespace",
        env = "WEIR_NAMESPACE",
        value_name = "NS",
        value_delimiter = ','
    )]
    pub(crate) namespaces: Vec<String>,

    /// Act only in the namespaces with these labels, such as part=a. Each part needs a Lease of its own
    #[arg(long, env = "WEIR_NAMESPACE_SELECTOR", value_name = "SELECTOR", value_parser = crate::share::parse_selector)]
    pub(crate) namespace_selector: Option<kube::core::Selector>,

    /// How many objects to reconcile at once. Downloads and savepoints take up no worker
    #[arg(long, env = "WEIR_WORKERS", value_name = "N", default_value = "16")]
    pub(crate) workers: NonZeroUsize,

    /// Act only while holding a Lease in the controller's own namespace
    #[arg(
        long,
        env = "WEIR_LEADER_ELECT",
        value_name = "BOOL",
        default_value_t = true
    )]
    #[arg(action = clap::ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) leader_elect: bool,

    /// The name of that Lease
    #[arg(
        long,
        env = "WEIR_LEASE_NAME",
        value_name = "NAME",
        default_value = "weir-controller"
    )]
    pub(crate) lease_name: String,

    /// How long a standby waits for a leader that has fallen silent
    #[arg(long, env = "WEIR_LEASE_DURATION", value_name = "TIME", default_value = "15s", value_parser = period)]
    pub(crate) lease_duration: Duration,

    /// The folder below which a job may name a file:// jar [default: none may]
    #[arg(long, env = "WEIR_ARTIFACT_DIR", value_name = "DIR")]
    pub(crate) artifact_dir: Option<PathBuf>,

    /// Where the controller may read jars with its own identity; repeatable
    #[arg(
        long = "storage-prefix",
        env = "WEIR_STORAGE_PREFIX",
        value_name = "URI"
    )]
    #[arg(value_delimiter = ',', value_parser = crate::storage::parse_prefix)]
    pub(crate) storage_prefixes: Vec<Url>,

    /// Where to serve the files of jobs in application mode to their JobManagers [default: nowhere]
    #[arg(
        long,
        env = "WEIR_ARTIFACT_LISTEN",
        value_name = "ADDR",
        requires = "artifact_url"
    )]
    pub(crate) artifact_listen: Option<SocketAddr>,

    /// How pods reach that listener, such as http://weir-controller.weir-system.svc:8082
    #[arg(long, env = "WEIR_ARTIFACT_URL", value_name = "URL", requires = "artifact_listen", value_parser = origin)]
    pub(crate) artifact_url: Option<Url>,

    /// Where to keep downloaded jars [default: weir-jars in the temporary folder]
    #[arg(long, env = "WEIR_CACHE_DIR", value_name = "DIR")]
    pub(crate) cache_dir: Option<PathBuf>,

    /// The largest jar to fetch
    #[arg(long, env = "WEIR_MAX_ARTIFACT_SIZE", value_name = "SIZE", default_value = "1g", value_parser = size)]
    pub(crate) max_artifact_size: u64,

    /// How long one download or upload of a jar may take
    #[arg(long, env = "WEIR_DOWNLOAD_TIMEOUT", value_name = "TIME", default_value = "10m", value_parser = period)]
    pub(crate) download_timeout: Duration,

    /// How long to keep a downloaded or uploaded jar that no job needs
    #[arg(long, env = "WEIR_CLEANUP_AFTER", value_name = "TIME", default_value = "10m", value_parser = period)]
    pub(crate) cleanup_after: Duration,

    #[command(flatten)]
    pub(crate) service: weir_service::Args,
}

fn period(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(30 * 24 * 3600);
    match humantime::parse_duration(text) {
        Ok(period) if allowed.contains(&period) => Ok(period),
        Ok(_) => Err("give a time from 1s to 30d".into()),
        Err(error) => Err(error.to_string()),
    }
}

fn origin(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok();
    url.filter(|url| url.scheme() == "http" && url.path() == "/")
        .ok_or_else(|| "give an http URL with a host and no path".into())
}

fn size(text: &str) -> Result<u64, String> {
    // Kubernetes' Mi and Gi mean what Flink's m and g do.
    weir_spec::flink::parse_size(text.trim_end_matches('i'))
        .map_err(|_| "give a whole number with a unit, such as 500m or 2Gi".into())
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;

    #[test]
    fn every_flag_has_a_variable() {
        for flag in Args::command().get_arguments() {
            let name = flag.get_long().unwrap().to_uppercase().replace('-', "_");
            assert_eq!(flag.get_env().unwrap(), format!("WEIR_{name}").as_str());
        }
    }

    #[test]
    fn a_bad_value_is_refused_with_its_flag() {
        for flag in [
            "--workers=0",
            "--download-timeout=0s",
            "--max-artifact-size=1.5g",
            "--storage-prefix=hdfs://a/b",
            "--storage-prefix=/state",
        ] {
            let error = Args::try_parse_from(["weir-controller", flag]).unwrap_err();
            let (name, _) = flag.split_once('=').unwrap();
            assert!(error.to_string().contains(name), "{error}");
        }
        assert_eq!(size("2Gi"), size("2048m"));
    }
}
