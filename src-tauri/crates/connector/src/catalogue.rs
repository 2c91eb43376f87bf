//! The tools of the servers that are on, under the names that a model sees.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    Server, Tool,
    names::{made_valid, prefix},
};

/// Well below the 128 at which OpenAI's API refuses a request.
const MOST_IN_FULL: usize = 64;
/// A shorter one is within almost every description.
const SHORTEST_WORD: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Offered {
    /// `NAME__TOOL`.
    pub name: String,
    pub server: String,
    pub tool: Arc<Tool>,
}

/// It is made from what is remembered, and starts nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    /// Server by server.
    tools: Vec<Offered>,
    /// The servers whose tools are not known.
    pub unlisted: Vec<String>,
}

impl Catalogue {
    pub fn of(servers: &[Server]) -> Self {
        let mut catalogue = Self::default();
        for server in servers.iter().filter(|server| server.is_on()) {
            let (start, name) = (prefix(server.name()), || server.name().to_owned());
            let offer = |tool: &Arc<Tool>| Offered {
                name: format!("{start}{}", tool.name),
                server: name(),
                tool: tool.clone(),
            };
            match server.link.known_tools() {
                Some(tools) => catalogue.tools.extend(tools.iter().map(offer)),
                None => catalogue.unlisted.push(name()),
            }
        }
        let names =
            made_valid(&catalogue.tools.iter().map(|it| it.name.clone()).collect::<Vec<_>>());
        catalogue.tools.iter_mut().zip(names).for_each(|(offered, name)| offered.name = name);
        catalogue
    }

    pub fn named(&self, name: &str) -> Option<&Offered> {
        self.tools.iter().find(|offered| offered.name == name)
    }

    /// By its whole name, or by the part of it that an index shows.
    pub fn all_called(&self, name: &str) -> Vec<&Offered> {
        let ending = format!("__{name}");
        self.tools
            .iter()
            .filter(|offered| offered.name == name || offered.name.ends_with(&ending))
            .collect()
    }

    /// The tools that are offered in full, and those of each server that is left to an index. Servers
    /// are taken in full, the smallest first, for as long as they fit in `bytes`.
    pub fn split(&self, mut bytes: usize) -> (Vec<&Offered>, Vec<&[Offered]>) {
        let size = |tools: &[Offered]| tools.iter().map(|it| it.tool.bytes()).sum::<usize>();
        let mut servers: Vec<_> =
            self.tools.chunk_by(|one, next| one.server == next.server).collect();
        servers.sort_by_cached_key(|tools| size(tools));
        let mut in_full = Vec::new();
        servers.retain(|tools| {
            let fits = size(tools) <= bytes && in_full.len() + tools.len() <= MOST_IN_FULL;
            if fits {
                bytes -= size(tools);
                in_full.extend(*tools);
            }
            !fits
        });
        (in_full, servers)
    }

    /// The tools that have most of the words, the best first. A word in the name counts for most.
    pub fn search(&self, words: &str) -> Vec<&Offered> {
        let words = words.to_lowercase();
        let words: Vec<_> = words
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| it.len() >= SHORTEST_WORD || it.parse::<u32>().is_ok())
            .collect();
        let score = |offered: &Offered| {
            let count = |text: &str| {
                let text = text.to_lowercase();
                words.iter().filter(|word| text.contains(**word)).count()
            };
            3 * count(&offered.name) + count(&offered.tool.description)
        };
        let mut found: Vec<_> =
            self.tools.iter().map(|it| (score(it), it)).filter(|(score, _)| *score > 0).collect();
        found.sort_by_key(|(score, offered)| (Reverse(*score), offered.name.len()));
        let best = found.first().map_or(0, |(score, _)| *score);
        found
            .into_iter()
            .filter(|(score, _)| 2 * score > best)
            .map(|(_, offered)| offered)
            .collect()
    }
}
