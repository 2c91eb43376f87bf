use std::io::Write;

use pidesk_e2e::{Home, assert_contains};
use pidesk_scripted::documents::plain_pdf;
use serde_json::json;

use crate::{obedient, result_of};

/// A page whose content, a few kilobytes in the file, unpacks to 4 GB.
fn bomb() -> Vec<u8> {
    let packed = |bytes: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("packed bytes")
    };
    // In this filter, each pair of these stands for 128 spaces, and 128 alone ends it.
    let content = packed(&[[129, b' '].repeat(1 << 20), vec![128]].concat());
    let contents = "9 0 R ".repeat(32);
    let start = format!(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
         3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents[{contents}]>>endobj\n\
         9 0 obj<</Filter[/FlateDecode/RunLengthDecode]/Length {}>>stream\n",
        content.len()
    );
    [start.as_bytes(), &content, b"\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF"].concat()
}

#[test]
fn a_document_that_takes_all_memory_ends_only_its_reader() {
    let model = obedient();
    let home = Home::new().with_env(model.env());
    home.write("bomb.pdf", bomb());
    home.write("note.pdf", plain_pdf(&["Credit of 50.00"]));
    let id = home.new_session(&["--attach", "bomb.pdf", "--attach", "note.pdf"]);
    assert_contains(
        &result_of(&home, &id, "read", json!({"path": "bomb.pdf"})),
        "bomb.pdf cannot be read: it needs over the limit of 1536 MB of memory",
    );
    assert_contains(&result_of(&home, &id, "read", json!({"path": "note.pdf"})), "Credit of 50.00");
}
