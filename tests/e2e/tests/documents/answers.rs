use std::{fs, io::Read, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use pidesk_e2e::{Home, assert_contains, of_kind, output_of};
use serde_json::json;

use crate::{obedient, order};

struct Charts {
    home: Home,
    id: String,
    /// Of each turn.
    ends: [String; 2],
    _model: pidesk_scripted::ScriptedModel,
}

impl Charts {
    /// Two turns, each of which overwrites `chart.png` with another of two pictures.
    fn new(flags: &[&str], settings: &str) -> Self {
        let model = obedient();
        let home = Home::new().with_env(model.env());
        home.set_settings(settings);
        for name in ["red", "blue"] {
            output_of(
                Command::new("convert")
                    .args(["-size", "9x9", &format!("xc:{name}")])
                    .arg(home.path(&format!("{name}.png"))),
            );
        }
        let id =
            home.new_session(&[flags, &["--attach", "red.png", "--attach", "blue.png"]].concat());
        let ends = ["red", "blue"].map(|name| {
            let command =
                format!("cp {name}.png chart.png; mkdir -p data; echo {name} > data/n.csv");
            let entries =
                order(&home, &id, json!(["bash", {"command": command}, "So: ![Chart](chart.png)"]));
            of_kind(&entries, "turn_end")[0]["seq"].to_string()
        });
        Self { home, id, ends, _model: model }
    }

    fn picture(&self, name: &str) -> Vec<u8> {
        fs::read(self.home.path(&format!("{name}.png"))).expect("a picture")
    }

    #[track_caller]
    fn assert_saves(&self, id: &str, turn: usize, name: &str) {
        let folder =
            self.home.cli(&["save", id, "out", "--turn", &self.ends[turn]]).succeeded().stdout;
        let read =
            |path: &str| fs::read(self.home.path(folder.trim()).join(path)).expect("a saved file");
        assert_eq!(
            (read("chart.png"), read("data/n.csv")),
            (self.picture(name), format!("{name}\n").into_bytes())
        );
    }

    /// The pictures above the report's evidence, by name.
    fn reported(&self) -> Vec<&str> {
        let html = self.home.cli(&["export", &self.id, "--format", "html"]).succeeded().stdout;
        let opening = html.split("<details>").next().unwrap_or_default();
        let name = |data: &str| {
            ["red", "blue"]
                .into_iter()
                .find(|name| data.starts_with(&BASE64_STANDARD.encode(self.picture(name))))
        };
        opening.split("base64,").skip(1).map(|data| name(data).unwrap_or("other")).collect()
    }
}

#[test]
fn an_answer_keeps_its_files_through_later_turns_a_rewind_and_a_fork() {
    let charts = Charts::new(&[], "");
    let Charts { home, id, ends, .. } = &charts;
    charts.assert_saves(id, 0, "red");
    assert_eq!(charts.reported(), ["red", "blue"]);

    home.cli(&["export", id, "--format", "zip", "-o", "audit.zip"]).succeeded();
    home.cli(&["verify", "audit.zip"]).succeeded();
    let (mut bundle, mut first) = (
        zip::ZipArchive::new(fs::File::open(home.path("audit.zip")).unwrap()).unwrap(),
        Vec::new(),
    );
    bundle
        .by_name(&format!("files/{}/chart.png", ends[0]))
        .unwrap()
        .read_to_end(&mut first)
        .unwrap();
    assert_eq!(first, charts.picture("red"));

    let fork = home.cli(&["fork", id, &ends[1]]).succeeded().stdout;
    home.cli(&["rewind", id, &ends[0]]).succeeded();
    home.cli(&["shell", id, "cp blue.png chart.png"]).succeeded();
    assert_eq!(charts.reported(), ["red"]);
    charts.assert_saves(id, 1, "blue");
    home.cli(&["delete", id]).succeeded();
    charts.assert_saves(fork.trim(), 0, "red");
}

#[test]
fn the_kept_versions_need_no_checkpoint() {
    let charts = Charts::new(&[], "[history]\nmax_file_bytes = 1");
    charts.assert_saves(&charts.id, 0, "red");
    assert_eq!(charts.reported(), ["red", "blue"]);
}

#[test]
fn an_ephemeral_session_keeps_them_until_its_wipe() {
    let charts = Charts::new(&["--ephemeral"], "");
    charts.assert_saves(&charts.id, 0, "red");
    assert!(!charts.home.session_folder(&charts.id).join("kept").exists());
    let scratch =
        fs::read_to_string(charts.home.data().join("ephemeral").join(&charts.id)).unwrap();
    assert!(std::path::Path::new(&scratch).join("kept").is_dir());
    charts.home.cli(&["delete", &charts.id]).succeeded();
    assert!(!std::path::Path::new(&scratch).exists());
}

#[test]
fn a_chart_that_was_missing_is_not_filled_in_later() {
    let charts = Charts::new(&[], "");
    order(&charts.home, &charts.id, json!([null, null, "![Soon](later.png)"]));
    charts.home.cli(&["shell", &charts.id, "cp red.png later.png"]).succeeded();
    assert_eq!(charts.reported(), ["red", "blue"]);
    assert_contains(
        &charts.home.cli(&["save", &charts.id]).exited(1).stderr,
        "this turn made no files",
    );
}

#[test]
fn ignored_results_loose_citations_and_the_report_among_many_parts_are_kept() {
    let model = obedient();
    let home = Home::new().with_env(model.env());
    fs::create_dir_all(home.path("p/docs")).unwrap();
    fs::write(home.path("p/.gitignore"), "out/\n").unwrap();
    fs::write(home.path("p/docs/terms.pdf"), pidesk_scripted::documents::plain_pdf(&["a"]))
        .unwrap();
    let id = home.new_session(&["--project", "p"]);
    let kept = |command: &str, answer: &str| {
        let entries = order(&home, &id, json!(["bash", {"command": command}, answer]));
        let items = of_kind(&entries, "turn_end")[0]["files"]["items"].as_array().unwrap().clone();
        let copied = items.into_iter().filter(|file| file["sha256"].is_string());
        copied.map(|file| file["path"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        kept("mkdir out; echo 1 > out/a.csv; echo 1 > out/a.o", "See terms.pdf, page 1."),
        ["docs/terms.pdf", "out/a.csv"]
    );
    let many = "mkdir parts; touch parts/{1..500}.txt; echo 1 > zreport.csv";
    assert_eq!(kept(many, "Done.")[0], "zreport.csv");
}
