//! From a table to a saved chart.

use std::fs;

use pidesk_e2e::{Home, assert_contains, in_repo, wait_until, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};

const CHART: &str = r##"python3 - <<'PY'
import pandas
totals = pandas.read_csv("sales.csv").groupby("region").amount.sum().sort_values()
axes = totals.plot.barh(figsize=(6, 2), color="#2f5fd0", title="Sales by region", ylabel="")
axes.figure.tight_layout()
axes.figure.savefig("regions.png", dpi=100)
totals.to_excel("regions.xlsx")
print(totals.idxmax())
PY"##;

#[test]
fn a_csv_becomes_a_chart_that_is_shown_and_saved() {
    let model = ScriptedModel::start(|request| match request.last_tool_result() {
        None => Turn::bash(CHART),
        Some(output) => {
            Turn::text(format!("**{}** sold the most.", output.lines().last().unwrap_or_default()))
        }
    });
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.press("Attach files");
    let sales = fs::canonicalize(in_repo("tests/scripted/samples/sales.csv")).unwrap();
    window.choose_path("Attach files", &sales);
    window.wait_for_text(".event", "sales.csv");
    window.inspect("attached");
    window.press("Use the data preset");
    window.wait_for_build(".event", "Environment: data preset");

    window.ask("Chart the sales by region.");
    window.wait_for_text(".answer", "North sold the most.");
    window.wait_until("document.querySelector('#transcript img')?.naturalWidth === 600");
    assert_contains(&model.requests()[0].system(), "pandas");
    assert_eq!(window.texts(".produced .file-chip"), ["regions.png", "regions.xlsx"]);
    window.inspect("chart");
    window.press_in(".produced", "regions.xlsx");
    assert_contains(&window.wait_for_text("dialog tbody tr", "North"), "5218.4");
    window.press("Close");

    window.press_in(".changes", "regions.png");
    window.wait_until("document.querySelector('.pictures img')?.naturalWidth === 600");
    window.press("Open regions.png");
    window.wait_until("document.querySelector('dialog img')?.naturalWidth === 600");
    window.press("Close");
    window.press("← Conversation");

    let saved = home.path("saved.png");
    window.click(".produced [aria-label='Save regions.png as…']");
    window.choose_path("Save as", &saved);
    wait_until("the saved chart", || saved.is_file());
    let made = home.workspace(&window.session()).join("regions.png");
    assert_eq!(fs::read(saved).unwrap(), fs::read(made).unwrap());
}

#[test]
fn files_are_previewed_a_page_at_a_time_and_a_folder_is_mounted() {
    let home = Home::new();
    let rows: String =
        (1..=50_000).map(|row| format!("{row},Zoë {row},{}.50\n", row % 97)).collect();
    home.write("orders.csv", format!("\u{feff}id,name,amount\r\n{rows}"));
    home.write("notes.md", "# Plan\n\n- first\n- second\n");
    home.write("archive/2025.txt", "last year\n");
    home.new_session(&["--attach", "orders.csv", "--attach", "notes.md"]);
    let window = Window::open(&home);

    window.press("Mount data, read-only");
    window.fill("Folder or S3 address", &home.path("archive").to_string_lossy());
    window.inspect("mount");
    window.press("Mount");
    window.wait_for_text(".event", "/mnt/archive, read-only");
    window.press("Files");
    window.press("/mnt/archive");
    window.wait_for_text(".tree", "2025.txt");
    window.inspect("files");
    window.press("2025.txt");
    window.wait_for_text("dialog pre", "last year");
    window.press("Close");

    window.press("notes.md");
    assert_eq!(window.wait_for("dialog .markdown h1"), "Plan");
    window.press("Close");

    window.press("orders.csv");
    assert_eq!(window.wait_for_count("dialog th", 3), ["id", "name", "amount"]);
    let shown = window.texts("dialog tbody tr").len();
    assert!((1..1_000).contains(&shown), "{shown} rows");
    window.inspect("preview-table");
    window.press("Next");
    window.wait_for_text("dialog tbody tr:first-child", &format!("Zoë {}", shown + 1));
    assert_eq!(window.texts("dialog th"), ["id", "name", "amount"]);
}
