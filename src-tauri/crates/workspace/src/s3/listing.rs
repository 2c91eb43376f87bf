//! The objects under a prefix, as paths that are safe to create.

use std::collections::{BTreeMap, HashSet};

use object_store::{
    ObjectMeta,
    aws::AmazonS3,
    list::{PaginatedListOptions, PaginatedListStore},
    path,
};
use pidesk_confined::{CASE_BLIND, folded, is_possible_name};

const KEYS_PER_PAGE: usize = 1000;
const MAX_NAME_BYTES: usize = 255;
const MAX_KEY_NAMES: usize = 100;

#[derive(Default)]
pub(super) struct Listing {
    /// By path relative to the prefix.
    pub objects: BTreeMap<String, ObjectMeta>,
    pub unusable: Vec<String>,
    pub bytes: u64,
}

/// Stops early once the objects add up to more than `max_bytes`, or number over `max_objects`.
pub(super) async fn list(
    store: &AmazonS3,
    prefix: &str,
    max_bytes: u64,
    max_objects: usize,
) -> object_store::Result<Listing> {
    let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
    let relative = |key: &str| key.strip_prefix(&folder).map(str::to_owned);
    let mut listing = Listing::default();
    let mut options = PaginatedListOptions::default();
    let mut page_size = KEYS_PER_PAGE;
    while listing.bytes <= max_bytes && listing.count() <= max_objects {
        let request = PaginatedListOptions { max_keys: Some(page_size), ..options.clone() };
        match store.list_paginated(Some(folder.as_str()).filter(|it| !it.is_empty()), request).await
        {
            Ok(page) => {
                for object in page.result.objects {
                    if let Some(path) = relative(object.location.as_ref()) {
                        listing.add(path, object);
                    }
                }
                if page.page_token.is_none() {
                    break;
                }
                options =
                    PaginatedListOptions { page_token: page.page_token, ..Default::default() };
                page_size = KEYS_PER_PAGE.min(page_size * 2);
            }
            // The library fails a whole page over one key such as `a/../b`. Close in on that key
            // with ever smaller pages, then go on from behind it.
            Err(error) => match bad_key(&error) {
                Some(_) if page_size > 1 => page_size /= 2,
                Some(key) if options.offset.as_deref() != Some(key) => {
                    listing.unusable.push(relative(key).unwrap_or_else(|| key.to_owned()));
                    options =
                        PaginatedListOptions { offset: Some(key.into()), ..Default::default() };
                }
                _ => return Err(error),
            },
        }
    }
    listing.drop_clashes();
    Ok(listing)
}

fn bad_key(error: &object_store::Error) -> Option<&str> {
    match error {
        object_store::Error::InvalidPath {
            source: path::Error::EmptySegment { path } | path::Error::BadSegment { path, .. },
        } => Some(path),
        _ => None,
    }
}

impl Listing {
    pub fn count(&self) -> usize {
        self.objects.len() + self.unusable.len()
    }

    fn add(&mut self, path: String, object: ObjectMeta) {
        let is_usable =
            |name: &str| name.len() <= MAX_NAME_BYTES && is_possible_name(name.as_ref());
        if !path.split('/').all(is_usable) || path.split('/').count() > MAX_KEY_NAMES {
            self.unusable.push(path);
        } else if self.objects.get(&path).is_none_or(|known| known.size == 0) {
            self.bytes = self.bytes.saturating_add(object.size);
            self.objects.insert(path, object);
        }
    }

    /// S3 allows both `a` and `a/b`, and keys that differ only in letter case; disks may not.
    fn drop_clashes(&mut self) {
        let on_disk = |path: &str| if CASE_BLIND { folded(path) } else { path.to_owned() };
        let folders: HashSet<_> = (self.objects.keys())
            .flat_map(|path| path.match_indices('/').map(|(end, _)| on_disk(&path[..end])))
            .collect();
        let mut files = HashSet::new();
        self.objects.retain(|path, object| {
            let is_folder = folders.contains(&on_disk(path));
            let is_kept = !is_folder && files.insert(on_disk(path));
            // An empty object named like a folder is only the marker that consoles make for it.
            if !is_kept && (!is_folder || object.size > 0) {
                self.unusable.push(path.clone());
            }
            is_kept
        });
    }
}
