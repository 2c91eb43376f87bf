//! An editor's save that races with Apply.

use std::{
    fs,
    io::Write,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use crate::fixture::Session;

const ROUNDS: usize = 1000;

/// Each save is aimed at the moment of the exchange: later after one that came before it, and
/// earlier after one that came too late.
fn race(seed: u64, save: fn(&Path, &str)) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut session = Session::new("echo start > a");
    let file = session.project.join("a");
    let (mut expected, mut aim) = ("start\n".to_owned(), Duration::from_millis(2));
    let mut applied = 0;
    for round in 0..ROUNDS {
        let (agents, persons) = (format!("agent {round}\n"), format!("person {round}\n"));
        fs::write(session.workspace.join("a"), &agents).unwrap();
        session.checkpoint();
        let at = Instant::now() + aim.mul_f64(0.8 + 0.4 * random.f64());
        let report = thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(at.saturating_duration_since(Instant::now()));
                save(&file, &persons);
            });
            session.apply()
        });

        // Kept under another name only if the saving thread stood still for a second.
        let holder = report.displaced.first().map_or("a", String::as_str);
        assert_eq!(session.original(holder), persons, "round {round}: {report:?}");
        report
            .displaced
            .iter()
            .for_each(|kept| fs::remove_file(session.project.join(kept)).unwrap());
        assert_eq!(fs::read_dir(&session.project).unwrap().count(), 1);
        if report.refused.is_empty() {
            (expected, aim, applied) = (agents, aim.mul_f64(0.9), applied + 1);
        } else {
            aim = aim.mul_f64(1.1);
        }
        fs::write(&file, &expected).unwrap();
    }
    assert!((ROUNDS / 10..ROUNDS * 9 / 10).contains(&applied), "no race: {applied} were applied");
}

#[test]
fn no_save_by_rename_is_lost() {
    race(1, |file, text| {
        let draft = file.with_extension("new");
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, file)).unwrap();
    });
}

#[test]
fn no_save_in_place_is_lost() {
    race(2, |file, text| {
        // The pause leaves the original whole and open, so that only the open file gives the save away.
        let mut open = fs::File::options().write(true).open(file).unwrap();
        thread::sleep(Duration::from_millis(2));
        open.set_len(0).and_then(|()| open.write_all(text.as_bytes())).unwrap();
    });
}
