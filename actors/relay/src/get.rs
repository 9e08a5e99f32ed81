//! Answers Get and Capabilities. No device is asked.

use fleet_gnmi::{self as gnmi, CapabilityResponse, GetRequest, GetResponse};
use tonic::Status;

use crate::{bundle, feed::Feed, path::FullPath, subscribe::check_paths};

/// A scalar is the same in each of these, and a container stays the JSON that its device sent.
const ENCODINGS: [&str; 3] = ["JSON", "PROTO", "JSON_IETF"];

pub fn capabilities() -> CapabilityResponse {
    let served = (0..).zip(gnmi::ENCODINGS).filter(|(_, name)| ENCODINGS.contains(name));
    let encodings = served.map(|(number, _)| number).collect();
    CapabilityResponse { version: "0.10.0".into(), encodings, models: Vec::new() }
}

pub fn answer(feed: &Feed, request: &GetRequest) -> Result<GetResponse, Status> {
    if !capabilities().encodings.contains(&request.encoding) {
        return Err(Status::unimplemented(format!("encoding: must be one of {}", ENCODINGS.join(", "))));
    }
    if request.data_type != 0 {
        return Err(Status::unimplemented("type: must be ALL, since a stream does not tell configuration from state"));
    }
    let paths: Vec<_> = request.paths.iter().map(|path| FullPath::of(request.prefix.as_ref(), Some(path))).collect();
    check_paths(paths.iter())?;
    let mut notifications = Vec::new();
    for path in &paths {
        let records = feed.store.lock().read(path, 0);
        if records.is_empty() {
            let target = if path.names_one_target() { &path.target } else { "any device" };
            return Err(Status::not_found(format!("this pod has no value of {target} at {}", path.after(0))));
        }
        notifications.extend(bundle::notifications(&records));
    }
    Ok(GetResponse { notifications })
}
