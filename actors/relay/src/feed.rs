//! Reads what the collector's `tcp` output sends: `SubscribeResponse` messages with no delimiter.
//!
//! Protobuf messages that follow each other read as one, so the stream is taken field by field.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncReadExt, BufReader},
    sync::broadcast,
    time::Instant,
};

use crate::{
    gnmi::Notification,
    store::{Fact, Store},
};

/// The collector itself takes no larger message from a device.
const MAX_FIELD_BYTES: u64 = 512 << 20;
/// A client that is this many notifications behind is cut off.
const BACKLOG: usize = 16_384;
const NOTIFICATION_FIELD: u64 = 1;

pub struct Feed {
    pub store: Mutex<Store>,
    /// Sent under the store's lock, so that a reader can join with no gap and no repeat.
    pub news: broadcast::Sender<Arc<[Fact]>>,
}

impl Default for Feed {
    fn default() -> Self {
        Self { store: Mutex::default(), news: broadcast::Sender::new(BACKLOG) }
    }
}

impl Feed {
    pub fn publish(&self, notification: &Notification) {
        let mut store = self.store.lock();
        // This fails while no client streams.
        drop(self.news.send(store.take_in(notification, Instant::now()).into()));
    }

    /// Ends when the connection does.
    pub async fn read(&self, connection: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut connection = BufReader::new(connection);
        loop {
            let key = match varint(&mut connection).await {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
                other => other?,
            };
            let number = varint(&mut connection).await?;
            let mut field = Vec::new();
            match key & 0b111 {
                0 => {}
                2 if number <= MAX_FIELD_BYTES => drop((&mut connection).take(number).read_to_end(&mut field).await?),
                _ => return Err(io::Error::other("the feed is not a series of SubscribeResponse messages")),
            }
            if key >> 3 == NOTIFICATION_FIELD && field.len() as u64 == number {
                self.publish(&Notification::decode(&*field)?);
            }
        }
    }
}

async fn varint(connection: &mut (impl AsyncRead + Unpin)) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = connection.read_u8().await?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(io::Error::other("a number in the feed is too long"))
}
