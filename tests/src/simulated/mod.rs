//! A simulated Flink, for fleets and faults. `tests/tests/jobs/contract.rs` holds it to the real one.

mod routes;
mod state_helper;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Body;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use futures::StreamExt;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::http::runtime;
use routes::Cluster;

/// An upload is read to its end, and only this much of it is kept.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Shared {
    cluster: Mutex<Cluster>,
    calls: Mutex<HashMap<String, usize>>,
    hangs: watch::Sender<bool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A session cluster whose jobs run at once and keep their state nowhere.
pub struct SimulatedFlink {
    url: String,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

impl SimulatedFlink {
    pub fn start() -> Self {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"));
        let listener = listener.expect("bind a simulated Flink");
        let shared = Arc::<Shared>::default();
        let router = axum::Router::new()
            .fallback(answer)
            .with_state(Arc::clone(&shared));
        Self {
            url: format!("http://{}", listener.local_addr().expect("its address")),
            shared,
            task: runtime().spawn(async { axum::serve(listener, router).await.expect("serve") }),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// While it hangs, it takes calls and answers none.
    pub fn hang(&self, hangs: bool) {
        self.shared.hangs.send_replace(hangs);
    }

    /// How many calls it has had, such as `POST /jars/:id/run`.
    pub fn calls(&self, route: &str) -> usize {
        lock(&self.shared.calls).get(route).copied().unwrap_or(0)
    }
}

impl Drop for SimulatedFlink {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    body: Body,
) -> (StatusCode, String) {
    let parts: Vec<_> = uri.path().split('/').skip(1).collect();
    let general = |part: &&str| {
        if part.len() >= 32 {
            "/:id".to_owned()
        } else {
            format!("/{part}")
        }
    };
    let route = format!("{method} {}", String::from_iter(parts.iter().map(general)));
    *lock(&shared.calls).entry(route).or_default() += 1;

    let (mut kept, mut chunks) = (Vec::new(), body.into_data_stream());
    while let Some(Ok(chunk)) = chunks.next().await {
        if kept.len() < KEPT_BYTES {
            kept.extend_from_slice(&chunk);
        }
    }
    let _ = shared.hangs.subscribe().wait_for(|hangs| !hangs).await;
    if parts == ["jobs", "overview"] {
        return (StatusCode::OK, lock(&shared.cluster).list_jobs());
    }
    let (status, reply) = lock(&shared.cluster).answer(method.as_str(), &parts, &kept);
    (
        StatusCode::from_u16(status).expect("a status"),
        reply.to_string(),
    )
}
