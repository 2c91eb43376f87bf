//! A crate's modules as its source gives them, without test code, and what their paths lead to.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Ident, ImplItem, Item, Meta, Token, Type, UseTree, Visibility,
    punctuated::Punctuated,
    visit::{self, Visit},
};

/// A path as it is written. A module's is from the crate's root.
type Names = Vec<String>;

/// The text of a file, by its path under `src`.
pub type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

#[derive(Default)]
pub struct Crate(BTreeMap<Names, Module>);

#[derive(Default)]
struct Module {
    file: PathBuf,
    defined: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path. A glob is named `*`.
    brought_in: Vec<(String, Names)>,
    /// The paths in its code and in each `use` that is no re-export.
    mentioned: BTreeSet<Names>,
    /// The types of its inherent impls.
    implemented: Vec<Names>,
}

enum Target {
    Module(Names),
    Item(Names, String),
}

impl Crate {
    pub fn parse(root: &str, read: Read) -> Self {
        let mut parsed = Self::default();
        parsed.add_file(Names::new(), &[root.into()], read);
        parsed
    }

    /// Each file, with another that defines something it uses.
    pub fn imports(&self) -> BTreeSet<(&Path, &Path)> {
        let mut imports = BTreeSet::new();
        for (at, module) in &self.0 {
            let items = module.mentioned.iter().flat_map(|path| self.items(at, path));
            let files = items.map(|(home, _)| &*self.0[&home].file);
            imports.extend(files.filter(|it| *it != module.file).map(|it| (&*module.file, it)));
        }
        imports
    }

    /// For each type by its full name, the files with an inherent impl of it.
    pub fn impls(&self) -> BTreeMap<String, BTreeSet<&Path>> {
        let mut impls = BTreeMap::<_, BTreeSet<_>>::new();
        for (at, module) in &self.0 {
            for (home, name) in module.implemented.iter().flat_map(|path| self.items(at, path)) {
                let name = [home, vec![name]].concat().join("::");
                impls.entry(name).or_default().insert(&*module.file);
            }
        }
        impls
    }

