//! A real S3 server on loopback: SeaweedFS, which checks signatures and rights.

use std::process::Command;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};
use serde_json::json;

use crate::{FlinkOptions, Process, free_port, http, scratch, tools};

pub struct S3Server {
    process: Process,
    url: String,
    /// SeaweedFS puts these in `/tmp`, whatever it is told.
    sockets: Vec<String>,
}

impl S3Server {
    /// The key id and the secret key of an identity that may do everything.
    pub const OWNER: (&str, &str) = ("owner-key-id", "owner-secret-key");
    /// Those of one that may only read the bucket `team`.
    pub const READER: (&str, &str) = ("reader-key-id", "reader-secret-key");

    pub fn start(port: u16) -> Self {
        Self::start_on("127.0.0.1", port)
    }

    pub(crate) fn start_on(address: &str, port: u16) -> Self {
        let folder = scratch("s3");
        let identity = |(id, key): (&str, &str), action: &str| json!({"name": id, "credentials": [{"accessKey": id, "secretKey": key}], "actions": [action]});
        let identities = [
            identity(Self::OWNER, "Admin"),
            identity(Self::READER, "Read:team"),
        ];
        let config = json!({"identities": identities}).to_string();
        std::fs::write(folder.join("s3.json"), config).expect("write the identities");

        let mut command = Command::new(tools::program("stores", "weed"));
        // It would make an identity of the user's AWS variables.
        command.env_clear().current_dir(&folder).args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=16",
            "-volume.max=64",
            "-volume.minFreeSpace=0",
            "-filer.localSocket=filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.iam=false",
            "-s3.port.iceberg=0",
            "-s3.localSocket=s3.sock",
        ]);
        command.arg(format!("-s3.ip.bind={address}"));
        let mut sockets = Vec::new();
        for part in ["master", "volume", "filer", "s3"] {
            let (http, grpc) = (if part == "s3" { port } else { free_port() }, free_port());
            command.arg(format!("-{part}.port={http}"));
            command.arg(format!("-{part}.port.grpc={grpc}"));
            sockets.push(format!("/tmp/seaweedfs-{part}-grpc-{grpc}.sock"));
        }
        let server = Self {
            process: Process::spawn("s3", command),
            url: format!("http://{address}:{port}"),
            sockets,
        };
        let health = format!("{}/healthz", server.url);
        server.process.wait_until("/healthz", || http::get(&health));
        server
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Flink with the S3 plugin, and the owner's keys to this server.
    pub fn flink_options(&self) -> FlinkOptions {
        let options = FlinkOptions {
            plugins: Some(tools::fetch("flink-s3")),
            ..FlinkOptions::default()
        };
        (options.set("s3.endpoint", &self.url))
            .set("s3.endpoint.region", "us-east-1")
            .set("s3.path.style.access", "true")
            .set("s3.access-key", Self::OWNER.0)
            .set("s3.secret-key", Self::OWNER.1)
    }

    /// A client with the owner's keys.
    pub fn client(&self, bucket: &str) -> AmazonS3 {
        AmazonS3Builder::new()
            .with_endpoint(&self.url)
            .with_access_key_id(Self::OWNER.0)
            .with_secret_access_key(Self::OWNER.1)
            .with_bucket_name(bucket)
            .with_http_connector(WithoutProxy)
            .with_retry(RetryConfig {
                max_retries: 0,
                ..RetryConfig::default()
            })
            .build()
            .expect("build an S3 client")
    }

    /// Stores an object, in a new bucket if need be, and returns its URI.
    #[track_caller]
    pub fn put(&self, bucket: &str, key: &str, content: Vec<u8>) -> String {
        let (client, path) = (self.client(bucket), key.into());
        // The first write may come before the volume server has joined.
        self.process.wait_until("to store an object", || {
            let put = client.put(&path, content.clone().into());
            (http::runtime().block_on(put)).map_err(|error| error.to_string())
        });
        format!("s3://{bucket}/{key}")
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        self.process.kill();
        for socket in &self.sockets {
            let _ = std::fs::remove_file(socket);
        }
    }
}

#[derive(Debug)]
struct WithoutProxy;

impl HttpConnector for WithoutProxy {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(http::client().clone()))
    }
}
