//! Small documents, written out here so that no library that reads them has had a hand in them.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Text with its distance from the left and from the bottom of an A4 page, in points.
pub type Placed = (u32, u32, String);

pub fn pdf(pages: &[Vec<Placed>]) -> Vec<u8> {
    let kids: Vec<_> = (0..pages.len()).map(|page| format!("{} 0 R", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{}]/Count {}>>", kids.join(" "), pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
    ];
    for page in pages {
        let content: String = page
            .iter()
            .map(|(x, y, text)| format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n"))
            .collect();
        let own = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>";
        objects.push(format!("<<{own}/Contents {} 0 R>>", objects.len() + 2));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut index) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(&objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{index}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF\n").into_bytes()
}

/// A page for each text, with a line for each of its lines and a column after each tab.
pub fn plain_pdf(pages: &[&str]) -> Vec<u8> {
    let line = |(row, line): (u32, &str)| {
        let cells = (0..).zip(line.split('\t')).filter(|(_, cell)| !cell.is_empty());
        cells
            .map(|(column, cell)| (60 + 120 * column, 780 - 14 * row, cell.to_owned()))
            .collect::<Vec<_>>()
    };
    pdf(&pages
        .iter()
        .map(|page| (0..).zip(page.lines()).flat_map(line).collect())
        .collect::<Vec<_>>())
}

/// A line that starts with `# ` is a heading, one with tabs a table's row, and text between stars is bold.
pub fn docx(text: &str) -> Vec<u8> {
    let paragraph = |line: &str| {
        let (style, line) = line.strip_prefix("# ").map_or(("", line), |it| {
            (r#"<w:pPr><w:pStyle w:val="Heading1"/><w:outlineLvl w:val="0"/></w:pPr>"#, it)
        });
        let look = ["", "<w:rPr><w:b/></w:rPr>"].into_iter().cycle();
        let runs = line.split('*').zip(look).map(|(text, look)| {
            format!(r#"<w:r>{look}<w:t xml:space="preserve">{text}</w:t></w:r>"#)
        });
        format!("<w:p>{style}{}</w:p>", runs.collect::<String>())
    };
    let block = |line: &str| match line.contains('\t') {
        true => {
            let cells: String =
                line.split('\t').map(|cell| format!("<w:tc>{}</w:tc>", paragraph(cell))).collect();
            format!("<w:tbl><w:tr>{cells}</w:tr></w:tbl>")
        }
        false => paragraph(line),
    };
    let body = text.lines().map(block).collect::<String>().replace("</w:tbl><w:tbl>", "");
    let document = format!(
        r#"<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>"#
    );
    docx_of(&[("document", &document)])
}

/// From the XML of `document` and of any other parts, such as `numbering`.
pub fn docx_of(parts: &[(&str, &str)]) -> Vec<u8> {
    let kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml";
    let types = format!(
        r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" ContentType="{kind}"/></Types>"#
    );
    let link = |kind: &str, target: &str| {
        format!(r#"<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{target}.xml"/>"#)
    };
    let links = |links: String| {
        format!(
            r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>"#
        )
    };
    let main = links(link("officeDocument", "word/document"));
    let others = links(parts.iter().skip(1).map(|(name, _)| link(name, name)).collect());
    let names: Vec<_> = parts.iter().map(|(name, _)| format!("word/{name}.xml")).collect();
    let mut all = vec![
        ("[Content_Types].xml", &*types),
        ("_rels/.rels", &main),
        ("word/_rels/document.xml.rels", &others),
    ];
    all.extend(names.iter().zip(parts).map(|(name, (_, xml))| (&**name, *xml)));
    zip(&all)
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).expect("a part");
        zip.write_all(content.as_bytes()).expect("its content");
    }
    zip.finish().expect("an archive").into_inner()
}
