//! What a campaign does, drawn from its seed before it starts.

use std::time::Duration;

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

/// A number stands for the nth of whatever there is at the time.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// The inventory drops a device for good, and lists a new one, which may still be booting.
    ReplaceDevice(usize),
    /// A Target that was written by hand is deleted, or created again.
    ToggleTarget(usize),
    EditSubscription(usize),
    RotatePassword,
    Scale(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillOperator,
    FreezeLeader(Duration),
    Panic(usize),
    KillCollector(usize),
    FreezeCollector(usize, Duration),
    RestartApiServer,
    Throttle(Duration),
    ExpireWatches,
    /// Every nth device, for that long.
    Reboot(usize, Duration),
    /// The open streams of every nth device go mute for good.
    Mute(usize),
    /// Every nth device logs in slowly and refuses all paths, for that long.
    Refuse(usize, Duration),
    SinkDown(Duration),
    Inventory(Reply, Duration),
}

#[derive(Clone, Copy, Debug)]
pub enum Reply {
    True,
    Slow,
    Empty,
    Error,
    LoginPage,
    CutOff,
    /// One device in ten.
    Few,
    /// Some devices have lost their address.
    Invalid,
}

pub struct Step {
    pub change: Change,
    pub fault: Fault,
    /// Shorter than most faults, so that they overlap.
    pub pause: Duration,
}

/// A new process would hide a leak, so one leader lives through the last third.
pub fn gentle_from(faults: u64) -> u64 {
    faults * 2 / 3
}

pub fn draw(seed: u64, faults: u64) -> Vec<Step> {
    let (mut random, mut deck) = (StdRng::seed_from_u64(seed), Vec::new());
    let gentle_from = gentle_from(faults);
    let step = |number| {
        if deck.is_empty() || number == gentle_from {
            deck = every_kind(&mut random, number >= gentle_from);
        }
        let pause = Duration::from_millis(random.random_range(200..3_000));
        // So that it also sees a pod come and go.
        let change = if number + 3 == faults { Change::Scale(4) } else { change(&mut random) };
        Step { change, fault: deck.pop().unwrap(), pause }
    };
    (0..faults).map(step).collect()
}

fn change(random: &mut StdRng) -> Change {
    let any = random.random_range(0..1_000);
    match random.random_range(0..8) {
        0..3 => Change::ReplaceDevice(any),
        3..5 => Change::ToggleTarget(any),
        5 => Change::EditSubscription(any),
        6 => Change::RotatePassword,
        _ => Change::Scale(2 + any % 3),
    }
}

/// Shuffled, so that even a short campaign has them all.
fn every_kind(random: &mut StdRng, gentle: bool) -> Vec<Fault> {
    use Reply::{CutOff, Empty, Error, Few, Invalid, LoginPage, Slow};
    // A leader exits when it has not renewed its Lease for 10 s.
    let outage = Duration::from_secs(random.random_range(1..if gentle { 3 } else { 20 }));
    let [any, other] = [(); 2].map(|()| random.random_range(0..1_000));
    let [freeze, reboot, lie] = [1..30, 1..15, 3..12].map(|range| Duration::from_secs(random.random_range(range)));
    let mut deck = vec![
        Fault::Panic(any),
        Fault::Panic(other),
        Fault::KillCollector(any),
        Fault::FreezeCollector(other, freeze),
        Fault::Throttle(outage),
        Fault::ExpireWatches,
        Fault::Reboot(2 + any % 5, reboot),
        Fault::Mute(2 + other % 5),
        Fault::Refuse(3 + any % 5, lie),
        Fault::SinkDown(freeze),
        Fault::Inventory(*[Slow, Error, LoginPage, CutOff].choose(random).unwrap(), lie),
        Fault::Inventory(*[Empty, Few, Invalid].choose(random).unwrap(), lie),
    ];
    if !gentle {
        deck.extend([Fault::KillOperator, Fault::FreezeLeader(outage), Fault::RestartApiServer]);
    }
    deck.shuffle(random);
    deck
}
