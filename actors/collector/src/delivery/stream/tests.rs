use super::*;

const SECOND: Duration = Duration::from_secs(1);
const SELDOM: [Cadence; 2] = [Cadence::Sampled(Duration::from_mins(10)), Cadence::OnChange];

/// A stream that has answered, and that the collector's list of targets shows as closed.
fn shown_closed(open: Option<bool>) -> Evidence<'static> {
    Evidence {
        started: true,
        counts: StreamCounts { responses: 2, failures: 0 },
        error: None,
        shown_open: false,
        open,
        has_unharmed_sibling: true,
        retry_timer: SECOND * 2,
    }
}

/// The health at each of two minutes' polls by a new leader, which asks whenever the stream is in doubt.
fn healths_after_takeover(cadence: Cadence, last_known: &StreamHealth, is_open: bool) -> Vec<StreamHealth> {
    let start = Instant::now();
    let mut stream = Stream::new(cadence, &shown_closed(None), Some(last_known), start);
    let poll = |second| {
        let open = stream.is_in_doubt().then_some(is_open);
        stream.observe(&shown_closed(open), start + SECOND * second);
        stream.health(None)
    };
    (1..=120).map(poll).collect()
}

#[test]
fn a_flowing_stream_that_is_wrongly_shown_as_closed_stays_flowing_under_a_new_leader() {
    for cadence in SELDOM {
        let healths = healths_after_takeover(cadence, &StreamHealth::Flowing, true);
        assert_eq!(healths, vec![StreamHealth::Flowing; 120], "{cadence:?}");
    }
}

#[test]
fn a_stream_that_was_found_open_is_still_asked_about_but_hastens_no_poll() {
    let start = Instant::now();
    let mut stream = Stream::new(Cadence::OnChange, &shown_closed(None), Some(&StreamHealth::Flowing), start);
    stream.observe(&shown_closed(None), start + SECOND);
    assert!(stream.has_unsettled_doubt());

    stream.observe(&shown_closed(Some(true)), start + SECOND * 2);
    assert!(stream.is_in_doubt());
    assert!(!stream.has_unsettled_doubt());
}

#[test]
fn a_stream_that_closed_between_two_leaders_is_down_within_ten_seconds() {
    for cadence in SELDOM {
        let healths = healths_after_takeover(cadence, &StreamHealth::Flowing, false);
        assert_eq!(healths[9].fault().map(|fault| fault.cause), Some(Cause::StreamClosed), "{cadence:?}");
    }
}

#[test]
fn responses_to_an_earlier_call_do_not_make_a_starting_stream_flowing() {
    for cadence in SELDOM {
        let healths = healths_after_takeover(cadence, &StreamHealth::Starting, true);
        assert!(!healths.contains(&StreamHealth::Flowing), "{cadence:?}");
    }
}

#[test]
fn a_stream_that_is_slow_to_answer_on_a_new_connection_is_not_restarted_for_minutes() {
    let start = Instant::now();
    let evidence = Evidence { shown_open: true, ..shown_closed(None) };
    let mut stream = Stream::new(Cadence::Sampled(SECOND), &evidence, None, start);
    stream.note_new_connection();
    let parked_after = (1..600).find(|second| {
        stream.observe(&evidence, start + SECOND * *second);
        stream.is_parked()
    });
    assert_eq!(SECOND * parked_after.unwrap(), SHORTEST_SILENCE + FIRST_ANSWER_LIMIT);
}
