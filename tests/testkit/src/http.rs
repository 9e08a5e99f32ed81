use std::{collections::BTreeSet, time::Duration};

pub fn install_tls_provider() {
    #[expect(deprecated, reason = "the operator uses ring too")]
    drop(rustls::crypto::ring::default_provider().install_default());
}

pub fn http() -> reqwest::Client {
    install_tls_provider();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(10)).build().unwrap()
}

/// The series of a scrape.
#[derive(Debug, Default)]
pub struct Metrics(pub Vec<String>);

impl Metrics {
    /// An operator's writes to Kubernetes.
    pub fn writes(&self) -> u64 {
        let calls = |parts: &[&str]| self.sum(parts).unwrap();
        calls(&["kubernetes_requests_total"]) - calls(&["kubernetes_requests_total", "GET"])
    }

    /// An endpoint that does not answer has no series.
    pub async fn scrape(url: &str) -> Self {
        let text = async { http().get(url).send().await?.text().await }.await.unwrap_or_default();
        Self(text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect())
    }

    /// The sum of the series that contain all of `parts`, or `None` if there is no such series.
    pub fn sum(&self, parts: &[&str]) -> Option<u64> {
        let matching = self.0.iter().filter(|line| parts.iter().all(|part| line.contains(part)));
        matching
            .map(|line| line.rsplit([' ']).next().unwrap().split('.').next().unwrap().parse::<u64>().unwrap())
            .reduce(|a, b| a + b)
    }

    /// The values that a label has.
    pub fn values(&self, label: &str) -> BTreeSet<String> {
        let starts = [format!("{{{label}=\""), format!(",{label}=\"")];
        let after = self.0.iter().filter_map(|line| starts.iter().find_map(|start| line.split_once(start.as_str())));
        after.filter_map(|(_, rest)| Some(rest.split_once('"')?.0.to_owned())).collect()
    }
}
