//! Hands an application's files to its JobManager, which takes no upload.
//!
//! So the pod runs the very bytes that passed preflight, and needs no credentials for their source.

use std::sync::Arc;

use anyhow::Context as _;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio_util::io::ReaderStream;
use weir_planner::Identity;

use super::{Artifacts, Source};
use crate::context::Context;

/// Only someone who may read the job's own namespace knows its uid.
pub(crate) fn path_of(job: &Identity, digest: &str) -> String {
    format!("/{}/{}/{}/{digest}", job.namespace, job.name, job.uid)
}

/// A standby serves too, since the Service cannot tell it from the leader.
pub(crate) async fn serve(context: &Arc<Context>) -> anyhow::Result<()> {
    let Some(address) = context.args.artifact_listen else {
        return Ok(());
    };
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address} (--artifact-listen)"))?;
    let router = Router::new()
        .route("/{namespace}/{name}/{uid}/{digest}", get(file))
        .with_state(Arc::clone(context));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(())
}

async fn file(
    State(context): State<Arc<Context>>,
    Path((namespace, name, uid, digest)): Path<(String, String, String, String)>,
) -> Result<Response, (StatusCode, String)> {
    let unknown = || (StatusCode::NOT_FOUND, "No job runs this file".to_owned());
    let unavailable = |cause: String| (StatusCode::SERVICE_UNAVAILABLE, cause);
    let job = context.jobs.get(&namespace, &name);
    let job = (job.filter(|job| job.identity.uid == uid)).ok_or_else(unknown)?;
    let source = || {
        let release = job.ledger()?.release.as_ref();
        let release = release.filter(|release| release.spec.is_application)?;
        let mut files = release.files();
        let (uri, _) = files.find(|(uri, own)| *own == digest && !uri.is_local())?;
        Some(Source::of(&namespace, &release.spec, uri))
    };
    let jar = if job
        .unreadable_status()
        .is_some_and(|status| status.mentions(&digest))
    {
        (context.artifacts.cached(&namespace, &digest)).ok_or_else(unknown)?
    } else {
        let source = source().ok_or_else(unknown)?;
        // The pod gives up on a slow answer and asks again, which must not start the download anew.
        let fetch = async move { Artifacts::fetch_again(&context, &source, &digest).await };
        let fetched = tokio::spawn(fetch).await;
        let fetched = fetched.map_err(|error| unavailable(error.to_string()))?;
        fetched.map_err(|failure| unavailable(failure.cause))?
    };
    let open = async {
        let file = tokio::fs::File::open(jar.file).await?;
        std::io::Result::Ok((file.metadata().await?.len(), file))
    };
    let (length, file) = open.await.map_err(|error| unavailable(error.to_string()))?;
    let body = Body::from_stream(ReaderStream::with_capacity(file, 256 << 10));
    Ok(([(CONTENT_LENGTH, length)], body).into_response())
}
