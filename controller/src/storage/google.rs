//! Google's workload identity federation, by which a pod outside GKE trades its own token for one of Google's.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct ExternalAccount {
    audience: String,
    subject_token_type: String,
    token_url: String,
    service_account_impersonation_url: Option<String>,
    credential_source: Source,
}

/// A projected service account token.
#[derive(Deserialize)]
struct Source {
    file: String,
}

#[derive(Deserialize)]
struct Granted {
    #[serde(alias = "accessToken")]
    access_token: String,
}

async fn read(file: &str) -> Result<String, String> {
    (tokio::fs::read_to_string(file).await).map_err(|error| format!("{file}: {error}"))
}

/// None if the file holds credentials of another type, which the store's client reads itself.
pub(super) async fn federated_token(file: &str) -> Result<Option<String>, String> {
    let credentials: Value = serde_json::from_str(&read(file).await?).unwrap_or_default();
    if credentials["type"] != "external_account" {
        return Ok(None);
    }
    let account = ExternalAccount::deserialize(credentials).map_err(|error| {
        format!("{file} is no external account whose token is in a file: {error}")
    })?;
    let subject = read(&account.credential_source.file).await?;
    let token = exchange(&account, subject.trim()).await;
    let refused =
        |error: reqwest::Error| format!("Google gives no token: {}", crate::net::innermost(&error));
    token.map(Some).map_err(refused)
}

async fn exchange(account: &ExternalAccount, subject: &str) -> reqwest::Result<String> {
    let client = reqwest::Client::builder().timeout(TIMEOUT).build()?;
    let grant = async |request: reqwest::RequestBuilder| {
        let reply = request.send().await?.error_for_status()?;
        reply.json::<Granted>().await.map(|it| it.access_token)
    };
    let federated = grant(client.post(&account.token_url).json(&json!({
        "grantType": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requestedTokenType": "urn:ietf:params:oauth:token-type:access_token",
        "audience": account.audience,
        "scope": SCOPE,
        "subjectToken": subject,
        "subjectTokenType": account.subject_token_type,
    })))
    .await?;
    match &account.service_account_impersonation_url {
        Some(url) => {
            grant(
                client
                    .post(url)
                    .bearer_auth(federated)
                    .json(&json!({"scope": [SCOPE]})),
            )
            .await
        }
        None => Ok(federated),
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderMap;
    use axum::routing::post;

    use super::*;

    #[tokio::test]
    async fn a_pods_token_is_traded_for_that_of_a_service_account() {
        #[allow(deprecated, reason = "ring is the provider that Weir is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let sts = async |body: String| {
            let request: Value = serde_json::from_str(&body).unwrap();
            json!({"access_token": format!("for-{}", request["subjectToken"].as_str().unwrap())})
                .to_string()
        };
        let iam = async |headers: HeaderMap| {
            json!({"accessToken": format!("as {}", headers["authorization"].to_str().unwrap())})
                .to_string()
        };
        let router = axum::Router::new()
            .route("/sts", post(sts))
            .route("/iam", post(iam));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());

        let folder = weir_tests::scratch("google");
        let (file, token) = (folder.join("credentials.json"), folder.join("token"));
        let credentials = json!({
            "type": "external_account", "audience": "pool", "subject_token_type": "jwt",
            "token_url": format!("{url}/sts"), "service_account_impersonation_url": format!("{url}/iam"),
            "credential_source": {"file": token},
        });
        std::fs::write(&file, credentials.to_string()).unwrap();
        std::fs::write(token, "pod\n").unwrap();
        let granted = federated_token(file.to_str().unwrap()).await;
        assert_eq!(granted, Ok(Some("as Bearer for-pod".into())));
    }
}
