//! Asks a device what it supports, and what it makes of each path.
//!
//! It connects and subscribes as a collector would, but with one path at a time, since a device that refuses a
//! stream seldom says which path it means. Only the command line uses this: the operator logs in to no device.

mod connection;
mod report;
mod request;
mod tally;
mod tls;

use std::{sync::Arc, time::Duration};

use fleet_collector::device_errors::is_about_connection;
use fleet_model::{
    config::Settings,
    health::{Cause, Fault},
};
pub use report::{Capabilities, DeviceReport, Failure, PathReport, Sample, Verdict};
pub use request::{PathRequest, path_requests};
pub use tls::TlsFiles;
use tokio::time::{sleep, timeout};

use self::{connection::Connection, tally::Tally};

/// A device may need a moment to free the session of the path before.
const SESSION_RELEASE_TIME: Duration = Duration::from_secs(1);

pub struct Device {
    pub name: String,
    pub address: String,
    pub settings: Arc<Settings>,
    pub files: TlsFiles,
}

/// Each call may take as long as `limit`. No path is asked for after a fault of the connection or the login.
pub async fn probe(device: &Device, requests: &[PathRequest], limit: Duration) -> DeviceReport {
    let mut report = DeviceReport::new(device);
    if let Err(fault) = ask(device, requests, limit, &mut report).await {
        report.failure = Some(Failure::new(&fault, &device.settings));
    }
    report
}

async fn ask(
    device: &Device,
    requests: &[PathRequest],
    limit: Duration,
    report: &mut DeviceReport,
) -> Result<(), Fault> {
    let no_answer = |cause, step| Fault::new(cause, format!("no answer to {step} within {limit:?}"));
    let opening = timeout(limit, Connection::open(device)).await;
    let connection = opening.map_err(|_| no_answer(Cause::Unreachable, "the connection"))??;
    let capabilities = timeout(limit, connection.capabilities()).await;
    report.capabilities = Some(capabilities.map_err(|_| no_answer(Cause::Unreachable, "Capabilities"))??.into());

    for request in requests {
        let (mut tally, mut fault) = try_path(&connection, request, limit).await;
        if !report.paths.is_empty() && fault.as_ref().is_some_and(|fault| fault.cause == Cause::SessionLimit) {
            sleep(SESSION_RELEASE_TIME).await;
            (tally, fault) = try_path(&connection, request, limit).await;
        }
        match fault {
            Some(fault) if fault.cause == Cause::LoginRefused || is_about_connection(fault.cause) => return Err(fault),
            fault => report.paths.push(tally.into_report(request, fault, &device.settings)),
        }
    }
    Ok(())
}

/// What has come by the time limit still counts.
async fn try_path(connection: &Connection, request: &PathRequest, limit: Duration) -> (Tally, Option<Fault>) {
    let mut tally = Tally::new(request.is_periodic);
    let outcome = timeout(limit, read_first_answer(connection, request, &mut tally)).await;
    (tally, outcome.ok().and_then(Result::err))
}

async fn read_first_answer(connection: &Connection, request: &PathRequest, tally: &mut Tally) -> Result<(), Fault> {
    let mut responses = connection.subscribe(request.message.clone()).await?;
    while !tally.is_done() {
        match responses.next().await? {
            Some(response) => tally.add(&response),
            None if request.is_once() => break,
            None => return Err(Fault::new(Cause::StreamClosed, "the device ended the stream")),
        }
    }
    Ok(())
}
