//! Simulated gNMI devices: thousands in one process, each on a port of its own.
//!
//! They answer `Capabilities` and `Subscribe`. Through the control API a test adds devices, sees
//! every stream, and makes a device refuse, hang, reboot or show the faults of real routers.

pub mod schema;

mod api;
mod authority;
mod control;
mod device;
mod model;
mod netbox;
mod ngrok;
mod samples;

mod service;
mod tunnel;

pub use api::serve;
pub use authority::Authority;
pub use control::Control;
pub use model::{
    Behaviour, Certificates, Change, DeviceInfo, DeviceSpec, DialOut, Firmware, PathInfo, Security, Stream, TunnelTls,
};
pub use ngrok::NgrokServer;
