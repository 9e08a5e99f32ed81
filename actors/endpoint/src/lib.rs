//! PublicEndpoint: keeps a tunnel open from a provider's public address to a Service.

mod actor;
mod bore;
mod intent;
mod ngrok;
mod provider;

pub use self::{
    actor::Endpoints,
    bore::Bore,
    ngrok::Ngrok,
    provider::{Provider, Providers, Refusal, Request, Tunnel},
};
