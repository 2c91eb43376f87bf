//! A unified diff as a table with line numbers.

use super::highlight;

/// More lines than anyone reviews in a panel; the exported patch has them all.
const MAX_LINES: usize = 3_000;

pub fn html(unified: &str, language: &str) -> String {
    let mut html = String::from("<table class=\"diff\">");
    let (mut old, mut new) = (0, 0);
    let mut lines = body(unified);
    for line in lines.by_ref().take(MAX_LINES) {
        let (sign, text) = line.split_at_checked(1).unwrap_or((" ", line));
        let (class, numbers) = match sign {
            "+" => ("added", [String::new(), advance(&mut new)]),
            "-" => ("removed", [advance(&mut old), String::new()]),
            " " => ("", [advance(&mut old), advance(&mut new)]),
            _ => {
                (old, new) = hunk_starts(line).unwrap_or((old, new));
                push_note(&mut html, line);
                continue;
            }
        };
        let [before, after] = numbers;
        let code = highlight::html(text, language);
        html.push_str(&format!(
            "<tr class=\"{class}\"><td>{before}</td><td>{after}</td><td>{sign}</td><td>{code}</td></tr>"
        ));
    }
    match lines.count() {
        0 => {}
        more => push_note(&mut html, &format!("{more} more lines are not shown")),
    }
    html + "</table>"
}

fn body(unified: &str) -> impl Iterator<Item = &str> {
    unified.lines().skip_while(|line| !line.starts_with("@@"))
}

fn advance(number: &mut u64) -> String {
    let current = number.to_string();
    *number = number.saturating_add(1);
    current
}

fn hunk_starts(header: &str) -> Option<(u64, u64)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some((start(old)?, start(new)?))
}

fn push_note(html: &mut String, note: &str) {
    let note = super::visible::html(note);
    html.push_str(&format!("<tr class=\"hunk\"><td colspan=\"4\">{note}</td></tr>"));
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "--- a/x\n+++ b/x\n@@ -7,2 +9 @@\n same\n--- <old>\n+new\n";

    #[test]
    fn numbers_lines_from_the_hunk_header() {
        let html = html(DIFF, "");
        assert!(html.contains("<td>7</td><td>9</td><td> </td><td>same</td>"), "{html}");
        assert!(html.contains("<td>8</td><td></td><td>-</td><td>-- &lt;old&gt;</td>"), "{html}");
        assert!(html.contains("<td></td><td>10</td><td>+</td><td>new</td>"), "{html}");
    }

    #[test]
    fn a_huge_diff_says_what_it_leaves_out() {
        let diff = format!("@@ -0,0 +1 @@\n{}", "+x\n".repeat(MAX_LINES + 4));
        assert!(html(&diff, "").contains("5 more lines are not shown"));
    }
}
