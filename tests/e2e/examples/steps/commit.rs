//! One commit on its own, beside the least that a durable write costs on this disk.

use std::{io::Write, time::Instant};

use pidesk_record::entry::Body;
use pidesk_store::Store;

use crate::{median, milliseconds};

const ROUNDS: usize = 500;

pub fn report() {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let store = Store::create(folder.path()).expect("a store");
    let mut file = tempfile::tempfile_in(folder.path()).expect("a scratch file");
    let text = "x".repeat(1_000);
    let commit = median_time(|| {
        store.commit(|commit| commit.append(Body::prompt(text.clone()))).expect("a commit");
    });
    let bare = median_time(|| {
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).expect("a write");
    });
    println!(
        "commit of a 1 kB entry: {commit:.2} ms, {:.2}x a bare append and fsync ({bare:.2} ms)",
        commit / bare
    );
}

fn median_time(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        milliseconds(start.elapsed())
    };
    median((0..ROUNDS).map(time).collect())
}
