//! Rows of cells as a table.

use super::visible;

/// A column that holds only numbers is set flush right.
pub fn html(header: &[String], rows: &[Vec<String>]) -> String {
    let width = rows.iter().map(Vec::len).fold(header.len(), usize::max);
    let is_numeric =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).all(|cell| is_number(cell));
    let numeric: Vec<bool> = (0..width).map(is_numeric).collect();
    let mut html = String::from("<table><thead>");
    push_row(&mut html, "th", header, &numeric);
    html.push_str("</thead><tbody>");
    rows.iter().for_each(|row| push_row(&mut html, "td", row, &numeric));
    html + "</tbody></table>"
}

fn is_number(cell: &str) -> bool {
    cell.trim_start_matches(['-', '$']).chars().all(|c| c.is_ascii_digit() || ".,% ".contains(c))
}

fn push_row(html: &mut String, tag: &str, cells: &[String], numeric: &[bool]) {
    html.push_str("<tr>");
    for (column, &numeric) in numeric.iter().enumerate() {
        html.extend(["<", tag, if numeric { " class=\"right\">" } else { ">" }]);
        visible::push(html, cells.get(column).map_or("", String::as_str));
        html.extend(["</", tag, ">"]);
    }
    html.push_str("</tr>");
}

#[cfg(test)]
mod tests {
    #[test]
    fn cells_stay_text_and_short_rows_are_filled() {
        let rows = [vec!["<b>".to_owned(), "-1,200.5".to_owned()]];
        assert_eq!(
            super::html(&["a".to_owned()], &rows),
            "<table><thead><tr><th>a</th><th class=\"right\"></th></tr></thead>\
             <tbody><tr><td>&lt;b&gt;</td><td class=\"right\">-1,200.5</td></tr></tbody></table>"
        );
    }
}
