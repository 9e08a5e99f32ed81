//! Times and durations, as people read them.

use k8s_openapi::jiff::Timestamp;

/// Within this many seconds, a time of day cannot be taken for another day's.
const SAME_DAY: i64 = 12 * 3600;

pub fn clock(time: Timestamp, now: Timestamp) -> String {
    let is_near = (now.as_second() - time.as_second()).abs() < SAME_DAY;
    time.strftime(if is_near { "%H:%M UTC" } else { "%Y-%m-%d %H:%M UTC" }).to_string()
}

/// The time from `start` to `end`, in its two largest units.
pub fn span(start: Timestamp, end: Timestamp) -> String {
    let seconds = (end.as_second() - start.as_second()).max(0);
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d{:02}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(-5, "02:57 UTC", "0s")]
    #[case(252, "02:57 UTC", "4m12s")]
    #[case(3 * 3600 + 300, "02:57 UTC", "3h05m")]
    #[case(51 * 3600, "2027-01-31 02:57 UTC", "2d03h")]
    fn an_older_time_has_its_date(#[case] age: i64, #[case] shown: &str, #[case] lasted: &str) {
        let time: Timestamp = "2027-01-31T02:57:00Z".parse().unwrap();
        let now = Timestamp::from_second(time.as_second() + age).unwrap();
        assert_eq!((&*clock(time, now), &*span(time, now)), (shown, lasted));
    }
}
