use std::{fmt, time::Instant};

/// Whether a run prints all that happens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    On,
    Off,
}

#[derive(Clone, Copy)]
pub struct Log {
    pub trace: Trace,
    pub start: Instant,
}

impl Log {
    pub fn write(self, now: Instant, text: fmt::Arguments<'_>) {
        if self.trace == Trace::On {
            println!("{:9.3} {text}", (now - self.start).as_secs_f64());
        }
    }
}
