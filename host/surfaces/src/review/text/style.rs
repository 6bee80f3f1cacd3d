//! The few styles that the UI uses.

use countersign_consent::effect::Category;
use ratatui::backend::FromCrossterm;
use ratatui::style::{Color, Style};

use crate::terminal::colour_of;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const DIM: Style = Style::new().dim();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const ACCENT: Style = Style::new().cyan();
pub(crate) const GOOD: Style = Style::new().green();
pub(crate) const CAUTION: Style = Style::new().yellow();
pub(crate) const BAD: Style = Style::new().red();

pub(crate) fn style_of(category: Category) -> Style {
    BOLD.fg(Color::from_crossterm(colour_of(category)))
}
