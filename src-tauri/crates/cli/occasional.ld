/* Keeps together the code that a turn does not run. Linux maps a program in large pieces around
   each page that is used, so scattered among the rest it would all be read and counted as memory. */
SECTIONS {
    .text.occasional : {
        /* Installing the built-in model */
        *(.text.*rattler* .text.*resolvo* .text.*fancy_regex* .text.*serde_untagged* .text.*bzip2* .text.*ZSTD*)
        /* Other commands */
        *(.text.*rmcp* .text.*oauth2* .text.*jsonc_parser* .text.*clap_complete* .text.*pidesk_export* .text.*pidesk_history5apply* .text.*pidesk_history7refresh*)
        /* S3, workbooks, pictures and diffs */
        *(.text._ZN12object_store* .text.*object_store..aws* .text.*quick_xml*)
        *(.text.*calamine* .text._ZN3zip* .text.*pidesk_table*)
        *(.text._ZN5image* .text.*zune_* .text.*image_webp* .text._ZN3png*)
        *(.text.*similar*)
        /* Documents, which a process of its own reads */
        *(.text.*hayro* .text.*vello* .text.*skrifa* .text.*read_fonts* .text.*kurbo* .text.*fearless_simd* .text.*pic_scale* .text.*moxcms*)
        *(.text.*office_oxide* .text.*mail_parser* .text.*htmd* .text.*html5ever* .text.*rust_xlsxwriter* .text.*ssfmt*)
    }
} INSERT AFTER .text;
