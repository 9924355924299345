//! Preflight: all that can be checked of a spec before the running job is touched.

use serde::de::IgnoredAny;
use weir_planner::request::{Prepare, Prepared};
use weir_planner::{Failure, FailureKind, Spec};
use weir_spec::values::ArtifactUri;
use weir_spec::{Preflight, Program};

use super::Caller;
use crate::artifacts::{Artifacts, Jar, Source, check_total_size, inspect, is_zip};
use crate::flink::{CallError, Flink, MainCall};
use crate::kubernetes::Secrets;
use crate::program::{BUNDLED_MAIN, Invocation, SQL_RUNNER};

impl Caller {
    pub(super) async fn prepare(&self, request: &Prepare) -> Result<Prepared, Failure> {
        let spec = &request.spec;
        for setting in &spec.secret_settings {
            Secrets::current(&self.context, self.namespace(), &setting.secret).await?;
        }
        self.check_changelog(request)?;
        let program = Invocation {
            spec,
            dirs: &request.dirs,
            supplies_interval: false,
        };
        // It fails on a Secret that lacks a key.
        self.run_request(&program, None).await?;
        let prepared = match spec.program {
            _ if spec.is_application => Prepared {
                digest: self.gather_files(request).await?.join(","),
                jar_id: String::new(),
            },
            Program::Python { .. } => self.provide_bundle(request).await?,
            Program::Jar(_) | Program::Sql(_) => self.provide_jar(request).await?,
        };
        if request.plans {
            let flink = self.flink(&request.endpoint);
            let body = self
                .run_request(&program, Some((&flink, &prepared.jar_id)))
                .await?;
            let planned = flink.call_main::<IgnoredAny>(MainCall {
                route: "plan",
                jar_id: &prepared.jar_id,
                body,
                is_python: program.is_python(),
                timeout: spec.rollout_deadline,
                only_for: None,
            });
            self.explain("PlanFailed", planned.await).await?;
        }
        Ok(prepared)
    }

    /// Admission cannot see the options of an external cluster, and lets an edit keep a fault that a job has had.
    fn check_changelog(&self, request: &Prepare) -> Result<(), Failure> {
        let spec = &request.spec;
        let is_at_risk = request.digest.is_none() && spec.stateful && !spec.claims_state();
        let of_cluster = || {
            self.flink(&request.endpoint)
                .config()
                .is_some_and(|it| it.has_changelog)
        };
        let has_changelog = match spec.option("state.changelog.enabled") {
            Some(on) => on.eq_ignore_ascii_case("true"),
            None => spec.revision().is_none() && of_cluster(),
        };
        if is_at_risk && has_changelog {
            let cause = "The changelog is on, with which every checkpoint fails after a restore that does not \
                claim its state. Set state.changelog.enabled: false on the job or, in session mode, execution.state-recovery.claim-mode: CLAIM";
            return Err(Failure::refused("ClusterUnusable", cause));
        }
        Ok(())
    }

    /// Sees that the jar is on the JobManager.
    async fn provide_jar(&self, request: &Prepare) -> Result<Prepared, Failure> {
        let (spec, flink) = (&request.spec, self.flink(&request.endpoint));
        let Some(uri) = spec.program.main_file() else {
            // An earlier release of the job gets today's runner.
            let runner = self.context.artifacts.store(self.namespace(), SQL_RUNNER);
            return self.upload(&flink, runner.await?).await;
        };
        let source = Source::of(self.namespace(), spec, uri);
        let jar = match &request.digest {
            _ if uri.is_local() => return self.find_in_image(&flink, &source, request).await,
            None => self.fetch_and_check(&source, spec).await?,
            Some(digest) => match self.explain_upload(flink.jar(digest, None).await).await? {
                Some(jar_id) => {
                    let digest = digest.clone();
                    return Ok(Prepared { digest, jar_id });
                }
                None => Artifacts::fetch_again(&self.context, &source, digest).await?,
            },
        };
        self.upload(&flink, jar).await
    }

    /// Sees that a jar with the Python program's files is on the JobManager.
    async fn provide_bundle(&self, request: &Prepare) -> Result<Prepared, Failure> {
        let (program, flink) = (&request.spec.program, self.flink(&request.endpoint));
        if let Some(digests) = &request.digest
            && let Some(last) = digests.rsplit(',').next()
            && let Some(jar_id) = self.explain_upload(flink.jar(last, None).await).await?
        {
            return Ok(Prepared {
                digest: digests.clone(),
                jar_id,
            });
        }
        let (artifacts, mut digests) = (&self.context.artifacts, self.gather_files(request).await?);
        let mut files = Vec::new();
        for (uri, digest) in program
            .files()
            .zip(&digests)
            .filter(|(uri, _)| !uri.is_local())
        {
            let source = Source::of(self.namespace(), &request.spec, uri);
            let file = Artifacts::fetch_again(&self.context, &source, digest)
                .await?
                .file;
            if Some(uri) == program.main_file() {
                files.push((format!("{BUNDLED_MAIN}.py"), file.clone()));
            }
            files.push((uri.file_name(), file));
        }
        let bundle = artifacts
            .bundle(self.namespace(), files, self.context.args.max_artifact_size)
            .await?;
        let Prepared { digest, jar_id } = self.upload(&flink, bundle).await?;
        digests.push(digest);
        Ok(Prepared {
            digest: digests.join(","),
            jar_id,
        })
    }

