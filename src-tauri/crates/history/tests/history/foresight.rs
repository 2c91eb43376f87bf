//! A step waits for its checkpoint only if it may have lost something.

use crate::fixture::{Session, shell};

#[test]
#[cfg(target_os = "linux")]
fn edits_and_the_agents_own_files_are_known_to_lose_nothing_without_a_scan() {
    let mut session =
        Session::new("mkdir -p src/deep; seq -f 'line number %g' 40 | tee src/deep/a.txt > b.txt");
    for (step, is_in_doubt) in [
        ("sed -i s/7/seven/ src/deep/a.txt; echo more >> b.txt", false),
        ("mkdir out; touch out/x new.txt; chmod +x b.txt", false),
        ("mv out done; mv new.txt done", false),
        ("mv src lib", true),
        ("echo more >> lib/deep/a.txt", false),
        ("sed -i 5,40d lib/deep/a.txt", true),
    ] {
        shell(&session.workspace, step);
        assert_eq!(session.history.suspects_loss().unwrap(), is_in_doubt, "{step}");
        session.checkpoint();
    }
    assert!(session.reopened().suspects_loss().unwrap(), "a new process has heard nothing");
}
