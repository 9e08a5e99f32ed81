//! The messages that `build.rs` generates.

#![allow(clippy::all, clippy::pedantic, reason = "this code is generated")]

pub mod gnmi {
    include!(concat!(env!("OUT_DIR"), "/gnmi.rs"));
}

pub mod gnmi_ext {
    include!(concat!(env!("OUT_DIR"), "/gnmi_ext.rs"));
}
