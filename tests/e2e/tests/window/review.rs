//! Reviewing: hunks, comments, discarding, branches and conflicts.

use std::{fs, process::Command};

use pidesk_e2e::{Home, assert_contains, git, output_of, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

const TEST: &str = "import unittest\n\nimport cart\n\n\nclass Cart(unittest.TestCase):\n    \
                    def test_tax(self) -> None:\n        self.assertEqual(cart.TAX, 0.07)\n";

fn cart() -> String {
    let step =
        |at| format!("\n\ndef step_{at}(amount: float) -> float:\n    return amount + {at}\n");
    let steps: String = (1..=16).map(step).collect();
    format!("TAX = 0.19  # the standard rate\n{steps}\n\nCURRENCY = \"EUR\"\n")
}

fn shop(home: &Home) -> String {
    home.write("shop/cart.py", cart());
    home.write("shop/test_cart.py", TEST);
    home.write("shop/docs/guide/setup.md", "# Set-up\n\nRun the tests.\n");
    draw(home, "shop/docs/logo.png", "navy");
    let identity =
        [["config", "user.name", "Person"], ["config", "user.email", "person@example.com"]];
    for step in
        [&["init"][..], &identity[0], &identity[1], &["add", "."], &["commit", "-m", "Start"]]
    {
        git(&home.path("shop"), step);
    }
    home.new_session(&["--project", "shop"])
}

pub fn draw(home: &Home, path: &str, colour: &str) {
    let canvas = ["-size", "240x120", &format!("gradient:{colour}-white")];
    output_of(Command::new("convert").args(canvas).arg(home.path(path)));
}

fn edit(old: &str, new: &str) -> Turn {
    Turn::tool("edit", json!({"path": "cart.py", "edits": [{"oldText": old, "newText": new}]}))
}

fn two_edits() -> Vec<Turn> {
    vec![
        edit("0.19  # the standard", "0.07  # the reduced"),
        Turn::bash("sed -i s/EUR/USD/ cart.py; echo scratch > notes.txt"),
        Turn::bash("python3 -m unittest"),
        Turn::text("The rate is now 7%."),
    ]
}

/// A session in which the model has made two edits to one file and added another.
fn after_a_turn(later: impl IntoIterator<Item = Turn>) -> (ScriptedModel, Home, String) {
    let model = ScriptedModel::in_order(two_edits().into_iter().chain(later).collect::<Vec<_>>());
    let home = Home::new().with_env(model.env());
    let id = shop(&home);
    home.cli(&["ask", "--session", &id, "Use the reduced rate of tax"]).succeeded();
    (model, home, id)
}

fn is_ticked(label: &str) -> String {
    format!("document.querySelector('.review [aria-label=\"{label}\"]')?.checked")
}

#[test]
fn one_hunk_of_two_is_taken_and_the_choice_outlasts_a_turn_and_a_restart() {
    let (_model, home, id) =
        after_a_turn([Turn::bash("sed -i s/0.07/0.070/ cart.py"), Turn::text("Padded.")]);
    let window = Window::open(&home);
    window.press("Review");
    window.wait_for_count(".hunk-heading", 3);
    assert_eq!(window.texts(".review .added mark"), ["07", "reduced", "USD"]);
    assert_contains(&window.wait_for_text(".last-test", "Tests passed"), "no file changed since");
    window.press("Apply hunk 2 of cart.py");
    window.press("Apply notes.txt");
    window.click(".file-heading .check input");
    window.wait_for_text(".review-totals", "1 of 2 viewed");
    window.inspect("review-unified");
    window.press("Side by side");
    window.press("↓ 20 more");
    window.wait_for_text(".lines.split", "def step_5");
    window.inspect("review-split");

    let desktop = window.quit();
    home.cli(&["ask", "--session", &id, "Pad it"]).succeeded();
    let window = Window::open_on(desktop, &home);
    window.press_in(".changes", "cart.py");
    window.wait_for_text(".last-test", "1 file changed since");
    window.wait_for_text(".hunk-heading .badge.accent", "new");
    assert_eq!(window.texts(".hunk-heading .badge"), ["new", "left out"]);
    window.wait_for_text(".review-totals", "1 of 2 viewed");
    window.inspect("review-new");
    window.press("Apply 1 file");
    window.wait_for_text(".event", "Applied 1 file");
    let taken = cart().replace("0.19  # the standard", "0.070  # the reduced");
    assert_eq!(fs::read_to_string(home.path("shop/cart.py")).unwrap(), taken);
    assert!(!home.path("shop/notes.txt").exists());

    window.press("Review");
    window.wait_for_count(".hunk-heading", 1);
    assert_contains(&window.text(".review .added"), "USD");
    assert_eq!(window.text(".review footer .primary"), "Apply");
}

#[test]
fn comments_are_sent_together_and_the_fix_comes_back() {
    let (model, home, _) =
        after_a_turn([Turn::bash("sed -i s/USD/EUR/ cart.py"), Turn::text("Euros again.")]);
    let window = Window::open(&home);
    window.type_keys("unsent");
    window.press("Review");
    window.press("Comment on line 68");
    window.fill("Comment", "We bill in euros.");
    window.press("Add comment");
    window.press("Comment on removed line 1");
    window.fill("Comment", "Is this rate used elsewhere?");
    window.inspect("review-comments");
    window.press("Add comment");

    let window = Window::open_on(window.quit(), &home);
    window.press("Review");
    window.press("Send 2 comments");
    window.wait_for_text(".answer", "Euros again.");
    assert_contains(
        model.requests()[4].last_user_text(),
        "cart.py:1 (a removed line)\n> TAX = 0.19  # the standard rate\nIs this rate used elsewhere?\n\n\
         cart.py:68\n> CURRENCY = \"USD\"\nWe bill in euros.",
    );
    assert_eq!(window.text("#prompt"), "unsent");
    window.press("Review this turn");
    window.wait_for_text(".review .added", "EUR");
    assert!(window.texts(".line-comment, .file-heading > input").is_empty());
    window.inspect("review-turn");
    window.press("Session");
    window.wait_for_text(".review .added", "reduced");
    assert!(!window.text(".review").contains("CURRENCY"));
}

#[test]
fn a_file_and_a_hunk_are_discarded_and_each_hunk_leads_to_its_step() {
    let (_model, home, id) = after_a_turn([]);
    let (window, notes) = (Window::open(&home), home.workspace(&id).join("notes.txt"));
    window.shortcut("ctrl+r");
    window.press("Discard notes.txt");
    window.wait_for_count(".file-heading", 1);
    assert!(!notes.exists());
    window.inspect("review-discarded");
    window.press("Undo…");
    window.press("Rewind");
    window.wait_for_count(".file-heading", 2);
    assert!(notes.is_file());

    window.press("Discard hunk 1 of cart.py");
    window.wait_for_count(".hunk-heading", 2);
    assert_eq!(
        fs::read_to_string(home.workspace(&id).join("cart.py")).unwrap(),
        cart().replace("EUR", "USD")
    );
    window.click(".hunk-heading .steps button");
    window.wait_for_text(".row.spot .step-body", "sed -i s/EUR/USD/");
    window.wait_for_text(".event", "Discarded 1 hunk of cart.py");
    window.inspect("step-of-hunk");
    window.press_in(".row.spot", "Review this step");
    window.wait_for_text(".room-tools [aria-pressed=true]", "This step");
    window.wait_for_count(".review .added", 2);
}

#[test]
fn what_is_ticked_is_committed_to_a_branch_that_git_accepts() {
    let (_model, home, _) = after_a_turn([]);
    let (window, shop) = (Window::open(&home), home.path("shop"));
    window.press("Review");
    window.wait_for_count(".hunk-heading", 3);
    for key in ["j", "j", "x", "n", "x"] {
        window.shortcut(key);
    }
    window.wait_until(&format!("{} === false", is_ticked("Apply notes.txt")));
    window.wait_until(&is_ticked("Apply hunk 1 of cart.py"));
    git(&shop, &["branch", "pidesk/use-the-reduced-rate-of"]);
    window.press("Apply to a branch…");
    window.press("Commit 1 file");
    window.wait_for_text("dialog .callout", "already exists");
    window.inspect("branch");
    window.fill("New branch", "tax");
    window.fill("Commit message", "Use the reduced rate");
    window.press("Commit 1 file");
    window.wait_for_text(".event", "Committed 1 file to the new branch tax");
    window.inspect("committed");

    git(&shop, &["fsck", "--strict"]);
    let shown = git(&shop, &["show", "--format=%an: %s", "--numstat", "tax"]);
    assert_eq!(shown.trim(), "Person: Use the reduced rate\n\n1\t1\tcart.py");
    assert_eq!(git(&shop, &["status", "--porcelain"]), "");
    window.wait_for_count(".changes .file-row", 2);
}

#[test]
fn conflicts_are_settled_side_by_side_and_moves_and_pictures_are_shown_as_such() {
    let (_model, home, id) = after_a_turn([]);
    draw(&home, "agent.png", "teal");
    fs::copy(home.path("agent.png"), home.workspace(&id).join("docs/logo.png")).unwrap();
    home.cli(&["shell", &id, "mv docs/guide/setup.md docs/start.md"]).succeeded();
    let window = Window::open(&home);
    window.press("Review");
    window.wait_for_count(".pictures img", 2);
    window.wait_for_text(".file-heading", "docs/guide/setup.md → docs/start.md");
    window.inspect("review-pictures");

    home.write("shop/cart.py", cart().replace("0.19", "0.20"));
    draw(&home, "shop/docs/logo.png", "maroon");
    home.cli(&["refresh", &id]).exited(1);
    window.wait_for_count(".changes .badge.bad", 2);
    window.press_in(".changes", "cart.py");
    let sides = window.wait_for_count(".clash .terminal", 2);
    assert_eq!(sides, ["TAX = 0.20  # the standard rate", "TAX = 0.07  # the reduced rate"]);
    window.inspect("review-conflict");
    window.press("Keep yours at line 1");
    window.wait_for_count(".clash", 0);
    window.press("Keep Pi's of docs/logo.png");
    window.wait_for_count(".changes .badge.bad", 0);
    window.press("Apply 5 files");
    window.wait_for_text(".event", "Applied 5 files");
    assert_eq!(
        fs::read_to_string(home.path("shop/cart.py")).unwrap(),
        cart().replace("0.19", "0.20").replace("EUR", "USD")
    );
    assert_eq!(
        fs::read(home.path("shop/docs/logo.png")).unwrap(),
        fs::read(home.path("agent.png")).unwrap()
    );
}

#[test]
fn a_thousand_files_are_reached_with_few_elements_in_the_page() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let write = "for it in $(seq 1000 1999); do mkdir -p d${it%??}; seq 100 | sed \"s/^/$it-/\" > d${it%??}/$it.txt; done";
    home.cli(&["shell", &id, write]).succeeded();
    let window = Window::open(&home);
    window.press("Review");
    window.wait_for_text(".review-totals", "+100,000");
    let is_bounded = "document.querySelectorAll('.review *').length < 2500";
    window.wait_until(is_bounded);

    window.script("const tree = document.querySelector('.review .changes .long-list'); tree.scrollTop = tree.scrollHeight", &[]);
    window.press_in(".review .changes", "1990.txt");
    window.wait_for_text(".lines", "1990-1\n");
    window.wait_for_text(".review-place", "d19/1990.txt");
    window.shortcut("p");
    window.wait_for_text(".lines", "1989-1\n");
    window.wait_for_text(".review-place", "d19/1989.txt");
    window.wait_until(is_bounded);
    window.inspect("review-large");
}
