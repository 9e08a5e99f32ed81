//! What a probe has found. This is also the JSON that the command prints.

use fleet_gnmi::{CapabilityResponse, ENCODINGS};
use fleet_model::{
    config::Settings,
    health::{Cause, Fault},
};
use fleet_resources::text::clip;
use serde::{Serialize, Serializer};

use crate::Device;

#[derive(Serialize)]
pub struct DeviceReport {
    pub target: String,
    pub address: String,
    pub capabilities: Option<Capabilities>,
    /// The paths that were asked for before any `failure`.
    pub paths: Vec<PathReport>,
    /// What went wrong with the connection or the login.
    pub failure: Option<Failure>,
}

impl DeviceReport {
    pub(crate) fn new(device: &Device) -> Self {
        let target = device.name.clone();
        Self { target, address: device.address.clone(), capabilities: None, paths: Vec::new(), failure: None }
    }

    pub fn is_well(&self) -> bool {
        self.failure.is_none() && self.paths.iter().all(|path| path.verdict == Verdict::Delivers)
    }

    pub fn has_refused_login(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.cause == Cause::LoginRefused)
    }
}

#[derive(Serialize)]
pub struct Capabilities {
    pub version: String,
    pub encodings: Vec<String>,
    /// Each is a name and a version.
    pub models: Vec<String>,
}

impl From<CapabilityResponse> for Capabilities {
    fn from(response: CapabilityResponse) -> Self {
        // Vendors have encodings of their own, which go by their numbers.
        let encoding =
            |number: u32| ENCODINGS.get(number as usize).map_or_else(|| number.to_string(), |&name| name.to_owned());
        let models = response.models.iter().map(|model| format!("{} {}", model.name, model.version).trim().to_owned());
        Self {
            models: models.collect(),
            encodings: response.encodings.into_iter().map(encoding).collect(),
            version: response.version,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
pub enum Verdict {
    Delivers,
    /// The device takes the path, and has no value for it.
    Empty,
    /// The device neither answers nor refuses.
    Silent,
    Refused,
    /// The device answers with a message that the collector would not take.
    TooLarge,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PathReport {
    pub subscription: String,
    pub path: String,
    pub encoding: String,
    pub verdict: Verdict,
    /// Whether the counts are those of a whole first answer. Otherwise there may be more.
    pub complete: bool,
    pub values: usize,
    pub bytes: usize,
    pub largest_message_bytes: usize,
    pub samples: Vec<Sample>,
    pub warning: Option<String>,
    pub failure: Option<Failure>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Sample {
    pub path: String,
    pub value: String,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    #[serde(serialize_with = "by_name")]
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    pub(crate) fn new(fault: &Fault, settings: &Settings) -> Self {
        Self { cause: fault.cause, message: shown(&fault.message, settings) }
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn by_name<S: Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(cause)
}

/// A device's text, cut short and without the login that it might echo.
pub(crate) fn shown(text: &str, settings: &Settings) -> String {
    clip(&settings.token.remove_from(&settings.password.remove_from(text)), 400)
}