    fn add_file(&mut self, at: Names, candidates: &[PathBuf], read: Read) {
        let found = candidates.iter().find_map(|file| Some((file, read(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("found none of {candidates:?}"));
        let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        self.add(at, file, &parsed.items, read);
    }

    fn add(&mut self, at: Names, file: &Path, items: &[Item], read: Read) {
        self.0.entry(at.clone()).or_default().file = file.into();
        for item in items {
            let (attributes, name) = heading(item);
            match item {
                _ if is_for_tests(attributes) => {}
                Item::Mod(inner) => {
                    let at = [&at[..], &[inner.ident.to_string()]].concat();
                    let path = PathBuf::from_iter(&at);
                    match &inner.content {
                        Some((_, items)) => self.add(at, file, items, read),
                        None => self.add_file(
                            at,
                            &[path.with_extension("rs"), path.join("mod.rs")],
                            read,
                        ),
                    }
                }
                _ => {
                    let module = self.0.entry(at.clone()).or_default();
                    module.defined.extend(name.map(Ident::to_string));
                    module.visit_item(item);
                }
            }
        }
    }

    /// The items of this crate that `path` names in the module `at`, each with its own module.
    fn items(&self, at: &Names, path: &[String]) -> impl Iterator<Item = (Names, String)> {
        self.resolve(at, path, &mut Vec::new()).into_iter().filter_map(|target| match target {
            Target::Item(home, name) => Some((home, name)),
            Target::Module(_) => None,
        })
    }

    /// There may be several: a module and a function can share a name, and `cfg` gives choices.
    fn resolve(&self, at: &Names, path: &[String], open: &mut Vec<(Names, String)>) -> Vec<Target> {
        let mut targets = vec![Target::Module(at.clone())];
        for (index, name) in path.iter().enumerate() {
            let modules = targets.iter().filter_map(|target| match target {
                Target::Module(module) => Some(module),
                Target::Item(..) => None,
            });
            let modules: Vec<_> = modules.cloned().collect();
            if modules.is_empty() {
                break;
            }
            targets.clear();
            for module in modules {
                let found = self.look_up(&module, name, open);
                // What a module is said to have, and does not show, a macro has made there.
                let made =
                    || if index > 0 { vec![Target::Item(module, name.clone())] } else { vec![] };
                targets.extend(found.unwrap_or_else(made));
            }
        }
        targets
    }

    /// `None` for a name that the module does not have, and nothing for one from another crate.
    /// `open` holds the look-ups under way, since globs can lead in a circle.
    fn look_up(
        &self,
        at: &Names,
        name: &str,
        open: &mut Vec<(Names, String)>,
    ) -> Option<Vec<Target>> {
        match name {
            "crate" => return Some(vec![Target::Module(Names::new())]),
            "self" => return Some(vec![Target::Module(at.clone())]),
            "super" => return Some(vec![Target::Module(at.split_last()?.1.to_vec())]),
            _ => {}
        }
        let (module, child) = (&self.0[at], [&at[..], &[name.to_owned()]].concat());
        let mut targets = Vec::new();
        targets.extend(self.0.contains_key(&child).then_some(Target::Module(child)));
        targets.extend(module.defined.get(name).map(|it| Target::Item(at.clone(), it.clone())));
        let mut is_known = !targets.is_empty();
        let key = (at.clone(), name.to_owned());
        if open.contains(&key) {
            return is_known.then_some(targets);
        }
        open.push(key);
        let named = |wanted| module.brought_in.iter().filter(move |(it, _)| it == wanted);
        for (_, path) in named(name) {
            is_known = true;
            targets.extend(self.resolve(at, path, open));
        }
        for (_, path) in named("*") {
            if is_known {
                break;
            }
            for source in self.resolve(at, path, open) {
                let Target::Module(source) = source else { continue };
                let found = self.look_up(&source, name, open);
                is_known |= found.is_some();
                targets.extend(found.into_iter().flatten());
            }
        }
        open.pop();
        is_known.then_some(targets)
    }
}

impl<'ast> Visit<'ast> for Module {
    fn visit_item(&mut self, item: &'ast Item) {
        if !is_for_tests(heading(item).0) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        let leaves = leaves(&item.tree, &[]);
        if matches!(item.vis, Visibility::Inherited) {
            self.mentioned.extend(leaves.iter().map(|(_, path)| path.clone()));
        }
        self.brought_in.extend(leaves);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        if let (None, Type::Path(implemented)) = (&item.trait_, &*item.self_ty) {
            self.implemented.push(names(&implemented.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mentioned.insert(names(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.mentioned.extend(paths_among(call.tokens.clone()));
        visit::visit_macro(self, call);
    }
}

fn names(path: &syn::Path) -> Names {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn leaves(tree: &UseTree, above: &[String]) -> Vec<(String, Names)> {
    let with = |name: &Ident| [above, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|it| leaves(it, above)).collect(),
        UseTree::Name(name) if name.ident == "self" => {
            above.last().map(|name| (name.clone(), above.to_vec())).into_iter().collect()
        }
        UseTree::Name(name) => vec![(name.ident.to_string(), with(&name.ident))],
        UseTree::Rename(it) => vec![(it.rename.to_string(), with(&it.ident))],
        UseTree::Glob(_) => vec![("*".into(), above.to_vec())],
    }
}

/// A macro's arguments are not parsed, so every `a::b` in them is taken for a path.
fn paths_among(tokens: TokenStream) -> Vec<Names> {
    let (mut paths, mut inner, mut colons) = (Vec::<Names>::new(), Vec::new(), 0);
    for token in tokens {
        match (&token, paths.last_mut()) {
            (TokenTree::Ident(name), Some(path)) if colons == 2 => path.push(name.to_string()),
            (TokenTree::Ident(name), _) => paths.push(vec![name.to_string()]),
            (TokenTree::Group(group), _) => inner.extend(paths_among(group.stream())),
            _ => {}
        }
        colons = if matches!(token, TokenTree::Punct(it) if it.as_char() == ':') {
            colons + 1
        } else {
            0
        };
    }
    paths.into_iter().filter(|path| path.len() > 1).chain(inner).collect()
}

/// An item's attributes, and the name that it defines.
fn heading(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(it) => (&it.attrs, Some(&it.ident)),
        Item::Enum(it) => (&it.attrs, Some(&it.ident)),
        Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
        Item::Static(it) => (&it.attrs, Some(&it.ident)),
        Item::Struct(it) => (&it.attrs, Some(&it.ident)),
        Item::Trait(it) => (&it.attrs, Some(&it.ident)),
        Item::Type(it) => (&it.attrs, Some(&it.ident)),
        Item::Union(it) => (&it.attrs, Some(&it.ident)),
        Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
        Item::Impl(it) => (&it.attrs, None),
        Item::Mod(it) => (&it.attrs, None),
        Item::Use(it) => (&it.attrs, None),
        _ => (&[], None),
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|it| it.path().is_ident("cfg") && needs_test(&it.meta))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            parts.is_ok_and(|parts| parts.iter().any(needs_test))
        }
        other => other.path().is_ident("test"),
    }
}
