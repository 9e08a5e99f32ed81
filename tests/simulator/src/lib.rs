//! Simulated gNMI devices: thousands in one process, each on a port of its own.
//!
//! They answer `Capabilities` and `Subscribe`. Through the control API a test adds devices, sees
//! every stream, and makes a device refuse, hang or reboot.

mod api;
mod authority;
mod control;
mod device;
mod gnmi;
mod model;
mod netbox;
mod ngrok;
mod service;
mod tunnel;

pub use api::serve;
pub use authority::Authority;
pub use control::Control;
pub use model::{
    Behaviour, Certificates, Change, DeviceInfo, DeviceSpec, DialOut, PathInfo, Security, Stream, TunnelTls,
};
pub use ngrok::NgrokServer;
