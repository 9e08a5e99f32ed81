//! Headless Chromium, driven through ChromeDriver.

use std::{process::Command, time::Duration};

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, eventually, free_port, http};

pub struct Browser {
    session: String,
    _driver: Process,
    _profile: TempDir,
}

async fn post(url: &str, body: Value) -> Value {
    let answer = http().post(url).timeout(Duration::from_mins(2)).json(&body).send().await.unwrap();
    let is_success = answer.status().is_success();
    let mut answer: Value = answer.json().await.unwrap();
    assert!(is_success, "{url}: {answer}");
    answer["value"].take()
}

impl Browser {
    /// It runs without its sandbox, which does not work for root, and the lab needs root.
    pub async fn start() -> Self {
        let port = free_port();
        let driver = Process::spawn(Command::new("chromedriver").arg(format!("--port={port}")));
        let base = format!("http://127.0.0.1:{port}");
        eventually("ChromeDriver", async || http().get(format!("{base}/status")).send().await).await;
        let profile = TempDir::new().unwrap();
        let flags = "--headless --hide-scrollbars --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server --remote-debugging-pipe";
        let mut flags: Vec<_> = flags.split(' ').map(str::to_owned).collect();
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        let capabilities = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}});
        let session = post(&format!("{base}/session"), capabilities).await["sessionId"].take();
        Self { session: format!("{base}/session/{}", session.as_str().unwrap()), _driver: driver, _profile: profile }
    }

    async fn call(&self, route: &str, body: Value) -> Value {
        post(&format!("{}/{route}", self.session), body).await
    }

    async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("goog/cdp/execute", json!({"cmd": command, "params": parameters})).await
    }

    /// `scheme` is `light` or `dark`.
    pub async fn emulate(&self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        self.devtools("Emulation.setEmulatedMedia", json!({"features": features})).await;
    }

    pub async fn open(&self, url: &str) {
        self.call("url", json!({"url": url})).await;
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    pub async fn text(&self) -> String {
        serde_json::from_value(self.evaluate("document.body.innerText").await).unwrap()
    }

    async fn element(&self, using: &str, value: &str) -> String {
        let found = self.call("element", json!({"using": using, "value": value})).await;
        format!("element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Follows the first link whose text contains `words`.
    pub async fn click(&self, words: &str) {
        let link = self.element("partial link text", words).await;
        self.call(&format!("{link}/click"), json!({})).await;
    }

    /// Types into a form's field, and presses Enter.
    pub async fn submit(&self, field: &str, text: &str) {
        let before = self.evaluate("location.href").await;
        let input = self.element("css selector", &format!("[name={field}]")).await;
        self.call(&format!("{input}/clear"), json!({})).await;
        self.call(&format!("{input}/value"), json!({"text": format!("{text}\n")})).await;
        let has_loaded = format!("location.href != {before} && document.readyState == 'complete'");
        crate::until_equal("the next page", json!(true), async || self.evaluate(&has_loaded).await).await;
    }

    /// The whole page, as a PNG.
    pub async fn screenshot(&self) -> Vec<u8> {
        let mut area = self.devtools("Page.getLayoutMetrics", json!({})).await["cssContentSize"].take();
        area["scale"] = json!(1);
        let mut shot =
            self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true, "clip": area})).await;
        serde_json::from_value::<ByteString>(shot["data"].take()).unwrap().0
    }
}
