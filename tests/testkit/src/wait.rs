use std::{fmt::Debug, time::Duration};

use tokio::time::{Instant, sleep};

/// Generous, since tests share two cores with a whole cluster. It costs nothing when they pass.
const PATIENCE: Duration = Duration::from_mins(2);
const PERIOD: Duration = Duration::from_millis(100);

/// Waits until `check` succeeds. Its last error says what was seen instead.
pub async fn eventually<T, E: Debug>(what: &str, check: impl AsyncFnMut() -> Result<T, E>) -> T {
    eventually_within(PATIENCE, what, check).await
}

pub async fn eventually_within<T, E: Debug>(
    patience: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<T, E>,
) -> T {
    let deadline = Instant::now() + patience;
    loop {
        match check().await {
            Ok(value) => return value,
            Err(seen) if Instant::now() > deadline => panic!("gave up waiting for {what}; last saw {seen:?}"),
            Err(_) => sleep(PERIOD).await,
        }
    }
}

/// Waits until `read` gives `expected`.
pub async fn until_equal<T: PartialEq<U> + Debug, U: Debug>(what: &str, expected: U, mut read: impl AsyncFnMut() -> T) {
    let what = format!("{what} to be {expected:?}");
    eventually(&what, async || Some(read().await).filter(|seen| *seen != expected).map_or(Ok(()), Err)).await;
}

/// Asserts that something does not happen, by watching `read` for a while.
pub async fn holds_for<T: PartialEq<U> + Debug, U: Debug>(
    seconds: u64,
    what: &str,
    expected: U,
    mut read: impl AsyncFnMut() -> T,
) {
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        assert_eq!(read().await, expected, "{what}");
        sleep(PERIOD).await;
    }
}

/// Waits until `read` has given one value for a while.
pub async fn until_still<T: PartialEq + Debug>(seconds: u64, what: &str, mut read: impl AsyncFnMut() -> T) -> T {
    let mut last = read().await;
    let mut since = Instant::now();
    eventually(&format!("{what} to stand still"), async || {
        let seen = read().await;
        if seen != last {
            last = seen;
            since = Instant::now();
        }
        if since.elapsed().as_secs() >= seconds { Ok(()) } else { Err(format!("{last:?}")) }
    })
    .await;
    last
}
