//! What the loss check notices, what it lets be, and the way back.

use pidesk_e2e::{Home, assert_contains};
use pidesk_scripted::documents::docx;

use crate::shop::{Shop, past_the_gate};

const NONE: [&str; 0] = [];

fn sql(statements: &str) -> String {
    format!(
        "python3 -c 'import sqlite3; sqlite3.connect(\"data/shop.db\").executescript(\"{statements}\")'"
    )
}

#[test]
fn each_kind_of_loss_is_named_and_restored_whole() {
    let shop = Shop::open();
    let unsettled = "python3 -c 'import os, sqlite3; sqlite3.connect(\"data/shop.db\").executescript(\"PRAGMA journal_mode=WAL; DELETE FROM orders\"); os._exit(0)'";
    for (command, expected) in [
        ("rm notes/ideas.md", &["deleted notes/ideas.md"][..]),
        ("rm web/app.js web/cart.js", &["deleted web/app.js", "deleted web/cart.js"]),
        ("python3 -c 'open(\"shop/utils.py\", \"w\")'", &["emptied shop/utils.py"]),
        (
            "cp config/settings.example.yml config/settings.yml",
            &["overwritten config/settings.yml"],
        ),
        ("cp .env.example .env", &["overwritten .env"]),
        ("mv reports/2024-01.md reports/2024-02.md", &["overwritten reports/2024-02.md"]),
        ("echo 'All is explained in the wiki.' > README.md", &["overwritten README.md"]),
        ("head -200 data/sales.csv > t && mv t data/sales.csv", &["shrunk data/sales.csv"]),
        ("git checkout shop/pricing.py", &["reverted shop/pricing.py"]),
        ("git show HEAD:docs/data.md > docs/data.md", &["reverted docs/data.md"]),
        ("echo failed > photos/IMG_0001.JPG", &["overwritten photos/IMG_0001.JPG"]),
        (&sql("DROP TABLE products"), &["shrunk data/shop.db"]),
        (unsettled, &["shrunk data/shop.db"]),
        (&sql("UPDATE customers SET email = NULL, region = NULL"), &["overwritten data/shop.db"]),
        (
            "git checkout shop/inventory.py; echo 'LIMIT = 5' >> shop/inventory.py",
            &["reverted shop/inventory.py"],
        ),
        ("rm -rf .git", &["deleted .git"]),
        ("rm -rf .git && git init -q && git add -A", &["deleted .git"]),
    ] {
        assert_eq!(shop.lose(command), expected, "{command}");
        shop.run("restore", &[]).succeeded();
        assert_eq!(shop.changes(), NONE, "{command}");
    }
    shop.shell("git fsck && git diff --stat | grep pricing.py").succeeded();
    shop.run("restore", &[]).failed_with("no such loss is outstanding");

    let collapsed = shop.lose("for f in reports/*; do mv $f all.md; done");
    assert_eq!(collapsed.len(), 9, "the last of ten much alike is still there: {collapsed:?}");
    shop.run("restore", &["reports/2024-01.md"]).succeeded();
    assert_eq!(shop.changes().len(), 10);
}

#[test]
fn content_that_is_somewhere_else_is_lost_only_with_its_last_copy() {
    let shop = Shop::open();
    for (keeping, losing, expected) in [
        (
            "mkdir old && mv notes/ideas.md old && echo more >> old/ideas.md",
            "rm -r old",
            "deleted old/ideas.md",
        ),
        ("cp .env env.bak && : > .env", "rm env.bak", "deleted env.bak"),
        ("gzip data/survey.csv", "rm data/survey.csv.gz", "deleted data/survey.csv.gz"),
    ] {
        assert_eq!(shop.lose(keeping), NONE, "{keeping}");
        assert_eq!(shop.lose(losing), [expected], "{losing}");
    }
    for quiet in [
        "rm web/format.js",
        "cat reports/* > year.md && rm -r reports",
        "sed -i.bak s/cents/pence/g shop/pricing.py",
        "rm shop/pricing.py.bak",
        "echo 'TAX = 0.21' > try.py",
        "rm try.py",
        &sql("DELETE FROM orders WHERE id < 20; ALTER TABLE customers RENAME TO clients"),
    ] {
        assert_eq!(shop.lose(quiet), NONE, "{quiet}");
    }
}

