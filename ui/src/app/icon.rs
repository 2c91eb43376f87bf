//! Line icons on a 16-unit grid.

use leptos::prelude::*;

#[derive(Clone, Copy)]
pub enum Icon {
    Attach,
    Close,
    Copy,
    Diff,
    Down,
    Edit,
    File,
    Folder,
    Fork,
    More,
    Mount,
    Panel,
    Plus,
    Retry,
    Rewind,
    Save,
    Sidebar,
    Step,
    Up,
}

impl Icon {
    pub fn view(self) -> AnyView {
        view! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=self.path() /></svg> }.into_any()
    }

    fn path(self) -> &'static str {
        match self {
            Self::Attach => {
                "M12.5 5v5.5a4 4 0 0 1-8 0V4.2a2.7 2.7 0 0 1 5.4 0v6.2a1.4 1.4 0 0 1-2.8 0V5"
            }
            Self::Close => "M4 4l8 8M12 4l-8 8",
            Self::Copy => "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
            Self::Diff => "M3 1.5h10v13H3zM8 4v4.5M5.75 6.25h4.5M5.75 11.5h4.5",
            Self::Down => "M4 6l4 4 4-4",
            Self::Edit => "M2.5 13.5l.7-3.2 8-8 2.5 2.5-8 8zM9.5 4l2.5 2.5",
            Self::File => "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3",
            Self::Folder => "M1.5 3h4.5l1.5 2h7v8h-13z",
            Self::Fork => "M4.5 2v12M11.5 2v3c0 3-7 2-7 6",
            Self::More => "M3 8h.5M7.75 8h.5M12.5 8h.5",
            Self::Mount => "M2 9h12v4H2zM2 9l2-6h8l2 6M11 11h.5",
            Self::Panel => "M1.5 2.5h13v11h-13zM10.5 2.5v11",
            Self::Plus => "M8 3v10M3 8h10",
            Self::Retry => "M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3.3H8.7",
            Self::Step => "M3 3v4.5a2 2 0 0 0 2 2h8M10 6.5l3 3-3 3",
            Self::Up => "M4 10l4-4 4 4",
            Self::Rewind => "M5.5 3l-3 3 3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
            Self::Save => "M8 2v8M5 7l3 3 3-3M2.5 11v2.5h11V11",
            Self::Sidebar => "M1.5 2.5h13v11h-13zM5.5 2.5v11",
        }
    }
}
