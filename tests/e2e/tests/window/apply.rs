//! Choosing what to apply, and finding the project again.

use std::fs;

use pidesk_e2e::{Home, window::Window};

#[test]
fn a_move_is_ticked_as_one_and_what_is_apart_waits_for_its_tick() {
    let home = Home::new();
    home.write("shop/.gitignore", "archive/\n");
    home.write("shop/report.md", "Findings\n");
    home.write("shop/prices.py", "TAX = 0.19\n");
    home.write("payroll.csv", "name,pay\n");
    let id = home.new_session(&["--project", "shop", "--attach", "payroll.csv"]);
    let work =
        "mkdir archive; mv report.md archive; echo 'FEE = 2' >> prices.py; echo x,1 >> payroll.csv";
    home.cli(&["shell", &id, work]).succeeded();
    fs::rename(home.path("shop"), home.path("moved")).unwrap();
    let window = Window::open(&home);

    window.wait_for_text(".panel .callout", "no longer where it was");
    assert_eq!(window.wait_for_count(".file-remark", 2), ["moved from report.md", "attachment"]);
    window.inspect("apart");
    window.press("Locate…");
    window.choose_path("Locate the project", &home.path("moved"));
    window.wait_for_count(".panel .callout", 0);

    window.wait_for_text(".panel footer", "Apply 3 files");
    window.press("Apply archive/report.md");
    window.press("Apply 1 file");
    window.wait_for_text(".event", "Applied 1 file");
    assert!(home.path("moved/report.md").exists() && !home.path("moved/payroll.csv").exists());

    window.wait_for_count(".changes .file-row", 2);
    window.press("Apply archive/report.md");
    window.press("Apply payroll.csv");
    window.press("Apply 3 files");
    window.wait_for_text(".changes", "No changes");
    assert!(
        home.path("moved/archive/report.md").exists() && home.path("moved/payroll.csv").exists()
    );
}