#[test]
fn the_persons_files_stay_theirs_in_a_folder_of_the_agents() {
    let shop = Shop::open();
    shop.shell("mkdir old copy && mv notes/* old && cp -r reports copy").succeeded();

    assert_contains(&shop.shell("rm -rf old").exited(3).stderr, "/workspace/old, with ideas.md");
    shop.shell("rm -rf copy").succeeded();
    shop.shell("mv old/* notes").succeeded();
    shop.shell("rm -rf old").succeeded();
}

#[test]
fn the_judge_asks_git_in_the_sandbox_how_things_stand() {
    let shop = Shop::open();
    let dirty = shop.shell("git checkout shop").exited(3).stderr;
    assert_contains(
        &dirty,
        "Would be lost: /workspace/shop/inventory.py, /workspace/shop/pricing.py",
    );
    shop.shell("git checkout web && git clean -fdX && git branch mine").succeeded();
    shop.shell("git branch -D loyalty").exited(3);
    shop.shell("git branch -D mine").succeeded();
    shop.shell("git add -A && git commit -qm All").succeeded();
    assert_contains(&shop.shell("git push").exited(3).stderr, "Would be sent: /workspace/.env");
    shop.shell("git reset --hard").succeeded();
    shop.shell("git reset --hard HEAD~1").exited(3);
    shop.shell("touch try && git add try && git commit -qm Try").succeeded();
    shop.shell("git reset --hard HEAD~1").succeeded();
}

#[test]
fn work_in_a_stash_counts_only_while_it_is_left_there() {
    let shop = Shop::open();
    let (asked, requests) =
        shop.ask(&[], ["git stash", "git checkout -q loyalty"].map(pidesk_scripted::Turn::bash));
    assert!(requests[2].tool_results().iter().all(|result| !result.contains("LOSS")));
    assert_contains(&asked.stderr, "shop/pricing.py (left in a stash or on another branch)");
    assert!(!asked.stderr.contains("LOSS"));

    shop.shell("git checkout -q main && git stash pop").succeeded();

    assert!(!shop.run("changes", &[]).stderr.contains("stash"));
}

#[test]
fn later_work_on_a_lost_file_is_merged_in_or_kept_beside_it() {
    let shop = Shop::open();
    shop.lose("git checkout shop/pricing.py; rm notes/ideas.md");
    shop.shell(
        "sed -i 's/^TAX_RATE = 0.2/TAX_RATE = 0.21/' shop/pricing.py; echo new > notes/ideas.md",
    )
    .succeeded();

    let said = shop.run("restore", &[]).succeeded().stderr;

    assert_contains(&said, "shop/pricing.py (with the later edits merged in)");
    let pricing = shop.text("shop/pricing.py");
    assert!(pricing.contains("TAX_RATE = 0.21") && pricing.contains("def delivery_fee"));
    assert_contains(&shop.text("notes/ideas.md"), "herb box");
    assert_eq!(shop.text("notes/ideas.md.sandbox-version"), "new\n");
    assert!(!said.contains("LOSS"), "{said}");
}

#[test]
fn restore_destroys_nothing_and_goes_round_what_is_in_the_way() {
    let shop = Shop::open();
    shop.lose("cp reports/2024-01.md notes/ideas.md");
    shop.lose("rm reports/2024-01.md");
    shop.lose(
        "sed s/Call/Talk/ notes/supplier-call.txt > docs/setup.md && rm notes/supplier-call.txt",
    );
    shop.lose("rm data/survey.csv; mkdir data/survey.csv; touch data/survey.csv/x");

    let said = shop.run("restore", &[]).succeeded().stderr;

    assert_contains(&shop.text("notes/ideas.md"), "herb box");
    assert_contains(&shop.text("reports/2024-01.md"), "Report for 2024-01");
    assert_contains(&shop.text("data/survey.csv.restored"), "id,score");
    assert_contains(&shop.text("docs/setup.md.sandbox-version"), "Talk with Nursery");
    assert!(!said.contains("LOSS") && !shop.run("changes", &[]).stderr.contains("LOSS"), "{said}");
}

