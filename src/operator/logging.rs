//! Sets up the log.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::{Options, options::LogFormat};

pub fn start(options: &Options) -> anyhow::Result<()> {
    // Libraries stay at errors: below that, kube logs whole objects, which may be Secrets.
    let filter = Targets::new()
        .with_default(Level::ERROR)
        // ngrok's errors quote the token.
        .with_target("ngrok", LevelFilter::OFF)
        .with_targets(["gnmic_fleet", "fleet_"].map(|ours| (ours, options.log_level)));
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match options.log_format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(filter)).try_init()?;

    // Panics go through the log, which adds the name of the actor.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        tracing::error!(payload = panic.payload_as_str(), location, "panic");
    }));
    for flag in options.obsolete_flags() {
        tracing::warn!(flag, "this flag of the Go operator has no effect");
    }
    Ok(())
}
