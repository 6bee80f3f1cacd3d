//! Sharing verdicts among calls that are alike changes no result.

#[path = "../../../tests/speed/replay/export.rs"]
mod export;

use countersign_ledger::audit::ExportReader;
use countersign_replay::replay;

#[test]
fn a_replay_finds_the_same_whether_or_not_calls_share_verdicts() {
    let mut text = Vec::new();
    export::write(&mut text, 2_000);
    let [shared, apart] = ["", export::NO_SHARING].map(|more| {
        let reader = ExportReader::new("export", text.as_slice()).unwrap();
        replay(export::policies(more), reader, None).unwrap()
    });
    assert!(shared.easier > 0 && shared.harder > 0);
    assert!(shared.evaluated * 2 < apart.evaluated, "{} {}", shared.evaluated, apart.evaluated);
    assert_eq!(shared.lines(), apart.lines());
}
