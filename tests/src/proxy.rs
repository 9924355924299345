//! A proxy in front of a real server. It can demand credentials, and lose or hold up chosen calls.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::http::{client, runtime};

#[derive(Clone, Debug)]
pub enum Fault {
    /// The server gets the call; the caller gets a 504.
    LoseReply,
    /// The server gets the call; the caller gets nothing.
    HoldReply,
    /// The server does not get the call; the caller gets nothing.
    Hang,
    /// The server does not get the call; the caller gets this status.
    Answer(u16),
    RedirectTo(String),
}

#[derive(Default)]
struct Rules {
    target: String,
    authorization: Option<String>,
    faults: Vec<(String, Fault)>,
    /// Each as `METHOD /path`, and whether it carried credentials.
    calls: Vec<(String, bool)>,
    /// How each upload began, which names its file.
    uploads: Vec<String>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Rules>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Rules> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Proxy {
    url: String,
    rules: Shared,
    task: JoinHandle<()>,
}

/// What a client needs to be let in, in PEM.
pub struct MutualTls {
    pub ca: String,
    pub cert: String,
    pub key: String,
}

impl Proxy {
    pub fn to(target: &str) -> Self {
        Self::start(target, None)
    }

    /// Speaks TLS, and only to the returned client.
    pub fn with_tls(target: &str) -> (Self, MutualTls) {
        let server = weir_certs::issue(&["127.0.0.1"]).expect("issue a certificate");
        let client =
            rcgen::generate_simple_self_signed(["client".into()]).expect("issue a certificate");
        let mut clients = rustls::RootCertStore::empty();
        clients
            .add(client.cert.der().clone())
            .expect("trust the client");
        #[allow(deprecated, reason = "ring is the provider that Weir is built with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = rustls::server::WebPkiClientVerifier::builder_with_provider(
            clients.into(),
            provider.clone(),
        );
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the default TLS versions")
            .with_client_cert_verifier(verifier.build().expect("a verifier"))
            .with_single_cert(
                vec![
                    CertificateDer::from_pem_slice(server.cert_pem.as_bytes())
                        .expect("a certificate"),
                ],
                PrivateKeyDer::from_pem_slice(server.key_pem.as_bytes()).expect("a key"),
            );
        let acceptor = TlsAcceptor::from(Arc::new(config.expect("a TLS configuration")));
        let access = MutualTls {
            ca: server.ca_pem,
            cert: client.cert.pem(),
            key: client.signing_key.serialize_pem(),
        };
        (Self::start(target, Some(acceptor)), access)
    }

    fn start(target: &str, tls: Option<TlsAcceptor>) -> Self {
        let listener = runtime()
            .block_on(TcpListener::bind("127.0.0.1:0"))
            .expect("bind the proxy");
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!(
            "{scheme}://{}",
            listener.local_addr().expect("the proxy's address")
        );
        let rules = Shared(Arc::new(Mutex::new(Rules {
            target: target.into(),
            ..Rules::default()
        })));
        let service = TowerToHyperService::new(
            axum::Router::new()
                .fallback(forward)
                .with_state(rules.clone()),
        );
        let task = runtime().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, service) = (tls.clone(), service.clone());
                connections.spawn(async move {
                    let http = hyper::server::conn::http1::Builder::new();
                    match tls {
                        Some(tls) => http
                            .serve_connection(TokioIo::new(tls.accept(stream).await.ok()?), service)
                            .await
                            .ok(),
                        None => http
                            .serve_connection(TokioIo::new(stream), service)
                            .await
                            .ok(),
                    }
                });
            }
        });
        Self { url, rules, task }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers 401 to a call without this `Authorization` header.
    pub fn demand(&self, authorization: &str) {
        self.rules.lock().authorization = Some(authorization.into());
    }

    /// Applies to each call whose `METHOD /path` contains `pattern`, until [`Proxy::heal`].
    pub fn inject(&self, pattern: &str, fault: Fault) {
        self.rules.lock().faults.push((pattern.into(), fault));
    }

    pub fn heal(&self) {
        self.rules.lock().faults.clear();
    }

    /// How many calls have matched `pattern`.
    pub fn calls(&self, pattern: &str) -> usize {
        self.rules
            .lock()
            .calls
            .iter()
            .filter(|(call, _)| call.contains(pattern))
            .count()
    }

    /// How many uploads had `name` in their file's name.
    pub fn uploads(&self, name: &str) -> usize {
        let rules = self.rules.lock();
        rules.uploads.iter().filter(|it| it.contains(name)).count()
    }

    #[track_caller]
    pub fn wait_called(&self, pattern: &str) {
        crate::eventually(pattern, || {
            (self.calls(pattern) > 0)
                .then_some(())
                .ok_or_else(String::new)
        });
    }

    pub fn saw_credentials(&self) -> bool {
        self.rules
            .lock()
            .calls
            .iter()
            .any(|(_, credentials)| *credentials)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn forward(State(rules): State<Shared>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let (url, fault) = {
        let mut rules = rules.lock();
        let call = format!("{} {}", head.method, head.uri.path());
        let given = head.headers.remove(header::AUTHORIZATION);
        rules.calls.push((call.clone(), given.is_some()));
        if rules
            .authorization
            .as_ref()
            .is_some_and(|wanted| given.is_none_or(|given| given != wanted))
        {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let fault = rules
            .faults
            .iter()
            .find(|(pattern, _)| call.contains(pattern));
        (
            format!("{}{}", rules.target, head.uri),
            fault.map(|(_, fault)| fault.clone()),
        )
    };
    match &fault {
        Some(Fault::Hang) => return std::future::pending().await,
        Some(Fault::Answer(code)) => {
            return StatusCode::from_u16(*code)
                .expect("a status")
                .into_response();
        }
        Some(Fault::RedirectTo(url)) => return Redirect::temporary(url).into_response(),
        _ => {}
    }
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    if head.uri.path() == "/jars/upload" {
        let start = String::from_utf8_lossy(&body[..body.len().min(512)]);
        rules.lock().uploads.push(start.into_owned());
    }
    // As a task, so that the call goes on when its caller hangs up.
    let reply = tokio::spawn(
        client()
            .request(head.method, url)
            .headers(head.headers)
            .body(body)
            .send(),
    )
    .await;
    match (fault, reply) {
        (Some(Fault::HoldReply), _) => std::future::pending().await,
        (None, Ok(Ok(reply))) => {
            (reply.status(), Body::from_stream(reply.bytes_stream())).into_response()
        }
        _ => StatusCode::GATEWAY_TIMEOUT.into_response(),
    }
}
