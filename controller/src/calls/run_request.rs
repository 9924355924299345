//! The body of Flink's run and plan calls. Flink before 1.20 refuses a field that it does not know.

use serde_json::{Value, json};
use weir_planner::Failure;

use super::Caller;
use crate::flink::Flink;
use crate::kubernetes::Secrets;
use crate::program::{Invocation, PYTHON_FILES};

/// One option, and what Flink before 1.20 calls it.
const CREATE_SUBDIR: [&str; 2] = [
    "execution.checkpointing.create-subdir",
    "state.checkpoints.create-subdir",
];

impl Caller {
    /// `jar` is the id that the program's jar has on that Flink, once it has one.
    pub(super) async fn run_request(
        &self,
        program: &Invocation<'_>,
        jar: Option<(&Flink, &str)>,
    ) -> Result<Value, Failure> {
        let spec = program.spec;
        let mut options = json!(program.options(&self.job.identity.name));
        if let Some((config, id)) = jar.and_then(|(flink, id)| Some((flink.config()?, id)))
            && let Some(files) = program.python_files(
                Some(format!("{}/{id}", config.upload_dir)),
                config.python_files.as_deref(),
            )
        {
            options[PYTHON_FILES] = files.into();
        }
        // Without a folder for each run, one job's checkpoints cannot be told from another's.
        if spec.option(CREATE_SUBDIR[0]).is_none() {
            for key in CREATE_SUBDIR {
                options[key] = "true".into();
            }
        }
        for setting in &spec.secret_settings {
            let secret = Secrets::recent(&self.context, self.namespace(), &setting.secret).await?;
            let value = secret.text(&setting.entry).ok_or_else(|| {
                let cause = format!(
                    "The Secret {} has no text under the key {}",
                    setting.secret, setting.entry
                );
                Failure::unavailable("SecretUnusable", cause)
            })?;
            for key in program.names_of(&setting.key) {
                options[key] = value.into();
            }
        }
        Ok(json!({
            "entryClass": program.entry_class(),
            "programArgsList": program.arguments(),
            "parallelism": spec.parallelism,
            "flinkConfiguration": options,
        }))
    }
}
