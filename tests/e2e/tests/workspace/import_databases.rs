//! A SQLite database comes in with its journal.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    thread,
};

use pidesk_e2e::{assert_contains, wait_until};
use rusqlite::Connection;

use crate::{Work, home_with};

/// Row 1 is in the database and row 2 in its log, for as long as the connection is open.
fn open_shop(path: &Path) -> Connection {
    let shop = Connection::open(path).expect("a database");
    let fill = "PRAGMA journal_mode = wal; CREATE TABLE orders(id); INSERT INTO orders VALUES (1);
                PRAGMA wal_checkpoint(TRUNCATE); INSERT INTO orders VALUES (2)";
    shop.execute_batch(fill).expect("rows");
    shop
}

fn rows(work: &Work, database: &str) -> String {
    let query = "execute('SELECT group_concat(id) FROM orders').fetchone()[0]";
    work.shell(&format!(
        r#"python3 -c "import sqlite3; print(sqlite3.connect('{database}').{query})""#
    ))
}

#[test]
fn an_ignored_log_comes_with_its_database_and_nothing_else_does() {
    let home = home_with(
        "printf '*-wal\\n*-journal\\nprivate.db\\n' > .gitignore; echo 1 | tee diary diary-journal",
    );
    let _open = ["shop.db", "private.db"].map(|name| open_shop(&home.path("project").join(name)));

    let work = Work::start(home, &[]);

    assert_eq!(work.shell("ls"), "diary\nshop.db\nshop.db-wal\n");
    assert_eq!(rows(&work, "shop.db"), "1,2\n");
}

#[test]
fn a_database_that_is_included_brings_its_log() {
    let home = home_with("echo '*.db*' > .gitignore");
    let _open = ["a.db", "b.db"].map(|name| open_shop(&home.path("project").join(name)));

    let work = Work::start(home, &["--include", "a.db"]);
    work.run("add", &["--include", "b.db"]).succeeded();

    assert_eq!(work.changes(&["--ignored"]), [""; 0]);
    assert_eq!([rows(&work, "a.db"), rows(&work, "b.db")], ["1,2\n"; 2]);
}

#[test]
fn an_attached_database_and_its_log_are_renamed_in_step() {
    let work = Work::on("echo taken | tee shop.db shop-2.db-journal");
    let _open = open_shop(&work.home.path("shop.db"));

    let added = work.run("add", &["--attach", "shop.db"]).succeeded();

    assert_contains(&added.stderr, "/workspace/shop-3.db");
    assert_eq!(rows(&work, "shop-3.db"), "1,2\n");
}

#[test]
fn a_transaction_that_is_half_written_is_not_in_the_copy() {
    let home = home_with("echo '*-journal' > .gitignore");
    let shop = Connection::open(home.path("project/shop.db")).expect("a database");
    let spill = "CREATE TABLE orders(id, note);
                 INSERT INTO orders VALUES (1, zeroblob(900000)), (2, zeroblob(900000));
                 PRAGMA cache_size = 2; BEGIN; UPDATE orders SET id = 9, note = randomblob(900000)";
    shop.execute_batch(spill).expect("rows");

    let work = Work::start(home, &[]);

    assert_eq!(work.shell("ls"), "shop.db\nshop.db-journal\n");
    assert_eq!(rows(&work, "shop.db"), "1,2\n");
}

#[test]
fn a_database_that_is_being_written_is_copied_whole_or_refused() {
    for mode in ["wal", "delete"] {
        let home = home_with("echo '*.db-*' > .gitignore");
        let shop = Connection::open(home.path("project/shop.db")).expect("a database");
        shop.execute_batch(&format!(
            "PRAGMA journal_mode = {mode}; PRAGMA synchronous = off; PRAGMA wal_autocheckpoint = 200;
             CREATE TABLE orders(id UNIQUE); CREATE TABLE ballast AS SELECT zeroblob(4000000)"
        ))
        .expect("tables");
        let (committed, done) = (&AtomicU32::new(0), &AtomicBool::new(false));
        let attempts: Vec<_> = thread::scope(|scope| {
            scope.spawn(move || {
                while !done.load(SeqCst) {
                    shop.execute("INSERT INTO orders VALUES (randomblob(16))", []).expect("a row");
                    committed.fetch_add(1, SeqCst);
                    thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            wait_until("the first row", || committed.load(SeqCst) > 0);
            let import = |_| (committed.load(SeqCst), home.cli(&["new", "--project", "project"]));
            let attempts = (0..6).map(import).collect();
            done.store(true, SeqCst);
            attempts
        });
        for (committed, made) in attempts {
            if made.stdout.is_empty() {
                made.failed_with("the database shop.db kept changing");
                continue;
            }
            let copy = home.workspace(made.stdout.trim()).join("shop.db");
            let check = "SELECT *, (SELECT count(*) FROM orders) FROM pragma_integrity_check";
            let (verdict, rows): (String, u32) = Connection::open(copy)
                .and_then(|copy| copy.query_row(check, [], |row| row.try_into()))
                .expect("a database");
            assert!(verdict == "ok" && rows >= committed, "{mode}: {verdict}, {rows}/{committed}");
        }
    }
}
