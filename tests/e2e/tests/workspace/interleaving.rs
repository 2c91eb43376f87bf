//! The person, the agent, refresh, rewind, Apply, Undo and `kill -9`, in any order.
//!
//! Everyone writes lines that occur once, and nobody deletes a line of the person's. So each of
//! those must be in the project at all times.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use pidesk_e2e::{Running, of_kind, text_of};
use serde_json::Value;

use crate::{Work, spares, write};

const SEEDS: u64 = 6;
const MOVES: usize = 45;

type Files = BTreeMap<PathBuf, String>;

fn files(root: &Path) -> Files {
    let paths = crate::tree(root).into_keys().filter(|path| !path.starts_with(".git"));
    paths
        .filter_map(|path| Some((path.clone(), fs::read_to_string(root.join(path)).ok()?)))
        .collect()
}

struct Game {
    work: Work,
    random: fastrand::Rng,
    lines: u32,
    persons_lines: Vec<String>,
    /// What has happened, by kind, to show that the seeds reach the hard cases.
    seen: BTreeSet<&'static str>,
}

/// A line for the person to add to a file.
struct Save {
    file: PathBuf,
    line: String,
    by_rename: bool,
}

impl Save {
    /// Says whether it was made: a file that is not there cannot be edited.
    fn make(&self, project: &Path) -> bool {
        let (file, draft) = (project.join(&self.file), project.with_extension("draft"));
        let saved = if self.by_rename {
            let text = fs::read_to_string(&file).map(|text| self.line.clone() + &text);
            text.and_then(|text| fs::write(&draft, text)).and_then(|()| fs::rename(&draft, &file))
        } else {
            File::options()
                .append(true)
                .open(&file)
                .and_then(|mut it| it.write_all(self.line.as_bytes()))
        };
        saved.is_ok()
    }
}

impl Game {
    fn new(seed: u64) -> Self {
        let setup = "echo archive > .gitignore; mkdir src; for f in a b c src/d src/e src/f; do seq -f \"$f %g\" 8 > $f; done";
        let work = Work::on(setup);
        work.changes(&[]);
        let start = files(&work.project()).into_values();
        let persons_lines =
            start.flat_map(|text| text.split_inclusive('\n').map(String::from).collect::<Vec<_>>());
        let random = fastrand::Rng::with_seed(seed);
        Self {
            persons_lines: persons_lines.collect(),
            work,
            random,
            lines: 0,
            seen: BTreeSet::new(),
        }
    }

    fn fresh(&mut self, word: &str) -> String {
        self.lines += 1;
        format!("{word}{}", self.lines)
    }

    fn any_file(&mut self, root: &Path) -> PathBuf {
        let mut names: Vec<_> = files(root).into_keys().collect();
        names.retain(|path| {
            !path.to_string_lossy().contains(".pidesk-") && path != Path::new(".gitignore")
        });
        self.random.choice(names).expect("a file")
    }

    fn plan_save(&mut self) -> Save {
        let file = self.any_file(&self.work.project());
        Save { file, line: self.fresh("person") + "\n", by_rename: self.random.bool() }
    }

    fn save(&mut self, save: Save) -> PathBuf {
        if save.make(&self.work.project()) {
            self.persons_lines.push(save.line);
        }
        save.file
    }

    fn agent_step(&mut self) {
        let workspace = self.work.workspace();
        for _ in 0..self.random.usize(1..5) {
            let (file, word) = (workspace.join(self.any_file(&workspace)), self.fresh("agent"));
            let folder = workspace.join(["", "src", "new/deep", "archive"][self.random.usize(..4)]);
            let text = fs::read_to_string(&file).expect("a file");
            let is_agents = text.lines().all(|line| line.starts_with("agent"));
            fs::create_dir_all(&folder).expect("a folder");
            match self.random.u8(..6) {
                0 => fs::write(folder.join(&word), word + "\n"),
                1 => fs::rename(&file, folder.join(word)),
                2 if is_agents => fs::remove_file(&file),
                _ => fs::write(&file, format!("{text}{word}\n")),
            }
            .expect("a change");
        }
        for (path, text) in files(&workspace) {
            let kept = text.split_inclusive('\n').filter(|line| !line.starts_with(['<', '=', '>']));
            fs::write(workspace.join(path), kept.collect::<String>()).expect("a resolved conflict");
        }
        self.work.ask("Go", [write(".git/step", "")]);
    }

    fn rewind(&mut self) {
        let entries = self.work.home.entries(&self.work.id);
        let places =
            ["import", "user", "tool_result", "snapshot"].map(|kind| of_kind(&entries, kind));
        let seq = self.random.choice(places.concat()).expect("an entry")["seq"].to_string();
        self.run_or_kill("rewind", &[&seq]);
    }

