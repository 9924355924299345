//! The testbed: a real Kubernetes control plane, real Flink and Weir's own processes, on loopback.
//!
//! Everything blocks, and panics with an explanation when it fails. Every part works through `&self`,
//! so the tests of one binary can share it in a `static`:
//!
//! ```text
//! static BED: LazyLock<Testbed> = LazyLock::new(|| Testbed::start(FlinkOptions::default()));
//!
//! let space = BED.space("upgrade");
//! space.apply_json(&space.job("orders"));
//! space.wait_ready("flinkjob", "orders");
//! ```
//!
//! A process ends when its handle is dropped, or else when the test process does.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod control_plane;
mod files;
mod flink;
mod helm;
pub mod http;
mod kubectl;
pub mod lifecycle;
pub mod node;
mod output;
mod process;
mod proxy;
mod s3;
mod session;
mod simulated;
mod testbed;
pub mod tools;
mod wait;
mod weir;

pub use control_plane::{
    CONTROLLER_USER, ControlPlane, ControlPlaneOptions, PAST_ADMISSION, WEBHOOK_USER,
};
pub use files::FileServer;
pub use flink::{Flink, FlinkOptions, FlinkVersion};
pub use helm::{CHART, base_manifests, documents, helm};
pub use kubectl::{Kubectl, Reply, condition, is_ready, named_state, status};
pub use output::{JobOutput, longest_gap};
pub use process::{Outcome, Process, run};
pub use proxy::{Fault, MutualTls, Proxy};
pub use s3::S3Server;
pub use session::{free_port, scratch};
pub use simulated::SimulatedFlink;
pub use testbed::{Space, Testbed};
pub use wait::{PATIENCE, eventually, eventually_within, holds_for};
pub use weir::{Controller, Server, Webhook, register_webhook};
