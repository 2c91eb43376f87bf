//! `verify`, and the verifier that the manual gives.

use std::{fs, process::Command};

use pidesk_e2e::{Home, Running, assert_contains, in_repo, output_of, text_of};

use crate::{Worked, python, read, short_session};

fn manuals_verifier(home: &Home, file: &str) -> pidesk_e2e::Finished {
    Running::start(python(home, "docs/verify_chain.py").arg(file)).finish()
}

#[test]
fn an_untouched_export_gives_the_head_hash_however_it_was_saved() {
    let (_model, home, id) = short_session();
    let head = format!("{}\n", text_of(&home.entries(&id).pop().unwrap(), "hash"));
    assert_eq!(manuals_verifier(&home, "export.jsonl").succeeded().stdout, head);
    let export = read(&home, "export.jsonl");
    let windows = format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [export.as_bytes(), export.trim_end().as_bytes(), windows.as_bytes(), &utf16] {
        home.write("saved.jsonl", saved);
        let verified = home.cli(&["verify", "saved.jsonl", "--head", &head.to_uppercase()]);
        assert_eq!(verified.succeeded().stdout, head);
    }
}

#[test]
fn each_edited_removed_moved_repeated_or_cut_line_is_named() {
    let (_model, home, _) = short_session();
    let export = read(&home, "export.jsonl");
    let lines: Vec<_> = export.lines().collect();
    let fails = |lines: &[&str], place: &str| {
        home.write("changed.jsonl", lines.join("\n"));
        assert_eq!(home.cli(&["verify", "changed.jsonl"]).failed_with(place).stdout, "");
    };
    for (at, line) in lines.iter().enumerate() {
        let (before, after, place) = (&lines[..at], &lines[at + 1..], format!("line {}:", at + 1));
        let edited = line
            .replacen("\"time\":\"2", "\"time\":\"1", 1)
            .replace("\"entries\":", "\"entries\":1");
        fails(&[before, &[&edited], after].concat(), &place);
        manuals_verifier(&home, "changed.jsonl").failed_with(&place);
        fails(&[before, &[&line[..40]]].concat(), &format!("{place} the line is cut off"));
        fails(&[before, &[line, line], after].concat(), &format!("line {}:", at + 2));
        if let [next, rest @ ..] = after {
            fails(&[before, after].concat(), &place);
            fails(&[before, &[next, line], rest].concat(), &place);
            fails(&lines[..=at], &format!("cut off after line {}", at + 1));
        }
    }
}

#[test]
fn no_changed_byte_goes_unnoticed() {
    let (_model, home, _) = short_session();
    let export = fs::read(home.path("export.jsonl")).unwrap();
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..60 {
        let (mut changed, at) = (export.clone(), random.usize(..export.len() - 1));
        changed[at] ^= 1 << random.u8(..8);
        home.write("changed.jsonl", changed);
        let line = 1 + export[..at].iter().filter(|byte| **byte == b'\n').count();
        home.cli(&["verify", "changed.jsonl"]).failed_with(&format!("line {line}:"));
    }
}

#[test]
fn a_shortened_chain_is_caught_only_by_a_hash_kept_elsewhere() {
    let (_model, home, id) = short_session();
    let earlier = home.cli(&["verify", "export.jsonl"]).succeeded().stdout;
    home.cli(&["ask", "--session", &id, "Again"]).succeeded();
    home.cli(&["export", &id, "-o", "later.jsonl"]).succeeded();
    let later = home.cli(&["verify", "later.jsonl"]).succeeded().stdout;
    home.cli(&["verify", "export.jsonl", "--head", &later]).failed_with("rewritten or shortened");
    home.cli(&["verify", "later.jsonl", "--head", &earlier]).failed_with("the export goes on");
    home.cli(&["verify", "later.jsonl", "--head", "abc"]).exited(2);
}

#[test]
fn a_bundle_verifies_and_a_changed_member_is_named() {
    let worked = Worked::new();
    let home = &worked.home;
    let hashes = worked.read_back("audit.zip", &["--format", "zip"]);
    let verified = home.cli(&["verify", "audit.zip"]).succeeded();
    assert_eq!(verified.stdout, manuals_verifier(home, "audit/transcript.jsonl").stdout);
    assert_contains(&verified.stderr, text_of(&hashes, "SHA256SUMS"));

    let verify_repacked = || {
        let names = fs::read_dir(home.path("audit")).unwrap().map(|file| file.unwrap().file_name());
        let mut zip = Command::new(in_repo("scripts/python"));
        zip.current_dir(home.path("audit"))
            .args(["-m", "zipfile", "-c", "../again.zip"])
            .args(names);
        output_of(&mut zip);
        home.cli(&["verify", "again.zip"])
    };
    verify_repacked().succeeded();
    for (name, old, new, cause) in [
        ("transcript.jsonl", "echo risky", "echo happy", "transcript.jsonl: line"),
        ("gate-log.csv", ",block,", ",pass,", "gate-log.csv: row 4 differs"),
        ("gate-log.jsonl", "0.92", "0.02", "gate-log.jsonl: line 3"),
        ("report.html", "blocked", "passed", "report.html was edited"),
        ("ledger.csv", "0.25", "0.01", "ledger.csv was edited"),
        ("changes.patch", "left", "right", "changes.patch was edited"),
    ] {
        let member = format!("audit/{name}");
        let original = read(home, &member);
        home.write(&member, original.replace(old, new));
        verify_repacked().failed_with(cause);
        fs::remove_file(home.path(&member)).unwrap();
        verify_repacked().failed_with(name);
        home.write(&member, original);
    }
    home.write("audit/extra.txt", "added");
    verify_repacked().failed_with("extra.txt was added");
    let whole = fs::read(home.path("audit.zip")).unwrap();
    home.write("cut.zip", &whole[..whole.len() / 2]);
    home.cli(&["verify", "cut.zip"]).failed_with("damaged or cut off");
}
