//! The numbers of clauses and headings, such as `4.2` or `(b)`, by which people cite them.

use std::collections::{HashMap, HashSet};

use office_oxide::docx::{
    NumberFormat, NumberingDefinitions, Paragraph, StyleSheet, formatting::NumberingRef,
};

const LEVELS: usize = 9;
/// Beyond this, letters and Roman numerals would only grow long.
const MAX_SPELLED: u32 = 3999;

pub(super) struct Lists<'a> {
    definitions: Option<&'a NumberingDefinitions>,
    styles: Option<&'a StyleSheet>,
    /// By definition, since lists that share one go on from each other.
    counts: HashMap<u32, [Option<u32>; LEVELS]>,
    /// The lists and levels that have had an item.
    begun: HashSet<(u32, u8)>,
}

impl<'a> Lists<'a> {
    pub fn new(
        definitions: Option<&'a NumberingDefinitions>,
        styles: Option<&'a StyleSheet>,
    ) -> Self {
        Self { definitions, styles, counts: HashMap::new(), begun: HashSet::new() }
    }

    /// Counts the paragraph. If it has a number, it is no list item from then on.
    pub fn take_number(&mut self, paragraph: &mut Paragraph) -> Option<String> {
        let (definitions, own) = (self.definitions?, paragraph.properties.as_ref());
        let NumberingRef { num_id, ilvl } = match self.styles {
            Some(styles) => styles.effective_paragraph_properties(own).numbering_ref?,
            None => own?.numbering_ref.clone()?,
        };
        let (list, level) =
            (definitions.instances.get(&num_id)?, definitions.resolve_level(num_id, ilvl)?);
        let start = |level: u8| definitions.resolve_start(num_id, level).unwrap_or(1);
        let restarts =
            self.begun.insert((num_id, ilvl)) && list.start_overrides.contains_key(&ilvl);
        let counts = self.counts.entry(list.abstract_num_id).or_default();
        let (count, deeper) = counts.get_mut(usize::from(ilvl)..)?.split_first_mut()?;
        *count = Some(count.filter(|_| !restarts).map_or(start(ilvl), |it| it.saturating_add(1)));
        deeper.fill(None);
        if level.format == NumberFormat::Bullet {
            return None;
        }
        let mut number = level.level_text.clone();
        for outer in 0..=ilvl {
            let count = *counts[usize::from(outer)].get_or_insert(start(outer));
            let format = definitions.resolve_level(num_id, outer).map(|it| &it.format);
            number = number.replace(&format!("%{}", outer + 1), &spelled(count, format));
        }
        paragraph.properties.get_or_insert_default().numbering_ref =
            Some(NumberingRef { num_id: 0, ilvl: 0 });
        Some(number).filter(|number| !number.is_empty())
    }
}

fn spelled(count: u32, format: Option<&NumberFormat>) -> String {
    // After z comes aa, and then bb.
    let letters = || {
        let (rounds, letter) = ((count - 1) / 26 + 1, b'A' + ((count - 1) % 26) as u8);
        char::from(letter).to_string().repeat(rounds as usize)
    };
    match format.filter(|_| (1..=MAX_SPELLED).contains(&count)) {
        Some(NumberFormat::UpperLetter) => letters(),
        Some(NumberFormat::LowerLetter) => letters().to_lowercase(),
        Some(NumberFormat::UpperRoman) => roman(count),
        Some(NumberFormat::LowerRoman) => roman(count).to_lowercase(),
        Some(NumberFormat::None) => String::new(),
        Some(NumberFormat::Other(name)) if name == "decimalZero" => format!("{count:02}"),
        _ => count.to_string(),
    }
}

fn roman(mut count: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let signs = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
    let part = |(value, sign): (u32, &str)| {
        let times = count / value;
        count %= value;
        sign.repeat(times as usize)
    };
    values.into_iter().zip(signs).map(part).collect()
}
