//! The server side of ngrok's agent protocol, as far as its Rust client's source shows it.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use muxado::{
    SessionBuilder,
    typed::{StreamType, Typed, TypedAccept, TypedOpenClose, TypedSession, TypedStream},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use crate::{Authority, Security};

const AUTH: u32 = 0;
const BIND: u32 = 1;
const PROXY: u32 = 3;
const HEARTBEAT: u32 = u32::MAX;

pub struct NgrokServer {
    /// PEM text.
    pub ca: String,
    /// Other tokens are refused, and quoted in the refusal.
    token_prefix: &'static str,
    tls: TlsAcceptor,
    sessions: AtomicU64,
    /// By URL: the token, and the loopback address that stands for the URL.
    tunnels: Mutex<BTreeMap<String, (String, SocketAddr)>>,
}

impl NgrokServer {
    pub fn new(token_prefix: &'static str) -> anyhow::Result<Arc<Self>> {
        let authority = Authority::new()?;
        let tls = authority.for_device("localhost", Ipv4Addr::LOCALHOST.into(), Security::Tls)?;
        let (ca, tls) = (authority.for_client()?.ca, tls.ok_or_else(|| anyhow::anyhow!("no TLS"))?);
        Ok(Arc::new(Self { ca, token_prefix, tls, sessions: AtomicU64::new(0), tunnels: Mutex::default() }))
    }

    pub fn tunnels(&self) -> BTreeMap<String, (String, SocketAddr)> {
        self.tunnels.lock().clone()
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> anyhow::Result<()> {
        loop {
            let (server, (connection, _)) = (Arc::clone(&self), listener.accept().await?);
            tokio::spawn(async move {
                let mut url = String::new();
                drop(server.converse(connection, &mut url).await);
                server.tunnels.lock().remove(&url);
            });
        }
    }

    async fn converse(&self, connection: TcpStream, url: &mut String) -> anyhow::Result<()> {
        let session = SessionBuilder::new(self.tls.accept(connection).await?).server().start();
        let (mut opener, mut acceptor) = Typed::new(session).split_typed();
        let (public, id) =
            (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, self.sessions.fetch_add(1, Ordering::Relaxed));
        let (mut token, mut tasks) = (String::new(), JoinSet::new());
        let visitors = async {
            let mut visits = JoinSet::new();
            while let Ok((mut visitor, address)) = public.accept().await {
                let mut stream = opener.open_typed(StreamType::clamp(PROXY)).await?;
                let header = json!({"Id": "t", "ClientAddr": address, "Proto": "https", "EdgeType": "0", "PassthroughTLS": false}).to_string();
                stream.write_u64_le(header.len() as u64).await?;
                stream.write_all(header.as_bytes()).await?;
                visits.spawn(async move { tokio::io::copy_bidirectional(&mut visitor, &mut *stream).await });
            }
            Ok(())
        };
        let calls = async {
            while let Ok(mut stream) = acceptor.accept_typed().await {
                if *stream.typ() == HEARTBEAT {
                    tasks.spawn(echo(stream));
                    continue;
                }
                let request = read_json(&mut stream).await?;
                let reply = match *stream.typ() {
                    AUTH => {
                        request["Extra"]["AuthToken"].as_str().unwrap_or_default().clone_into(&mut token);
                        let refusal = json!({"Error": format!("The authtoken is invalid.\nYour authtoken: {token}\nERR_NGROK_107")});
                        if token.starts_with(self.token_prefix) {
                            json!({"Version": "3", "ClientId": id.to_string()})
                        } else {
                            refusal
                        }
                    }
                    BIND => {
                        let domain = request["Opts"]["Domain"].as_str().filter(|domain| !domain.is_empty());
                        *url = domain.map_or(format!("https://s{id}.ngrok.test"), |domain| format!("https://{domain}"));
                        self.tunnels.lock().insert(url.clone(), (token.clone(), public.local_addr()?));
                        json!({"Id": "t", "URL": url, "Proto": "https", "Opts": request["Opts"], "Extra": {"Token": "t"}})
                    }
                    _ => json!({}),
                };
                stream.write_all(reply.to_string().as_bytes()).await?;
                stream.shutdown().await?;
            }
            Ok(())
        };
        tokio::select! {
            ended = visitors => ended,
            ended = calls => ended,
        }
    }
}

async fn echo(mut stream: TypedStream) -> std::io::Result<()> {
    loop {
        let beat = stream.read_u32().await?;
        stream.write_u32(beat).await?;
    }
}

/// The client does not close its side after a request.
async fn read_json(stream: &mut TypedStream) -> anyhow::Result<Value> {
    let mut bytes = Vec::new();
    loop {
        anyhow::ensure!(stream.read_buf(&mut bytes).await? > 0, "the request is cut off");
        if let Ok(request) = serde_json::from_slice(&bytes) {
            return Ok(request);
        }
    }
}
