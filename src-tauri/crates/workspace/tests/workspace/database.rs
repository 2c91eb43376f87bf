use pidesk_workspace::import;

use crate::fixture::{Scene, assert_holds, files_in};

/// Ends without closing the database, so its one row stays in the log.
const SHOP: &str = r#"mkdir data; python3 -c "import os, sqlite3
shop = sqlite3.connect('data/shop.db')
shop.executescript('PRAGMA journal_mode = wal; CREATE TABLE orders AS SELECT 7')
os._exit(0)""#;

#[test]
fn a_database_is_saved_with_its_log_and_never_beside_the_log_of_another() {
    let scene = Scene::new(&format!("{SHOP}; touch ../outside/open.db ../outside/open.db-wal"));
    let outside = scene.path("../outside");
    let save = |path, to| scene.workspace.save_as(path, &outside.join(to), &outside.join("draft"));

    save("data/shop.db", "saved.db").unwrap();
    save("data", "folder").unwrap();
    assert_holds(save("data/shop.db", "open.db").unwrap_err(), "beside open.db-wal");

    assert_eq!(
        files_in(&outside),
        "folder/shop.db folder/shop.db-wal open.db open.db-wal saved.db saved.db-wal"
    );
    let read = "print(*sqlite3.connect('../outside/saved.db').execute('SELECT * FROM orders'))";
    assert_eq!(scene.shell(&format!(r#"python3 -c "import sqlite3; {read}""#)), "(7,)\n");
}

#[test]
fn a_journal_is_selected_exactly_when_its_database_is() {
    for (ignored, expected) in [("*-wal", "shop.db shop.db-wal"), ("*.db", "")] {
        let scene = Scene::new(&format!("{SHOP}; echo '{ignored}' > data/.gitignore"));
        let selected = import::select(&scene.path("data"), &[]).unwrap();
        let names: Vec<_> = selected[1..].iter().map(|it| it.path.to_str().unwrap()).collect();
        assert_eq!(names.join(" "), expected);
    }
}