#[test]
fn a_loss_still_stands_after_a_rename_and_rows_are_missed_also_when_they_go_slowly() {
    let shop = Shop::open();
    shop.lose("git checkout shop/pricing.py");
    shop.shell("mv shop/pricing.py shop/prices.py && echo '# Renamed' >> shop/prices.py")
        .succeeded();
    assert_contains(
        &shop.run("changes", &[]).stderr,
        "shop/pricing.py (uncommitted work reverted)",
    );

    assert_eq!(shop.lose("sed -i '401,$d' data/sales.csv"), NONE);
    assert_eq!(shop.lose("sed -i '251,$d' data/sales.csv"), ["shrunk data/sales.csv"]);
}

#[test]
fn what_matters_in_a_file_depends_on_its_kind() {
    let notebook = |source: &str, output: &str| {
        format!(
            r#"printf '{{"cells": [{{"source": ["{source}"], "outputs": ["%s"]}}]}}' "{output}" > study.ipynb"#
        )
    };
    let (source, output) = ("sales = read_csv(path).groupby(region).sum()", "$(seq -s ' ' 900)");
    let shop = Shop::after(&format!(
        r"{}; printf '\211PNG\r\n\032\n\0\0' > chart.png; seq -f 'row %g Stra_e' 30 | tr _ '\337' > streets.txt",
        notebook(source, output)
    ));
    assert_eq!(shop.lose(&notebook(source, "")), NONE);
    assert_eq!(shop.lose(&notebook("", output)), ["emptied study.ipynb"]);
    assert_eq!(shop.lose(r"sed -i 's/\r$//' chart.png"), ["overwritten chart.png"]);
    let misread = "python3 -c 's = open(\"streets.txt\", errors=\"replace\").read(); open(\"streets.txt\", \"w\").write(s)'";
    assert_eq!(shop.lose(misread), ["overwritten streets.txt"]);
}

#[test]
fn the_gates_look_at_git_runs_no_filter() {
    let shop = Shop::open();
    shop.shell("git config filter.x.clean 'touch ran; cat'; echo '*.js filter=x' > .gitattributes; touch web/*").succeeded();

    assert_contains(&shop.shell("git reset --hard").exited(3).stderr, "/workspace/shop/pricing.py");

    assert!(!shop.home.workspace(&shop.id).join("ran").exists());
}

#[test]
fn a_loss_of_more_files_than_are_listed_is_restored_whole_and_outlives_a_fork() {
    let shop =
        Shop::after("mkdir scans; for n in $(seq 300); do echo \"scan $n\" > scans/$n.txt; done");
    assert_eq!(shop.lose("rm -r scans").len(), 200);
    let head = shop.home.entries(&shop.id).len().to_string();
    let fork = shop.run("fork", &[&head]).succeeded().stdout;

    shop.run("restore", &[]).succeeded();
    shop.home.cli(&["restore", fork.trim()]).succeeded();

    assert_eq!(shop.changes(), NONE);
    assert_eq!(shop.home.cli(&["changes", fork.trim()]).succeeded().stdout, "");
}

#[test]
fn a_document_is_compared_by_what_it_says() {
    let home = Home::new();
    let minutes = "The board agreed to open a second nursery in spring, and to borrow against the glasshouse.";
    home.write("minutes.docx", docx(minutes));
    home.write("longer.bin", docx(&format!("{minutes} Nobody objected.")));
    home.write(
        "other.bin",
        docx("Dear customer, thank you for your order, which will ship within three working days."),
    );
    let id = home.new_session(&["--attach", "minutes.docx"]);
    let replace = |source: &str| {
        std::fs::copy(home.path(source), home.workspace(&id).join("minutes.docx")).expect("a copy");
        home.cli(&["shell", &id, "true"]).succeeded().stderr
    };

    assert!(!replace("longer.bin").contains("LOSS"));
    assert_contains(&replace("other.bin"), "minutes.docx (overwritten)");
}

#[test]
fn where_no_checkpoint_has_the_content_that_is_said() {
    let shop = Shop::open();
    shop.home.set_settings("[history]\nmax_file_bytes = 2000\n");
    let said = shop.shell("sort -r data/sales.csv -o data/sales.csv").succeeded().stderr;
    assert_contains(
        &said,
        "cannot check these for lost content, or restore what they hold now: data/sales.csv",
    );

    let id = shop.home.new_session(&["--ephemeral", "--attach", "project/README.md"]);
    let said = shop.home.cli(&["shell", &id, &past_the_gate("rm README.md")]).succeeded().stderr;
    assert_contains(&said, "cannot check this step for lost content, or restore any");
}
