//! Rates, and sliding windows against a slow and obvious model.

use countersign_consent::Digest;
use countersign_consent::limit::{Charge, Limit, Rate, Tallies};
use countersign_consent::time::{Moment, Seconds};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn charge(rate: &str, count: u64) -> Charge {
    let limit = Limit { rule: "few".into(), key: Digest::of("few"), rate: rate.parse().unwrap() };
    Charge { count, ..Charge::one(limit) }
}

#[test]
fn a_rate_is_a_count_and_a_length_of_time_within_bounds() {
    for (text, most, seconds) in [
        ("20/1h", 20, 3600),
        (" 20 / hour ", 20, 3600),
        ("1/1s", 1, 1),
        ("5/1h 30m", 5, 5400),
        ("100000/31d", 100_000, 31 * 86_400),
    ] {
        assert_eq!(text.parse(), Ok(Rate { most, window: Seconds(seconds) }), "{text}");
    }
    let malformed =
        "|20|20/|/1h|0/1h|-1/1h|1.5/1h|100001/1h|20/60|20/0s|20/1500ms|20/32d|20/1h/2|2/1x";
    for text in malformed.split('|') {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
}

#[test]
fn rules_that_share_a_key_count_a_call_once_and_each_keep_their_own_window() {
    let (mut tallies, call) = (Tallies::default(), [charge("2/1m", 1), charge("3/1h", 1)]);
    let mut run = |second: u64| {
        let now = Moment(second * 1000);
        let full: Vec<_> = tallies.exceeded(&call, now).iter().map(|it| it.sentence(now)).collect();
        if full.is_empty() {
            tallies.count(&call, now);
        }
        full.concat()
    };
    assert_eq!([run(0), run(10)], ["", ""]);
    assert_eq!(
        run(20),
        "Signed each time: the rule `few` allows 2 in 1m, and 2 are used. There is room for this \
         call in 40s, at 00:01 UTC."
    );
    assert_eq!(run(60), "");
    assert!(
        run(600).contains("allows 3 in 1h, and 3 are used. There is room for this call in 50m")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_call_fits_exactly_when_its_window_has_room(
        calls in prop::collection::vec((0..9u64, 1..8u64, any::<bool>()), 1..40),
    ) {
        let (mut tallies, mut ran, mut now) = (Tallies::default(), Vec::<(u64, u64)>::new(), 0);
        for (pause, count, is_signed) in calls {
            now += pause * 500;
            let used_at = |at: u64| ran.iter().filter(|it| at < it.0 + 10_000).map(|it| it.1).sum::<u64>();
            let fits_at = |at: &u64| used_at(*at) + count <= 6;
            let room_at = (now..=now + 10_000).step_by(500).find(fits_at).map(Moment);
            let expected = (!fits_at(&now)).then(|| (used_at(now), room_at));
            let call = [charge("6/10s", count)];
            let found = tallies.exceeded(&call, Moment(now)).pop();
            prop_assert_eq!(found.map(|it| (it.used, it.room_at)), expected);
            if expected.is_none() || is_signed {
                tallies.count(&call, Moment(now));
                ran.push((now, count));
            }
        }
    }
}
