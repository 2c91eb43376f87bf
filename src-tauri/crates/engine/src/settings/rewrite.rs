//! Writes changed settings into the text of `settings.toml`, which a person may also have written in.

use pidesk_settings::Settings;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// `text` says `before`. What does not change stays as it was typed, with its comments.
pub(crate) fn rewritten(text: &str, before: &Settings, after: &Settings) -> Result<String, String> {
    let parse = |text: &str| text.parse::<DocumentMut>().map_err(|error| error.to_string());
    let document = |settings| parse(&toml::to_string(settings).map_err(|error| error.to_string())?);
    let mut file = parse(text)?;
    merge(file.as_table_mut(), document(before)?.as_table(), document(after)?.as_table());
    Ok(file.to_string())
}

fn merge(file: &mut dyn TableLike, before: &dyn TableLike, after: &dyn TableLike) {
    for (key, _) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        file.remove(key);
    }
    for (key, new) in after.iter() {
        let old = before.get(key);
        if old.is_some_and(|old| inline(old) == inline(new)) {
            continue;
        }
        let Some(new_table) = new.as_table_like() else {
            set(file, key, new);
            continue;
        };
        let nothing = Table::new();
        if !file.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            file.insert(key, Item::Table(table));
        }
        if let Some(table) = file.get_mut(key).and_then(Item::as_table_like_mut) {
            merge(table, old.and_then(Item::as_table_like).unwrap_or(&nothing), new_table);
        }
    }
}

fn set(file: &mut dyn TableLike, key: &str, new: &Item) {
    let Ok(mut value) = new.clone().into_value() else { return };
    match file.get_mut(key) {
        Some(Item::Value(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        _ => _ = file.insert(key, Item::Value(value)),
    }
}

/// An item with all that is beneath it.
fn inline(item: &Item) -> Option<String> {
    item.clone().into_value().ok().map(|value| value.to_string())
}

#[cfg(test)]
mod tests {
    use pidesk_record::provider::Provider;
    use pidesk_settings::Prices;

    use super::*;

    #[test]
    fn only_what_changed_is_written_and_comments_stay() {
        let text = "# Mine\n[model]\n# For work\nprovider = 'openai' # cheap\nimages = true\n\n\
                    [limits]\nmax_steps = 5 # enough\n";
        let before: Settings = toml::from_str(text).unwrap();
        let mut after = before.clone();
        (after.model.provider, after.model.images) = (Some(Provider::Gemini), None);
        assert_eq!(
            rewritten(text, &before, &after).unwrap(),
            text.replace("'openai'", "\"gemini\"").replace("images = true\n", "")
        );
    }

    #[test]
    fn every_way_of_writing_a_table_reads_back_as_it_was_saved() {
        let mut after = Settings::default();
        after.model.prices = Some(Prices { input: 2.0, ..Prices::default() });
        after.model.headers = vec!["x-team".into()];
        after.gate.thresholds.destructive = 0.5;
        for text in [
            "",
            "model.model = 'm'",
            "model = { model = 'm' }",
            "\u{feff}[model.prices]\r\noutput = 1",
        ] {
            let saved = rewritten(text, &toml::from_str(text).unwrap(), &after).unwrap();
            assert_eq!(toml::from_str::<Settings>(&saved).unwrap(), after, "{saved}");
        }
    }
}
