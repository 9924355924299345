//! What tells this Kubernetes cluster from others: the uid of its namespace `kube-system`.

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};
use tokio::sync::OnceCell;
use weir_service::with_deadline;

#[derive(Default)]
pub(crate) struct ClusterId(OnceCell<String>);

impl ClusterId {
    pub async fn get(&self, client: &Client) -> kube::Result<&str> {
        let read = || async {
            let api = Api::<Namespace>::all(client.clone());
            let namespace = with_deadline(api.get_metadata("kube-system")).await?;
            Ok(namespace.metadata.uid.unwrap_or_default())
        };
        self.0.get_or_try_init(read).await.map(String::as_str)
    }
}
