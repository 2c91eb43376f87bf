//! A list of any length, of which only what is near the viewport is in the page.

use std::{collections::HashMap, sync::Arc};

use leptos::html::Div;
use leptos::prelude::*;

use super::browser;

/// Drawn beyond either edge, in pixels, so that scrolling seldom shows a blank.
const MARGIN: f64 = 400.0;

#[derive(Clone)]
pub struct Slot {
    /// It is drawn again only when this changes.
    pub key: u64,
    /// What it is a part of. If the slot at the top goes, its group keeps its place.
    pub group: u64,
    /// In pixels, until it has been measured.
    pub estimate: f64,
    pub draw: Arc<dyn Fn() -> AnyView + Send + Sync>,
}

impl Slot {
    pub fn new(
        key: u64,
        group: u64,
        estimate: f64,
        draw: impl Fn() -> AnyView + Send + Sync + 'static,
    ) -> Self {
        Self { key, group, estimate, draw: Arc::new(draw) }
    }
}

/// Where the viewport's top is. Unlike a distance from the start, it outlasts changes further up.
#[derive(Clone, Copy)]
struct Anchor {
    key: u64,
    offset: f64,
    group: u64,
    offset_in_group: f64,
}

#[derive(Default)]
struct Layout {
    slots: Vec<Slot>,
    heights: HashMap<u64, f64>,
    /// Where each slot starts, and where the last ends.
    tops: Vec<f64>,
    anchor: Option<Anchor>,
    /// As this list last left it. Any other value is the person's doing.
    scroll_top: i32,
}

impl Layout {
    fn place(&mut self) {
        let heights =
            self.slots.iter().map(|it| self.heights.get(&it.key).copied().unwrap_or(it.estimate));
        self.tops = heights
            .chain([0.0])
            .scan(0.0, |top, height| Some(std::mem::replace(top, *top + height)))
            .collect();
    }

    fn index_at(&self, y: f64) -> usize {
        self.tops.partition_point(|top| *top <= y).clamp(1, self.slots.len().max(1)) - 1
    }

    fn anchor_at(&self, y: f64) -> Option<Anchor> {
        let at = self.index_at(y);
        let Slot { key, group, .. } = *self.slots.get(at).filter(|_| y > 0.0)?;
        let first =
            self.slots[..at].iter().rposition(|it| it.group != group).map_or(0, |it| it + 1);
        Some(Anchor {
            key,
            group,
            offset: y - self.tops[at],
            offset_in_group: y - self.tops[first],
        })
    }

    fn top(&self) -> f64 {
        let Some(Anchor { key, offset, group, offset_in_group }) = self.anchor else { return 0.0 };
        if let Some(at) = self.slots.iter().position(|it| it.key == key) {
            return self.tops[at] + offset;
        }
        let Some(first) = self.slots.iter().position(|it| it.group == group) else {
            return f64::from(self.scroll_top) - offset_in_group;
        };
        let end = first + self.slots[first..].iter().take_while(|it| it.group == group).count();
        Some(self.tops[first] + offset_in_group)
            .filter(|y| *y < self.tops[end])
            .unwrap_or(self.tops[first])
    }
}

#[derive(Clone, Copy)]
pub struct LongList {
    layout: StoredValue<Layout>,
    drawn: RwSignal<Vec<Slot>>,
    scroller: NodeRef<Div>,
    whole: NodeRef<Div>,
    part: NodeRef<Div>,
    /// The group at the top of the viewport.
    pub group: RwSignal<Option<u64>>,
    /// How far it is scrolled sideways.
    pub left: RwSignal<i32>,
}

impl LongList {
    pub fn new() -> Self {
        let (layout, drawn, scroller, whole, part, group, left) = Default::default();
        Self { layout, drawn, scroller, whole, part, group, left }
    }

