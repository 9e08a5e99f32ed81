//! PublicEndpoint: keeps a tunnel open from a provider's public address to a Service.

mod actor;
mod bore;
mod error;
mod intent;
mod ngrok;
mod provider;
mod state;

pub use self::{
    actor::EndpointContext,
    bore::Bore,
    error::{OpenError, Reason, TunnelLost},
    ngrok::Ngrok,
    provider::{Provider, Providers, Request, Tunnel},
};
