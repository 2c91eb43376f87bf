//! A SQLite database and its journal go back to the project as one.

use std::path::Path;

use rusqlite::{Connection, config::DbConfig};

use crate::{Work, home_with};

const INSERT_3: &str = "import sqlite3; db = sqlite3.connect('shop.db'); db.execute('INSERT INTO t VALUES (3)'); db.commit()";

/// Runs `sql` as a program that ends without moving its journal into the database.
fn leave_in_journal(database: &Path, sql: &str) {
    let db = Connection::open(database).expect("the database");
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).expect("an option");
    db.execute_batch(sql).expect("a change");
}

fn rows(database: &Path) -> String {
    let db = Connection::open(database).expect("the database");
    db.query_row("SELECT group_concat(n) FROM t", [], |row| row.get(0)).expect("the rows")
}

/// Row 1 is in the database, and row 2 in its ignored journal.
fn shop() -> Work {
    let home = home_with(r"printf '*.db-wal\n*.db-shm\n' > .gitignore");
    leave_in_journal(
        &home.path("project/shop.db"),
        "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1);
         PRAGMA wal_checkpoint(TRUNCATE); INSERT INTO t VALUES (2)",
    );
    Work::start(home, &[])
}

#[test]
fn every_row_comes_back_wherever_the_agent_left_it() {
    for ending in ["db.close()", "import os; os._exit(0)"] {
        let work = shop();
        let database = work.project().join("shop.db");
        work.shell(&format!("python3 -c \"{INSERT_3}; {ending}\""));

        work.run("apply", &[]).succeeded();
        leave_in_journal(&database, "SELECT * FROM t");
        work.run("apply", &["--undo"]).succeeded();
        work.run("apply", &[]).succeeded();

        assert_eq!(rows(&database), "1,2,3", "{ending}");
    }
}

#[test]
fn a_row_that_is_only_in_the_persons_journal_stops_apply_and_undo() {
    let work = shop();
    let database = work.project().join("shop.db");
    work.shell(&format!("python3 -c \"{INSERT_3}; db.close()\""));
    work.run("apply", &["shop.db"]).succeeded();
    work.shell(&format!("python3 -c \"{INSERT_3}; db.close()\""));
    leave_in_journal(&database, "INSERT INTO t VALUES (4)");

    work.run("apply", &[]).failed_with("shop.db: the database or its journal changed");
    work.run("apply", &["--undo"]).failed_with("shop.db");
    work.run("refresh", &[]).failed_with("kept as shop.db.sandbox-version");

    assert_eq!(rows(&database), "1,2,3,4");
    assert_eq!(rows(&work.workspace().join("shop.db")), "1,2,3,4");
    assert_eq!(rows(&work.workspace().join("shop.db.sandbox-version")), "1,2,3,3");
}

#[test]
fn a_database_that_a_program_has_open_is_refused() {
    let work = shop();
    work.shell(&format!("python3 -c \"{INSERT_3}; import os; os._exit(0)\""));
    let open = Connection::open(work.project().join("shop.db")).expect("the database");
    open.execute_batch("SELECT * FROM t").expect("a read");
    work.run("apply", &[]).failed_with("another program has it open for writing");
}

#[test]
fn the_journal_of_an_attached_database_is_no_change() {
    let home = home_with("");
    leave_in_journal(&home.path("own.db"), "PRAGMA journal_mode = WAL; CREATE TABLE t (n)");
    let work = Work::start(home, &["--attach", "own.db"]);
    assert!(work.workspace().join("own.db-wal").exists());
    assert_eq!(work.changes(&[]), [""; 0]);
}

#[test]
fn an_undo_is_refused_once_the_applied_journal_has_moved_into_the_database() {
    let home = home_with("");
    let database = home.path("project/shop.db");
    let create = "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)";
    Connection::open(&database).and_then(|db| db.execute_batch(create)).expect("a database");
    let work = Work::start(home, &[]);
    work.shell(&format!("python3 -c \"{INSERT_3}; import os; os._exit(0)\""));
    assert_eq!(work.run("apply", &[]).succeeded().stdout, "added     shop.db-wal\n");
    assert_eq!(rows(&database), "1,3");

    work.run("apply", &["--undo"]).failed_with("shop.db-wal: it changed since it was applied");
}

#[test]
fn a_database_is_not_moved_away_from_its_journal() {
    let work = shop();
    work.shell("mkdir data; mv shop.db data");
    work.run("apply", &[]).failed_with("without shop.db-wal, which holds some of its rows");
    work.shell("mv shop.db-wal data");
    work.run("apply", &[]).succeeded();
    assert_eq!(rows(&work.project().join("data/shop.db")), "1,2");
}
