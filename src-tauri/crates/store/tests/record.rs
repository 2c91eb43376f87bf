//! What the record promises: a chain that cannot be changed, and one owner.

use std::fs;

use pidesk_record::entry::{Body, Entry};
use pidesk_store::{FORMAT_VERSION, Store, StoreError, chain};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

fn user(text: &str) -> Body {
    Body::prompt(text)
}

fn store_with(texts: &[&str]) -> (TempDir, Store) {
    let folder = TempDir::new().expect("a scratch folder");
    let store = Store::create(folder.path()).expect("a store");
    for text in texts {
        store.commit(|commit| commit.append(user(text))).expect("a commit");
    }
    (folder, store)
}

fn lines(store: &Store) -> Vec<String> {
    let mut lines = Vec::new();
    let read = store.entries().for_each_line(0, store.head().expect("a head").seq, |line| {
        lines.push(line.to_owned());
        Ok::<_, StoreError>(())
    });
    read.map(|()| lines).expect("the lines")
}

#[test]
fn each_line_holds_the_hash_of_its_bytes_and_of_the_line_before() {
    let (_folder, store) = store_with(&["plain", "\",\"hash\":\"x\"}", "é\n\u{0}\u{2028}"]);
    let mut prev = chain::START.to_owned();
    for line in lines(&store) {
        let entry: Entry = serde_json::from_str(&line).unwrap();
        let unsealed = line.replace(&format!(",\"hash\":\"{}\"", entry.hash), "");
        assert_eq!((entry.prev, &entry.hash), (prev, &hex::encode(Sha256::digest(unsealed))));
        assert!(chain::is_intact(&line));
        assert!(!chain::is_intact(&line.replacen("user", "usex", 1)));
        prev = entry.hash;
    }
    assert_eq!(store.head().unwrap().hash, prev);
}

#[test]
fn entries_cannot_be_changed_or_erased() {
    let (_folder, store) = store_with(&["one"]);
    for sql in ["UPDATE entries SET line = '{}'", "DELETE FROM entries"] {
        let refused = store.db().write(|db| db.execute(sql, [])).unwrap_err();
        assert!(refused.to_string().contains("immutable"), "{refused}");
    }
}

#[test]
fn commits_are_durable_and_whole() {
    let (folder, store) = store_with(&["kept"]);
    let failed = store.commit(|commit| {
        commit.append(user("dropped"))?;
        Err::<(), _>(StoreError::DiskFull)
    });
    assert!(failed.is_err());

    let reopened = Store::open(folder.path()).unwrap();
    assert_eq!(reopened.head().unwrap().seq, 1);
    let sql = "SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous";
    let modes = reopened.db().read(|db| db.query_row(sql, [], |row| row.try_into()));
    assert_eq!(modes, Ok(("wal".to_owned(), 2)));
}

#[test]
fn a_branch_leaves_out_what_was_rewound_and_the_chain_does_not() {
    let (_folder, store) = store_with(&["one", "two", "three"]);
    let before = store.head().unwrap();

    let rewind = Body::Rewind { to: 1, from: 3 };
    let entry = store.commit(|commit| commit.append_under(1, None, rewind)).unwrap();

    assert_eq!((entry.seq, entry.prev), (4, before.hash));
    assert_eq!(store.entries().branch(4).unwrap(), [1, 4]);
    assert_eq!(store.entries().branch(3).unwrap(), [1, 2, 3]);
}

#[test]
fn a_line_that_does_not_continue_the_chain_is_refused() {
    let original = lines(&store_with(&["one", "two"]).1);
    let (_folder, copy) = store_with(&[]);
    let append = |line: &str| copy.commit(|commit| commit.append_line(line));

    assert!(append(&original[1]).is_err());
    assert!(append(&original[0].replace("one", "uno")).is_err());
    original.iter().for_each(|line| drop(append(line).unwrap()));

    assert_eq!(lines(&copy), original);
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let (folder, store) = store_with(&["one"]);
    store.db().read(|db| db.pragma_update(None, "user_version", FORMAT_VERSION + 1)).unwrap();
    drop(store);
    let bytes = || fs::read(folder.path().join("session.db")).unwrap();
    let before = bytes();

    let refused = Store::open(folder.path()).err();

    assert!(matches!(refused, Some(StoreError::NewerFormat { .. })), "{refused:?}");
    assert_eq!(bytes(), before);
}

#[test]
fn a_second_owner_is_told_who_the_first_is() {
    let (folder, store) = store_with(&[]);
    let other = Store::open(folder.path()).unwrap();
    let first = store.owner().lock("the first").unwrap();

    assert!(
        matches!(other.owner().lock("the second"), Err(StoreError::Owned(name)) if name == "the first")
    );
    drop(first);
    assert_eq!(other.owner().name().unwrap(), None);
    assert!(other.owner().lock("the second").is_ok());
}
