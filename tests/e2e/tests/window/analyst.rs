//! From documents to a saved deliverable, and the previews on the way.

use std::{fs, process::Command};

use pidesk_e2e::{Home, assert_contains, in_repo, output_of, wait_until, window::Window};
use pidesk_scripted::{
    Request, ScriptedModel, Turn,
    documents::{docx, plain_pdf},
};
use rust_xlsxwriter::{Format, Formula, Workbook};
use serde_json::json;

/// `RATE` and `DAYS` are what the model has read in the documents.
const DELIVER: &str = r##"python3 - <<'PY'
import docx, openpyxl, pandas
hours = pandas.read_excel("hours.xlsx", sheet_name="Hours", nrows=3)
book = openpyxl.Workbook()
sheet = book.active
sheet.append(["Month", "Hours", "Billed", "Overcharge"])
for row, (month, count, billed) in enumerate(hours.values.tolist(), 2):
    sheet.append([month, count, billed, f"=C{row}-B{row}*RATE"])
sheet.append(["Total", None, None, "=SUM(D2:D4)"])
for cell in sheet["D"]:
    cell.number_format = "#,##0.00"
book.save("refund.xlsx")
over = hours.Billed - hours.Hours * RATE
axes = over.set_axis(hours.Month).plot.barh(figsize=(6, 2), color="#2f5fd0", title="Overcharge", ylabel="")
axes.figure.tight_layout()
axes.figure.savefig("overcharge.png", dpi=100)
report = docx.Document()
report.add_heading("Refund claim")
report.add_paragraph(f"We claim {over.sum():.2f} within DAYS days.")
report.add_picture("overcharge.png")
report.save("claim.docx")
print(f"sum {over.sum():.2f}")
PY
recalc refund.xlsx && to-pdf claim.docx"##;

/// Its figures come from the results that it is given, so they are right only if every reader is.
fn analyst(request: &Request) -> Turn {
    let results = request.tool_results().join("\n");
    let after = |start: &str| {
        results.split(start).nth(1).and_then(|it| it.split_whitespace().next()).unwrap_or("?")
    };
    let read = |path: &str| json!({"path": path});
    match request.results_since_user() {
        0 => Turn::tool("read", read("contract.pdf"))
            .and_tool("read", read("terms.docx"))
            .and_tool("read", read("hours.xlsx")),
        3 => Turn::bash(
            &DELIVER.replace("RATE", after("| Design | ")).replace("DAYS", after("repaid within ")),
        ),
        _ => Turn::text(format!(
            "**You were overcharged by {}.** The rate is in contract.pdf, page 2, the refund in \
             [terms.docx, Refunds](terms.docx#heading=Refunds), and the hours in [hours.xlsx, sheet Hours](hours.xlsx#sheet=Hours).\n\n\
             | Rate | Days to repay |\n|--:|--:|\n| {} | {} |\n\n![Overcharge by month](overcharge.png)",
            after("\nsum "),
            after("| Design | "),
            after("repaid within ")
        )),
    }
}

fn write_documents(home: &Home) -> Result<(), rust_xlsxwriter::XlsxError> {
    home.write(
        "contract.pdf",
        plain_pdf(&[
            "Service agreement",
            "Rates\n\nService\tPer hour\nDesign\t95.00\nSupport\t60.00",
        ]),
    );
    home.write("terms.docx", docx("# Scope\nDesign work, on request.\n# Refunds\nAny excess is repaid within *30* days.\nNotice\tBy\nClaim\tLetter"));
    let (mut book, money) = (Workbook::new(), Format::new().set_num_format("\"$\"#,##0.00"));
    book.add_worksheet().set_name("Notes")?.write(0, 0, "Invented figures")?;
    let sheet =
        book.add_worksheet().set_name("Hours")?.write_row(0, 0, ["Month", "Hours", "Billed"])?;
    for (row, (month, hours, billed)) in
        (1..).zip([("Jan", 12, 1140.0), ("Feb", 20, 2200.0), ("Mar", 8, 810.5)])
    {
        sheet
            .write(row, 0, month)?
            .write(row, 1, hours)?
            .write_with_format(row, 2, billed, &money)?;
    }
    sheet.write(4, 0, "Total")?.write_with_format(
        4,
        2,
        Formula::new("SUM(C2:C4)").set_result("4150.5"),
        &money,
    )?;
    book.save(home.path("hours.xlsx"))
}

