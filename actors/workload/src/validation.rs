//! What can be wrong with a Cluster's spec that the schema lets through.

use std::{cmp::Ordering, net::IpAddr};

use fleet_model::Version;
use fleet_resources::{
    cluster::{ClusterSpec, ClusterTls},
    text::{clip, is_object_name},
};

use crate::{certificates::Role, listeners};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("spec.grpcTunnel.port: must differ from spec.api.{0}Port")]
    PortClash(&'static str),
    #[error("spec.api.gnmiResources: needs gnmiPort")]
    NeedsGnmiPort,
    #[error("{block}.{field}: needs issuerRef")]
    NeedsIssuer { block: &'static str, field: &'static str },
    #[error("{block}.names: {name:?} is neither a DNS name nor an IP address")]
    BadName { block: &'static str, name: String },
}

/// While this fails, the Cluster's objects stay as they are.
pub fn validate_spec(spec: &ClusterSpec) -> Result<(), SpecError> {
    if let Some((name, _)) = listeners::api(spec).find(|(_, port)| spec.tunnel_port() == Some(*port)) {
        return Err(SpecError::PortClash(name));
    }
    if spec.api.as_ref().is_some_and(|api| api.gnmi_resources.is_some() && api.gnmi_port.is_none()) {
        return Err(SpecError::NeedsGnmiPort);
    }
    Role::used(spec).try_for_each(|(role, tls)| validate_tls(role.field(), tls))
}

#[derive(Debug, thiserror::Error)]
pub enum ImageWarning {
    #[error("spec.image: gNMIc {0} is too old; use {tested} or later", tested = Version::TESTED)]
    TooOld(Version),
    #[error("spec.image: gNMIc {0} is newer than {tested}, the newest that is tested", tested = Version::TESTED)]
    Untested(Version),
}

/// Says so if the image's tag names another version of gNMIc than the one that is tested.
pub fn image_warning(spec: &ClusterSpec) -> Option<ImageWarning> {
    let version = Version::of_image(&spec.image)?;
    match version.cmp(&Version::TESTED) {
        Ordering::Less => Some(ImageWarning::TooOld(version)),
        Ordering::Equal => None,
        Ordering::Greater => Some(ImageWarning::Untested(version)),
    }
}

fn validate_tls(block: &'static str, tls: &ClusterTls) -> Result<(), SpecError> {
    let issuer_settings = [
        ("useCSIDriver", tls.use_csi_driver),
        ("issuerKind", tls.issuer_kind.is_some()),
        ("issuerGroup", tls.issuer_group.is_some()),
    ];
    if let Some((field, _)) = issuer_settings.into_iter().find(|(_, is_set)| *is_set && tls.issuer().is_none()) {
        return Err(SpecError::NeedsIssuer { block, field });
    }
    let is_name =
        |name: &str| name.parse::<IpAddr>().is_ok() || is_object_name(&name.trim_start_matches("*.").to_lowercase());
    match tls.names.iter().find(|name| !is_name(name)) {
        Some(name) => Err(SpecError::BadName { block, name: clip(name, 100) }),
        None => Ok(()),
    }
}