    fn run_or_kill(&mut self, command: &str, arguments: &[&str]) {
        if self.random.u8(..3) == 0 {
            let (workspace, start) = (self.work.workspace(), Instant::now());
            let patience = Duration::from_millis(self.random.u64(10..150));
            self.work.kill_when(command, arguments, || {
                spares(&workspace) > 0 || start.elapsed() > patience
            });
        } else {
            self.work.run(command, arguments);
        }
    }

    /// An Apply or an undo, which may be killed, and which the person may save into.
    fn transfer(&mut self, arguments: &[&str]) {
        let project = self.work.project();
        let (mut expected, recorded) =
            (files(&project), self.work.home.entries(&self.work.id).len());
        let (save, pause) = (self.plan_save(), Duration::from_micros(self.random.u64(..6000)));
        let (kills, saves) = (self.random.bool(), self.random.u8(..3) == 0);
        let mut running =
            self.work.home.start_cli(&[&["apply", &self.work.id], arguments].concat());
        while spares(&project) == 0 && !running.has_ended() {}
        thread::sleep(pause);
        let running = if kills {
            drop(running.kill());
            None
        } else {
            Some(running)
        };
        let saved = saves.then(|| self.save(save));
        drop(running.map(Running::finish));
        self.work.changes(&[]);

        let entries = self.work.home.entries(&self.work.id).split_off(recorded);
        let outcome = entries.iter().find(|it| it["kind"] == "apply" || it["kind"] == "undo_apply");
        let report = outcome.map_or(&Value::Null, |entry| &entry["report"]);
        let intent = of_kind(&entries, "apply_intent").pop().map(|entry| &entry["files"]);
        let written = report["applied"].as_array().cloned().unwrap_or_default();
        assert!(written.is_empty() || intent == Some(&report["applied"]), "half done: {report}");
        let mut found = files(&project);
        for file in
            written.iter().filter(|file| saved.as_deref() != Some(Path::new(text_of(file, "path"))))
        {
            let path = PathBuf::from(text_of(file, "path"));
            expected.remove(&path);
            assert_eq!(
                found.remove(&path).map(sha256).as_deref(),
                file["hash_after"].as_str(),
                "{file}"
            );
        }
        let displaced =
            report["displaced"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for path in displaced.map(PathBuf::from).chain(saved) {
            (_, _) = (expected.remove(&path), found.remove(&path));
        }
        assert_eq!(found, expected, "written without a record of it: {report}");
        self.seen.extend(
            match (outcome.map(|it| text_of(it, "kind")), report["interrupted"] == true) {
                _ if written.is_empty() => report["refused"].get(0).map(|_| "refused"),
                (Some("apply"), interrupted) => {
                    Some(if interrupted { "cut apply" } else { "apply" })
                }
                (_, interrupted) => Some(if interrupted { "cut undo" } else { "undo" }),
            },
        );
    }

    fn apply_some(&mut self) {
        let listed = self.work.run("changes", &["--json"]).succeeded().json();
        let paths = listed.as_array().expect("a list").iter().map(|file| text_of(file, "path"));
        let chosen: Vec<_> = paths.filter(|_| self.random.u8(..4) > 0).collect();
        self.transfer(&chosen);
    }

    fn play(&mut self) {
        match self.random.u8(..16) {
            0 | 1 => {
                let save = self.plan_save();
                self.save(save);
            }
            2..=6 => self.agent_step(),
            7 | 8 => self.run_or_kill("refresh", &[]),
            9 => self.rewind(),
            10..=12 => self.transfer(&[]),
            13 => self.apply_some(),
            _ => self.transfer(&["--undo"]),
        }
        self.work.changes(&[]);
        let project = files(&self.work.project());
        let present: BTreeSet<_> =
            project.values().flat_map(|text| text.split_inclusive('\n')).collect();
        let lost = self.persons_lines.iter().find(|line| !present.contains(line.as_str()));
        assert_eq!(lost, None, "{:#}", Value::from(self.work.home.entries(&self.work.id)));
        assert_eq!(spares(&self.work.project()) + spares(&self.work.workspace()), 0);
    }
}

fn sha256(text: String) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(text))
}

#[test]
fn no_line_of_the_persons_is_lost_and_no_apply_is_left_half_done() {
    let mut seen = BTreeSet::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut game = Game::new(seed);
        (0..MOVES).for_each(|_| game.play());
        seen.append(&mut game.seen);
    }
    for kind in ["apply", "cut apply", "undo", "refused"] {
        assert!(seen.contains(kind), "no {kind} among {seen:?}");
    }
}
