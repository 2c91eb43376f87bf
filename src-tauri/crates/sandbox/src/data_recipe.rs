//! What the data environment adds to the default image.

pub(crate) const APT: [&str; 8] = [
    "fonts-crosextra-carlito",
    "fonts-liberation2",
    "fonts-noto-cjk",
    "fonts-noto-core",
    "libreoffice-calc-nogui",
    "libreoffice-impress-nogui",
    "libreoffice-writer-nogui",
    "poppler-utils",
];

pub(crate) const PIP: [&str; 11] = [
    "duckdb",
    "matplotlib",
    "odfpy",
    "openpyxl",
    "pandas",
    "pyarrow",
    "python-docx",
    "python-pptx",
    "reportlab",
    "xlrd",
    "xlsxwriter",
];

/// Each file's place in the image, and its content.
pub(crate) const FILES: [(&str, &str); 3] = [
    ("usr/local/bin/recalc", include_str!("../recipe/data/recalc.py")),
    ("usr/local/bin/to-pdf", include_str!("../recipe/data/to-pdf")),
    ("opt/pidesk/matplotlibrc", include_str!("../recipe/data/matplotlibrc")),
];

pub(crate) const LAST_STEPS: &str = "COPY usr /usr\nCOPY opt /opt\n\
    RUN chmod 755 /usr/local/bin/recalc /usr/local/bin/to-pdf\n\
    ENV MATPLOTLIBRC=/opt/pidesk/matplotlibrc\n";

pub(crate) const GUIDE: &str = "\n\
- Write XLSX with openpyxl, with live formulas, then run `recalc FILE.xlsx`: it stores their results and names any error. XLOOKUP and spilling functions cannot be computed; use INDEX/MATCH.
- Write DOCX with python-docx, PPTX with python-pptx, and charts as PNG with matplotlib; show one as ![title](chart.png). pandas and duckdb read Parquet.
- `to-pdf FILE [FOLDER]` makes a PDF of DOCX, PPTX or XLSX; of HTML only roughly, so write a report as DOCX. Fonts cover the common scripts, CJK too.
- Check what you deliver: read it, and to see its layout, read its PDF with picture=true.";