    pub fn view(
        self,
        class: &'static str,
        label: &'static str,
        slots: Box<dyn Fn() -> Vec<Slot>>,
    ) -> AnyView {
        Effect::new(move || {
            let slots = slots();
            if self.scroller.get().is_some() {
                self.follow_scroll();
                self.layout.write_value().slots = slots;
                self.arrange();
            }
        });
        for node in [self.scroller, self.part] {
            node.on_load(move |element| browser::on_resize(&element, move || self.update()));
        }
        let slot = |slot: Slot| view! { <div data-slot=slot.key.to_string()>{(slot.draw)()}</div> };
        view! {
            <div class=format!("long-list {class}") tabindex="0" role="region" aria-label=label node_ref=self.scroller on:scroll=move |_| self.update()>
                <div node_ref=self.whole>
                    <div node_ref=self.part>
                        <For each=move || self.drawn.get() key=|slot| slot.key children=slot />
                    </div>
                </div>
            </div>
        }
        .into_any()
    }

    /// Puts a slot at the top, also one that is yet to be listed.
    pub fn scroll_to(self, key: u64, group: u64) {
        self.follow_scroll();
        self.layout.write_value().anchor =
            Some(Anchor { key, offset: 0.0, group, offset_in_group: 0.0 });
        self.arrange();
    }

    pub fn scroll_to_start(self) {
        self.follow_scroll();
        self.layout.write_value().anchor = None;
        self.arrange();
    }

    /// Scrolls only if the slot is not in sight.
    pub fn reveal(self, key: u64) {
        if let Some((at, false)) = self.find(key) {
            let group = self.layout.read_value().slots[at].group;
            self.scroll_to(key, group);
        }
    }

    /// The slot's index, and whether it is in sight.
    pub fn find(self, key: u64) -> Option<(usize, bool)> {
        let (layout, scroller) = (self.layout.try_read_value()?, self.scroller.get_untracked()?);
        let at = layout.slots.iter().position(|it| it.key == key)?;
        let top = f64::from(scroller.scroll_top());
        Some((
            at,
            layout.tops[at] + 1.0 >= top
                && layout.tops[at + 1] <= top + f64::from(scroller.client_height()),
        ))
    }

    pub fn first_in_sight(self) -> usize {
        let layout = self.layout.read_value();
        layout.index_at(f64::from(layout.scroll_top) + 1.0)
    }

    fn update(self) {
        if self.layout.try_read_value().is_some() {
            self.follow_scroll();
            self.arrange();
        }
    }

    fn follow_scroll(self) {
        let (Some(scroller), mut layout) =
            (self.scroller.get_untracked(), self.layout.write_value())
        else {
            return;
        };
        if scroller.scroll_left() != self.left.get_untracked() {
            self.left.set(scroller.scroll_left());
        }
        if scroller.scroll_top() != layout.scroll_top {
            layout.scroll_top = scroller.scroll_top();
            layout.anchor = layout.anchor_at(f64::from(layout.scroll_top));
        }
    }

    fn arrange(self) {
        let [Some(scroller), Some(whole), Some(part)] =
            [self.scroller, self.whole, self.part].map(|it| it.get_untracked())
        else {
            return;
        };
        let mut layout = self.layout.write_value();
        for child in
            std::iter::successors(part.first_element_child(), |it| it.next_element_sibling())
        {
            let key = child.get_attribute("data-slot").and_then(|key| key.parse::<u64>().ok());
            let height = Some(f64::from(child.client_height())).filter(|height| *height > 0.0);
            layout.heights.extend(key.zip(height));
        }
        layout.place();
        let (total, sight) = (layout.tops[layout.slots.len()], f64::from(scroller.client_height()));
        let top = layout.top().min(total - sight).max(0.0);
        let (first, last) = (layout.index_at(top - MARGIN), layout.index_at(top + sight + MARGIN));
        whole.style(("height", format!("{total}px")));
        part.style(("top", format!("{}px", layout.tops[first])));
        // Setting it, even to what it is, would end a smooth scroll.
        if scroller.scroll_top() != top as i32 {
            scroller.set_scroll_top(top as i32);
        }
        layout.scroll_top = scroller.scroll_top();
        let wanted = layout.slots.get(first..=last).unwrap_or_default();
        if !self.drawn.read_untracked().iter().map(|it| it.key).eq(wanted.iter().map(|it| it.key)) {
            self.drawn.set(wanted.to_vec());
        }
        let group = layout.slots.get(layout.index_at(top + 1.0)).map(|it| it.group);
        if self.group.get_untracked() != group {
            self.group.set(group);
        }
    }
}
