//! A client for the control API.

use std::net::SocketAddr;

use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;

use crate::{Certificates, Change, DeviceInfo, DeviceSpec, Stream};

#[derive(Clone)]
pub struct Control {
    client: Client,
    address: SocketAddr,
}

impl Control {
    pub fn new(address: SocketAddr) -> anyhow::Result<Self> {
        crate::authority::provider();
        Ok(Self { client: Client::builder().no_proxy().tls_certs_only([]).build()?, address })
    }

    pub async fn add(&self, devices: &[DeviceSpec]) -> anyhow::Result<Vec<DeviceInfo>> {
        call(self.client.post(self.url("devices")).json(devices)).await
    }

    pub async fn change(&self, device: &str, change: &Change) -> anyhow::Result<()> {
        call(self.client.post(self.url(&format!("devices/{device}"))).json(change)).await
    }

    pub async fn devices(&self) -> anyhow::Result<Vec<DeviceInfo>> {
        call(self.client.get(self.url("devices"))).await
    }

    /// Sorted by device, then by age.
    pub async fn streams(&self) -> anyhow::Result<Vec<Stream>> {
        call(self.client.get(self.url("streams"))).await
    }

    pub async fn certificates(&self) -> anyhow::Result<Certificates> {
        call(self.client.get(self.url("certificates"))).await
    }

    pub fn url(&self, route: &str) -> String {
        format!("http://{}/{route}", self.address)
    }
}

async fn call<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    let response = request.send().await?;
    anyhow::ensure!(response.status().is_success(), "the simulator refused: {}", response.text().await?);
    Ok(response.json().await?)
}