    /// Sees that the program's remote files are in the cache, and answers with a digest for each file.
    async fn gather_files(&self, request: &Prepare) -> Result<Vec<String>, Failure> {
        let spec = &request.spec;
        let mut earlier = request.digest.iter().flat_map(|digests| digests.split(','));
        let (mut digests, mut size) = (Vec::new(), 0);
        for (index, uri) in spec.program.files().enumerate() {
            let is_main = index == 0 && spec.program.main_file().is_some();
            let (context, source) = (&self.context, Source::of(self.namespace(), spec, uri));
            let fetched = match earlier.next() {
                _ if uri.is_local() => {
                    let expected = spec.jar_sha256.as_ref().filter(|_| is_main);
                    digests.push(expected.map_or("", |digest| digest.as_str()).to_owned());
                    continue;
                }
                _ if spec.is_application && context.args.artifact_url.is_none() => {
                    let cause = format!(
                        "An application's pod gets {} from the controller, which has no --artifact-url",
                        source.shown()
                    );
                    return Err(Failure::refused("DownloadFailed", cause));
                }
                Some(digest) => Artifacts::fetch_again(context, &source, digest).await?,
                None if is_main => self.fetch_and_check(&source, spec).await?,
                None => self.fetch_library(&source, uri).await?,
            };
            size += fetched.file.metadata().map_or(0, |file| file.len());
            check_total_size(size, context.args.max_artifact_size)?;
            digests.push(fetched.digest);
        }
        Ok(digests)
    }

    async fn fetch_library(&self, source: &Source, uri: &ArtifactUri) -> Result<Jar, Failure> {
        let library = Artifacts::fetch(&self.context, source, None).await?;
        let file = library.file.clone();
        let check = || tokio::task::spawn_blocking(move || is_zip(&file));
        if uri.is_python_archive() && !check().await.unwrap_or_default() {
            let cause = format!(
                "{} is not a zip file; see that its URL leads to the archive itself",
                source.shown()
            );
            return Err(Failure::refused("JarInvalid", cause));
        }
        Ok(library)
    }

    async fn fetch_and_check(&self, source: &Source, spec: &Spec) -> Result<Jar, Failure> {
        let expected = spec.jar_sha256.as_ref().map(|digest| digest.as_str());
        let jar = Artifacts::fetch(&self.context, source, expected).await?;
        check_digest(source, &jar.digest, expected)?;
        if !matches!(spec.program, Program::Jar(_)) {
            return Ok(jar);
        }
        let lenient = spec.preflight == Some(Preflight::Plan);
        let (file, shown, class) = (jar.file.clone(), source.shown(), spec.entry_class.clone());
        tokio::task::spawn_blocking(move || inspect(&file, &shown, class.as_deref(), lenient))
            .await
            .unwrap_or_else(|_| Err(Failure::refused("JarInvalid", "The jar cannot be read")))?;
        Ok(jar)
    }

    async fn find_in_image(
        &self,
        flink: &Flink,
        source: &Source,
        request: &Prepare,
    ) -> Result<Prepared, Failure> {
        let absent = || {
            Failure::refused(
                "JarNotFound",
                format!("The cluster's image has no file at {}", source.shown()),
            )
        };
        let (digest, jar_id) = self
            .explain_upload(flink.local_jar().await)
            .await?
            .ok_or_else(absent)?;
        check_digest(
            source,
            &digest,
            request
                .spec
                .jar_sha256
                .as_ref()
                .map(|digest| digest.as_str()),
        )?;
        Ok(Prepared { digest, jar_id })
    }

    pub(super) async fn upload(&self, flink: &Flink, jar: Jar) -> Result<Prepared, Failure> {
        let jar_id = self
            .explain_upload(flink.jar(&jar.digest, Some(&jar.file)).await)
            .await?;
        Ok(Prepared {
            digest: jar.digest,
            jar_id: jar_id.unwrap_or_default(),
        })
    }

    async fn explain_upload<T>(&self, result: Result<T, CallError>) -> Result<T, Failure> {
        let is_off = result
            .as_ref()
            .is_err_and(|error| error.has_status(reqwest::StatusCode::NOT_FOUND));
        self.explain("UploadFailed", result).await.map_err(|failure| match failure.kind {
            FailureKind::Refused if is_off => Failure {
                cause: "The JobManager takes no jars; it must be a session cluster with web.submit.enable: true".into(),
                ..failure
            },
            _ => Failure { cause: format!("The jar cannot be uploaded: {}", failure.cause), ..failure },
        })
    }
}

fn check_digest(source: &Source, digest: &str, expected: Option<&str>) -> Result<(), Failure> {
    expected
        .filter(|expected| *expected != digest)
        .map_or(Ok(()), |expected| {
            let cause = format!(
                "The jar {} has the digest {digest}, but jarSha256 is {expected}",
                source.shown()
            );
            Err(Failure::refused("DigestMismatch", cause))
        })
}