#[test]
fn documents_become_a_cited_answer_a_workbook_and_a_report() {
    let model = ScriptedModel::start(analyst);
    let home = Home::new().with_env(model.env());
    write_documents(&home).unwrap();
    let window = Window::open(&home);
    for name in ["contract.pdf", "terms.docx", "hours.xlsx"] {
        window.press("Attach files");
        window.choose_path("Attach files", &home.path(name));
        window.wait_for_text(".event", name);
    }
    window.inspect("attached");
    window.press("Add the data tools");
    window.wait_for_build(".event", "Environment: data tools");

    window.ask("Was I overcharged for design? Make a workbook and a claim.");
    window.wait_for_text(".answer", "You were overcharged by 350.50.");
    window.wait_until("document.querySelector('.answer img')?.naturalWidth === 600");
    assert_contains(&model.requests()[0].system(), "recalc FILE.xlsx");
    assert_eq!(
        window.wait_for_count(".produced .file-chip", 4),
        ["claim.docx", "claim.pdf", "overcharge.png", "refund.xlsx"]
    );
    window.inspect("answer");

    window.press("contract.pdf, page 2");
    window.wait_until("document.querySelector('img.page[alt=\"Page 2\"]')?.naturalHeight > 1000");
    window.inspect("preview-pdf");
    window.press("Previous");
    window.wait_for("img.page[alt='Page 1']");
    window.press("Text of this page");
    window.wait_for_text(".preview pre", "Service agreement");
    window.press("← Conversation");
    window.press("terms.docx, Refunds");
    assert_eq!(
        [window.wait_for(".paper h1.cited"), window.text(".paper p strong")],
        ["Refunds", "30"]
    );
    window.inspect("preview-word");
    window.press("← Conversation");
    window.press("hours.xlsx, sheet Hours");
    window.wait_for_text(".sheet td", "$4,150.50");
    window.click(".sheet [data-cell='4,2']");
    assert_eq!(window.wait_for_count(".formula-bar > span", 3), ["C5", "=SUM(C2:C4)", "4150.5"]);
    window.inspect("preview-sheet");
    window.press("Notes");
    window.wait_for_text(".sheet td", "Invented figures");
    window.press("← Conversation");

    // What is saved and reviewed from here on is the answer's, whatever has become of the files.
    window.ask("!sed -i s/x/y/ overcharge.png; python3 -c \"import openpyxl as o; b=o.load_workbook('hours.xlsx'); b['Hours']['B3']=21; b.save('hours.xlsx')\"; rm claim.pdf");
    window.press_in(".changes", "hours.xlsx");
    window.wait_for_text(".review-diff", "Hours!B3: 21");
    window.inspect("review-workbook");
    window.press("← Conversation");
    fs::create_dir(home.path("out")).unwrap();
    window.press("Save all…");
    window.choose_path("Save all in", &home.path("out"));
    let saved = home.path("out/PiDesk files");
    wait_until("the saved files", || saved.join("refund.xlsx").is_file());
    window.press("Export");
    window.press("HTML");
    window.choose_path("Export", &home.path("report.html"));
    wait_until("the report", || home.path("report.html").is_file());

    let reader = "import openpyxl as o, sys\nprint(*(o.load_workbook(sys.argv[1], data_only=v).active['D5'].value for v in (True, False)))";
    let workbook = output_of(
        Command::new(in_repo("scripts/python")).args(["-c", reader]).arg(saved.join("refund.xlsx")),
    );
    assert_eq!(workbook.trim(), "350.5 =SUM(D2:D4)");
    assert_contains(
        &output_of(Command::new("pdftotext").arg(saved.join("claim.pdf")).arg("-")),
        "We claim 350.50 within 30 days.",
    );
    let report = fs::read_to_string(home.path("report.html")).unwrap();
    let (opening, _) = report.split_once("<details>").unwrap();
    assert!(
        ["overcharged by 350.50", ">95.00</td>", "data:image/png"]
            .iter()
            .all(|part| opening.contains(part)),
        "{opening}"
    );
    if let Some(folder) = std::env::var_os("PIDESK_SCREENSHOTS") {
        fs::write(std::path::Path::new(&folder).join("report.html"), &report).unwrap();
    }
}

