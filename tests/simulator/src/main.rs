//! The simulator as a program, for the demo.

use std::net::{IpAddr, SocketAddr};

use clap::Parser;
use fleet_simulator::{Control, DeviceSpec};
use tokio::net::TcpListener;

/// Simulated gNMI devices
#[derive(Parser)]
struct Options {
    /// The devices to start with; the control API adds more
    devices: Vec<String>,
    /// The address of the control API
    #[arg(long, default_value = "127.0.0.1:9340")]
    control: SocketAddr,
    /// The address on which devices listen
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The port of the first device; the others follow
    #[arg(long, default_value_t = 57401)]
    first_port: u16,
    /// The password that the devices demand
    #[arg(long, env = "DEVICE_PASSWORD")]
    password: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Options { devices, control, host, first_port, password } = Options::parse();
    let server = tokio::spawn(fleet_simulator::serve(TcpListener::bind(control).await?, host));
    let specs = devices.into_iter().zip(first_port..).map(|(name, port)| DeviceSpec {
        name,
        port,
        password: password.clone(),
        ..DeviceSpec::default()
    });
    for device in Control::new(control)?.add(&specs.collect::<Vec<_>>()).await? {
        println!("{} listens on {}", device.name, device.address);
    }
    server.await?
}
