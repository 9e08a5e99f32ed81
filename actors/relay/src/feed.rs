//! Reads what the collector's `tcp` output sends: `SubscribeResponse` messages with no delimiter.
//!
//! Protobuf messages that follow each other read as one, so the stream is taken field by field.

use std::{io, sync::Arc};

use fleet_gnmi::Notification;
use parking_lot::Mutex;
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncReadExt, BufReader},
    sync::broadcast,
    time::Instant,
};

use crate::store::{Record, Store};

/// The collector itself takes no larger message from a device.
const MAX_FIELD_BYTES: u64 = 512 << 20;
/// A client that is this many notifications behind is cut off.
const BACKLOG: usize = 16_384;
const NOTIFICATION_FIELD: u64 = 1;
/// Protobuf's wire types. They are the lowest three bits of a field's key.
const VARINT: u64 = 0;
const LENGTH_DELIMITED: u64 = 2;

pub struct Feed {
    pub store: Mutex<Store>,
    /// These are sent under the store's lock, so that a reader can join with no gap and no repeat.
    pub updates: broadcast::Sender<Arc<[Record]>>,
}

impl Default for Feed {
    fn default() -> Self {
        Self { store: Mutex::default(), updates: broadcast::Sender::new(BACKLOG) }
    }
}

impl Feed {
    pub fn publish(&self, notification: &Notification) {
        let mut store = self.store.lock();
        let records = store.apply(notification, Instant::now());
        // Sending fails while no client streams, which is fine.
        drop(self.updates.send(records.into()));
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
                VARINT => {}
                LENGTH_DELIMITED if number <= MAX_FIELD_BYTES => {
                    (&mut connection).take(number).read_to_end(&mut field).await?;
                }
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
