//! Clients that act with the controller's own identity, as its environment describes that.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, resolve_bucket_region};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{
    ClientConfigKey, ClientOptions, ObjectStore, RetryConfig, StaticCredentialProvider,
};

use super::object::{Object, Service};
use super::{describe, google};

const LONGEST_SILENCE: &str = "30s";

pub(super) struct Client {
    pub store: Arc<dyn ObjectStore>,
    /// False if it holds a token that expires, or a region that is only a guess.
    pub lasts: bool,
}

pub(super) async fn connect(object: &Object, longest_request: Duration) -> Result<Client, String> {
    // The planner repeats a call by itself, and shows why.
    let retry = RetryConfig {
        max_retries: 2,
        retry_timeout: Duration::from_secs(20),
        ..RetryConfig::default()
    };
    // The client's own limit of 30 s for a whole request would cut a large jar off.
    let limit = humantime::format_duration(longest_request).to_string();
    let (whole, silence) = (ClientConfigKey::Timeout, ClientConfigKey::ReadTimeout);
    let (bucket, mut lasts) = (&object.bucket, true);
    let store = match &object.service {
        Service::S3 => {
            let mut builder = AmazonS3Builder::from_env()
                .with_config(AmazonS3ConfigKey::Client(whole), limit)
                .with_config(AmazonS3ConfigKey::Client(silence), LONGEST_SILENCE)
                .with_bucket_name(bucket)
                .with_retry(retry);
            if may_be_in_any_region(&builder) {
                match resolve_bucket_region(bucket, &ClientOptions::new()).await {
                    Ok(region) => builder = builder.with_region(region),
                    Err(_) => lasts = false,
                }
            }
            builder.build().map(shared)
        }
        Service::Google => {
            let mut builder = GoogleCloudStorageBuilder::from_env()
                .with_config(GoogleConfigKey::Client(whole), limit)
                .with_config(GoogleConfigKey::Client(silence), LONGEST_SILENCE)
                .with_bucket_name(bucket)
                .with_retry(retry);
            if let Some(file) = builder.get_config_value(&GoogleConfigKey::ApplicationCredentials)
                && let Some(bearer) = google::federated_token(&file).await?
            {
                let token = StaticCredentialProvider::new(GcpCredential { bearer });
                (builder, lasts) = (builder.with_credentials(Arc::new(token)), false);
            }
            builder.build().map(shared)
        }
        Service::Azure { account, domain } => {
            let builder = MicrosoftAzureBuilder::from_env()
                .with_config(AzureConfigKey::Client(whole), limit)
                .with_config(AzureConfigKey::Client(silence), LONGEST_SILENCE)
                .with_container_name(bucket)
                .with_retry(retry);
            in_cloud(builder, account, domain).build().map(shared)
        }
    };
    let store = store.map_err(|error| describe(&error))?;
    Ok(Client { store, lasts })
}

fn shared(store: impl ObjectStore) -> Arc<dyn ObjectStore> {
    Arc::new(store)
}

/// Amazon tells a bucket's region. Other servers have no need to, and China and GovCloud have their own buckets.
fn may_be_in_any_region(builder: &AmazonS3Builder) -> bool {
    let get = |key| builder.get_config_value(&key);
    let is_apart = |region: String| region.starts_with("cn-") || region.starts_with("us-gov-");
    get(AmazonS3ConfigKey::Endpoint)
        .or(get(AmazonS3ConfigKey::S3Endpoint))
        .is_none()
        && !get(AmazonS3ConfigKey::Region).is_some_and(is_apart)
}

/// The URI's host names the cloud, unless the environment names a server.
fn in_cloud(builder: MicrosoftAzureBuilder, account: &str, domain: &str) -> MicrosoftAzureBuilder {
    let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint);
    let endpoint = endpoint.unwrap_or_else(|| format!("https://{account}.blob.{domain}"));
    builder.with_account(account).with_endpoint(endpoint)
}

/// None of these tests builds a client or makes a request.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buckets_region_is_asked_for_only_where_amazon_knows_it() {
        let asks = |key, value: &str| {
            may_be_in_any_region(&AmazonS3Builder::new().with_config(key, value))
        };
        assert!(asks(AmazonS3ConfigKey::Region, "eu-west-1"));
        assert!(!asks(AmazonS3ConfigKey::Region, "cn-north-1"));
        assert!(!asks(AmazonS3ConfigKey::Endpoint, "http://minio:9000"));
        assert!(!asks(AmazonS3ConfigKey::S3Endpoint, "http://minio:9000"));
    }

    #[test]
    fn an_account_in_a_sovereign_cloud_is_reached_there() {
        let builder = in_cloud(
            MicrosoftAzureBuilder::new(),
            "shop",
            "core.chinacloudapi.cn",
        );
        let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint);
        assert_eq!(endpoint.unwrap(), "https://shop.blob.core.chinacloudapi.cn");
    }
}
