//! Sessions whose files are damaged, missing or from a later version.

use std::{fs, path::Path};

use pidesk_e2e::{Home, assert_contains, text_of};

#[test]
fn a_damaged_session_is_named_and_the_others_open() {
    let damages: [fn(&Path); 4] = [
        |store| fs::write(store, "not a database, but long enough to be read as one").unwrap(),
        |store| fs::File::options().write(true).open(store).unwrap().set_len(5_000).unwrap(),
        |store| fs::write(store, "").unwrap(),
        |store| fs::remove_file(store).unwrap(),
    ];
    let home = Home::new();
    let sound = home.new_session(&[]);
    for damage in damages {
        let id = home.new_session(&[]);
        let (store, work) =
            (home.session_folder(&id).join("session.db"), home.workspace(&id).join("work"));
        fs::write(&work, "kept").unwrap();
        damage(&store);
        let damaged = fs::read(&store).ok();

        let listed = home.cli(&["sessions", "--json"]).succeeded().json();
        assert_eq!((text_of(&listed[0], "id"), text_of(&listed[0], "status")), (&*sound, "idle"));
        assert_eq!(listed[1]["status"], "unreadable", "{listed}");
        assert_contains(text_of(&listed[1], "error"), "damaged");
        home.cli(&["resume", &id]).failed_with("damaged");
        home.cli(&["rename", &sound, "Still works"]).succeeded();
        assert!(work.exists() && fs::read(&store).ok() == damaged);

        home.cli(&["delete", &id]).succeeded();
        assert!(!home.session_folder(&id).exists());
    }
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let store = home.session_folder(&id).join("session.db");
    rusqlite::Connection::open(&store).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = crate::files_in(&home.session_folder(&id));

    for arguments in [&["resume", &id][..], &["shell", &id, "true"], &["export", &id]] {
        home.cli(arguments).failed_with("saved by a newer PiDesk");
    }

    assert_contains(&home.cli(&["sessions"]).succeeded().stdout, "update PiDesk");
    assert!(crate::files_in(&home.session_folder(&id)) == before);
}

#[test]
fn a_missing_workspace_is_named_and_not_replaced_by_an_empty_one() {
    let home = Home::new();
    let id = home.new_session(&[]);
    fs::remove_dir(home.workspace(&id)).unwrap();

    home.cli(&["shell", &id, "ls"]).failed_with("workspace");

    assert!(!home.workspace(&id).exists());
    home.cli(&["export", &id]).succeeded();
}
