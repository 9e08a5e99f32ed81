//! What a tunnel provider must do, and the registry of those there are.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use fleet_resources::text::clip;
use futures::future::BoxFuture;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::error::{OpenError, SpecError, TunnelLost};

/// Visitors past this are turned away, since anyone on the Internet can be one.
pub(crate) const MAX_VISITORS: usize = 256;
/// Connections are cut after this time, so that idle visitors cannot use up the limit for ever.
const LONGEST_VISIT: Duration = Duration::from_mins(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// All that a tunnel depends on. It is reopened when any of this changes, and only then.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    pub token: String,
    pub domain: Option<String>,
    /// The host and port to which visitors are passed.
    pub upstream: (String, u16),
}

pub struct Tunnel {
    pub url: String,
    /// Serves visitors, and ends with the cause when the tunnel is dead or silent. Dropping it closes the tunnel.
    pub serving: BoxFuture<'static, TunnelLost>,
}

pub trait Provider: Send + Sync {
    /// The caller sets the deadline and removes the token from messages. A provider should try to get `last_url` again.
    fn open(&self, request: Request, last_url: Option<String>) -> BoxFuture<'_, Result<Tunnel, OpenError>>;
}

#[derive(Clone, Default)]
pub struct Providers(BTreeMap<&'static str, Arc<dyn Provider>>);

impl Providers {
    #[must_use]
    pub fn register(mut self, name: &'static str, provider: impl Provider + 'static) -> Self {
        self.0.insert(name, Arc::new(provider));
        self
    }

    pub(crate) fn get(&self, name: &str) -> Result<(&'static str, Arc<dyn Provider>), SpecError> {
        let found = self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        match found {
            Some((name, provider)) => Ok((*name, Arc::clone(provider))),
            None => Err(SpecError::UnknownProvider { name: clip(name, 100), known: self.0.keys().copied().collect() }),
        }
    }
}

/// Passes one visitor to the upstream. `early` is what was read from the visitor already.
pub(crate) async fn forward(
    mut visitor: impl AsyncRead + AsyncWrite + Unpin,
    early: &[u8],
    upstream: (String, u16),
) -> io::Result<()> {
    let mut service = timeout(CONNECT_TIMEOUT, TcpStream::connect(upstream)).await?.inspect_err(|error| {
        tracing::debug!(%error, "cannot reach the target");
    })?;
    service.write_all(early).await?;
    timeout(LONGEST_VISIT, tokio::io::copy_bidirectional(&mut visitor, &mut service)).await?.map(drop)
}