#[test]
fn each_answer_shows_and_saves_its_own_chart() {
    let model = ScriptedModel::start(|request| match request.results_since_user() {
        0 => Turn::bash(&format!("cp {}.png chart.png", request.last_user_text())),
        _ => Turn::text("![Chart](chart.png)"),
    });
    let home = Home::new().with_env(model.env());
    for width in ["30", "40"] {
        output_of(
            Command::new("convert")
                .args(["-size", &format!("{width}x9"), "xc:gray"])
                .arg(home.path(&format!("{width}.png"))),
        );
    }
    let id = home.new_session(&["--attach", "30.png", "--attach", "40.png"]);
    for width in ["30", "40"] {
        home.cli(&["ask", "--session", &id, width]).succeeded();
    }
    let window = Window::open(&home);
    window.wait_until("[...document.querySelectorAll('.answer img')].map(it => it.naturalWidth).join() == '30,40'");
    window.script("document.querySelector('.produced .icon-only').click()", &[]);
    window.choose_path("Save as", &home.path("saved.png"));
    wait_until("the saved chart", || home.path("saved.png").is_file());
    assert_eq!(fs::read(home.path("saved.png")).unwrap(), fs::read(home.path("30.png")).unwrap());

    window.press_in(".changes", "chart.png");
    window.press("Open chart.png");
    window.wait_until("document.querySelector('.preview img')?.naturalWidth === 40");
    window.press("← Review");
    window.wait_for_count(".preview", 0);
    window.wait_for(".review-diff .file-heading");
}

#[test]
fn an_encoding_is_chosen_in_the_preview_and_holds_for_the_agent() {
    let model = ScriptedModel::start(|request| match request.last_tool_result() {
        None => Turn::tool("grep", json!({"pattern": "Müller"})),
        Some(found) => Turn::text(found),
    });
    let home = Home::new().with_env(model.env());
    home.write("bank.csv", b"name;sum\nM\xFCller;5 \x80\n");
    home.new_session(&["--attach", "bank.csv"]);
    let window = Window::open(&home);
    window.press_in(".event", "bank.csv");
    window.wait_for_text(".preview .callout", "not UTF-8");
    window.inspect("preview-encoding");
    window.press("Western European (windows-1252)");
    window.wait_for_text(".preview td", "Müller");
    window.press("← Conversation");
    window.ask("Find the payer.");
    window.wait_for_text(".answer", "bank.csv:2: Müller;5 €");
}

#[test]
fn each_example_brings_the_files_that_it_names() {
    let model = ScriptedModel::start(|request| {
        let mut words = request
            .last_user_text()
            .split_whitespace()
            .map(|word| word.trim_end_matches(['?', ',', '.']));
        match (request.results_since_user(), words.rfind(|word| word.contains("sample"))) {
            (0, Some(test)) if test.ends_with(".py") => Turn::bash(&format!("python3 {test}")),
            (0, Some(file)) => Turn::tool("read", json!({"path": file})),
            _ => Turn::text(request.last_tool_result().unwrap_or_default()),
        }
    });
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    for (example, file, found) in [
        ("Compute on a file", "sample-sales.csv", "2026-06,West,Chair"),
        ("Check documents", "sample-invoices.csv", "95.00"),
        ("Fix a test", "sample_prices.py", "79.75 != 60"),
    ] {
        window.press(example);
        window.wait_for_text(".event", file);
        window.ask("");
        window.wait_for_text(".answer", found);
        window.wait_for(".turn-end");
        window.shortcut("ctrl+n");
    }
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

    window.press("Link data, read-only");
    window.fill("Folder or S3 address", &home.path("archive").to_string_lossy());
    window.inspect("mount");
    window.press("Link");
    window.wait_for_text(".event", "/mnt/archive, read-only");
    window.press("Files");
    window.press("/mnt/archive");
    window.wait_for_text(".tree", "2025.txt");
    window.inspect("files");
    window.press("2025.txt");
    window.wait_for_text(".preview pre", "last year");
    window.press("← Conversation");

    window.press("notes.md");
    assert_eq!(window.wait_for(".preview .markdown h1"), "Plan");
    window.press("← Conversation");

    window.press("orders.csv");
    assert_eq!(window.wait_for_count(".preview th", 3), ["id", "name", "amount"]);
    let shown = window.texts(".preview tbody tr").len();
    assert!((1..1_000).contains(&shown), "{shown} rows");
    window.inspect("preview-table");
    window.press("Next");
    window.wait_for_text(".preview tbody tr:first-child", &format!("Zoë {}", shown + 1));
    assert_eq!(window.texts(".preview th"), ["id", "name", "amount"]);
}
